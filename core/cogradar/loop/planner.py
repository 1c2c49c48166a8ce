"""The built-in policy: hold the subarray, choose another, or look again; and say why."""

import math
from typing import NamedTuple

import numpy as np

from cogradar.antennas import Subarray
from cogradar.loop.conclusion import Status
from cogradar.loop.forecast import Ahead, ahead, followed, forecast_of, untracked
from cogradar.loop.policy import Action, Observation
from cogradar.messages.config import AdaptiveRefresh, RadarConfig
from cogradar.messages.decision import Reason
from cogradar.physics.sphere import Direction, separation
from cogradar.records import Track, direction_of
from cogradar.selection.check import Choice
from cogradar.selection.chooser import Chooser
from cogradar.selection.covering import covering

_STALE_BEAMS = 1 / 10
"""A subarray is chosen for sources this far ahead, and again once they are as far beyond."""
_SAME_BEAMS, _SAME_SNR = 0.01, 0.15
"""A scene that has changed by less would get the same subarray."""
_SINR_DROP_DB = 1.0
"""Well above the scatter of one scan's estimate."""
_UNCERTAIN_BEAMS = 1 / 12
"""A track that is less sure than this could slip to a subarray's next lobe."""
_LEAST_GAP = 10
"""Between full scans for an uncertain track, which may stay so however often one looks."""


class Schedule(NamedTuple):
    """The planner's memory."""

    choice: Choice | None = None
    chosen_for: tuple[Direction, ...] = ()
    """Where the sources were to be when it was last verified."""
    began_for: tuple[Direction, ...] = ()
    """Where they were when it was first taken."""
    problem: tuple[object, list[Ahead]] | None = None
    """The last that was worked out: all about it that must be the same, and its sources."""
    sweeps: int = 1
    """How many scans of the sweep have been asked for."""
    first_gain_db: float | None = None
    """The SINR over the SNR, on the first subarray scan since the last full one."""


class Planner:
    """Attributes:
    looks: What a full scan runs, or the subarrays of a sweep in its place.
    """

    def __init__(self, config: RadarConfig, chooser: Chooser) -> None:
        self.chooser, self._antennas = chooser, chooser.antennas
        self.looks, self._name = [chooser.antennas.full], "full"
        self._is_always_full = len(self._antennas.switch().members) == self._antennas.switch().size
        if config.acquisition == "sweep" and not self._is_always_full:
            self.looks = [
                Subarray(each) for each in covering(self._antennas.view.positions, config.wiring())
            ]
            self._name = "sweep"
        self._is_adaptive = isinstance(config.refresh, AdaptiveRefresh)
        self._gap = config.refresh.longest_gap
        self._beamwidth = self._antennas.view.beamwidth
        self._transmitters = config.transmit_size if config.waveform else 0
        self._names_transmitters = config.transmitters > 1

    def start(self) -> Action:
        return Action(self.looks[0], "start", self._name, "there is no scan yet", Schedule())

    def __call__(self, seen: Observation) -> Action:
        if seen.kind == "subarray":
            return self._after_subarray(seen)
        now: Schedule = seen.last_action.memory
        if now.first_gain_db is not None:
            now = now._replace(first_gain_db=None)
        if seen.kind == "sweep" and seen.change:  # Another subarray must confirm it.
            return self._look(now, "sweep", seen.change)
        tracks, status, aim = followed(seen), seen.outcome.status, seen.task.aim
        elements = self._antennas.switch(seen.perception.health.dead).size - self._transmitters
        if not aim and not any(track.is_wanted for track in tracks):
            if (
                self._is_adaptive
                and now.choice
                and len(tracks) < elements
                and status == Status.NO_TARGET
            ):
                cause = "K elements are enough to hear a target come"
                return self._run(now._replace(chosen_for=()), "no target", cause)
            if status == Status.AMBIGUOUS:
                return self._look(now, "ambiguous", "there is power with no sure direction")
            return self._look(now, "no target", "there is nothing to follow")
        if self._is_always_full or (self._gap == 1 and not seen.is_analysis):
            return self._look(now, "refresh", "every scan is to be full")
        if elements < self._elements_needed(tracks):
            cause = f"{self._named(elements)} cannot follow {len(tracks)} sources"
            return self._look(now, "too many sources", cause)
        if not (aim or seen.is_analysis) and status == Status.AMBIGUOUS:
            return self._look(now, "ambiguous", "the strongest target's direction is in doubt")
        if seen.outcome.unsettled and not seen.is_analysis:
            return self._look(now, "ambiguous", "the search has yet to end")
        return self._select(now, seen, tracks)

    def _elements_needed(self, tracks: list[Track]) -> int:
        """Sources without a range differ only in direction. Transmitters help with the angles."""
        crowd = sum(not (track.has_range or track.is_nulled) for track in tracks)
        return crowd + 1 if self._transmitters else max(crowd, 1) + self._antennas.view.angles

    def _after_subarray(self, seen: Observation) -> Action:
        """Hold, choose again for sources that have moved on, or say why it is time to look."""
        action, due, outcome = seen.last_action, seen.clock.age + 1, seen.outcome
        now: Schedule = action.memory
        if seen.clock.jumped:
            return self._look(now, "time jumped", f"time moved by {seen.clock.gap_s:.3g} s")
        if action.selector == self._name:  # The front end lags: ask again.
            return action
        if seen.change or (
            outcome.status == Status.AMBIGUOUS and not (seen.task.aim or outcome.has_offset)
        ):
            return self._look(
                now, "scene changed", seen.change or "the target's direction is in doubt"
            )
        if due >= self._gap:
            return self._look(now, "refresh", f"the last full scan was {due} scans ago")
        tracks = followed(seen)
        if self._is_adaptive:
            worst = max(
                (track.across.variance for track in tracks if not track.missed), default=0.0
            )
            if due >= _LEAST_GAP and worst > (_UNCERTAIN_BEAMS * self._beamwidth) ** 2:
                cause = f"a track is only within ±{math.degrees(worst**0.5):.1f}°"
                return self._look(now, "track uncertain", cause)
            if seen.gain_db is None or now.first_gain_db is None:
                now = now._replace(first_gain_db=seen.gain_db)
            elif (drop := now.first_gain_db - seen.gain_db) > _SINR_DROP_DB:
                return self._look(now, "sinr fell", f"the SINR fell by {drop:.1f} dB")
        for track in tracks if now.chosen_for else []:
            stale = _STALE_BEAMS * self._beamwidth + 3 * math.sqrt(track.bearing.across_variance)
            if _moved(track, now.chosen_for) > stale and (
                seen.task.aim or any(t.is_wanted for t in tracks)
            ):
                return self._select(now, seen, tracks)
        if action.cause is None and now is action.memory:
            return action
        reason: Reason = "no target" if action.reason == "no target" else "hold"
        return Action(action.subarray, reason, action.selector, None, now)

    def _look(self, now: Schedule, reason: Reason, cause: str) -> Action:
        subarray = self.looks[now.sweeps % len(self.looks)]
        memory = now._replace(sweeps=now.sweeps + 1) if len(self.looks) > 1 else now
        return Action(subarray, reason, self._name, cause, memory)

    def _run(self, now: Schedule, reason: Reason, cause: str | None) -> Action:
        assert now.choice
        return Action(self.chooser.subarray_of(now.choice), reason, now.choice.selector, cause, now)

    def _select(self, now: Schedule, seen: Observation, tracks: list[Track]) -> Action:
        """Choose for where the sources will be, halfway through the time that the subarray runs."""
        clock, scene, dead = seen.clock, seen.perception.scene, seen.perception.health.dead
        lead_s = clock.usual_gap_s * (self._gap - clock.age) / 2
        sources = ahead(tracks, lead_s, clock.gap_s, _STALE_BEAMS * self._beamwidth)
        chosen_for, in_use = tuple([each.direction for each in sources]), now.choice
        spare = self._antennas.switch(dead).size - len(tracks) - self._antennas.view.angles
        sources += untracked(seen)[: max(spare, 0)]
        if in_use and dead and not dead.isdisjoint(in_use.subarray.tolist()):
            in_use = None
        snapshots = scene.cells.snapshots if scene else 1.0
        terms = seen.task.look, dead, snapshots, [each.is_wanted for each in sources]
        if (
            in_use
            and now.chosen_for
            and not self.chooser.always_asks
            and self._is_same(now, terms, sources)
        ):
            return self._run(Schedule(in_use, chosen_for, *now[2:]), "hold", None)

        forecast = forecast_of(sources, self._antennas.has_waveform, bool(seen.task.aim))
        covariance = None
        if scene and scene.cells.data.shape[1] == self._antennas.receivers:
            covariance = scene.calibrated_covariance
        problem = self.chooser.problem(
            forecast, dead, seen.task.look, snapshots, covariance, seen.scans
        )
        choice = self.chooser.choose(problem, in_use, seen.budget)
        began_for, cause = now.began_for, None
        if choice is not in_use:
            began_for = tuple(direction_of(track.bearing) for track in tracks)
            cause = (
                f"{choice.selector} chose {self._named(len(choice.subarray) - self._transmitters)}"
            )
            if in_use and now.chosen_for and len(in_use.subarray) == len(choice.subarray):
                before, after = problem.criterion(np.array([in_use.subarray, choice.subarray]))
                change = self._change(now.began_for, tracks)
                cause = f"{change}; {cause} that gain {before - after:.1f} dB"
        now = Schedule(
            choice,
            chosen_for if choice.is_verified else (),
            began_for,
            (terms, sources),
            now.sweeps,
            now.first_gain_db,
        )
        return self._run(
            now, "hold" if choice is in_use else "reselect" if in_use else "select", cause
        )

    def _is_same(self, now: Schedule, terms: object, sources: list[Ahead]) -> bool:
        if now.problem is None or now.problem[0] != terms:
            return False
        for before, own in zip(now.problem[1], sources, strict=True):
            has_moved = separation(before.direction, own.direction) >= _SAME_BEAMS * self._beamwidth
            if has_moved or abs(own.snr / before.snr - 1) >= _SAME_SNR:
                return False
        return True

    def _change(self, before: tuple[Direction, ...], tracks: list[Track]) -> str:
        if len(tracks) != len(before):
            return f"the number of sources went from {len(before)} to {len(tracks)}"
        moved = max((_moved(track, before) for track in tracks), default=0.0)
        if moved < _STALE_BEAMS * self._beamwidth / 4:
            return "the sources' levels or roles changed"
        return f"a source moved {math.degrees(moved):.1f}°"

    def _named(self, elements: int) -> str:
        sending = f"{self._transmitters} transmitters and " if self._names_transmitters else ""
        return f"{sending}{elements} elements"


def _moved(track: Track, chosen_for: tuple[Direction, ...]) -> float:
    own = direction_of(track.bearing)
    return min([separation(own, each) for each in chosen_for])
