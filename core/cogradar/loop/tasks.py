"""What the radar is for: which sources are targets, and where it points."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from cogradar.compiling import subroutine
from cogradar.messages.config import MAX_SECTORS, BeamformTask, Look, RadarConfig
from cogradar.physics.sphere import Direction, arc_outside, moved, separation
from cogradar.physics.view import View, ViewRecord, nulls_apart, outside
from cogradar.tables import Record, Table

DOUBT_SIGMAS = 3.0
"""A source counts as inside a range if it is outside by fewer standard deviations."""
_LEAST_TOLERANCE = math.radians(2)
"""About how well a user knows where to look."""


class Range(Record):
    left: float
    right: float
    low: float
    high: float


class Wish(Record):
    """A task, for kernels. With a look, what is near it is wanted; otherwise what is in view."""

    needs_range: bool
    """Whether a source without one is a jammer."""
    has_look: bool
    azimuth: float
    elevation: float
    tolerance: float
    field: ViewRecord
    sector_count: int
    sectors: Annotated[Table[Range], MAX_SECTORS]


class Task(NamedTuple):
    look: Look | None
    aim: Direction | None
    """Where the weights point; None for at the strongest target."""
    wish: Table[Wish]


def task_of(config: RadarConfig, view: View) -> Task:
    table = Wish.table(1)
    table["needs_range"], table["field"] = config.waveform is not None, view.records[:1]
    if not isinstance(config.task, BeamformTask):
        for n, each in enumerate(config.task.sectors):
            table["sectors"][0, n] = each.sector.azimuth + each.sector.elevation
        table["sector_count"] = len(config.task.sectors)
        return Task(None, None, table)
    look = config.task.look
    aim = look.direction
    table["has_look"], (table["azimuth"], table["elevation"]) = True, aim
    table["tolerance"] = math.radians(look.tolerance_deg or 0) or _quarter_beamwidth(view, aim)
    return Task(look, aim, table)


def _quarter_beamwidth(view: View, aim: Direction) -> float:
    """Of the arc from the look to the first null, on the side where that is longest."""
    arcs: list[float] = np.geomspace(_LEAST_TOLERANCE, math.pi / 8, 64).tolist()

    def to_first_null(across: float, upward: float) -> float:
        for arc in arcs:
            if nulls_apart(view.record, moved(aim, 4 * arc * across, 4 * arc * upward), aim) >= 1:
                break
        return arc

    return max(
        to_first_null(*side) for side in [(1, 0), (-1, 0), (0, 1), (0, -1)][: 2 * view.angles]
    )


@subroutine
def wants(wish: Wish, direction: Direction, slack: float) -> bool:
    """Whether a source within the arc `slack` of this direction is a target."""
    if wish.has_look:  # Without the slack, one noisy estimate of the target would put a null on it.
        return separation(direction, (wish.azimuth, wish.elevation)) <= wish.tolerance + slack
    in_sector = not wish.sector_count
    for each in wish.sectors[: wish.sector_count]:
        arc = arc_outside((each.left, each.right), (each.low, each.high), direction)
        in_sector |= arc <= slack + 1e-9
    if wish.field.angles == 1:  # Its elevation is where sources are expected, and no limit on them.
        direction = direction[0], wish.field.low
    return in_sector and outside(wish.field, direction) <= slack + 1e-9
