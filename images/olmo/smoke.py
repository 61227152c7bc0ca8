"""Train a tiny OLMo with train.py, on tokens that this script makes.

Like the `train` task, it uses FSDP on a GPU and DDP on a CPU.
"""

from __future__ import annotations

import argparse
import os
import runpy
import tempfile
from pathlib import Path

import numpy as np
import torch

VOCABULARY = 256
SETTINGS = {
    "--size": "tiny",
    "--vocab-size": VOCABULARY,
    "--sequence-length": 64,
    "--batch-size": 8,
    "--learning-rate": 5e-3,
    "--warmup-steps": 4,
    # Fixed, so that a run that stops half way follows the same schedule as the whole one.
    "--decay-steps": 200,
}


def write_tokens(file: Path) -> None:
    """String together a few random phrases, so that most tokens follow from the ones before."""
    random = np.random.default_rng(0)
    phrases = random.integers(2, VOCABULARY - 1, size=(16, 8), dtype=np.uint16)
    phrases[random.integers(len(phrases), size=8192)].tofile(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", required=True, help="the step to train up to")
    parser.add_argument("--out", required=True, help="the folder for checkpoints")
    parser.add_argument("--resume", action="store_true", help="carry on from the checkpoint")
    options = parser.parse_args()

    # cuBLAS repeats its results only with a fixed workspace.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    train = runpy.run_path(str(Path(__file__).with_name("train.py")))["main"]
    # Outside --out, where the data would pass for a checkpoint.
    with tempfile.TemporaryDirectory() as folder:
        tokens = Path(folder) / "tokens.npy"
        write_tokens(tokens)
        arguments = ["--data", str(tokens), "--steps", options.steps, "--out", options.out]
        arguments += [f"{name}={value}" for name, value in SETTINGS.items()]
        if torch.cuda.is_available():
            arguments.append("--fsdp")
        train([*arguments, "--resume"] if options.resume else arguments)


if __name__ == "__main__":
    main()
