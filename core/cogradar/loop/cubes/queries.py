"""What the library can ask of the last frame, once its decision is made."""

import math
from typing import NamedTuple

import numpy as np

from cogradar.errors import ScanError
from cogradar.loop.cubes.observe import Target
from cogradar.loop.cubes.receiver import Antennas, CubeReceiver
from cogradar.range_doppler.channels import Channels
from cogradar.range_doppler.echoes import ENERGY
from cogradar.range_doppler.frames import Frame, Processor
from cogradar.range_doppler.peaks import DOPPLER_BIN
from cogradar.range_doppler.results import Reflection
from cogradar.types import FloatArray

_NEAR_M, _NEAR_CELLS = 0.5, 3
"""How far a reflector may seem from where the user put it."""


class Seen(NamedTuple):
    """The last frame, for questions about it."""

    frame: Frame
    antennas: Antennas
    aperture: Channels
    targets: list[Target]
    """The strongest first, those that the task wants before the rest."""
    excerpt: np.ndarray


def reflection_in(
    seen: Seen | None,
    processor: Processor,
    receiver: CubeReceiver,
    direction: FloatArray,
    range_m: float | None,
    is_notched: bool,
) -> Reflection:
    """The strongest still echo near `range_m`, which is known to come from `direction` [1, 2]."""
    reach = max(_NEAR_M, _NEAR_CELLS * processor.waveform.range_cell_m)
    still = [
        each
        for each in (seen.targets if seen else [])
        if abs(each.echo.fit[DOPPLER_BIN]) < 0.5
        if range_m is None or abs(each.motions[0].range_m - range_m) <= reach
    ]
    if not (seen and still):
        where = "" if range_m is None else f" within {reach:.2g} m of {range_m:g} m"
        hint = "; remove_clutter drops it" * is_notched
        raise ScanError(f"the last frame holds no still echo{where}{hint}")
    echo = max((each.echo for each in still), key=lambda e: e.fit[ENERGY] * e.over_noise)
    sizes, background = echo.snapshot, seen.frame.background
    if background.whitening is not None:
        sizes = sizes @ background.covariance @ background.whitening
    ideal = receiver.view.steering(direction)
    gains = sizes / ideal[receiver.channels(seen.antennas), 0].reshape(sizes.shape)
    return Reflection(
        processor.motion(echo.fit, 0, seen.frame.turns).range_m,
        10 * math.log10(echo.fit[ENERGY] * echo.over_noise / sizes.size),
        receiver.as_sent(gains / np.sqrt(np.mean(np.abs(gains) ** 2))),
    )


def spectrum_in(seen: Seen, directions: FloatArray) -> FloatArray:
    """The Bartlett spectrum of the strongest target's cell, in dB over the noise."""
    if not seen.targets:
        return np.zeros(directions.shape[:-1])
    vectors = seen.aperture.steering(np.ascontiguousarray(directions.reshape(-1, 2)))
    powers = np.abs(np.vecdot(vectors, seen.targets[0].snapshot)) ** 2
    powers /= np.vecdot(vectors, vectors).real
    levels: FloatArray = 10 * np.log10(np.maximum(powers, 1e-12)).reshape(directions.shape[:-1])
    return levels
