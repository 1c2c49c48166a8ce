"""Calibration from a corner reflector: a still target at a known direction."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from pydantic import Field

from cogradar import Radar, RadarConfig
from cogradar.types import ComplexArray, FloatArray
from cogradar_recordings.calibration import Calibration, calibrate_signature
from cogradar_recordings.cubes.frames import Frames
from cogradar_recordings.manifolds.pattern import ideal_response
from cogradar_recordings.samples import RecordingError

_MOST_FRAMES = 32
_LEAST_SNR_DB = 20.0
"""On each channel. It leaves 4° of noise in the phase."""


class ReflectorCalibration(Calibration):
    """Its elements are the virtual ones: the first transmitter's receivers come first."""

    range_m: float = Field(description="Of the reflector, before any correction.")
    snr_db: float = Field(description="On one channel, in one frame.")
    range_bias_m: float | None = Field(description="Null unless its true range was given.")


class Echo(NamedTuple):
    gains: ComplexArray
    """[transmitters, receivers]: the samples as sent over the ideal ones, up to a factor."""
    range_m: float
    snr_db: float
    frames: int


def echo_in(
    radar: Radar, frames: Frames, numbers: Iterable[int], towards: FloatArray, range_m: float | None
) -> Echo:
    """The strongest still echo, or the strongest near `range_m`, averaged over some frames."""
    if frames.elements < 2:
        raise RecordingError(f"{frames.path}: it holds one receiver, and a calibration needs all")
    found = []
    for cube in itertools.islice(frames.whole(numbers), _MOST_FRAMES):
        radar.analyze(frames.scan(cube))
        found.append(radar.reflection(math.degrees(towards[0]), math.degrees(towards[1]), range_m))
        range_m = range_m or found[0].range_m
    if not found:
        raise RecordingError(f"{frames.path}: packets were lost")
    snr_db = float(np.mean([each.snr_db for each in found]))
    if snr_db + 10 * np.log10(len(found)) < _LEAST_SNR_DB:
        raise RecordingError(
            f"{frames.path}: the strongest still echo, at {found[0].range_m:.3g} m, has only "
            f"{snr_db:.0f} dB; bring the reflector nearer, or record more frames"
        )
    # The frames' own phases differ, so their mean is the first singular vector.
    stacked = np.array([each.gains[np.argsort(frames.transmitters)] for each in found])
    gains = np.linalg.svd(stacked.reshape(len(found), -1), full_matrices=False)[2][0]
    mean_m = float(np.mean([each.range_m for each in found]))
    return Echo(gains.reshape(stacked.shape[1:]), mean_m, snr_db, len(found))


def listening_radar(config: RadarConfig) -> Radar:
    """With all antennas on, still echoes kept, and ranges as the waveform alone gives them."""
    assert config.waveform
    waveform = config.waveform.model_dump() | {"range_bias_m": 0.0}
    return Radar(config.full_array().changed(waveform=waveform, remove_clutter=False))


def as_baseband(values: ComplexArray, config: RadarConfig) -> ComplexArray:
    """An FMCW receiver's samples have the other sign of phase. This is its own inverse."""
    return values.conj() if config.waveform and config.waveform.kind == "fmcw" else values


def own_factors(config: RadarConfig) -> ComplexArray:
    """[transmitters, receivers]: the product of the two arrays' calibrations."""
    arrays = [config.transmit.array if config.transmit else None, config.array]
    sending, receiving = (
        np.array(each.calibration) @ [1, 1j] if each and each.calibration else np.ones(count)
        for each, count in zip(
            arrays, (config.transmitters, len(config.array.positions())), strict=True
        )
    )
    return np.outer(sending, receiving).astype(np.complex128)


def calibrate_reflector(
    frames: Frames, direction: FloatArray, range_m: float | None
) -> ReflectorCalibration:
    """`range_m` is the reflector's true range. It picks the echo, and gives the range's bias."""
    config = frames.config
    echo = echo_in(listening_radar(config), frames, range(frames.scans), direction, range_m)
    sending = config.transmit.array.positions() if config.transmit else np.zeros((1, 3))
    positions = (sending[:, None] + config.array.positions()).reshape(-1, 3)
    # Without transmitters the result replaces the array's own factors, and so must include them.
    applied = own_factors(config).ravel()
    errors = as_baseband(echo.gains.ravel() * applied, config)
    found = calibrate_signature(
        errors * ideal_response(positions, direction[None])[:, 0],
        lambda towards: ideal_response(positions, towards),
        direction,
    )
    factors = as_baseband(np.array(found.factors) @ [1, 1j], config)
    factors = factors if config.transmit else factors * applied
    return ReflectorCalibration.model_validate(
        found.model_dump()
        | {
            "factors": [(factor.real, factor.imag) for factor in factors.tolist()],
            "scans": echo.frames,
            "range_m": echo.range_m,
            "snr_db": echo.snr_db,
            "range_bias_m": None if range_m is None else echo.range_m - range_m,
        }
    )


def signatures_in(echo: Echo, config: RadarConfig, direction: FloatArray) -> list[ComplexArray]:
    """Those of the receive array and of any transmit array, whose product is nearest the echo."""
    errors = echo.gains * own_factors(config)
    if config.transmit and config.transmit.calibration:
        errors *= (np.array(config.transmit.calibration) @ [1, 1j]).reshape(errors.shape)
    sending, _, receiving = np.linalg.svd(as_baseband(errors, config))
    arrays = [config.array, *([config.transmit.array] if config.transmit else [])]
    return [
        gains * ideal_response(array.positions(), direction[None])[:, 0]
        for array, gains in zip(arrays, (receiving[0], sending[:, 0]), strict=False)
    ]
