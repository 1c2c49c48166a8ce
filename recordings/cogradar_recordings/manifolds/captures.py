"""The signature of the source in each capture of a survey."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cogradar import RadarConfig, ScanError
from cogradar.types import ComplexArray, FloatArray
from cogradar_recordings.calibration import LEAST_GAP, mean_covariance
from cogradar_recordings.cubes.frames import Frames
from cogradar_recordings.cubes.reflector import echo_in, listening_radar, signatures_in
from cogradar_recordings.recording import Recording
from cogradar_recordings.samples import RecordingError

Signatures = list[ComplexArray] | None
"""That of the receive array, and of any transmit array. None if there is no clear source."""


def signatures(
    files: Iterator[Recording | Frames],
    by_scan: bool,
    config: RadarConfig,
    directions: FloatArray,
    range_m: float | None = None,
) -> Iterator[Signatures]:
    """One for each file, or `by_scan`, for each scan. They describe the calibrated samples."""
    radar = listening_radar(_isotropic(config)) if config.waveform else None
    towards = iter(directions)
    for file in files:
        if isinstance(file, Recording):
            for scans in ([scan] for scan in file) if by_scan else [file]:
                yield _strongest_wave(mean_covariance(scans, file, config)[0], config)
            continue
        assert radar
        every: Sequence[int] = range(file.scans)
        for numbers in ([frame] for frame in every) if by_scan else [every]:
            direction, found = next(towards), None
            with suppress(RecordingError, ScanError):
                echo = echo_in(radar, file, numbers, direction, range_m)
                found = signatures_in(echo, config, direction)
            yield found


def _isotropic(config: RadarConfig) -> RadarConfig:
    keys: dict[str, Any] = config.model_dump()
    for part in filter(None, (keys, keys.get("transmit"))):
        part["array"] |= {"element": None, "facing": None}
    return RadarConfig.parse(keys)


def _strongest_wave(covariance: ComplexArray, config: RadarConfig) -> Signatures:
    """Shadowed elements hear only noise, so the channels are not scaled to equal power."""
    values, vectors = np.linalg.eigh(covariance)
    if values[-1] <= LEAST_GAP * max(values[-2], 0):
        return None
    factors = np.array(config.array.calibration or [(1, 0)]) @ [1, 1j]
    return [factors * vectors[:, -1]]
