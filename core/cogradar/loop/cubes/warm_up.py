"""Paying the one-off costs of cubes before the first frame."""

from functools import cache

import numpy as np

from cogradar.compiling import is_pending
from cogradar.loop.cubes.memory import remember_targets
from cogradar.loop.radar import Radar
from cogradar.loop.warm_up import compile_in_parallel, likelihood, the_rest
from cogradar.messages.config import RadarConfig
from cogradar.range_doppler.echoes import fit_echoes
from cogradar.range_doppler.frames import Processor
from cogradar.selection.pairs.chooser import PairChooser
from cogradar.selection.pairs.criterion import Echoes
from cogradar.selection.store import shipped_models
from cogradar.tracking.ranges import no_tracks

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


def _cube() -> np.ndarray:
    """Two echoes that hear each other's sidelobes."""
    noise = np.random.default_rng(0).normal(size=(16, 2, 4, 64))
    cube: np.ndarray = noise + np.exp(1j * np.arange(64)) + np.exp(2j * np.arange(64))
    return cube


def _echoes() -> None:
    Processor(RadarConfig.parse(_CONFIG)).process(_cube(), [True] * 4)


def _all_else() -> None:
    likelihood()
    the_rest()
    remember_targets(no_tracks(), [], np.ones(3), np.zeros(3), (0.0, 1.0), 1.0, 1)
    echo = Echoes(np.array([[1.0, 0.0]]), np.ones(1), [0], [0], np.zeros((0, 2)), np.zeros(0))
    PairChooser(RadarConfig.parse(_CONFIG), shipped_models()).choose(echo)


@cache
def compile_ahead() -> None:
    if is_pending(fit_echoes):
        compile_in_parallel((_echoes, _all_else))


@cache
def warm_up() -> None:
    """Run every kernel that cubes need once."""
    radar = Radar(_CONFIG)
    for _ in range(2):
        radar.step(_cube())
