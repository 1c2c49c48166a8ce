"""Which peaks of the range-Doppler map are echoes, at a constant rate of false alarms.

A peak must stand above three things. Noise is measured by medians over Doppler and then over range,
on whichever side it is greater. Clutter is what exceeds that in the median of the cells before or
after the peak in range, or of its whole range bin. Sidelobes are predicted from the stronger peaks.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter
from scipy.optimize import brentq
from scipy.special import betainccinv, gammainccinv, gammaincinv

from cogradar.algebra import squared
from cogradar.compiling import compilable, compiled
from cogradar.range_doppler.window import CORRELATION_BINS, STEPS
from cogradar.types import FloatArray

RANGE_BIN, DOPPLER_BIN, PEAK, NOISE, OVER_NOISE, DETECTED = range(6)
"""The columns of a table of peaks. PEAK is the power between the bins. NOISE includes clutter,
which makes it OVER_NOISE times the noise alone. A peak that is not DETECTED is just short of the
threshold, and may pass it without the window."""
DYNAMIC_RANGE = 1e11
"""Single precision leaves a floor of its own, which is below this."""
_FAINT = 4.0
"""An echo of 15 dB reaches this many times the noise, after the window's losses and bad luck."""
_SECOND_LOOKS = 3.0
"""The most peaks of noise in a frame that are measured in case they are such an echo."""
_GUARD, _REFERENCE = 3, 17
"""In range bins, on each side of a peak."""
_MEDIAN_EFFICIENCY = 2 / math.pi
_NOISE_SAMPLES = 500
"""With as many, the error in the noise level costs under 0.2 dB."""
_CLUTTER_CELLS = 1000
"""About how many cells of a frame are taken to hold clutter."""
_SIGMAS = 3.0
_BEAM_BY_CHANCE = 2.5
"""Noise alone makes one beam's reference cells seem this much louder for 1 peak in 50."""
_LOBE_BINS, _GAP = 2.1, 0.1
"""This far from its peak a main lobe is 28 dB down. Clutter's own dips seldom reach 10 dB."""
_FOOT = 10.0
"""At the foot of a main lobe the power falls 20 dB in a bin, and then 10 dB less steeply."""
_SIDEBAND, _IMAGE = 10 ** (-15 / 10), 10 ** (-20 / 10)
"""The most power that modulation puts into a sideband, and unequal I and Q into an image."""


class Thresholds(NamedTuple):
    """For one number of channels."""

    detection: float
    """Times the noise."""
    second_look: float
    confirmation: float
    """For an unwindowed echo's SNR, summed over the channels."""
    clutter: float
    """Times the clutter's median."""
    median: float
    """Of a cell of noise, over its mean."""
    bins: float
    """How many range bins on either side the noise is measured over."""


def thresholds(per_frame: float, rows: int, ranges: int, channels: int) -> Thresholds:
    """A cell of noise over its measured level is F-distributed. Each test gets half of the rate."""
    in_a_bin = channels * rows * (_MEDIAN_EFFICIENCY / CORRELATION_BINS) ** 2
    bins = min(max(math.ceil(_NOISE_SAMPLES / in_a_bin), 9), 33) | 1

    def over_noise(rate: float) -> float:
        share = betainccinv(channels, in_a_bin * bins, min(rate / (rows * ranges), 0.5))
        return float(share / (1 - share) * in_a_bin * bins / channels)

    detection = over_noise(per_frame / 2)
    second_look = min(detection, max(over_noise(_SECOND_LOOKS), _FAINT))
    # A search between the bins has more chances: π/3 times the threshold for each (Rice's formula).
    chances = math.pi / 3 * gammainccinv(channels, min(per_frame / (rows * ranges), 0.5))
    confirmation = channels * over_noise(per_frame / 2 / chances)
    median = float(gammaincinv(channels, 0.5) / channels)
    clutter = _ordered_statistic(per_frame / _CLUTTER_CELLS)
    return Thresholds(detection, second_look, confirmation, clutter, median, float(bins))


def _ordered_statistic(probability: float) -> float:
    """Rohling's (1983) factor, for clutter from one direction, which varies as one channel does.

    The greater of two medians is about the value that three fifths of both sides lie below.
    """
    cells = round(2 * _REFERENCE / CORRELATION_BINS)
    above = cells - np.arange(round(0.6 * cells))
    return brentq(lambda factor: np.log1p(factor / above).sum() + math.log(probability), 0, 1e6)


def noise_levels(power: np.ndarray, limits: Thresholds, least: float) -> FloatArray:
    """[2, ranges]: the mean power of noise at each range, and of all in that range bin alone."""
    ordered = np.ascontiguousarray(power.T)
    ordered.sort()
    rows, half = len(power), int(limits.bins) // 2
    own = (ordered[:, (rows - 1) // 2].astype(float) + ordered[:, rows // 2]) / (2 * limits.median)
    around = median_filter(
        own.take(range(-2 * half, len(own) + 2 * half), mode="wrap"), 2 * half + 1
    )
    before, after = around[half:][: len(own)], around[3 * half :][: len(own)]
    return np.array([np.maximum(np.maximum(before, after), least), own])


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


@compiled
def sift(
    peaks: FloatArray,
    power: np.ndarray,
    spectrum: np.ndarray,
    levels: FloatArray,
    limits: tuple[float, ...],
    range_lobes: FloatArray,
    doppler_lobes: FloatArray,
    most: int,
) -> FloatArray:
    """The first `most` of `peaks`, which fall in power, that are no clutter or by-product.

    `limits` are the fields of `Thresholds`.
    """
    detection, second_look, _, over_clutter, median, _ = limits
    kept, count, channels = np.zeros((most, DETECTED + 1)), 0, spectrum.shape[1] * spectrum.shape[2]
    for peak in peaks:
        row, column = _cell(power, peak[DOPPLER_BIN], peak[RANGE_BIN])
        noise = levels[0, column]
        lobes = _sidelobes(kept[:count], row, column, power, range_lobes, doppler_lobes)
        rest = power[row, column] - lobes * (lobes + _SIGMAS * math.sqrt(2 * noise / channels))
        if rest < second_look * noise or count == most:
            continue
        clutter = _clutter(peaks, power, spectrum, row, column, levels, median)
        rest -= over_clutter * clutter
        product = rest < second_look * noise
        for q in range(count * (not product)):
            product = product or _is_image(peak, kept[q], power)
            product = product or _is_sideband(
                peak, kept[q], power, spectrum, noise, range_lobes, doppler_lobes
            )
        if not product:
            for k in range(NOISE):
                kept[count, k] = peak[k]
            kept[count, NOISE], kept[count, OVER_NOISE] = noise + clutter, 1 + clutter / noise
            kept[count, DETECTED] = rest >= detection * noise
            count += 1
    return kept[:count]


@compilable
def _clutter(
    peaks: FloatArray,
    power: np.ndarray,
    spectrum: np.ndarray,
    row: int,
    column: int,
    levels: FloatArray,
    median: float,
) -> float:
    """The mean power around a cell, beyond what noise would reach by chance.

    Faint clutter shows best in the cell's own beam. A row of separate targets is no clutter, and
    shows as such by the deep gaps between their main lobes.
    """
    (rows, ranges), noise, cells = power.shape, levels[0, column], np.zeros((3, _REFERENCE))
    channels = spectrum.shape[1] * spectrum.shape[2]
    scatter = _SIGMAS * math.sqrt(CORRELATION_BINS / (_MEDIAN_EFFICIENCY * channels))
    clutter = max(levels[1, column] - noise * math.exp(scatter / math.sqrt(rows)), 0.0)
    for side in (-1, 1):
        gaps = 0
        for k in range(_REFERENCE):
            other = (column + side * (_GUARD + k)) % ranges
            cells[0, k] = cells[2, gaps] = power[row, other]
            cells[1, k] = _power_along(spectrum, (row, other), (row, column), 1)
            gaps += not _is_on_a_lobe(peaks, power, row, other)
        usual, in_beam = _median(cells[0]) / median, _median(cells[1]) / math.log(2)
        between = _median(cells[2, :gaps]) / median if gaps > 1 else math.inf
        if between < _GAP * usual:
            usual, in_beam = between, 0.0
        clutter = max(clutter, usual - noise * math.exp(scatter / math.sqrt(_REFERENCE)))
        clutter = max(clutter, in_beam - _BEAM_BY_CHANCE * noise / channels)
    return float(clutter)


@compilable
def _is_on_a_lobe(peaks: FloatArray, power: np.ndarray, row: int, column: int) -> bool:
    for p in range(len(peaks)):
        if peaks[p, PEAK] < power[row, column]:
            break
        if abs(apart(column, peaks[p, RANGE_BIN], power.shape[1])) < _LOBE_BINS:  # noqa: SIM102
            if abs(apart(row, peaks[p, DOPPLER_BIN], power.shape[0])) < _LOBE_BINS:
                return True
    return False


@compilable
def _median(values: FloatArray) -> float:
    for k in range(1, len(values)):
        while k and values[k - 1] > values[k]:
            values[k - 1], values[k], k = values[k], values[k - 1], k - 1
    return float(values[len(values) // 2])


@compilable
def _cell(power: np.ndarray, row: float, column: float) -> tuple[int, int]:
    return math.floor(row + 0.5) % power.shape[0], math.floor(column + 0.5) % power.shape[1]


@compilable
def apart(first: float, second: float, period: float) -> float:
    """From `second` to `first`, the shorter way round."""
    return (first - second + period / 2) % period - period / 2


@compilable
def _sidelobes(
    peaks: FloatArray,
    row: int,
    column: int,
    power: np.ndarray,
    range_lobes: FloatArray,
    doppler_lobes: FloatArray,
) -> float:
    """The most amplitude that `peaks` can leave in a cell."""
    total = 0.0
    for peak in peaks:
        across = abs(apart(column, peak[RANGE_BIN], power.shape[1]))
        along = abs(apart(row, peak[DOPPLER_BIN], power.shape[0]))
        share = range_lobes[int(STEPS * across)] * doppler_lobes[int(STEPS * along)]
        total += math.sqrt(peak[PEAK]) * share
    return total


@compilable
def _is_image(peak: FloatArray, stronger: FloatArray, power: np.ndarray) -> bool:
    """Unequal I and Q copy an echo to the opposite beat and Doppler frequencies."""
    across = apart(peak[RANGE_BIN], -stronger[RANGE_BIN], power.shape[1])
    along = apart(peak[DOPPLER_BIN], -stronger[DOPPLER_BIN], power.shape[0])
    return bool(peak[PEAK] < _IMAGE * stronger[PEAK] and math.hypot(across, along) < 0.5)


@compilable
def _is_sideband(
    peak: FloatArray,
    stronger: FloatArray,
    power: np.ndarray,
    spectrum: np.ndarray,
    noise: float,
    range_lobes: FloatArray,
    doppler_lobes: FloatArray,
) -> bool:
    """Phase noise, vibration and ripple put equal sidebands on both sides of an echo.

    So a sideband has a twin beyond the echo, and both come from the echo's own direction.
    """
    rows, ranges = power.shape
    across = apart(peak[RANGE_BIN], stronger[RANGE_BIN], ranges)
    along = apart(peak[DOPPLER_BIN], stronger[DOPPLER_BIN], rows)
    if peak[PEAK] > _SIDEBAND * stronger[PEAK] or min(abs(across), abs(along)) > 1.5:
        return False
    source = _cell(power, stronger[DOPPLER_BIN], stronger[RANGE_BIN])
    cell = _cell(power, peak[DOPPLER_BIN], peak[RANGE_BIN])
    twin = _cell(power, stronger[DOPPLER_BIN] - along, stronger[RANGE_BIN] - across)
    lobes = _sidelobes(stronger[None], twin[0], twin[1], power, range_lobes, doppler_lobes)
    own = _power_along(spectrum, cell, source, spectrum.shape[1])
    mirrored = _power_along(spectrum, twin, source, spectrum.shape[1]) - lobes * lobes
    return bool(own > (power[cell] - noise) / 2 and mirrored > own / 8)


@compilable
def _power_along(
    spectrum: np.ndarray, cell: tuple[int, int], source: tuple[int, int], parts: int
) -> float:
    """The part of a `cell`'s mean power that has the snapshot of `source`.

    The channels are compared in so many `parts`, each with a phase of its own.
    """
    _, transmitters, elements, _ = spectrum.shape
    total, product, length = 0.0, 0j, 1e-300
    for turn in range(transmitters):
        for element in range(elements):
            reference = complex(spectrum[source[0], turn, element, source[1]])
            product += reference.conjugate() * spectrum[cell[0], turn, element, cell[1]]
            length += squared(reference)
        if (turn + 1) * parts % transmitters == 0:
            total, product, length = total + squared(product) / length, 0j, 1e-300
    return total / (transmitters * elements)
