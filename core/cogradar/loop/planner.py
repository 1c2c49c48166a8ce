"""What the front end should run next, and why."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cogradar.estimation.prior import ACROSS_VARIANCE
from cogradar.estimation.scene import Scene
from cogradar.loop.chooser import Chooser, Row
from cogradar.loop.clock import Clock
from cogradar.loop.tasks import Task
from cogradar.messages.config import AdaptiveRefresh, RadarConfig
from cogradar.messages.decision import Reason, ScanKind, Status
from cogradar.physics.sphere import Direction, separation
from cogradar.selection.check import Choice
from cogradar.tracking.tracks import (
    BIASES,
    COMEBACKS,
    INTERMITTENT,
    IS_TARGET,
    LIKELIEST,
    MERGED_BEAMS,
    MISSED,
)

_STALE_BEAMS = 1 / 10
"""A subarray is chosen for sources this far ahead, and again once they are as far beyond."""
_SINR_DROP_DB = 1.0
_UNCERTAIN_BEAMS = 1 / 12
"""A track that is less sure than this could slip to a subarray's next lobe."""
_SPREAD_BEAMS = 2 * MERGED_BEAMS
"""A full scan has no prior, and may take a crossing pair this far apart for one spread source."""
_LEAST_GAP = 10
"""Between full scans for an uncertain track, which may stay so however often one looks."""


class Plan(NamedTuple):
    elements: list[int]
    reason: Reason
    selector: str
    cause: str | None


class Schedule(NamedTuple):
    """The planner's part of the state."""

    plan: Plan
    choice: Choice | None = None
    chosen_for: tuple[Direction, ...] = ()
    age: int = 0
    """Scans since the last full scan."""
    sweeps: int = 0
    """How many scans of the sweep have been asked for."""
    first_gain_db: float | None = None
    """The SINR over the SNR, on the first subarray scan since then."""
    began_for: tuple[Direction, ...] = ()
    """Where the sources were when `choice` was first taken. `chosen_for` is of its last check."""


class News(NamedTuple):
    """What a scan brought."""

    kind: ScanKind
    scene: Scene | None
    """None for a cube."""
    status: Status
    change: str | None
    """How the scene differs from the one that was expected."""
    tracks: list[Row]
    nulls: list[Row]
    """The coasting tracks whose nulls are held."""
    dead: frozenset[int]
    gain_db: float | None
    crowd: int | None = None
    """How many sources the subarray must tell apart by direction; by default, all it follows."""


class Planner:
    """`full` is the elements of a full scan, or the subarrays of a sweep in its place.

    A subarray has `size` of them. With a waveform they are the antennas of both sides.
    """

    def __init__(
        self,
        config: RadarConfig,
        chooser: Chooser,
        full: list[list[int]],
        size: int,
        name_size: Callable[[int], str],
    ) -> None:
        self._chooser, self._full, self._name_size = chooser, full, name_size
        self._name = "full" if len(full[0]) > size or len(full) == 1 else "sweep"
        self._always_full = self._name == "full" and len(full[0]) == size
        self._adaptive = isinstance(config.refresh, AdaptiveRefresh)
        self._gap, self._beamwidth = config.refresh.longest_gap, chooser.view.beamwidth

    def start(self) -> Schedule:
        return Schedule(Plan(self._full[0], "start", self._name, "there is no scan yet"), sweeps=1)

    def next(self, was: Schedule, news: News, task: Task, clock: Clock, looping: bool) -> Schedule:
        """Without `looping`, it chooses K elements even where the loop would look again."""
        if news.kind == "subarray":
            return self._after_subarray(
                Schedule(*was[:3], was.age + 1, *was[4:]), news, task, clock
            )
        now = was._replace(age=0, first_gain_db=None)
        if news.kind == "sweep" and news.change:  # Another subarray must confirm it.
            return self._look(now, "sweep", news.change)
        followed, size = self._followed(news, task), self._chooser.switch(news.dead).size
        if not task.aim and not any(row[IS_TARGET] for row in followed):
            if (
                self._adaptive
                and was.choice
                and len(followed) < size
                and news.status == "no_target"
            ):
                cause = "K elements are enough to hear a target come"
                return _run(now._replace(chosen_for=()), was.choice, "no target", cause)
            if news.status == "ambiguous":
                return self._look(now, "ambiguous", "there is power with no sure direction")
            return self._look(now, "no target", "there is nothing to follow")
        if self._always_full or (looping and self._gap == 1):
            return self._look(now, "refresh", "every scan is to be full")
        if (news.crowd or max(len(followed) - len(news.nulls), 1)) + task.view.angles > size:
            cause = f"{self._name_size(size)} cannot follow {len(followed)} sources"
            return self._look(now, "too many sources", cause)
        if looping and not task.aim and news.status == "ambiguous":
            return self._look(now, "ambiguous", "the strongest target's direction is in doubt")
        return self._select(now, news, task, clock, followed)

    def _after_subarray(self, now: Schedule, news: News, task: Task, clock: Clock) -> Schedule:
        """Hold, choose again for sources that have moved on, or say why it is time to look."""
        plan, due = now.plan, now.age + 1
        if clock.jumped:
            return self._look(now, "time jumped", f"time moved by {clock.gap_s:.3g} s")
        if plan.selector == self._name:  # The front end lags: ask again.
            return now
        offset = news.scene and news.scene.offset
        if news.change or (news.status == "ambiguous" and not task.aim and not offset):
            return self._look(
                now, "scene changed", news.change or "the target's direction is in doubt"
            )
        if due >= self._gap:
            return self._look(now, "refresh", f"the last full scan was {due} scans ago")
        followed = self._followed(news, task)
        if self._adaptive:
            worst = max(
                (row[ACROSS_VARIANCE] - row[BIASES] for row in followed if not row[MISSED]),
                default=0.0,
            )
            if due >= _LEAST_GAP and worst > (_UNCERTAIN_BEAMS * self._beamwidth) ** 2:
                return self._look(
                    now,
                    "track uncertain",
                    f"a track is only within ±{math.degrees(worst**0.5):.1f}°",
                )
            if news.gain_db is None or now.first_gain_db is None:
                now = now._replace(first_gain_db=news.gain_db)
            elif (drop := now.first_gain_db - news.gain_db) > _SINR_DROP_DB:
                return self._look(now, "sinr fell", f"the SINR fell by {drop:.1f} dB")
        if now.chosen_for and (task.aim or any(row[IS_TARGET] for row in followed)):
            for row in followed:
                stale = _STALE_BEAMS * self._beamwidth + 3 * math.sqrt(row[ACROSS_VARIANCE])
                if _moved(row, now.chosen_for) > stale:
                    return self._select(now, news, task, clock, followed)
        if plan.cause is None:
            return now
        return now._replace(
            plan=plan._replace(
                reason="no target" if plan.reason == "no target" else "hold", cause=None
            )
        )

    def _followed(self, news: News, task: Task) -> list[Row]:
        """The tracks that a subarray is chosen for: those just seen, and those that may be back.

        A target may be back if it comes and goes, or if it is merged with one that it crosses.
        """
        seen = [row for row in news.tracks if row[LIKELIEST] and not row[MISSED]]
        if task.aim or len(seen) == len(news.tracks):
            return seen + news.nulls
        reach = _SPREAD_BEAMS * self._beamwidth
        return seen + news.nulls + [
            row
            for row in news.tracks
            if row[MISSED] and row[IS_TARGET]
            if row[COMEBACKS] >= INTERMITTENT or any(separation(row, each) < reach for each in seen)
        ]  # fmt: skip

    def _look(self, now: Schedule, reason: Reason, cause: str) -> Schedule:
        plan = Plan(self._full[now.sweeps % len(self._full)], reason, self._name, cause)
        return now._replace(plan=plan, sweeps=now.sweeps + 1)

    def _select(
        self, now: Schedule, news: News, task: Task, clock: Clock, followed: list[Row]
    ) -> Schedule:
        """Choose for where the sources will be, halfway through the time that the subarray runs."""
        lead_s = clock.usual_gap_s * (self._gap - now.age) / 2
        outlook = self._chooser.outlook(
            followed, lead_s, clock.gap_s, _STALE_BEAMS * self._beamwidth
        )
        in_use = (
            now.choice
            if now.choice and news.dead.isdisjoint(now.choice.subarray.tolist())
            else None
        )
        choice, gain_db, checked = self._chooser.choose(
            task,
            news.scene,
            followed,
            np.reshape(outlook, (-1, 2)),
            news.dead,
            in_use,
            bool(now.chosen_for),
        )
        cause = None
        if choice is not in_use:
            cause = f"{choice.selector} chose {self._name_size(len(choice.subarray))}"
            if in_use and now.chosen_for and gain_db is not None:
                cause = (
                    f"{self._change(now.began_for, followed)}; {cause} that gain {gain_db:.1f} dB"
                )
            now = now._replace(began_for=tuple((row[0], row[1]) for row in followed))
        reason: Reason = "hold" if choice is in_use else "reselect" if in_use else "select"
        return _run(
            now._replace(chosen_for=tuple(outlook) if checked else ()), choice, reason, cause
        )

    def _change(self, before: tuple[Direction, ...], followed: list[Row]) -> str:
        if len(followed) != len(before):
            return f"the number of sources went from {len(before)} to {len(followed)}"
        moved = max((_moved(row, before) for row in followed), default=0.0)
        if moved < _STALE_BEAMS * self._beamwidth / 4:
            return "the sources' levels or roles changed"
        return f"a source moved {math.degrees(moved):.1f}°"


def _run(now: Schedule, choice: Choice, reason: Reason, cause: str | None) -> Schedule:
    return now._replace(
        plan=Plan(choice.subarray.tolist(), reason, choice.selector, cause), choice=choice
    )


def _moved(row: Row, chosen_for: tuple[Direction, ...]) -> float:
    return min([separation(row, each) for each in chosen_for])
