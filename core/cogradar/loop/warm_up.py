"""Paying the one-off costs before the first scan."""

import numpy as np

from cogradar.loop.radar import analyze
from cogradar.selection.store import ModelStore


def warm_up(models: ModelStore) -> None:
    """Load every model, and run every compiled kernel once."""
    models.warm()
    config = {"array": {"kind": "ula", "elements": 4}, "subarray_size": 2, "task": {"kind": "doa"}}
    samples = np.exp(1j * np.arange(32).reshape(4, 8)) + np.eye(4, 8) / 10
    analyze(config | {"selector": "greedy"}, samples, models)
