"""Gradient descent."""

import math

import numpy as np
import torch
from torch import nn

from cogradar.selection.features import covariance_planes
from cogradar_training.labels import ClassTable
from cogradar_training.progress import Track
from cogradar_training.recipe import Schedule
from cogradar_training.scenes import World


def fit(
    network: nn.Module,
    world: World,
    table: ClassTable,
    schedule: Schedule,
    rng: np.random.Generator,
    track: Track,
) -> None:
    """Train `network` in place. Every batch is new, so there is nothing to overfit."""
    steps = schedule.epochs * math.ceil(schedule.scenes_per_epoch / schedule.batch_size)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.Adam(network.parameters(), schedule.learning_rate, fused=True)
    annealing = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    network.train()
    for _ in track(range(steps), "Training"):
        scenes = world.draw(schedule.batch_size, rng)
        planes = torch.from_numpy(covariance_planes(world.covariances(scenes, rng)))
        labels = torch.from_numpy(table.label(world, scenes))
        optimiser.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(network(planes), labels))
        optimiser.step()
        annealing.step()
    network.to(memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
