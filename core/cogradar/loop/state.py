"""All that a radar remembers between scans. `Radar.step_fields` replaces each part in one place."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cogradar.beamforming.gains import Gains
from cogradar.estimation.search import PLAIN, Model
from cogradar.loop.clock import Clock
from cogradar.loop.planner import Schedule
from cogradar.tracking.tracks import Tracks


class Expectation(NamedTuple):
    """What the last full scan showed that a few elements cannot measure well."""

    mismatch: float = 0.0
    model: Model = PLAIN


@dataclass(slots=True)
class State:
    clock: Clock
    schedule: Schedule
    heading: float | None = None
    dead: frozenset[int] = frozenset()
    expected: Expectation = Expectation()  # noqa: RUF009
    tracks: Tracks = field(default_factory=Tracks.none)
    gains: Gains | None = None
