"""What the radar is for: which sources are targets, where it points, and what it optimises."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cogradar.messages.config import BeamformTask, DoaTask, Look
from cogradar.perception.scene import Scene
from cogradar.perception.view import View
from cogradar.physics.steering import phase_slopes, separation, unit_vectors
from cogradar.selection.criteria import Criterion, DirectionCriterion, SinrCriterion
from cogradar.types import ComplexArray, FloatArray

DOUBT_SIGMAS = 3.0
"""A source counts as inside a range if it is outside by fewer standard deviations."""
_OFF_HORIZON = math.radians(0.01)
_MAIN_LOBE = 1 / 12
"""The variance of path differences, in square wavelengths, at a long line's first null."""

Steering = Callable[[FloatArray], ComplexArray]


class Roles(NamedTuple):
    """A scene's sources by index, strongest first."""

    targets: list[int]
    interferers: list[int]


class Task(ABC):
    look: Look | None = None

    def __init__(self, view: View) -> None:
        self.view = view

    def roles(self, scene: Scene) -> Roles:
        """A source is a target if any direction that it might be in is wanted."""
        roles, sources = Roles([], []), scene.fit.sources
        for _, index in sorted([(-source.snr, index) for index, source in enumerate(sources)]):
            azimuth, elevation, across, upward = sources[index][:4]
            slack = DOUBT_SIGMAS * max(across, upward)
            wanted = self.wants(azimuth, elevation, slack)
            for rival in scene.rivals[index]:
                wanted = wanted or self.wants(*rival, slack)
            (roles.targets if wanted else roles.interferers).append(index)
        return roles

    @abstractmethod
    def wants(self, azimuth: float, elevation: float, slack: float) -> bool:
        """Whether a source within the arc `slack` of this direction is a target."""

    @abstractmethod
    def aim(self, scene: Scene, roles: Roles) -> tuple[FloatArray, list[int]] | None:
        """The direction [1, 2] that the weights pass and the sources that they keep, if any."""

    @abstractmethod
    def criterion(
        self, steering: Steering, directions: FloatArray, snr: FloatArray, roles: Roles
    ) -> Criterion | None:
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
        first = roles.targets[0]
        return scene.fit.directions[first : first + 1], [first]

    def criterion(
        self, steering: Steering, directions: FloatArray, snr: FloatArray, roles: Roles
    ) -> Criterion | None:
        if not roles.targets:
            return None
        if self.view.angles == 2:
            # In a flat array's own plane the bound on elevation is infinite for every subarray.
            # Their order just beside the plane is well defined, so take that.
            directions = directions.copy()
            directions[..., 1][np.abs(directions[..., 1]) < _OFF_HORIZON] = _OFF_HORIZON
        slopes = phase_slopes(self.view.positions, directions, self.view.angles)
        return DirectionCriterion(steering(directions), slopes, snr, roles.targets)


class Beamform(Task):
    def __init__(self, view: View, look: Look) -> None:
        super().__init__(view)
        self.look, self._tolerance = look, math.radians(look.tolerance_deg or 2.0)
        self._direction, self._bearing = look.direction[None], look.direction.tolist()
        self._unit = unit_vectors(look.direction).tolist()
        self._scatter = np.cov(view.positions.T, bias=True).tolist()

    def wants(self, azimuth: float, elevation: float, slack: float) -> bool:
        # Without the slack, one noisy estimate of the target would put a null on it.
        return separation((azimuth, elevation), self._bearing) <= self._tolerance + slack

    def aim(self, scene: Scene, roles: Roles) -> tuple[FloatArray, list[int]]:
        return self._direction, roles.targets

    def criterion(
        self, steering: Steering, directions: FloatArray, snr: FloatArray, roles: Roles
    ) -> Criterion:
        interferers = steering(directions[..., roles.interferers, :])
        look = np.broadcast_to(steering(self._direction)[:, 0], interferers.shape[:-1])
        return SinrCriterion(look, interferers, snr[..., roles.interferers])

    def warnings(self, scene: Scene, roles: Roles) -> list[str]:
        found = []
        for index in roles.interferers:
            azimuth, elevation = scene.fit.sources[index][:2]
            if self._in_main_lobe(azimuth, elevation):
                found.append(
                    f"the interferer at {math.degrees(self.view.field.wrap(azimuth)):.1f}° is "
                    "inside the main lobe, so its null costs gain; if it is the target, widen "
                    "look.tolerance_deg"
                )
        return found

    def _in_main_lobe(self, azimuth: float, elevation: float) -> bool:
        (look_x, look_y, look_z), level = self._unit, math.cos(elevation)
        x, y = level * math.cos(azimuth) - look_x, level * math.sin(azimuth) - look_y
        z = math.sin(elevation) - look_z
        (xx, xy, xz), (_, yy, yz), (_, _, zz) = self._scatter
        variance: float = x * (xx * x + 2 * (xy * y + xz * z)) + y * (yy * y + 2 * yz * z)
        return bool(variance + zz * z * z < _MAIN_LOBE)


def task_for(view: View, settings: DoaTask | BeamformTask) -> Task:
    if isinstance(settings, BeamformTask):
        return Beamform(view, settings.look)
    return FindDirections(view, settings)
