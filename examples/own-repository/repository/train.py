"""An ordinary training script, which knows nothing of buildtool."""

import argparse
from pathlib import Path

import torch
from spiral import network, sample
from tqdm import trange


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--out", type=Path, default=Path("model.pt"))
    options = parser.parse_args()
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = network().to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-2)
    for step in trange(options.steps, disable=None):
        points, arms = (tensor.to(device) for tensor in sample(512, step))
        loss = torch.nn.functional.cross_entropy(model(points), arms)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.4f}")
    torch.save(model.state_dict(), options.out)


if __name__ == "__main__":
    main()
