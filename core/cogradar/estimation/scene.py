"""What one scan showed: the best hypothesis, with the confidence that the others leave it."""

import math
from typing import NamedTuple

import numpy as np

from cogradar.estimation import likelihood as columns
from cogradar.estimation.prior import NO_PRIOR
from cogradar.estimation.search import NO_DIRECTIONS, PLAIN, Hypothesis, Model, search
from cogradar.estimation.shapes import SMOOTH
from cogradar.estimation.signatures import Signatures, signatures_of
from cogradar.estimation.subspace import POWER, VARIANCE, by_chance
from cogradar.physics.signals import model_covariance
from cogradar.physics.sphere import Direction, arcs_to, separation
from cogradar.physics.view import Aperture, View
from cogradar.priors import ECHO, LISTED, NEGLIGIBLE, SURE
from cogradar.types import ComplexArray, FloatArray

Row = list[float]
_GROWTH = 4.0
"""A known mismatch may seem this many times larger on other elements, or in another direction."""


class Estimate(NamedTuple):
    """One direction that a source may be in."""

    azimuth: float
    elevation: float
    across: float
    """The standard deviation of the arc across."""
    upward: float
    """The same upward; 0 unless elevation is estimated."""
    noise_share: float
    """The part of the variances that is due to noise, and so averages out."""
    snr: float
    confidence: float
    """The probability that a source is there, within half a beamwidth or its error bars."""

    @property
    def direction(self) -> Direction:
        return self.azimuth, self.elevation


class Source(NamedTuple):
    lobes: list[Estimate]
    """The likeliest first."""
    column: int | None
    """Its place in the best hypothesis; None if only a runner-up holds it."""
    artefact: bool = False
    """Whether the receiver may have made it."""

    @property
    def is_sure(self) -> bool:
        return self.lobes[0].confidence >= SURE

    @property
    def is_present(self) -> bool:
        """Whether it is surely on one of its lobes."""
        return self.is_sure or sum(lobe.confidence for lobe in self.lobes) >= SURE


class Scene(NamedTuple):
    signatures: Signatures
    fit: Hypothesis
    sources: list[Source]
    """The strongest first."""
    noise: float
    """Per element: as the eigenvalues show it, or else all that the fit leaves."""
    unit: float
    """The power, summed over the elements, of a source with an SNR of 1."""
    mismatch: float
    """The share of the signal's power that is neither noise nor a source that is surely there."""
    worse: bool
    """Whether the fit leaves clearly more than noise and the known mismatch would."""
    undirected: bool
    """Whether there is power that is surely no noise, and has no direction."""
    offset: bool = False
    """Whether a source may be a constant offset."""

    def whole_covariance(self, directions: FloatArray, snr: FloatArray) -> ComplexArray:
        """What a classifier sees: the scan, as ideal elements in their own order would give it.

        If the scan lacks any element, it is the model's, for these sources.
        """
        aperture, covariance = self.signatures.aperture, self.signatures.covariance
        if len(covariance) < len(aperture.view.positions):
            return model_covariance(aperture.view.steering(directions), snr)
        order, gains = np.argsort(aperture.rows), aperture.gains
        ideal: ComplexArray = (covariance / (gains[:, None] * gains.conj()))[order][:, order]
        return ideal


def estimate(
    aperture: Aperture,
    covariance: ComplexArray,
    snapshots: float,
    prior: FloatArray = NO_PRIOR,
    start: FloatArray = NO_DIRECTIONS,
    known_mismatch: float = 0.0,
    model: Model = PLAIN,
) -> Scene:
    """The scene in `covariance`. The last four are what earlier scans lead one to expect."""
    scan = signatures_of(aperture, covariance, snapshots, prior)
    best, tried = search(scan, prior, start, known_mismatch, model)

    elements, worse, undirected = len(covariance), False, False
    total, mismatch, left = 1e-300, 0.0, 1e-300
    for signature, fit in zip(scan.table.tolist()[: scan.rank], best.fits.tolist(), strict=False):
        power, variance, error = signature[POWER], signature[VARIANCE], fit[columns.ERROR]
        total, left = total + power, left + power * error
        if fit[columns.WORSE]:
            ceiling = by_chance(max(2 * fit[columns.FREEDOM] - 1, 1.0))
            worse |= error > ceiling * (variance + _GROWTH * known_mismatch / elements) + 1e-12
        mismatch += power * (error - variance) * elements
        undirected |= (error - variance) * elements > 0.5
    mismatch *= worse or known_mismatch > 0
    noise, gains = scan.noise or left, scan.aperture.gains
    unit = noise * float(np.vdot(gains, gains).real)
    sources = _weigh_sources(aperture.view, best, tried, unit)
    present = [source.column for source in sources if source.is_present]
    if scan.rank and (len(present) < len(best.sources) or best.model.shape >= SMOOTH):
        for n, row in enumerate(best.sources.tolist()):
            mismatch += row[columns.SHAPE_POWER] * (best.model.shape >= SMOOTH)
            mismatch += row[columns.SOURCE_POWER] * (
                n not in present and row[columns.COHERENCE] > 0.5
            )
    undirected = scan.detected and (undirected or not present)
    return Scene(scan, best, sources, noise, unit, min(mismatch / total, 1.0), worse, undirected)


def _weigh_sources(
    view: View, best: Hypothesis, tried: list[Hypothesis], unit: float
) -> list[Source]:
    """Set each source's place against its other lobes and its absence.

    Each of those has the weight of the best hypothesis that stands for it.
    """
    rows: list[Row] = best.sources.tolist()
    order = sorted(range(len(rows)), key=lambda n: -rows[n][columns.SOURCE_POWER])
    # Errors that are smooth enough to show can also mimic an echo that is no stronger than they.
    absent = [
        row[columns.MIMIC] and math.exp(-row[columns.SOURCE_POWER] / row[columns.MIMIC]) / ECHO
        for row in rows
    ]
    lobes, extras = [[(1.0, row)] for row in rows], []
    alike: list[dict[Model, tuple[float, Row]]] = [{best.model: (1.0, row)} for row in rows]
    tops: dict[Model, float] = {}
    for other in sorted(tried, key=lambda each: -each.evidence) if len(tried) > 1 else ():
        weight = math.exp(min(other.evidence - best.evidence, 0.0))
        # The odds of one more source are taken within its own model.
        odds = math.exp(other.evidence - tops.setdefault(other.model, other.evidence))
        if other is best or other.evidence < best.evidence + NEGLIGIBLE:
            continue
        lost, spare = [], other.sources.tolist()
        for n in order:
            if (same := _find(view, rows[n], spare)) is None:
                lost.append(n)
            else:
                spare.remove(same)
                alike[n].setdefault(other.model, (weight, same))
        for n in lost:
            if not spare:
                absent[n] = max(absent[n], weight)
            elif _find(view, row := spare.pop(0), [each for _, each in lobes[n]]) is None:
                # A direction in view beats one outside that is no better.
                if _in_view(view, row) or not _in_view(view, rows[n]):
                    lobes[n].append((weight, row))
        for row in spare:
            odds = odds if row[columns.COHERENCE] < 0.5 and row[columns.OVERLAP] < 0.1 else weight
            if odds / (1 + odds) >= LISTED and _find(view, row, [r for _, r in extras]) is None:
                extras.append((odds / (1 + odds), row))

    sources = []
    for n in order:
        total = absent[n] + sum(weight for weight, _ in lobes[n])
        lobes[n][0] = 1.0, _averaged(rows[n], list(alike[n].values()))
        found = [_estimate(row, weight / total, unit) for weight, row in lobes[n]]
        sources.append(Source(found[:1] if found[0].confidence >= SURE else found, n))
    sources += [Source([_estimate(row, weight, unit)], None) for weight, row in extras]
    return [_widened(view, source, sources) for source in sources] if len(sources) > 1 else sources


def _find(view: View, row: Row, others: list[Row]) -> Row | None:
    """The nearest of `others`, if it is on the same lobe as `row`."""
    if not others:
        return None

    def distance(other: Row) -> float:  # In a view of one elevation, only the azimuth counts.
        return separation(row, other if view.angles == 2 else (other[0], row[1]))

    nearest = min(others, key=distance)
    reach = min(max(view.beamwidth / 2, 3 * math.sqrt(row[2] + row[3])), 2 * view.beamwidth)
    return nearest if distance(nearest) < reach else None


def _in_view(view: View, row: Row) -> bool:
    elevation = row[1] if view.angles == 2 else view.field.elevation[0]
    return view.field.holds(row[0], elevation, 3 * math.sqrt(row[2] + row[3]))


def _averaged(row: Row, alike: list[tuple[float, Row]]) -> Row:
    """`row`, with its variances averaged over the models that hold the same source."""
    if len(alike) == 1:
        return row
    total, averaged = sum(weight for weight, _ in alike), list(row)
    for axis in range(1 + bool(row[3])):
        moments = (w * (other[2 + axis] + arcs_to(row, other)[axis] ** 2) for w, other in alike)
        averaged[2 + axis] = sum(moments) / total
    return averaged


def _widened(view: View, source: Source, sources: list[Source]) -> Source:
    """A source whose error bars also cover a doubtful one beside it, since the two may be one."""
    own = source.lobes[0]
    for other in sources:
        if source.is_sure and not other.is_present:
            across, upward = arcs_to(own, other.lobes[0])
            if math.hypot(across, upward) < view.beamwidth / 2:
                upward = own.upward and math.hypot(own.upward, upward / 2)
                own = own._replace(across=math.hypot(own.across, across / 2), upward=upward)
    return source._replace(lobes=[own, *source.lobes[1:]])


def _estimate(row: Row, confidence: float, unit: float) -> Estimate:
    return Estimate(
        row[0], row[1], math.sqrt(row[2]), math.sqrt(row[3]), row[columns.NOISE_SHARE],
        row[columns.SOURCE_POWER] / unit, confidence,
    )  # fmt: skip
