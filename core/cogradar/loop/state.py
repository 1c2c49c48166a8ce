"""What a radar remembers between scans. Only `Radar` writes it, with what each stage returns."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cogradar.beamforming.gains import Gains
from cogradar.estimation.scene import Scene
from cogradar.estimation.search import PLAIN, Model
from cogradar.estimation.shapes import POINT, SMOOTH
from cogradar.loop.clock import Clock
from cogradar.loop.planner import Schedule
from cogradar.tracking.tracks import Tracks


class Expectation(NamedTuple):
    """What the last full scan showed that a few elements cannot measure well."""

    mismatch: float = 0.0
    model: Model = PLAIN

    @classmethod
    def after(cls, scene: Scene) -> "Expectation":
        """A shape that carries its source's own waveform is in the mismatch already."""
        shape, elevated = scene.fit.model
        return cls(scene.mismatch, Model(POINT if shape >= SMOOTH else shape, elevated))


@dataclass(slots=True)
class State:
    clock: Clock
    schedule: Schedule
    heading_deg: float | None = None
    dead: frozenset[int] = frozenset()
    expected: Expectation = Expectation()  # noqa: RUF009
    tracks: Tracks = field(default_factory=Tracks.none)
    gains: Gains | None = None
