"""A local search over hypotheses: remove a source, add one, move one to another lobe, or reshape.

It keeps every hypothesis that it tries, since the runners-up say how sure the best one is.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cogradar.estimation.likelihood import (
    COHERENCE,
    OVERLAP,
    SOURCE_POWER,
    SUPPORT,
    TRACK,
    evaluate,
)
from cogradar.estimation.prior import ODDS
from cogradar.estimation.proposals import music_peaks, newcomer, other_lobes
from cogradar.estimation.regression import ERROR, FREEDOM, HEADROOM, RESIDUAL, WORSE
from cogradar.estimation.shapes import COUPLED, NO_COUPLING, POINT, SMOOTH, SPREAD, WIDEBAND
from cogradar.estimation.signatures import Signatures
from cogradar.estimation.subspace import VARIANCE
from cogradar.physics.sphere import Direction, arcs_to, moved, separation
from cogradar.physics.view import Aperture, View
from cogradar.priors import ECHO, LISTED, MAX_SOURCES, NEGLIGIBLE, NEW_SOURCE, SHAPE
from cogradar.types import ComplexArray, FloatArray

NO_DIRECTIONS: FloatArray = np.zeros((0, 2))
ON_GRID = {1: 0.8, 2: 0.5}
"""The least share of a plane wave that the nearest direction of the grid explains."""
_MOST_LOBES, _MOST_LOBES_OUTSIDE = 256, 24
"""Of one source. The grid's heights are too rough to rank near twins, so all in view are tried."""
_WELL_SUPPORTED = -2 * NEGLIGIBLE
_SAME_LOBE, _TWIN_LOBE = 0.25, 0.5
"""Steering vectors with a higher squared correlation share a lobe; or, if far apart, are twins."""
_LOOK_AHEAD = 3
_MASKING = 0.25
"""With this share of a signature unexplained, one more source alone may gain too little."""
_CHEAPEST_SOURCE = math.log(LISTED / (NEW_SOURCE * ECHO))
"""With the logarithm of the number of beams: the least gain that could list one more source."""


class Model(NamedTuple):
    """What kind of sources a hypothesis holds."""

    shape: int = POINT
    elevated: bool = False
    """Whether they may lie off the one elevation of the field of view."""


PLAIN = Model()
MODELS = (Model(elevated=True), Model(COUPLED), Model(SMOOTH), Model(SPREAD), Model(WIDEBAND))
"""The alternatives to plain sources."""


class Hypothesis(NamedTuple):
    """What `likelihood.evaluate` gives."""

    evidence: float
    sources: FloatArray
    fits: FloatArray
    amplitudes: ComplexArray
    residuals: ComplexArray
    model: Model

    @property
    def directions(self) -> FloatArray:
        return self.sources[:, :2].copy()

    @property
    def fits_poorly(self) -> bool:
        """Whether the residual of some signature is more than its expected error would leave."""
        return any(self.fits[:, WORSE].tolist())

    @property
    def leaves_noise(self) -> bool:
        """Whether the residuals are, within 2σ, what noise would leave."""
        residual = freedom = 0.0
        for fit in self.fits.tolist():
            residual, freedom = residual + fit[HEADROOM], freedom + fit[FREEDOM]
        return residual < freedom + 2 * math.sqrt(freedom)

    @property
    def headroom(self) -> float:
        """The most that any other hypothesis could gain in likelihood."""
        return float(sum(self.fits[:, HEADROOM].tolist()))


class Search:
    """For one scan and one model."""

    def __init__(
        self, signatures: Signatures, prior: FloatArray, known_mismatch: float, model: Model
    ) -> None:
        aperture = signatures.aperture.elevated if model.elevated else signatures.aperture
        assert aperture is not None
        self.aperture: Aperture = aperture
        self.tried: list[Hypothesis] = []
        self._signatures, self._prior, self._model = signatures, prior, model
        self._known_mismatch, self._view = known_mismatch, aperture.view
        # Each source takes a dimension from every signature, and half of one for each angle.
        rank, elements = signatures.vectors.shape
        self.most = min(
            int((2 * elements - 1) * rank / (2 * rank + self._view.angles)), MAX_SOURCES
        )

    def fit(self, start: FloatArray) -> Hypothesis:
        aperture, scan, model = self.aperture, self._signatures, self._model
        evidence, sources, fits, amplitudes, residuals = evaluate(
            aperture.elements, aperture.gains, aperture.whitening,
            aperture.coupling if model.shape == COUPLED else NO_COUPLING, aperture.crowding,
            self._view.packed, scan.vectors, scan.table, scan.threshold,
            self._known_mismatch, self._prior, start, model.shape,
        )  # fmt: skip
        evidence += math.log(SHAPE) if model.elevated else 0.0
        found = Hypothesis(evidence, sources, fits, amplitudes, residuals, model)
        self.tried.append(found)
        return found

    def restart(self, directions: FloatArray) -> Hypothesis:
        """From the `directions` of another model's sources; off their elevation, from the grid."""
        if self._model.elevated:
            return self.fit(self.music())
        start = directions[: self.most].copy()
        if self._view.angles == 1:
            start[:, 1] = self._view.field.elevation[0]
        return self.fit(start)

    def music(self) -> FloatArray:
        """The directions that lie in the span of the signatures."""
        vectors, grid = self._signatures.vectors, self._view.grid
        most, floor = min(len(vectors), self.most), 0.9 * ON_GRID[self._view.angles]
        peaks = music_peaks(
            vectors, self.aperture.grid, grid.preference, grid.neighbours, floor, most
        )
        tops: FloatArray = grid.directions.take(peaks, axis=0)
        return tops

    def climb(self, best: Hypothesis, lobes: bool = True) -> Hypothesis:
        """Take any move that raises the evidence, until none does."""
        moves = [self._removals, self._additions, self._relocations][: 2 + lobes]
        for _ in range(4 * MAX_SOURCES):
            options = (option for move in moves for option in move(best))
            if not (better := next((h for h in options if h.evidence > best.evidence + 0.5), None)):
                break
            best = better
        return best

    def _removals(self, best: Hypothesis) -> Iterator[Hypothesis]:
        """Without each source whose support is slight, or whose neighbour could stand in."""
        rows = best.sources.tolist()
        for n in sorted(range(len(rows)), key=lambda n: rows[n][SUPPORT]):
            if rows[n][SUPPORT] < _WELL_SUPPORTED or rows[n][OVERLAP] > _SAME_LOBE:
                yield self.fit(np.delete(best.directions, n, axis=0))

    def _additions(self, best: Hypothesis) -> Iterator[Hypothesis]:
        """With one more source, and more: equal arrivals mask each other until all are in."""
        elements = len(self.aperture.rows)
        needed = _CHEAPEST_SOURCE + math.log(self._view.beams)
        for added in range(self.most - len(best.sources)):
            unexplained = best.fits[0, ERROR] - self._signatures.table[0, VARIANCE]
            masked = unexplained * elements > _MASKING and 2 * len(best.sources) < elements
            if best.headroom < needed + 2:
                return
            if added and not masked and best.leaves_noise:  # No further ones can be hiding.
                return
            start, grid = np.empty((len(best.sources) + 1, 2)), self._view.grid
            start[:-1] = best.sources[:, :2]
            gain, top = newcomer(
                self.aperture.steering(start[:-1]), best.residuals, best.fits[:, FREEDOM].copy(),
                self.aperture.grid, grid.preference,
            )  # fmt: skip
            gain -= (len(best.fits) - 1) * best.leaves_noise  # Noise gives each signature about 1.
            if not masked and (gain < needed or added > _LOOK_AHEAD * (self._model == PLAIN)):
                return
            start[-1] = grid.directions[top]
            yield (best := self.fit(start))

    def _relocations(self, best: Hypothesis) -> Iterator[Hypothesis]:
        """With one source on another of its lobes, or sharing a stronger one's lobe with it.

        A close pair has a false optimum, in which a faint source further off stands in for it.
        """
        rows, reach = best.sources.tolist(), 1.5 * self._view.beamwidth
        for n, (row, lobes) in enumerate(zip(rows, self._lobes(best, rows), strict=True)):
            for m, other in enumerate(rows):
                share = row[SOURCE_POWER] / other[SOURCE_POWER]
                if share < 0.25 and separation(row, other) < reach and best.model == PLAIN:
                    start = best.directions
                    step = math.sqrt(share) * np.array(arcs_to(other, row))
                    start[n], start[m] = moved(other, *step), moved(other, *-step)
                    start[:, 1] = start[:, 1] if self._view.angles == 2 else row[1]
                    yield self.fit(start)
            for lobe in lobes:
                start = best.directions
                start[n] = lobe
                yield self.fit(start)

    def _lobes(self, best: Hypothesis, rows: list[list[float]]) -> list[list[Direction]]:
        """For each source, where else the array's response resembles its own."""
        if not rows:
            return []
        view, grid, vectors = self._view, self._view.grid, self.aperture.steering(best.directions)
        # The better a source fits, the higher a lobe must be to fit about as well.
        room = max(len(self.aperture.rows) - len(rows), 1)
        margins = [min((-NEGLIGIBLE - row[SUPPORT]) / room, 0) for row in rows]
        floors = [ON_GRID[view.angles] * max(1 - 4 * math.exp(each), 0.5) for each in margins]
        pairs = other_lobes(
            vectors, np.array(floors), self.aperture.grid, grid.neighbours, _MOST_LOBES
        )
        tops: list[tuple[int, Direction | None]] = []
        outside = [0] * len(rows)
        for n, g in pairs.tolist():
            outside[n] += not grid.in_view[g]
            if grid.in_view[g] or outside[n] <= _MOST_LOBES_OUTSIDE:
                tops.append((n, tuple(grid.directions[g].tolist())))
        tops += [(n, view.mirror((row[0], row[1]))) for n, row in enumerate(rows)]
        lobes: list[list[Direction]] = [[] for _ in rows]
        for n, top in tops:
            if top and separation(top, rows[n]) > view.beamwidth / 2:
                lobes[n].append(top)
        return lobes


def search(
    signatures: Signatures,
    prior: FloatArray,
    start: FloatArray,
    known_mismatch: float,
    model: Model,
) -> tuple[Hypothesis, list[Hypothesis]]:
    """The best hypothesis, and all that were tried.

    `start` and `model` are those of the last scan. Other models are tried only if that could pay:
    if the fit leaves more than expected, or a new source could be the shape of another.
    """
    first = Search(signatures, prior, known_mismatch, model)
    best = first.fit(start[: first.most]) if len(start) and first.most else None
    # A spread source beside a coasting track may be the two of them, crossing.
    settled = model.shape == POINT or len(prior) == len(start)
    if best and settled and _confirms(best, prior):
        return best, first.tried
    if best is None or best.fits_poorly:
        afresh = first.fit(first.music() if first.most else NO_DIRECTIONS)
        best = afresh if best is None or afresh.evidence > best.evidence else best
    best = first.climb(best)

    rows = best.sources.tolist()
    suspects = [_could_be_a_shape(first.aperture.view, row, rows) for row in rows]
    tracked = rows and all(row[TRACK] >= 0 for row in rows)
    if settled and (tracked or not (any(suspects) or best.fits_poorly)):
        return best, first.tried
    kept = best.sources[np.logical_not(suspects)]
    kept = kept[np.argsort(-kept[:, SOURCE_POWER]), :2]
    others = [
        Search(signatures, prior, known_mismatch, other)
        for other in (PLAIN, *MODELS)
        if other != model and (signatures.aperture.elevated or not other.elevated)
    ]
    # Each starts from the sources that are beyond suspicion. If that is all of them, and they
    # explain most of every signature, the start tells which model is best. Else three go on.
    starts = [(each.restart(kept), each) for each in others]
    starts.sort(key=lambda pair: -pair[0].evidence)
    if any(suspects) or not settled or best.fits[:, RESIDUAL].max() > _MASKING:
        starts = [(each.climb(start, lobes=False), each) for start, each in starts[:3]]
    found, winner = max(starts, key=lambda pair: pair[0].evidence)
    if found.evidence > best.evidence:
        best = winner.climb(found)
    return best, [each for one in (first, *others) for each in one.tried]


def _confirms(best: Hypothesis, prior: FloatArray) -> bool:
    """Whether the sources are just those that the tracks expect, and leave just what noise would.

    Another lobe or another source could then gain only by chance, and less than a track is worth.
    """
    followed = [odds >= 1 for odds in prior[:, ODDS].tolist()]
    for row in best.sources.tolist():
        track = int(row[TRACK])
        if track < 0 or not followed[track] or row[SUPPORT] < -NEGLIGIBLE:
            return False
    return len(best.sources) == sum(followed) and best.leaves_noise


def _could_be_a_shape(view: View, row: list[float], rows: list[list[float]]) -> bool:
    """Whether a source lies in a stronger one's main lobe or its twin, or is a faint copy of its
    waveform. A mere sidelobe does not resemble what a shape adds to the stronger one."""
    stronger = [each for each in rows if each[SOURCE_POWER] > row[SOURCE_POWER]]
    in_lobe = row[OVERLAP] > _TWIN_LOBE or (
        row[OVERLAP] > _SAME_LOBE
        and any(view.in_main_lobe((row[0], row[1]), (each[0], each[1])) for each in stronger)
    )
    faint = any(row[SOURCE_POWER] < each[SOURCE_POWER] / 4 for each in stronger)
    return in_lobe or (faint and row[COHERENCE] > 0.25)
