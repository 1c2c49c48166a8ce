"""The peaks of a range-Doppler map, and which of them a stronger one has made."""

import math
from typing import NamedTuple

from cogradar.compiling import compiled, lent, subroutine
from cogradar.front_ends.cube.window import STEPS
from cogradar.linalg import squared
from cogradar.records import Scatter
from cogradar.tables import Record, Table
from cogradar.types import FloatVector, SingleComplexCube, SingleMatrix

SIDEBAND, IMAGE = 10 ** (-15 / 10), 10 ** (-20 / 10)
"""The most power that modulation puts into a sideband, and unequal I and Q into an image."""
_FOOT = 10.0
"""At the foot of a main lobe the power falls 20 dB in a bin, and then 10 dB less steeply."""

Bin = tuple[int, int]
"""A Doppler row and a range bin."""


class Peak(Record):
    range_bin: float
    doppler_bin: float
    power: float
    """Between the bins."""
    noise: float
    over_noise: float
    """With what its neighbours add; and that over the noise alone."""
    leaked: float
    """The most that sidelobes and clutter can add from other directions, over its power."""
    is_detected: bool
    """If not, it is just short of the threshold, and may pass it without the window."""
    is_masked: bool
    """Whether it shows only once its neighbours are projected out. No fit could hold on to it."""
    has_neighbours: bool
    """Whether other peaks lie near it, at about its speed."""
    scatter: Scatter
    rank: int
    """How many of its body's peaks near it are stronger. Only those with none are fitted."""


@lent
class Map(NamedTuple):
    power: SingleMatrix
    spectrum: SingleComplexCube
    range_lobes: FloatVector
    doppler_lobes: FloatVector
    """Both as `window.sidelobes` gives them."""
    leakage: SingleMatrix
    """The most amplitude that the echoes found so far can leave in each bin."""
    speckle: SingleMatrix
    """The part of that from the main lobes of surfaces and volumes, which is clutter itself."""


@compiled
def local_maxima(power: SingleMatrix, lowest: FloatVector, peaks: Table[Peak]) -> int:
    """Fill `peaks` with those above `lowest` [ranges], placed by a parabola in log power."""
    (rows, ranges), count = power.shape, 0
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
                peak = peaks[count]
                peak.range_bin = column + across
                peak.doppler_bin = row + along
                peak.power = own * gain * more
                count += 1
    return count


@subroutine
def _is_above(power: SingleMatrix, row: int, column: int, down: int, right: int) -> bool:
    """Whether this neighbour of a bin is higher, other than as the foot of a steep main lobe."""
    rows, ranges = power.shape
    own, other = power[row, column], power[(row + down) % rows, (column + right) % ranges]
    if other < own or (other == own and 3 * down + right >= 0) or (down and rows == 1):
        return False
    beyond = max(
        power[(row + 2 * down) % rows, (column + right) % ranges],
        power[(row + down) % rows, (column + 2 * right) % ranges],
    )
    return bool(beyond / other < _FOOT * max(other / own, _FOOT))


@subroutine
def _vertex(before: float, own: float, after: float) -> tuple[float, float]:
    """Its offset, and its height over `own`. No main lobe falls by 20 dB in its first bin."""
    if max(before, after) > own:
        return 0.0, 1.0
    left, right = math.log(max(before / own, 0.01)), math.log(max(after / own, 0.01))
    offset = 0.499 * (left - right) / (left + right - 1e-9)
    return offset, math.exp(offset * (right - left) / 4)


@subroutine
def bin_at(power: SingleMatrix, row: float, column: float) -> Bin:
    return math.floor(row + 0.5) % len(power), math.floor(column + 0.5) % power.shape[1]


@subroutine
def apart(first: float, second: float, period: float) -> float:
    """From `second` to `first`, the shorter way round."""
    return first - second - period * math.floor((first - second) / period + 0.5)


@subroutine
def sidelobe(lobes: FloatVector, index: int, peak: float, period: int) -> float:
    """The most of its amplitude that a `peak` can leave at `index`, along one axis."""
    return float(lobes[int(STEPS * abs(apart(index, peak, period)))])


@subroutine
def is_by_product(
    frame: Map, peak: Peak, stronger: Table[Peak], sources: SingleComplexCube, noise: float
) -> bool:
    """Whether `peak` is the image or a sideband of one of the `stronger`.

    Those are peaks of `sources`: the frame's spectrum, or the one row that was taken out of it.

    Unequal I and Q copy an echo to the opposite beat and Doppler frequencies. Phase noise,
    vibration and ripple put equal sidebands on both sides of it, all from the echo's own direction.
    """
    rows, ranges = frame.power.shape
    own = bin_at(frame.power, peak.doppler_bin, peak.range_bin)
    for other in stronger:
        row, column, share = other.doppler_bin, other.range_bin, peak.power / other.power
        if share >= SIDEBAND:
            continue
        across, along = apart(peak.range_bin, -column, ranges), apart(peak.doppler_bin, -row, rows)
        if share < IMAGE and math.hypot(across, along) < 0.5:
            return True
        across, along = apart(peak.range_bin, column, ranges), apart(peak.doppler_bin, row, rows)
        if min(abs(across), abs(along)) < 1.5:
            source = bin_at(frame.power, row, column)
            twin = bin_at(frame.power, row - along, column - across)
            by_slot = abs(along) >= 1.5
            aligned = power_along(frame.spectrum, own, sources, source, by_slot)
            mirrored = power_along(frame.spectrum, twin, sources, source, by_slot) - noise
            if len(sources) == rows:
                lobe = sidelobe(frame.doppler_lobes, twin[0], row, rows)
                mirrored -= (
                    other.power * (lobe * sidelobe(frame.range_lobes, twin[1], column, ranges)) ** 2
                )
            if aligned > (frame.power[own] - noise) / 2 and mirrored > (aligned - noise) / 8:
                return True
    return False


@subroutine
def is_image(frame: Map, cell: Bin, noise: float) -> bool:
    """Whether `cell` is the conjugate of a far stronger one at the opposite frequencies.

    The peaks of a surface need not mirror each other, since noise moves them.
    """
    rows, slots, elements, ranges = frame.spectrum.shape
    mirror = -cell[0] % rows, -cell[1] % ranges
    if frame.power[cell] >= IMAGE * frame.power[mirror]:
        return False
    product = 0j
    for slot in range(slots):
        for element in range(elements):
            own = complex(frame.spectrum[cell[0], slot, element, cell[1]])
            product += own * frame.spectrum[mirror[0], slot, element, mirror[1]]
    aligned = squared(product / (slots * elements)) / frame.power[mirror]
    return bool(aligned > (frame.power[cell] - noise) / 2)


@subroutine
def power_along(
    spectrum: SingleComplexCube, own: Bin, sources: SingleComplexCube, source: Bin, by_slot: bool
) -> float:
    """The part of a bin's mean power that has the snapshot of the `source` in `sources`.

    With `by_slot` the receivers alone are compared, since another speed turns the transmitters.
    """
    _, slots, elements, _ = spectrum.shape
    total, product, length = 0.0, 0j, 1e-300
    for slot in range(slots):
        for element in range(elements):
            reference = complex(sources[source[0], slot, element, source[1]])
            product += reference.conjugate() * spectrum[own[0], slot, element, own[1]]
            length += squared(reference)
        if by_slot or slot == slots - 1:
            total += squared(product) / length
            product, length = 0j, 1e-300
    return float(total / (slots * elements))
