"""Paying the one-off costs of cubes before the first frame."""

from functools import cache

import numpy as np

from cogradar.loop.radar import Radar

_CONFIG = {
    "array": {"kind": "ula", "elements": 4},
    "subarray_size": 3,
    "task": {"kind": "doa"},
    "transmit": {"array": {"kind": "ula", "elements": 2, "spacing_wavelengths": 2}},
    "selector": "greedy",
    "waveform": {
        "kind": "fmcw",
        "carrier_hz": 77e9,
        "slope_hz_per_s": 30e12,
        "sample_rate_hz": 1e6,
        "samples": 64,
        "chirps": 16,
        "chirp_period_s": 1e-4,
    },
}


@cache
def warm_up() -> None:
    """Run every kernel that cubes need once, on two echoes that hear each other's sidelobes."""
    noise = np.random.default_rng(0).normal(size=(16, 2, 4, 64))
    cube = noise + np.exp(1j * np.arange(64)) + np.exp(2j * np.arange(64))
    radar = Radar(_CONFIG)
    for _ in range(2):
        radar.step(cube)
