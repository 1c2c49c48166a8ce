"""How sure each source of the best hypothesis is, given the others that were tried."""

import math
from typing import NamedTuple

from cogradar.estimation.likelihood import (
    COHERENCE,
    GAIN,
    MIMIC,
    NOISE_SHARE,
    OVERLAP,
    SOURCE_POWER,
)
from cogradar.estimation.search import Hypothesis, Model
from cogradar.estimation.shapes import POINT
from cogradar.physics.sphere import Direction, arcs_to, separation
from cogradar.physics.view import View
from cogradar.priors import ECHO, LISTED, NEGLIGIBLE, SURE

Row = list[float]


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
    def presence(self) -> float:
        """The probability that it is on one of its lobes."""
        return sum(lobe.confidence for lobe in self.lobes)

    @property
    def is_present(self) -> bool:
        """Whether it is surely on one of its lobes."""
        return self.is_sure or self.presence >= SURE

    @property
    def is_likely(self) -> bool:
        return self.is_sure or self.presence >= 1 - LISTED


def weigh_sources(
    view: View, best: Hypothesis, tried: list[Hypothesis], noise: float
) -> list[Source]:
    """Set each source's place against its other lobes and its absence.

    Each of those has the weight of the best hypothesis that stands for it.
    """
    rows: list[Row] = best.sources.tolist()
    order = sorted(range(len(rows)), key=lambda n: -rows[n][SOURCE_POWER])
    if len(tried) == 1 and best.model.shape == POINT:
        return [Source([_estimate(rows[n], 1.0, noise)], n) for n in order]
    # Errors that are smooth enough to show can also mimic an echo that is no stronger than they.
    absent = [row[MIMIC] and math.exp(-row[SOURCE_POWER] / row[MIMIC]) / ECHO for row in rows]
    lobes, extras = [[(1.0, row)] for row in rows], list[tuple[float, Row]]()
    alike: list[dict[Model, tuple[float, Row]]] = [{best.model: (1.0, row)} for row in rows]
    tops: dict[Model, float] = {}
    for other in sorted(tried, key=lambda each: -each.evidence):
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
                continue
            row = spare.pop(0)
            # A direction in view beats one outside that is no better.
            counts = _in_view(view, row) or not _in_view(view, rows[n])
            if counts and _find(view, row, [each for _, each in lobes[n]]) is None:
                lobes[n].append((weight, row))
        for row in spare:
            odds = odds if row[COHERENCE] < 0.5 and row[OVERLAP] < 0.1 else weight
            if odds / (1 + odds) >= LISTED and _find(view, row, [r for _, r in extras]) is None:
                extras.append((odds / (1 + odds), row))

    sources = []
    for n in order:
        total = absent[n] + sum(weight for weight, _ in lobes[n])
        lobes[n][0] = 1.0, _averaged(rows[n], list(alike[n].values()))
        found = [_estimate(row, weight / total, noise) for weight, row in lobes[n]]
        sources.append(Source(found[:1] if found[0].confidence >= SURE else found, n))
    sources += [Source([_estimate(row, weight, noise)], None) for weight, row in extras]
    doubtful = [source.lobes[0] for source in sources if not source.is_present]
    return [
        _widened(view, each, doubtful) if doubtful and each.is_sure else each for each in sources
    ]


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


def _widened(view: View, source: Source, doubtful: list[Estimate]) -> Source:
    """A source whose error bars also cover a doubtful one beside it, since the two may be one."""
    own = source.lobes[0]
    for other in doubtful:
        across, upward = arcs_to(own, other)
        if math.hypot(across, upward) < view.beamwidth / 2:
            upward = own.upward and math.hypot(own.upward, upward / 2)
            own = own._replace(across=math.hypot(own.across, across / 2), upward=upward)
    return source._replace(lobes=[own, *source.lobes[1:]])


def _estimate(row: Row, confidence: float, noise: float) -> Estimate:
    return Estimate(
        row[0], row[1], math.sqrt(row[2]), math.sqrt(row[3]), row[NOISE_SHARE],
        row[SOURCE_POWER] / (noise * row[GAIN]), confidence,
    )  # fmt: skip
