"""The sources in one cell, and how often their speed has folded.

Each fold leaves other phases between the transmitters' turns, so each gives another snapshot. The
estimator weighs them all on one scale, together with the tracks and the echo's walk in range.
"""

import math
from typing import NamedTuple

import numpy as np

from cogradar.estimation.confidence import Source, weigh_sources
from cogradar.estimation.proposals import beam_powers, peaks
from cogradar.estimation.regression import FREEDOM, HEADROOM, RESIDUAL, WORSE
from cogradar.estimation.search import NO_DIRECTIONS, ON_GRID, PLAIN, Hypothesis, Search, search
from cogradar.estimation.signatures import Signatures
from cogradar.physics.sphere import separation
from cogradar.physics.view import Aperture, View
from cogradar.priors import NEGLIGIBLE, SURE
from cogradar.types import ComplexArray, FloatArray

_MOST_LOBES = 8
_TRACK_WORTH = 12.0
"""About the most evidence that a track lends to a direction."""
_AS_NOISE = 3.0
"""In standard deviations. A residual within this leaves no room for another source."""


class Fold(NamedTuple):
    number: int
    snapshot: ComplexArray
    """At baseband, with white noise of power 1."""
    phases: ComplexArray
    """What the cell's values were multiplied by, to take the Doppler phase out."""
    prior: FloatArray
    """The tracks that this speed would continue."""
    evidence: float
    """All that does not come from the direction."""


class Located(NamedTuple):
    source: Source
    """Its lobes are those of every fold, the likeliest first."""
    folds: list[int]
    """Of each lobe."""
    fold_confidences: dict[int, float]


class _Fitted(NamedTuple):
    fold: Fold
    best: Hypothesis
    tried: list[Hypothesis]

    @property
    def evidence(self) -> float:
        return self.fold.evidence + self.best.evidence


def locate(aperture: Aperture, folds: list[Fold]) -> tuple[list[Located], bool]:
    """At least one source, since it is known that something is there; and whether just one fits."""
    fitted = one_source_fits(aperture, folds)
    best = max(fitted, key=lambda each: each.evidence).best
    fit = best.fits[0].tolist()
    if not fit[WORSE] and fit[HEADROOM] < fit[FREEDOM] + _AS_NOISE * fit[FREEDOM] ** 0.5:
        return merged(aperture.view, fitted), True
    return merged(aperture.view, _as_any_sources(aperture, folds)), False


def merged(view: View, fitted: list[_Fitted]) -> list[Located]:
    """The best fold's sources, the strongest first, with the other folds' as further lobes."""
    top, weighed = max(each.evidence for each in fitted), []
    for each in sorted(fitted, key=lambda each: -each.evidence):
        if each.evidence > top + NEGLIGIBLE:
            sources = weigh_sources(view, each.best, each.tried, 1.0)
            sources = sources[:1] + [source for source in sources[1:] if source.is_present]
            lobes = [lobe.confidence for lobe in sources[0].lobes]
            weight = math.exp(each.evidence - top) * sum(lobes) / lobes[0]
            weighed.append((each.fold.number, weight, sources))
    if len(weighed) == 1:
        number, _, sources = weighed[0]
        return [Located(each, [number] * len(each.lobes), {number: 1.0}) for each in sources]

    total, found = sum(weight for _, weight, _ in weighed), []
    shares = {number: weight / total for number, weight, _ in weighed}
    for n, source in enumerate(weighed[0][2]):
        options = [
            (lobe._replace(confidence=lobe.confidence * shares[number]), number)
            for number, _, sources in weighed
            for other in sources[n : n + 1]
            for lobe in other.lobes
        ]
        options.sort(key=lambda option: -option[0].confidence)
        options = options[: 1 if options[0][0].confidence >= SURE else _MOST_LOBES]
        joined = source._replace(lobes=[lobe for lobe, _ in options])
        found.append(Located(joined, [number for _, number in options], shares))
    return [each for each in found if each is found[0] or each.source.is_present]


def _signatures(aperture: Aperture, snapshot: ComplexArray) -> Signatures:
    """A cell's noise is known from the cells around it, so one snapshot can judge a fit."""
    power = float(np.vdot(snapshot, snapshot).real)
    table = np.array([[power, 1 / power, 1 / power, 0.0, 0.0]])
    vectors, unused = snapshot[None] * power**-0.5, np.zeros((0, 0), complex)
    return Signatures(aperture, unused, 1.0, None, vectors, table, 1, True, 1.0, math.inf, 1.0)


def one_source_fits(aperture: Aperture, folds: list[Fold]) -> list[_Fitted]:
    """Every lobe of every fold that could matter."""
    view, snapshots = aperture.view, np.array([fold.snapshot for fold in folds])
    beams, power = beam_powers(snapshots, aperture.grid), np.vdot(snapshots[0], snapshots[0]).real
    tallest = beams.max(axis=1).tolist()
    hopes = [top + fold.evidence for top, fold in zip(tallest, folds, strict=True)]
    fitted: list[_Fitted] = []
    for f in sorted(range(len(folds)), key=lambda f: -hopes[f]):
        fold = folds[f]
        # A rival must explain this share of the snapshot, and the grid may show only part of it.
        behind = fitted[0].fold.evidence - fold.evidence if fitted else 0.0
        needed = 1 - fitted[0].best.fits[0, RESIDUAL] if fitted else tallest[f] / power
        needed += (behind + NEGLIGIBLE - _TRACK_WORTH * bool(len(fold.prior))) / power
        floor = ON_GRID[view.angles] * needed * power
        if fitted and (needed > 1 or tallest[f] <= floor):
            continue
        tops = peaks(beams[f], view.grid.neighbours, floor, _MOST_LOBES)
        searcher = Search(_signatures(aperture, fold.snapshot), fold.prior, 0.0, PLAIN)
        for start in view.grid.directions[tops if len(tops) else [0]]:
            own = searcher.fit(start[None]).sources[0, :2].tolist()
            if (image := view.mirror(own)) and separation(image, own) > view.beamwidth / 2:
                searcher.fit(np.array([image]))
        best = max(searcher.tried, key=lambda each: each.evidence)
        fitted.append(_Fitted(fold, best, searcher.tried))
    return fitted


def _as_any_sources(aperture: Aperture, folds: list[Fold]) -> list[_Fitted]:
    """The estimator's whole search, for each fold that a perfect fit could put ahead."""
    fitted: list[_Fitted] = []
    for fold in sorted(folds, key=lambda fold: -fold.evidence):
        if fitted:
            leader = max(fitted, key=lambda each: each.evidence)
            most = leader.best.headroom + _TRACK_WORTH * bool(len(fold.prior))
            if fold.evidence - leader.fold.evidence + most < NEGLIGIBLE:
                continue
        scan = _signatures(aperture, fold.snapshot)
        best, tried = search(scan, fold.prior, NO_DIRECTIONS, 0.0, PLAIN)
        if not len(best.sources):  # No direction fits, so give the least bad, as a doubtful one.
            top = beam_powers(scan.vectors, aperture.grid).argmax()
            best = Search(scan, fold.prior, 0.0, PLAIN).fit(aperture.view.grid.directions[[top]])
            tried = [*tried, best]
        fitted.append(_Fitted(fold, best, tried))
    return fitted
