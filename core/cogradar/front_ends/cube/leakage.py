"""The most that stronger echoes can leave in a bin of the map, through the window's sidelobes."""

import math

from cogradar.compiling import subroutine
from cogradar.front_ends.cube.peaks import Bin, Map, Peak, apart, sidelobe
from cogradar.linalg import real_vector
from cogradar.records import Scatter
from cogradar.types import FloatVector

_LOBE_BINS, _SMEARED_BINS = 3, 5
"""A main lobe ends within as many, and that of an echo which migrates within the second."""
_SIDELOBE = 0.005
"""The window's highest, as a share of the peak's amplitude, with a margin."""


@subroutine
def add_leakage(frame: Map, peak: Peak, notch: bool) -> None:
    """A notch takes the peak's sidelobe at zero Doppler for a still echo, and so leaves a copy."""
    rows, ranges = frame.leakage.shape
    profile = real_vector(ranges)
    for k in range(ranges):
        profile[k] = math.sqrt(peak.power) * sidelobe(frame.range_lobes, k, peak.range_bin, ranges)
    copy = sidelobe(frame.doppler_lobes, 0, peak.doppler_bin, rows) if notch else 0.0
    for row in range(rows):
        share = sidelobe(frame.doppler_lobes, row, peak.doppler_bin, rows)
        share += copy * sidelobe(frame.doppler_lobes, row, 0.0, rows)
        for k in range(ranges):
            frame.leakage[row, k] += share * profile[k]
        if (
            peak.scatter != Scatter.POINT
            and abs(apart(row, peak.doppler_bin, rows)) < _SMEARED_BINS
        ):
            for near in range(-_SMEARED_BINS, _SMEARED_BINS + 1):
                k = (round(peak.range_bin) + near) % ranges
                frame.speckle[row, k] += share * profile[k]


@subroutine
def hidden_leakage(frame: Map, cell: Bin) -> float:
    """From an echo in this row or column that has no peak, since it lies too near to another.

    It shows as more amplitude than the peaks explain. It may be half a bin nearer than where it
    shows, and twice as strong.
    """
    (rows, ranges), most = frame.power.shape, 0.0
    for row in range(rows):
        lobe = _past_main_lobe(frame.doppler_lobes, row, cell[0], rows)
        most = max(most, lobe * _unexplained(frame, (row, cell[1])))
    for column in range(ranges):
        lobe = _past_main_lobe(frame.range_lobes, column, cell[1], ranges)
        most = max(most, lobe * _unexplained(frame, (cell[0], column)))
    return 2 * most


@subroutine
def _past_main_lobe(lobes: FloatVector, source: int, index: int, period: int) -> float:
    away = abs(apart(source, index, period))
    return min(sidelobe(lobes, 0, away - 0.5, period), _SIDELOBE) if away >= _LOBE_BINS else 0.0


@subroutine
def _unexplained(frame: Map, cell: Bin) -> float:
    return math.sqrt(frame.power[cell]) - float(frame.leakage[cell])
