"""From a frame's range-Doppler map to the peaks that are echoes."""

from typing import NamedTuple

import numpy as np

from cogradar.budget import Budget
from cogradar.estimation.estimator import MAX_CELLS
from cogradar.front_ends.cube import cfar
from cogradar.front_ends.cube.fast_time import FastTime
from cogradar.front_ends.cube.masked import find_masked
from cogradar.front_ends.cube.peaks import SIDEBAND, Map, Peak, local_maxima
from cogradar.front_ends.cube.transform import Workspace
from cogradar.front_ends.cube.window import (
    centred,
    doppler_taps,
    point_shape,
    sidelobes,
    window,
)
from cogradar.records import Scatter
from cogradar.tables import Table
from cogradar.types import BoolArray, ComplexArray, FloatArray

CELL_OPERATIONS = 75_000
"""What the rest of a step takes for one echo of a few channels, if it is a plain one."""
_NOTCH_BINS = 2.5
"""An echo this slow loses part of its main lobe with the clutter."""


class Detected(NamedTuple):
    peaks: Table[Peak]
    """The strongest first, and then those that others mask."""
    rests: ComplexArray
    """[masked peaks, channels]: what those others leave of each one's snapshot."""
    is_full: bool
    """Whether more were left unsifted."""
    removed: int | None
    """How many still echoes in view the notch took out; None without a notch."""


class Detector:
    def __init__(self, fast_time: FastTime) -> None:
        self._fast_time = fast_time
        self._point_shape = point_shape(fast_time.amplitude * fast_time.window)
        self._sidelobes: dict[int, tuple[FloatArray, FloatArray]] = {}

    def detect(
        self,
        space: Workspace,
        power: np.ndarray,
        levels: FloatArray,
        limits: cfar.Thresholds,
        ranges: slice,
        budget: Budget,
    ) -> Detected:
        """`levels` are those of `cfar.noise_levels`, and `ranges` the bins that are in view."""
        noise, stills, removed = levels[0], Peak.table(0), None
        if len(space.still):
            stills = _peaks(space.still_power(), limits.detection * noise)
            removed = int(are_in(stills, ranges).sum())
            stills = stills[stills["power"] * SIDEBAND > noise[stills["range_bin"].astype(int)]]
        lobes = self._sidelobes_for(space.spectrum.shape[1])
        frame = Map(power, space.spectrum, *lobes, np.zeros_like(power), np.zeros_like(power))
        peaks = _peaks(power, limits.second_look * noise)
        peaks = peaks[np.argsort(-peaks["power"])]
        budget.left -= 300 * len(peaks)
        count, seen, spent = cfar.sift(
            frame,
            peaks,
            stills,
            space.still,
            self._point_shape,
            levels,
            limits,
            4 * MAX_CELLS,
            0.3 * budget.left,
        )
        budget.left -= spent
        kept = (
            _without_notch_lobes(peaks[:count], len(power)) if len(space.still) else peaks[:count]
        )
        masked, rests = _masked_by(kept, frame, noise, limits, budget)
        return Detected(Peak.joined(kept, masked), rests, seen < len(peaks), removed)

    def _sidelobes_for(self, slots: int) -> tuple[FloatArray, FloatArray]:
        """In range and in Doppler. The window hides the ends of the fastest echo's migration."""
        if slots not in self._sidelobes:
            fast, chirps = self._fast_time, self._fast_time.waveform.chirps
            smear = fast.band_hz / fast.waveform.carrier_hz * slots * chirps / 2 / 4
            self._sidelobes[slots] = (
                sidelobes(fast.point_echoes * fast.window, smear),
                sidelobes(window(centred(chirps), doppler_taps(chirps)), smear),
            )
        return self._sidelobes[slots]


def are_in(peaks: Table[Peak], ranges: slice) -> BoolArray:
    bins = peaks["range_bin"]
    inside: BoolArray = (ranges.start - 1 <= bins) & (bins <= ranges.stop)
    return inside


def _peaks(power: np.ndarray, lowest: FloatArray) -> Table[Peak]:
    room = Peak.table(int(np.count_nonzero(power > lowest)))
    return room[: local_maxima(power, lowest, room)]


def _without_notch_lobes(peaks: Table[Peak], chirps: int) -> Table[Peak]:
    """The notch cuts a slow echo's lobe in two. The greater part stands for it."""
    slow = np.flatnonzero((peaks["doppler_bin"] + _NOTCH_BINS) % chirps < 2 * _NOTCH_BINS)
    beside = np.abs(peaks["range_bin"][slow, None] - peaks["range_bin"][slow]) < 1
    return peaks[np.delete(np.arange(len(peaks)), slow[np.tril(beside, -1).any(axis=1)])]


def _masked_by(
    peaks: Table[Peak], frame: Map, noise: FloatArray, limits: cfar.Thresholds, budget: Budget
) -> tuple[Table[Peak], ComplexArray]:
    """Further peaks, the strongest first, and the part of each one's snapshot that is its own."""
    found = Peak.table(MAX_CELLS)
    rests = np.empty((MAX_CELLS, frame.spectrum[0, ..., 0].size), complex)
    count, spent = 0, 0.0
    if len(peaks) and budget.left > 1.6 * CELL_OPERATIONS * len(peaks):
        lowest = cfar.WELL_ABOVE * limits.detection * noise
        count, spent = find_masked(frame, peaks, lowest, found, rests)
    budget.left -= spent
    if not count:
        return found[:0], rests[:0]
    order = np.argsort(-np.vecdot(rests[:count], rests[:count]).real)
    found = found[order]
    found["noise"], found["rank"] = noise[found["range_bin"].astype(int)], 1
    found["is_detected"], found["scatter"] = True, Scatter.SURFACE
    return found, rests[order]
