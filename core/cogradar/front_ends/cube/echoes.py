"""From the map's peaks to their ranges, speeds and snapshots, off the grid.

Each echo is fitted twice. The fit without the window attains the bound, but hears the sidelobes of
anything that is not modelled. So it is kept only if the windowed fit agrees with it, to within
what noise explains (Hausman's test). An echo that the budget does not reach is read off the map.
"""

import math
from typing import NamedTuple

from cogradar.compiling import compiled, lent, subroutine
from cogradar.front_ends.cube.migration import migration_at
from cogradar.front_ends.cube.peaks import Peak, apart
from cogradar.front_ends.cube.subbands import Axes, Match, Place, beam, gather, match, subtract
from cogradar.front_ends.cube.window import FEW_CHIRPS
from cogradar.linalg import (
    complex_vector,
    copy_into,
    index_vector,
    inner,
    real_vector,
    set_scaled,
    squared,
)
from cogradar.priors import NEGLIGIBLE, TOO_FAST, chi_square_quantile
from cogradar.tables import Record, Table
from cogradar.types import (
    ComplexMatrix,
    ComplexStack,
    ComplexVector,
    FloatMatrix,
    FloatVector,
    IndexVector,
    SingleComplexCube,
    SingleCube,
    SingleMatrix,
)

_HEARD = 0.1
"""A sidelobe of this many standard deviations of the noise is worth subtracting."""
_MOST_NEIGHBOURS, _MOST_STEPS = 8, 6
"""Of the echoes that are subtracted from one, and of its fit's steps. They bound its cost."""
_SETTLED = 0.1
"""In standard deviations: what the next step would still move."""
_MIMICRY = 4.0
"""An extended echo can mimic a migration. So that counts against this many times the discord."""
_CLEAR_OF_STILL = 3.0
"""In Doppler bins. The row of what is still holds under 3% of what such an echo can tell."""
_IN_NOTCH = 1.5
"""In Doppler bins. Too little of such an echo is left for a windowed fit."""
_PARABOLA_BIAS = 0.02
"""In bins: the most that a parabola through the window's main lobe is off."""
_ANY_IN_BIN = 1 / 12
"""The variance of a place that is anywhere in its bin."""
_OFF_THE_MAP = 5.0
"""The most evidence against an alias that one peak of the map gives."""
_HOPELESS = -4 * NEGLIGIBLE
"""No prior makes up for so much likelihood."""


class Echo(Record):
    range_bin: float
    doppler_bin: float
    migration: float
    """The range bins that it crosses during the frame."""
    range_variance: float
    doppler_variance: float
    """In bins²."""
    energy: float
    """Its SNR summed over the channels, noise included."""
    window_loss: float
    """How many times less that is than without the window; so 1 for a plain fit."""
    first_fold: int
    """The number of the fold that its first migration likelihood is for."""
    is_wanted: bool
    is_fitted: bool


class Model(NamedTuple):
    """What every echo of a radar shares."""

    amplitude: FloatVector
    window: FloatVector
    """In fast time."""
    band: float
    """The sweep over the carrier."""
    noise_gain: float
    echo_gain: float
    """Of the map."""
    error: float
    """The share of an echo's energy that differs from the model, even from a point."""
    notch: bool


@lent
class Transforms(NamedTuple):
    rows: SingleMatrix
    spectrum: SingleComplexCube
    subband: SingleCube
    """As `Workspace` holds them."""


@lent
class Echoes(NamedTuple):
    """For each peak, the strongest first."""

    peaks: Table[Peak]
    fits: Table[Echo]
    amplitudes: ComplexStack
    """[peaks, 2, channels], as in `Match`."""
    migrations: FloatMatrix
    """[peaks, 3 × slots]: the log likelihood of each fold. The middle third are those that the
    transmitters' phases can tell apart."""


@compiled
def fit_echoes(model: Model, frame: Transforms, echoes: Echoes, allowance: float) -> float:
    """Fit the wanted echoes and their neighbours. Returns the operations that it took.

    The strongest go first. Those that hear a weaker one are fitted again once it is known.
    """
    count, spent = len(echoes.peaks), 0.0
    is_due, is_due_again = index_vector(count), index_vector(count)
    for p in range(count):
        _read_off_map(model, frame.spectrum, echoes, p)
        is_due[p] = echoes.fits[p].is_wanted
    for due in (is_due, is_due_again):
        for p in range(count):
            if due[p] and spent < allowance:
                neighbours = _neighbours(model, echoes.peaks, p, len(frame.rows))
                for q in neighbours:
                    is_due[q] |= echoes.fits[p].is_wanted and echoes.peaks[q].rank == 0
                    is_due_again[p] |= echoes.fits[p].is_wanted and q > p
                spent += _fit_echo(model, frame, echoes, p, neighbours) + 60 * count
    return spent


@compiled
def fit_through(
    model: Model,
    frame: Transforms,
    echoes: Echoes,
    p: int,
    weights: ComplexVector,
    fits: Table[Echo],
) -> float:
    """Measure an echo again through a beam, with the migration that each of `fits` holds.

    Returns the operations that it took.
    """
    own, neighbours = echoes.fits[p], _neighbours(model, echoes.peaks, p, len(frame.rows))
    first, axes = _isolate(model, frame, echoes, p, neighbours)
    through, noise = beam(frame.subband, weights), echoes.peaks[p].noise / model.noise_gain
    for each in fits:
        _fit(
            through, first, axes, Place(own.range_bin, own.doppler_bin, each.migration), noise, each
        )
    return _operations(frame.subband, 2 + len(neighbours), 3 * len(fits))


@subroutine
def _operations(subband: SingleCube, passes: int, kernels: int) -> float:
    """Of so many passes over all channels, and evaluations of the Doppler kernel."""
    channels: int = subband.shape[2]
    return subband.size * (passes / 6 + 1.5 * kernels / channels)


@subroutine
def _read_off_map(model: Model, spectrum: SingleComplexCube, echoes: Echoes, p: int) -> None:
    """As a plain chain of FFTs would. The variances are about those of its parabolas."""
    peak, own, (chirps, slots, elements, ranges) = echoes.peaks[p], echoes.fits[p], spectrum.shape
    own.range_bin, own.doppler_bin = peak.range_bin, apart(peak.doppler_bin, 0.0, chirps)
    own.energy = slots * elements * peak.power / peak.noise
    own.window_loss = model.noise_gain / model.echo_gain
    own.range_variance = own.doppler_variance = 1 / own.energy + _PARABOLA_BIAS**2
    if chirps < FEW_CHIRPS:  # A lobe without a window is no parabola.
        own.doppler_variance = _ANY_IN_BIN
    own.first_fold = math.ceil(-1.5 * slots - own.doppler_bin / chirps)
    row = math.floor(own.doppler_bin + 0.5) % chirps
    column = math.floor(own.range_bin + 0.5) % ranges
    seen, variance = migration_at(spectrum, (row, column), own.energy)
    alias = model.band * slots * chirps
    variance = max(variance, alias**2 / (2 * _OFF_THE_MAP)) if chirps >= FEW_CHIRPS else math.inf
    seen = min(max(seen, -1.5 * alias), 1.5 * alias)
    for k in range(3 * slots):
        migration = model.band * (own.doppler_bin + (own.first_fold + k) * chirps)
        echoes.migrations[p, k] = -((migration - seen) ** 2) / (2 * variance)
    for k in range(slots * elements):
        echoes.amplitudes[p, 0, k] = spectrum[row, k // elements, k % elements, column]


@subroutine
def _neighbours(model: Model, peaks: Table[Peak], p: int, chirps: int) -> IndexVector:
    """The loudest of the other peaks whose unwindowed sidelobes reach this one."""
    own, sizes, samples = peaks[p], real_vector(len(peaks)), len(model.window)
    for q in range(len(peaks)):
        across = samples * math.sin(math.pi / samples * (peaks[q].range_bin - own.range_bin))
        along = chirps * math.sin(math.pi / chirps * (peaks[q].doppler_bin - own.doppler_bin))
        sizes[q] = math.sqrt(model.noise_gain / model.echo_gain * peaks[q].power / own.noise)
        sizes[q] /= max(abs(across), 1.0) * max(abs(along), 1.0)
        if peaks[q].is_masked:
            sizes[q] = 0.0
    heard, sizes[p] = index_vector(_MOST_NEIGHBOURS), 0.0
    for count in range(_MOST_NEIGHBOURS):
        for q in range(len(peaks)):
            heard[count] = q if sizes[q] > sizes[heard[count]] else heard[count]
        if sizes[heard[count]] <= _HEARD:
            return heard[:count]
        sizes[heard[count]] = 0.0
    return heard


@subroutine
def _isolate(
    model: Model, frame: Transforms, echoes: Echoes, p: int, neighbours: IndexVector
) -> tuple[int, Axes]:
    """Fill the sub-band around an echo, less its neighbours. Returns its first Doppler row."""
    chirps = len(frame.rows)
    doppler_bin = apart(echoes.peaks[p].doppler_bin, 0.0, chirps)
    axes = Axes(
        model.amplitude, model.window, chirps, model.notch or abs(doppler_bin) > _CLEAR_OF_STILL
    )
    first = math.floor(doppler_bin + 0.5) - frame.subband.shape[1] // 2
    gather(frame.rows, first, frame.subband)
    for q in neighbours:
        other = echoes.fits[q]
        if other.is_fitted:
            place = Place(other.range_bin, other.doppler_bin, other.migration)
            subtract(frame.subband, first, axes, place, echoes.amplitudes[q])
    return first, axes


@subroutine
def _fit_echo(
    model: Model, frame: Transforms, echoes: Echoes, p: int, neighbours: IndexVector
) -> float:
    """Returns the operations that it took."""
    peak, own, migrations = echoes.peaks[p], echoes.fits[p], echoes.migrations[p]
    first, axes = _isolate(model, frame, echoes, p, neighbours)
    start = Place(peak.range_bin, apart(peak.doppler_bin, 0.0, axes.chirps), 0.0)
    slots = len(migrations) // 3
    weights, snapshot = complex_vector(echoes.amplitudes.shape[2]), echoes.amplitudes[p, 0]
    set_scaled(weights, (inner(snapshot, snapshot).real + 1e-300) ** -0.5, snapshot)
    through, noise = beam(frame.subband, weights), peak.noise / model.noise_gain
    if model.notch and abs(start.doppler_bin) < _IN_NOTCH:  # The notch pushes its peak outward.
        start = Place(start.range_bin, start.doppler_bin / 2, 0.0)
    losses = real_vector(3 * slots)
    tried = _try_folds(through, first, axes, start, own, model, noise, losses)
    # The fit on the likeliest fold shows how far the migration can be trusted.
    fold, fitted_fold, rounds = _likeliest(losses, 1.0), -1, 0
    doubt, discord = 1.0, 0.0
    while fold != fitted_fold and rounds < 2:
        place = _on_fold(start, own.first_fold + fold, model.band, axes.chirps)
        amplitudes, discord = _fit(frame.subband, first, axes, place, noise, own)
        copy_into(echoes.amplitudes[p], amplitudes)
        doubt = 1 + _MIMICRY * discord + model.error * own.energy
        fold, fitted_fold, rounds = _likeliest(losses, doubt), fold, rounds + 1
    if _contrast(losses) / doubt > _contrast(migrations) or not discord:
        for k in range(3 * slots):
            migrations[k] = losses[k] / doubt
    own.is_fitted = True
    return _operations(
        frame.subband, 2 + len(neighbours) + 3 * rounds, len(neighbours) + tried + 4 * rounds
    )


@subroutine
def _on_fold(start: Place, fold: int, band: float, chirps: int) -> Place:
    return Place(start.range_bin, start.doppler_bin, band * (start.doppler_bin + fold * chirps))


@subroutine
def _try_folds(
    subband: SingleCube,
    first: int,
    axes: Axes,
    start: Place,
    own: Echo,
    model: Model,
    noise: float,
    losses: FloatVector,
) -> int:
    """Fill `losses` with each fold's log likelihood, against the best. Returns how many it tried.

    Those beyond the transmitters' reach are tried outward until they are hopeless. The loss grows
    as the square of the distance from the truth, which gives the rest.
    """
    slots, top, at, tried = len(losses) // 3, -math.inf, 0, 0
    for step in range(3 * slots):
        k = slots + step if step < 2 * slots else 3 * slots - 1 - step
        nearer = k - 1 if step < 2 * slots else k + 1
        if step >= slots and losses[nearer] < top - _HOPELESS:
            losses[k] = top - (top - losses[nearer]) * ((k - at) / (nearer - at)) ** 2
            continue
        place = _on_fold(start, own.first_fold + k, model.band, axes.chirps)
        found = match(subband, first, axes, place, False)
        losses[k], tried = (found.energy + found.step) / noise, tried + 1
        if losses[k] > top:
            top, at = losses[k], k
    for k in range(3 * slots):
        losses[k] -= top
    return tried


@subroutine
def _contrast(losses: FloatVector) -> float:
    """How sharply these log likelihoods tell aliases apart: their second difference."""
    slots = len(losses) // 3
    return float(2 * losses[slots] - losses[0] - losses[2 * slots])


@subroutine
def _likeliest(losses: FloatVector, doubt: float) -> int:
    """The fold, if the `losses` count so many times less."""
    slots, best, top = len(losses) // 3, 0, -math.inf
    for k in range(3 * slots):
        evidence = losses[k] / doubt + (0.0 if k // slots == 1 else math.log(TOO_FAST))
        if evidence > top:
            best, top = k, evidence
    return best


@subroutine
def _fit(
    subband: SingleCube, first: int, axes: Axes, start: Place, noise: float, own: Echo
) -> tuple[ComplexMatrix, float]:
    """Both fits, of which the better goes into `own`. Gives its amplitudes, and their discord."""
    is_whole = not (axes.notch and abs(start.doppler_bin) < _IN_NOTCH)
    tapered = _settle(subband, first, axes, start, noise, is_whole)
    plain = _settle(subband, first, axes, tapered.place, noise, False)
    discord = _discord(plain, tapered, noise) if is_whole else 0.0
    kept = tapered if discord else plain
    own.range_bin, own.doppler_bin, own.migration = kept.place
    own.energy, own.window_loss = kept.energy / noise, kept.variance / plain.variance
    # The fit took the channels' amplitudes, noise and all, for the echo's own.
    noise /= max(1 - (subband.shape[2] - 1) / own.energy, 0.5) ** 2
    # An echo whose fits disagree may be no point, so its error bars cover the other fit too.
    own.range_variance = noise * kept.range_variance + (plain.place.range_bin - own.range_bin) ** 2
    own.doppler_variance = min(noise * kept.doppler_variance, _ANY_IN_BIN)
    own.doppler_variance += (plain.place.doppler_bin - own.doppler_bin) ** 2
    return kept.amplitudes, discord


@subroutine
def _settle(
    subband: SingleCube, first: int, axes: Axes, place: Place, noise: float, tapered: bool
) -> Match:
    """Step until the amplitudes, which are from before the last step, would no longer change."""
    steps = 0
    while True:
        found, steps = match(subband, first, axes, place, tapered), steps + 1
        error = 2 * _distance(found.place, place) * math.sqrt(found.step / noise)
        if not error > _SETTLED or steps == _MOST_STEPS:
            return found
        place = found.place


@subroutine
def _distance(first: Place, second: Place) -> float:
    return math.hypot(first.range_bin - second.range_bin, first.doppler_bin - second.doppler_bin)


@subroutine
def _discord(plain: Match, tapered: Match, noise: float) -> float:
    """How far the χ² between two fits exceeds its mean for noise alone; 0 if chance explains it.

    The difference between an efficient estimate and another has the difference of their variances.
    """
    channels, sizes = plain.amplitudes.shape[1], 0.0
    for k in range(channels):
        sizes += squared(plain.amplitudes[0, k] - tapered.amplitudes[0, k])
    sizes /= noise * abs(tapered.variance - plain.variance)
    across = plain.place.range_bin - tapered.place.range_bin
    along = plain.place.doppler_bin - tapered.place.doppler_bin
    places = across**2 / abs(tapered.range_variance - plain.range_variance)
    if along:
        places += along**2 / abs(tapered.doppler_variance - plain.doppler_variance)
    places /= 2 * noise
    if sizes < channels * chi_square_quantile(2 * channels) and places < chi_square_quantile(2.0):
        return 0.0
    return max(sizes - channels, 0.0) + places
