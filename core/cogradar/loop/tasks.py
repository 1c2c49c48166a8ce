"""What the radar is for: which sources are targets, where it points, and what it optimises."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from cogradar.messages.config import BeamformTask, DoaTask, Look
from cogradar.perception.scene import Scene
from cogradar.perception.view import View
from cogradar.physics.steering import phase_slopes, separation, unit_vectors
from cogradar.selection.criteria import Criterion, DirectionCriterion, SinrCriterion
from cogradar.types import FloatArray

_DOUBT_SIGMAS = 3.0
"""A source counts as inside a range if it is outside by fewer standard deviations."""


@dataclass(frozen=True)
class Roles:
    """A scene's sources by index, strongest first."""

    targets: list[int]
    interferers: list[int]


class Task(ABC):
    def __init__(self, view: View) -> None:
        self.view = view

    def roles(self, scene: Scene) -> Roles:
        """A source is a target if any direction that it might be in is wanted."""
        roles, powers = Roles([], []), scene.fit.snr.tolist()
        for source in sorted(range(len(powers)), key=powers.__getitem__, reverse=True):
            slack = _DOUBT_SIGMAS * max(scene.fit.deviations[source].tolist())
            wanted = any(self.wants(*each, slack) for each in scene.candidates(source))
            (roles.targets if wanted else roles.interferers).append(source)
        return roles

    @abstractmethod
    def wants(self, azimuth: float, elevation: float, slack: float) -> bool:
        """Whether a source within the arc `slack` of this direction is a target."""

    @abstractmethod
    def aim(self, scene: Scene, roles: Roles) -> tuple[FloatArray, list[int]] | None:
        """The direction that the weights pass and the sources that they keep, if there is one."""

    @abstractmethod
    def criterion(self, directions: FloatArray, snr: FloatArray, roles: Roles) -> Criterion | None:
        """What the subarray should minimise; None if the scene gives nothing to choose by."""

    def warnings(self, scene: Scene, roles: Roles) -> list[str]:
        return []


class FindDirections(Task):
    def __init__(self, view: View, settings: DoaTask) -> None:
        super().__init__(view)
        self._sectors = [each.sector for each in settings.sectors]

    def wants(self, azimuth: float, elevation: float, slack: float) -> bool:
        return self.view.field.holds(azimuth, elevation, slack) and (
            not self._sectors or any(s.holds(azimuth, elevation, slack) for s in self._sectors)
        )

    def aim(self, scene: Scene, roles: Roles) -> tuple[FloatArray, list[int]] | None:
        if not roles.targets:
            return None
        return scene.fit.directions[roles.targets[0]], roles.targets[:1]

    def criterion(self, directions: FloatArray, snr: FloatArray, roles: Roles) -> Criterion | None:
        if not roles.targets:
            return None
        slopes = phase_slopes(self.view.positions, directions, self.view.angles)
        return DirectionCriterion(self.view.steering(directions), slopes, snr, roles.targets)


class Beamform(Task):
    def __init__(self, view: View, look: Look) -> None:
        super().__init__(view)
        self._direction, self._tolerance = look.direction, math.radians(look.tolerance_deg)
        self._look = tuple(self._direction.tolist())
        self._vector = view.steering(self._direction[None])[:, 0]

    def wants(self, azimuth: float, elevation: float, slack: float) -> bool:
        # Without the slack, one noisy estimate of the target would put a null on it.
        return separation((azimuth, elevation), self._look) <= self._tolerance + slack

    def aim(self, scene: Scene, roles: Roles) -> tuple[FloatArray, list[int]]:
        return self._direction, roles.targets

    def criterion(self, directions: FloatArray, snr: FloatArray, roles: Roles) -> Criterion:
        interferers = self.view.steering(directions[..., roles.interferers, :])
        look = np.broadcast_to(self._vector, interferers.shape[:-1])
        return SinrCriterion(look, interferers, snr[..., roles.interferers])

    def warnings(self, scene: Scene, roles: Roles) -> list[str]:
        if not roles.interferers:
            return []
        vectors = unit_vectors(np.vstack([self._direction, scene.fit.directions]))
        paths = self.view.positions @ (vectors[1:] - vectors[0]).T
        spread = (paths.max(axis=0) - paths.min(axis=0)).tolist()
        return [
            f"the interferer at {math.degrees(self.view.field.wrap(azimuth)):.1f}° is inside the "
            "main lobe, so its null costs gain; if it is the target, widen look.tolerance_deg"
            for source, (azimuth, _) in enumerate(scene.fit.directions.tolist())
            if source in roles.interferers and spread[source] < 1
        ]


def task_for(view: View, settings: DoaTask | BeamformTask) -> Task:
    if isinstance(settings, BeamformTask):
        return Beamform(view, settings.look)
    return FindDirections(view, settings)
