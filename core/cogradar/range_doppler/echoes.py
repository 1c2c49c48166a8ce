"""From the map's peaks to their ranges, speeds and snapshots, off the grid.

Each echo is fitted twice. The fit without the window attains the bound, but hears the sidelobes of
anything that is not modelled. So it is kept only if the windowed fit agrees with it, to within
what noise explains (Hausman's test).
"""

import math

import numpy as np

from cogradar.algebra import squared, zeros
from cogradar.compiling import compilable, compiled
from cogradar.estimation.subspace import by_chance
from cogradar.priors import NEGLIGIBLE
from cogradar.range_doppler.peaks import DOPPLER_BIN, NOISE, PEAK, RANGE_BIN, apart
from cogradar.range_doppler.strips import Axes, Match, Place, beam, gather, match, subtract
from cogradar.types import BoolArray, ComplexArray, FloatArray

WALK, RANGE_VARIANCE, DOPPLER_VARIANCE, ENERGY, WINDOW_LOSS, FIRST_FOLD, FOLDS = range(2, 9)
"""The columns of a table of fits, after RANGE_BIN and DOPPLER_BIN.

The variances are in bins². ENERGY is the SNR summed over the channels, noise included. It is
WINDOW_LOSS times less than without the window; so that is 1 for a plain fit. From FOLDS on come the
log likelihoods that the walk in range gives to each number of folds, starting at FIRST_FOLD.
"""
_HEARD = 0.1
"""A sidelobe of this many standard deviations of the noise is worth subtracting."""
_MOST_NEIGHBOURS = 8
_MOST_STEPS = 6
_SETTLED = 0.1
"""In standard deviations: what the next step would still move."""
_CLEARLY = 1.02
"""The growth in an echo's energy for which its fit takes a walk beyond the chirps' reach."""
_MIMICRY = 4.0
"""An extended echo can mimic a walk. So a walk counts against this many times the fits' discord."""
_CLEAR_OF_STILL = 3.0
"""In Doppler bins. The row of what is still holds under 3% of what such an echo can tell."""
_IN_NOTCH = 1.5
"""In Doppler bins. Too little of such an echo is left for a windowed fit."""
_NEAR_BINS = 0.2
"""Folds that were compared further than this from the echo are compared again."""


@compiled
def fit_echoes(
    rows: np.ndarray,
    spectrum: np.ndarray,
    strip: np.ndarray,
    shapes: FloatArray,
    settings: tuple[float, float, float, float, bool],
    peaks: FloatArray,
    wanted: BoolArray,
    fits: FloatArray,
    amplitudes: ComplexArray,
    weights: ComplexArray,
    result: FloatArray,
) -> None:
    """Fill in `fits` and `amplitudes` [peaks, 2, channels], for the `wanted` and their neighbours.

    The strongest go first. Those that hear a weaker one are fitted again once it is known. With
    `weights`, the wanted peak is only measured once more, through that beam, into `result`.

    `shapes` are the amplitude and the window in fast time. `settings` are the sweep over the
    carrier, the map's gains for noise and for an echo, the model's error, and whether to notch.
    """
    band, noise_gain, echo_gain, model_error, notch = settings
    axes, count = Axes(shapes[0], shapes[1], len(rows), notch), len(peaks)
    heard, due = np.zeros((count, count), np.bool_), np.zeros((2, count), np.bool_)
    for p in range(count):
        if wanted[p]:
            due[0, p] = True
            _listen(peaks, p, noise_gain / echo_gain, axes, heard[p])
            for q in range(count * (not len(weights))):
                due[0, q] |= heard[p, q]
                due[1, p] |= heard[p, q] and q > p

    for k in range(2 * count):
        p, noise = k % count, peaks[k % count, NOISE] / noise_gain
        if not due[k // count, p]:
            continue
        start = Place(peaks[p, RANGE_BIN], apart(peaks[p, DOPPLER_BIN], 0.0, len(rows)), 0.0)
        axes = Axes(
            shapes[0], shapes[1], len(rows), notch or abs(start.doppler_bin) > _CLEAR_OF_STILL
        )
        first = math.floor(start.doppler_bin + 0.5) - strip.shape[1] // 2
        gather(rows, first, strip)
        for q in range(count):
            if heard[p, q] and fits[q, ENERGY]:
                place = Place(fits[q, RANGE_BIN], fits[q, DOPPLER_BIN], fits[q, WALK])
                subtract(strip, first, axes, place, amplitudes[q])
        if len(weights):
            place = Place(fits[p, RANGE_BIN], fits[p, DOPPLER_BIN], result[WALK])
            _fit(beam(strip, weights), first, axes, place, noise, result)
            continue
        own = beam(strip, _cell(spectrum, start))
        if notch and abs(start.doppler_bin) < _IN_NOTCH:  # The notch pushes its peak outward.
            start = Place(start.range_bin, start.doppler_bin / 2, 0.0)
        beyond = True
        for _ in range(3):
            place = _unfold(own, first, axes, start, band, noise, beyond, fits[p])
            sizes, excess = _fit(strip, first, axes, place, noise, fits[p])
            lead, turns = math.inf, (fits.shape[1] - FOLDS) // 3
            for f in range(3 * turns):
                fits[p, FOLDS + f] /= 1 + _MIMICRY * excess + model_error * fits[p, ENERGY]
                lead = min(lead, -fits[p, FOLDS + f]) if f // turns == 1 else lead
            if 0 < lead < -2 * NEGLIGIBLE:
                beyond = False
                continue
            start = Place(fits[p, RANGE_BIN], fits[p, DOPPLER_BIN], 0.0)
            if _distance(start, place) < _NEAR_BINS:
                break
        for channel in range(sizes.size):
            amplitudes[p, channel % 2, channel // 2] = sizes[channel % 2, channel // 2]


@compilable
def _listen(peaks: FloatArray, own: int, loss: float, axes: Axes, heard: BoolArray) -> None:
    """Mark the loudest of the other peaks whose unwindowed sidelobes reach this one."""
    sizes = np.zeros(len(peaks))
    for q in range(len(peaks)):
        sizes[q] = math.sqrt(loss * peaks[q, PEAK] / peaks[own, NOISE]) * (q != own)
        for column, period in ((RANGE_BIN, len(axes.window)), (DOPPLER_BIN, axes.chirps)):
            sine = math.sin(math.pi / period * (peaks[q, column] - peaks[own, column]))
            sizes[q] /= max(period * abs(sine), 1.0)
    for _ in range(_MOST_NEIGHBOURS):
        loudest = 0
        for q in range(len(peaks)):
            loudest = q if sizes[q] > sizes[loudest] else loudest
        heard[loudest] |= sizes[loudest] > _HEARD
        sizes[loudest] = 0.0


@compilable
def _cell(spectrum: np.ndarray, place: Place) -> ComplexArray:
    """The map's own snapshot there, with the length 1."""
    rows, turns, elements, ranges = spectrum.shape
    row, column = math.floor(place.doppler_bin + 0.5), math.floor(place.range_bin + 0.5)
    cell: ComplexArray = zeros(1, turns * elements)[0]
    length = 1e-300
    for k in range(len(cell)):
        cell[k] = spectrum[row % rows, k // elements, k % elements, column % ranges]
        length += squared(cell[k])
    for k in range(len(cell)):
        cell[k] *= length**-0.5
    return cell


@compilable
def _unfold(
    strip: np.ndarray,
    first: int,
    axes: Axes,
    start: Place,
    band: float,
    noise: float,
    beyond: bool,
    fit: FloatArray,
) -> Place:
    """`start` with the walk that fits best. Each fold's loss in log likelihood goes into `fit`.

    The middle third of the folds are those that the transmitters' phases can tell apart. Those
    `beyond` are tried for as long as the fit gets clearly better.
    """
    turns, best, top = (len(fit) - FOLDS) // 3, start, -math.inf
    fit[FIRST_FOLD], at = math.ceil(-1.5 * turns - start.doppler_bin / axes.chirps), 0
    for step in range(3 * turns):
        k = turns + step if step < 2 * turns else 3 * turns - 1 - step
        fit[FOLDS + k] = -math.inf
        if step < turns or (beyond and abs(k - at) == 1):
            unfolded = start.doppler_bin + (fit[FIRST_FOLD] + k) * axes.chirps
            place = Place(start.range_bin, start.doppler_bin, band * unfolded)
            found = match(strip, first, axes, place, turns < 0)
            fit[FOLDS + k] = energy = (found.energy + found.step) / noise
            if energy > (top if step < turns else _CLEARLY * top):
                best, top, at = place, energy, k
    for k in range(3 * turns):
        fit[FOLDS + k] -= top
    return best


@compilable
def _fit(
    strip: np.ndarray, first: int, axes: Axes, start: Place, noise: float, fit: FloatArray
) -> tuple[ComplexArray, float]:
    """Both fits, of which the better goes into `fit`. Gives its amplitudes, and their discord."""
    is_whole = not (axes.notch and abs(start.doppler_bin) < _IN_NOTCH)
    tapered = _settle(strip, first, axes, start, noise, is_whole)
    plain = _settle(strip, first, axes, tapered.place, noise, noise < 0)
    excess = _disagreement(plain, tapered, noise) if is_whole else 0.0
    kept = tapered if excess else plain
    fit[RANGE_BIN], fit[DOPPLER_BIN], fit[WALK] = kept.place
    fit[ENERGY], fit[WINDOW_LOSS] = kept.energy / noise, kept.variance / plain.variance
    # The fit took the channels' amplitudes, noise and all, for the echo's own.
    noise /= max(1 - (strip.shape[2] - 1) / fit[ENERGY], 0.5) ** 2
    # An echo whose fits disagree may be no point, so its error bars cover the other fit too.
    across, along = plain.place[0] - kept.place[0], plain.place[1] - kept.place[1]
    fit[RANGE_VARIANCE] = noise * kept.range_variance + across**2
    fit[DOPPLER_VARIANCE] = noise * kept.doppler_variance + along**2
    return kept.amplitudes, excess


@compilable
def _settle(
    strip: np.ndarray, first: int, axes: Axes, place: Place, noise: float, tapered: bool
) -> Match:
    """Step until the amplitudes, which are from before the last step, would no longer change."""
    steps = 0
    while True:
        found, steps = match(strip, first, axes, place, tapered), steps + 1
        error = 2 * _distance(found.place, place) * math.sqrt(found.step / noise)
        if not error > _SETTLED or steps == _MOST_STEPS:
            return found
        place = found.place


@compilable
def _distance(first: Place, second: Place) -> float:
    return math.hypot(first.range_bin - second.range_bin, first.doppler_bin - second.doppler_bin)


@compilable
def _disagreement(plain: Match, tapered: Match, noise: float) -> float:
    """How far the χ² between two fits exceeds its mean for noise alone; 0 if chance explains it.

    The difference between an efficient estimate and another has the difference of their variances.
    """
    channels, sizes = plain.amplitudes.shape[1], 0.0
    for k in range(channels):
        sizes += squared(plain.amplitudes[0, k] - tapered.amplitudes[0, k])
    sizes /= noise * abs(tapered.variance - plain.variance)
    across, along = plain.place[0] - tapered.place[0], plain.place[1] - tapered.place[1]
    places = across**2 / abs(tapered.range_variance - plain.range_variance)
    places += along**2 / abs(tapered.doppler_variance - plain.doppler_variance)
    places /= 2 * noise
    if sizes < channels * by_chance(2.0 * channels) and places < by_chance(2.0):
        return 0.0
    return max(sizes - channels, 0.0) + places
