"""The peaks of a range-Doppler map, and which of them a stronger one has made."""

import math
from typing import NamedTuple

import numpy as np

from cogradar.algebra import squared
from cogradar.compiling import compilable, compiled
from cogradar.range_doppler.window import STEPS
from cogradar.types import FloatArray

RANGE_BIN, DOPPLER_BIN, PEAK, NOISE, OVER_NOISE, LEAKED, DETECTED = range(7)
"""The columns of a table of peaks. PEAK is the power between the bins. NOISE includes clutter,
which makes it OVER_NOISE times the noise alone. LEAKED is the most that sidelobes and clutter can
add from other directions, as a share of PEAK. A peak that is not DETECTED is just short of the
threshold, and may pass it without the window."""
_FOOT = 10.0
"""At the foot of a main lobe the power falls 20 dB in a bin, and then 10 dB less steeply."""
_SIDEBAND, _IMAGE = 10 ** (-15 / 10), 10 ** (-20 / 10)
"""The most power that modulation puts into a sideband, and unequal I and Q into an image."""

Cell = tuple[int, int]
"""A Doppler row and a range bin."""


class Map(NamedTuple):
    power: np.ndarray
    spectrum: np.ndarray
    range_lobes: FloatArray
    doppler_lobes: FloatArray
    """Both as `window.sidelobes` gives them."""


@compiled
def local_maxima(power: np.ndarray, lowest: FloatArray) -> FloatArray:
    """A table of the peaks above `lowest` [ranges], placed by a parabola in log power."""
    rows, ranges = power.shape
    peaks, count = np.empty(((rows + 1) * (ranges + 1) // 4, DETECTED + 1)), 0
    for row in range(rows):
        for column in range(ranges):
            own = power[row, column]
            if own <= lowest[column]:
                continue
            k = 0
            while k < 9 and not _is_above(power, row, column, k // 3 - 1, k % 3 - 1):
                k += 1
            if k == 9 and count < len(peaks):
                across, gain = _vertex(
                    power[row, column - 1], own, power[row, (column + 1) % ranges]
                )
                along, more = _vertex(power[row - 1, column], own, power[(row + 1) % rows, column])
                peaks[count, RANGE_BIN], peaks[count, DOPPLER_BIN] = column + across, row + along
                peaks[count, PEAK] = own * gain * more
                count += 1
    return peaks[:count]


def still_peaks(power: np.ndarray, noise: FloatArray) -> FloatArray:
    """A table of the peaks in one row of zero Doppler, or none, whose sidebands could be seen."""
    if not len(power):
        return np.zeros((0, DETECTED + 1))
    rows = np.zeros((3, len(noise)), np.float32)
    rows[0] = power[0]
    return local_maxima(rows, noise / _SIDEBAND)


@compilable
def _is_above(power: np.ndarray, row: int, column: int, down: int, right: int) -> bool:
    """Whether this neighbour of a cell is higher, other than as the foot of a steep main lobe."""
    rows, ranges = power.shape
    own, other = power[row, column], power[(row + down) % rows, (column + right) % ranges]
    if other < own or (other == own and 3 * down + right >= 0):
        return False
    beyond = max(
        power[(row + 2 * down) % rows, (column + right) % ranges],
        power[(row + down) % rows, (column + 2 * right) % ranges],
    )
    return bool(beyond / other < _FOOT * max(other / own, _FOOT))


@compilable
def _vertex(before: float, own: float, after: float) -> tuple[float, float]:
    """Its offset, and its height over `own`. No main lobe falls by 20 dB in its first bin."""
    if max(before, after) > own:
        return 0.0, 1.0
    left, right = math.log(max(before / own, 0.01)), math.log(max(after / own, 0.01))
    offset = 0.499 * (left - right) / (left + right - 1e-9)
    return offset, math.exp(offset * (right - left) / 4)


@compilable
def cell_at(frame: Map, row: float, column: float) -> Cell:
    rows, ranges = frame.power.shape
    return math.floor(row + 0.5) % rows, math.floor(column + 0.5) % ranges


@compilable
def apart(first: float, second: float, period: float) -> float:
    """From `second` to `first`, the shorter way round."""
    return first - second - period * math.floor((first - second) / period + 0.5)


@compilable
def sidelobes_at(frame: Map, cell: Cell, peaks: FloatArray) -> float:
    """The most amplitude that `peaks` can leave in a cell."""
    (rows, ranges), total = frame.power.shape, 0.0
    for p in range(len(peaks)):
        across = abs(apart(float(cell[1]), peaks[p, RANGE_BIN], ranges))
        along = abs(apart(float(cell[0]), peaks[p, DOPPLER_BIN], rows))
        share = frame.range_lobes[int(STEPS * across)] * frame.doppler_lobes[int(STEPS * along)]
        total += math.sqrt(peaks[p, PEAK]) * share
    return total


@compilable
def is_by_product(
    frame: Map, peak: FloatArray, stronger: FloatArray, sources: np.ndarray, noise: float
) -> bool:
    """Whether `peak` is the image or a sideband of one of the `stronger`.

    Those are peaks of `sources`: the frame's spectrum, or the one row that was taken out of it.

    Unequal I and Q copy an echo to the opposite beat and Doppler frequencies. Phase noise,
    vibration and ripple put equal sidebands on both sides of it, all from the echo's own direction.
    """
    rows, ranges = frame.power.shape
    cell = cell_at(frame, peak[DOPPLER_BIN], peak[RANGE_BIN])
    for q in range(len(stronger)):
        row, column, share = (
            stronger[q, DOPPLER_BIN],
            stronger[q, RANGE_BIN],
            peak[PEAK] / stronger[q, PEAK],
        )
        across, along = (
            apart(peak[RANGE_BIN], -column, ranges),
            apart(peak[DOPPLER_BIN], -row, rows),
        )
        if share < _IMAGE and math.hypot(across, along) < 0.5:
            return True
        across, along = apart(peak[RANGE_BIN], column, ranges), apart(peak[DOPPLER_BIN], row, rows)
        if share < _SIDEBAND and min(abs(across), abs(along)) < 1.5:
            source, twin = cell_at(frame, row, column), cell_at(frame, row - along, column - across)
            own = power_along(frame.spectrum, cell, sources, source, True)
            mirrored = power_along(frame.spectrum, twin, sources, source, True) - noise
            if len(sources) == rows:
                mirrored -= sidelobes_at(frame, twin, stronger[q : q + 1]) ** 2
            if own > (frame.power[cell] - noise) / 2 and mirrored > (own - noise) / 8:
                return True
    return False


@compilable
def power_along(
    spectrum: np.ndarray, cell: Cell, sources: np.ndarray, source: Cell, by_turn: bool
) -> float:
    """The part of a `cell`'s mean power that has the snapshot of the `source` in `sources`.

    With `by_turn` the receivers alone are compared, since another speed turns the transmitters.
    """
    _, transmitters, elements, _ = spectrum.shape
    total, product, length = 0.0, 0j, 1e-300
    for turn in range(transmitters):
        for element in range(elements):
            reference = complex(sources[source[0], turn, element, source[1]])
            product += reference.conjugate() * spectrum[cell[0], turn, element, cell[1]]
            length += squared(reference)
        if by_turn or turn == transmitters - 1:
            total, product, length = total + squared(product) / length, 0j, 1e-300
    return float(total / (transmitters * elements))
