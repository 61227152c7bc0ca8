"""Three interleaved spirals, and a small network that tells them apart."""

import numpy as np
import torch
from torch import nn

ARMS = 3


def sample(count: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    random = np.random.default_rng(seed)
    arm, radius = random.integers(ARMS, size=count), random.uniform(0.1, 1, count)
    angle = 2 * np.pi * arm / ARMS + 4 * radius + random.normal(0, 0.1, count)
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    return torch.from_numpy(points).float(), torch.from_numpy(arm)


def network(width: int = 64) -> nn.Module:
    hidden = [nn.Linear(2, width), nn.GELU(), nn.Linear(width, width), nn.GELU()]
    return nn.Sequential(*hidden, nn.Linear(width, ARMS))
