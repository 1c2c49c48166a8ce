"""What the front end should run next, and why."""

import itertools
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from cogradar.loop.clock import Clock
from cogradar.loop.refresh import Refresh
from cogradar.loop.senses import Senses
from cogradar.loop.tasks import Roles, Task
from cogradar.messages.config import DoaTask, RadarConfig
from cogradar.messages.decision import Reason
from cogradar.perception.scene import Direction, Scene
from cogradar.physics.steering import phase_slopes, separation
from cogradar.selection.check import Choice, check, surely_holds
from cogradar.selection.criteria import DirectionCriterion
from cogradar.selection.proposal import Question, Scrutiny, Selector

_STALE_BEAMS = 1 / 10
"""A subarray is chosen for sources this far ahead, and again once they are as far beyond."""
_OVERDUE_SCANS = 10
"""How late a refresh may be before the last look stops settling a subarray's lobes."""


class Plan(NamedTuple):
    elements: list[int]
    reason: Reason
    selector: str


class Planner:
    """`sweep` is the subarrays that stand in for a full scan; None if the radar can take one."""

    def __init__(
        self,
        config: RadarConfig,
        selector: Selector,
        senses: Senses,
        everything: list[int],
        sweep: list[list[int]] | None,
    ) -> None:
        self._config, self._selector, self._senses = config, selector, senses
        self._looks = itertools.cycle(sweep or [everything])
        self._look_name = "sweep" if sweep else "full"
        self._wiring = self._switch = config.wiring()
        self._dead, self._always_full = senses.dead.all, self._wiring.size == len(everything)
        self._beamwidth = senses.gains.manifold.view.beamwidth
        self._refresh = Refresh(config.refresh, self._beamwidth)
        self._choice: Choice | None = None
        self._chosen_for: list[Direction] = []
        self.plan = self._look("start")

    def after_look(self, task: Task, clock: Clock, looping: bool) -> Plan:
        """Choose the subarray, or say why the next scan must be another look."""
        scene, config = self._senses.known, self._config
        assert scene is not None
        self._refresh.restart()
        if self._dead != self._senses.dead.all:
            self._dead, self._choice = self._senses.dead.all, None
            self._switch = self._wiring.without(self._dead)
        roles, doa = task.roles(scene), isinstance(config.task, DoaTask)
        if doa and not roles.targets:
            if self._refresh.adaptive and self._choice and scene.fit.size < self._switch.size:
                self._chosen_for = []  # K elements are enough to hear a target come.
                return self._run(self._choice, "no target")
            return self._look("no target")
        if self._always_full:
            return self._look("refresh")
        if max(scene.fit.size, 1) + scene.scan.view.angles > self._switch.size:
            return self._look("too many sources")
        if looping and doa and any(scene.rivals[each] for each in roles.targets):
            return self._look("ambiguous")
        if looping and self._refresh.gap == 1:
            return self._look("refresh")
        return self._select(task, scene, roles, clock)

    def after_subarray(
        self, task: Task, roles: Roles, clock: Clock, gain_db: float | None, swept: bool
    ) -> Plan:
        """Hold, choose again for sources that have moved on, or say why it is time to look."""
        senses, plan = self._senses, self.plan
        self._refresh.age += 1
        if self._refresh.age >= self._refresh.gap + _OVERDUE_SCANS:
            senses.known = None
        if swept:
            return self._look("sweep")
        if plan.selector == self._look_name:  # The front end lags: ask again.
            return plan._replace(reason="time jumped") if clock.jumped else plan
        if clock.jumped:
            return self._look("time jumped")
        if (scene := senses.known) is None or self._dead != senses.dead.all:
            return self._look("scene changed")
        if reason := self._refresh.due(senses.tracker.tracks[: len(scene.rivals)], gain_db):
            return self._look(reason)
        stale = _STALE_BEAMS * self._beamwidth
        for source, planned in zip(scene.fit.sources, self._chosen_for, strict=False):
            if (
                moved := separation(source[:2], planned)
            ) > stale and moved > stale + 3 * source.blur:
                return self._select(task, scene, roles, clock)
        return plan if plan.reason in ("hold", "no target") else plan._replace(reason="hold")

    def after_turn(self) -> Plan:
        return self.plan if self.plan.selector == self._look_name else self._look("scene changed")

    def _look(self, reason: Reason) -> Plan:
        return Plan(next(self._looks), reason, self._look_name)

    def _run(self, choice: Choice, reason: Reason) -> Plan:
        return Plan(choice.subarray.tolist(), reason, choice.selector)

    def _select(self, task: Task, scene: Scene, roles: Roles, clock: Clock) -> Plan:
        config, in_use, manifold = self._config, self._choice, self._senses.gains.manifold
        outlook = self._outlook(scene, clock)
        directions, snr = np.array(outlook).reshape(-1, 2), scene.fit.snr
        criterion = task.criterion(manifold.steering, directions, snr, roles)
        if criterion is None:
            return self._look("no target")
        checked = bool(self._chosen_for)
        if (
            in_use
            and checked
            and surely_holds(in_use, criterion, self._switch, config.hold_within_db)
        ):
            self._chosen_for = outlook
            return self._run(in_use, "hold")

        sight = None
        if task.look and len(roles.interferers) > 1:
            slopes = phase_slopes(manifold.view.positions, directions, manifold.view.angles)
            everyone, alike = list(range(len(snr))), np.full(len(snr), 100.0)
            sight = DirectionCriterion(manifold.steering(directions), slopes, alike, everyone)
        covariance = partial(scene.whole_covariance, directions)
        question = Question(criterion, self._switch, covariance, task.look, sight)
        proposal = self._selector.propose(question)
        self._choice = check(
            proposal, question, in_use, config.hold_within_db, config.search_margin_db
        )
        self._chosen_for = [] if proposal.scrutiny is Scrutiny.NONE else outlook
        changed: Reason = "select" if in_use is None else "reselect"
        return self._run(self._choice, "hold" if self._choice is in_use else changed)

    def _outlook(self, scene: Scene, clock: Clock) -> list[Direction]:
        """Where the sources will be, halfway through the time that the subarray is to run."""
        tracks = self._senses.tracker.tracks[: scene.fit.size]
        velocities = [track.velocity() for track in tracks]
        fastest = max(itertools.starmap(math.hypot, velocities), default=0.0)
        lead_s = clock.usual_gap_s * (self._refresh.gap - self._refresh.age) / 2
        if fastest * lead_s > _STALE_BEAMS * self._beamwidth:
            lead_s = max(_STALE_BEAMS * self._beamwidth / fastest, clock.gap_s)
        return [
            track.shifted(source[:2], across * lead_s, upward * lead_s)
            for track, source, (across, upward) in zip(
                tracks, scene.fit.sources, velocities, strict=True
            )
        ]
