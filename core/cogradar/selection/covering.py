"""A few subarrays that between them hold every element and measure every baseline."""

import numpy as np

from cogradar.messages.switch import Switch
from cogradar.types import BoolArray, FloatArray, IndexArray

MAX_BLOCKS = 24
"""A longer sweep would outlast the scene. Past this, only unheard elements add subarrays."""
_ATTEMPTS = 40
"""On 6 of 20. A larger array gets fewer, for about the same time."""


def covering(positions: FloatArray, switch: Switch) -> list[list[int]]:
    """Pairs with the same offset measure the same thing, so on a line these are sparse rulers."""
    offsets = (positions[:, None] - positions).round(6).reshape(-1, 3) + 0.0
    # One number for each offset, since sorting whole rows would hold the GIL for long.
    ranks = [np.unique(axis, return_inverse=True)[1] for axis in offsets.T]
    codes = np.ravel_multi_index(ranks, (len(offsets),) * 3)
    numbers = np.unique(codes, return_inverse=True)[1].reshape(len(positions), -1)
    baselines = np.minimum(numbers, numbers.T)
    # The diagonal stands for the elements themselves.
    np.fill_diagonal(baselines, baselines.max() + 1 + np.arange(len(positions)))
    wanted, rng = np.ones(baselines.max() + 1, bool), np.random.default_rng(0)
    blocks: list[list[int]] = []
    attempts = max(_ATTEMPTS * 120 // (len(positions) * switch.size), 1)
    while True:
        if len(blocks) == MAX_BLOCKS:
            wanted[: -len(positions)] = False
        tries = [_grow(baselines, wanted, switch, rng) for _ in range(min(attempts, _ATTEMPTS))]
        news = [np.unique(baselines[np.ix_(each, each)]) for each in tries]
        best = int(np.argmax([wanted[each].sum() for each in news]))
        if not wanted[news[best]].any():
            return blocks
        wanted[news[best]] = False
        blocks.append(tries[best].tolist())


def _grow(
    baselines: IndexArray, wanted: BoolArray, switch: Switch, rng: np.random.Generator
) -> IndexArray:
    """Keep adding the element that brings the most that is `wanted`; chance breaks ties."""
    wanted, room, chosen = wanted.copy(), np.append(switch.quota, 0), np.zeros(0, np.intp)
    for _ in range(switch.size):
        gains = wanted[baselines[:, chosen]].sum(axis=1) + wanted[baselines.diagonal()]
        gains = np.where(room[switch.pool_of] > 0, gains + rng.random(len(gains)), -1)
        gains[chosen] = -1
        chosen = np.append(chosen, element := gains.argmax())
        room[switch.pool_of[element]] -= 1
        wanted[baselines[element, chosen]] = False
    return np.sort(chosen)
