"""What the radar is for: which sources are targets, where it points, and what it optimises."""

import math
from abc import ABC, abstractmethod

import numpy as np

from cogradar.estimation.confidence import Source
from cogradar.messages.config import BeamformTask, DoaTask, Look
from cogradar.physics.sphere import Direction, moved, separation
from cogradar.physics.view import View
from cogradar.selection.criteria import Criterion, DirectionCriterion, SinrCriterion
from cogradar.selection.lobes import LobeGuard
from cogradar.types import ComplexArray, FloatArray

DOUBT_SIGMAS = 3.0
"""A source counts as inside a range if it is outside by fewer standard deviations."""
_OFF_HORIZON = math.radians(0.01)
_LEAST_TOLERANCE = math.radians(2)


class Task(ABC):
    look: Look | None = None
    aim: Direction | None = None
    """Where the weights point; None for at the strongest target."""

    def __init__(self, view: View, gains: ComplexArray) -> None:
        self.view, self._gains = view, gains[:, None]

    def is_target(self, source: Source) -> bool:
        """Whether any direction that it might be in is wanted."""
        for lobe in source.lobes:
            if self.wants(
                lobe.azimuth, lobe.elevation, DOUBT_SIGMAS * max(lobe.across, lobe.upward)
            ):
                return True
        return False

    @abstractmethod
    def wants(self, azimuth: float, elevation: float, slack: float) -> bool:
        """Whether a source within the arc `slack` of this direction is a target."""

    @abstractmethod
    def criterion(
        self, directions: FloatArray, snr: FloatArray, targets: list[int], snapshots: float | None
    ) -> Criterion:
        """What the subarray should minimise, for sources at `directions` [..., N, 2].

        With the `snapshots` of a scan, it must also tell each target from its false lobes.
        """

    def warnings(self, interferers: list[Source]) -> list[str]:
        return []


class FindDirections(Task):
    def __init__(self, view: View, gains: ComplexArray, settings: DoaTask) -> None:
        super().__init__(view, gains)
        self._sectors = [each.sector for each in settings.sectors]

    def wants(self, azimuth: float, elevation: float, slack: float) -> bool:
        # A view of one elevation is where sources are expected, and no limit on them.
        field = self.view.field
        return field.holds(
            azimuth, elevation if self.view.angles == 2 else field.elevation[0], slack
        ) and (not self._sectors or any(s.holds(azimuth, elevation, slack) for s in self._sectors))

    def criterion(
        self, directions: FloatArray, snr: FloatArray, targets: list[int], snapshots: float | None
    ) -> Criterion:
        view, guard = self.view, None
        if view.angles == 2:
            # In a flat array's own plane the bound on elevation is infinite for every subarray.
            # Their order just beside the plane is well defined, so take that.
            directions = directions.copy()
            directions[..., 1][np.abs(directions[..., 1]) < _OFF_HORIZON] = _OFF_HORIZON
        columns = view.manifold.columns(directions, view.angles)
        if snapshots and view.fine_grid is not None:
            guard = LobeGuard(view, columns[..., targets], snr[..., targets], snapshots)
        return DirectionCriterion(self._gains * columns, snr, targets, guard)


class Beamform(Task):
    aim: Direction

    def __init__(self, view: View, gains: ComplexArray, look: Look) -> None:
        super().__init__(view, gains)
        self.look = look
        self.aim = math.radians(look.azimuth_deg), math.radians(look.elevation_deg)
        self._tolerance = math.radians(look.tolerance_deg or 0) or self._quarter_beamwidth()

    def _quarter_beamwidth(self) -> float:
        """Of the arc from the look to the first null, on the side where that is longest."""
        arcs: list[float] = np.geomspace(_LEAST_TOLERANCE, math.pi / 8, 64).tolist()
        sides = [(1, 0), (-1, 0), (0, 1), (0, -1)][: 2 * self.view.angles]
        return max(
            next(
                (
                    arc
                    for arc in arcs
                    if not self.view.in_main_lobe(
                        moved(self.aim, 4 * arc * x, 4 * arc * y), self.aim
                    )
                ),
                arcs[-1],
            )
            for x, y in sides
        )

    def wants(self, azimuth: float, elevation: float, slack: float) -> bool:
        # Without the slack, one noisy estimate of the target would put a null on it.
        return separation((azimuth, elevation), self.aim) <= self._tolerance + slack

    def criterion(
        self, directions: FloatArray, snr: FloatArray, targets: list[int], snapshots: float | None
    ) -> Criterion:
        others = [n for n in range(snr.shape[-1]) if n not in targets]
        interferers = self._gains * self.view.steering(directions[..., others, :])
        look = self._gains * self.view.steering(np.array([self.aim]))
        return SinrCriterion(
            np.broadcast_to(look[:, 0], interferers.shape[:-1]), interferers, snr[..., others]
        )

    def warnings(self, interferers: list[Source]) -> list[str]:
        return [
            f"the interferer at {math.degrees(self.view.field.wrap(each.lobes[0].azimuth)):.1f}° "
            "is inside the main lobe, so its null costs gain; if it is the target, widen "
            "look.tolerance_deg"
            for each in interferers
            if self.view.in_main_lobe(each.lobes[0].direction, self.aim)
        ]


def task_for(view: View, gains: ComplexArray, settings: DoaTask | BeamformTask) -> Task:
    if isinstance(settings, BeamformTask):
        return Beamform(view, gains, settings.look)
    return FindDirections(view, gains, settings)
