"""Asking the selector for a subarray, and checking its answer."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from cogradar.estimation.prior import UPWARD_VARIANCE
from cogradar.estimation.scene import Scene
from cogradar.loop.tasks import Task
from cogradar.messages.config import RadarConfig
from cogradar.physics.sphere import Direction, moved, separation
from cogradar.physics.view import View
from cogradar.selection.check import Choice, check, surely_holds
from cogradar.selection.criteria import DirectionCriterion
from cogradar.selection.functions import Function
from cogradar.selection.lobes import needs_guard
from cogradar.selection.networks import Classifier
from cogradar.selection.proposal import Question, Scrutiny, Selector
from cogradar.tracking.tracks import COLUMNS, IS_TARGET, RATE_VARIANCES, RATES, SNR
from cogradar.types import FloatArray

Row = list[float]
"""One track."""
_SAME_BEAMS, _SAME_SNR = 0.01, 0.15
"""A scene that has changed by less would get the same subarray."""


class _Answered(NamedTuple):
    """The last scene that a subarray was checked for."""

    asked: tuple[object, ...]
    choice: Choice
    directions: list[list[float]]
    snr: list[float]


class Chooser:
    def __init__(self, config: RadarConfig, view: View, selector: Selector) -> None:
        self.view, self._config, self.selector = view, config, selector
        self.switch = lru_cache(1)(config.wiring().without)
        """The wiring, around these dead elements."""
        self._answered: _Answered | None = None

    def outlook(
        self, tracks: list[Row], lead_s: float, gap_s: float, reach: float
    ) -> list[Direction]:
        """Where `tracks` will be after `lead_s`, or once the fastest has gone the arc `reach`."""
        rates = [
            [
                row[RATES + axis] * (row[RATES + axis] ** 2 > 4 * row[RATE_VARIANCES + axis])
                for axis in (0, 1)
            ]
            for row in tracks
        ]
        if (fastest := max((math.hypot(*each) for each in rates), default=0.0)) * lead_s > reach:
            lead_s = max(reach / fastest, gap_s)
        return [
            moved(row, across * lead_s, upward * lead_s)
            if row[UPWARD_VARIANCE]
            else (row[0] + across * lead_s / math.cos(row[1]), row[1])
            for row, (across, upward) in zip(tracks, rates, strict=True)
        ]

    def choose(
        self,
        task: Task,
        scene: Scene | None,
        tracks: list[Row],
        directions: FloatArray,
        dead: frozenset[int],
        in_use: Choice | None,
        was_checked: bool,
    ) -> tuple[Choice, float | None, bool]:
        """The subarray for `tracks`, what it gains on `in_use`, and whether it was checked."""
        assert scene
        config, switch = self._config, self.switch(dead)
        room = max(switch.size - len(tracks) - self.view.angles, 0)
        if likely := _untracked(scene, task)[:room]:
            tracks, directions = tracks + likely, np.vstack([directions, np.array(likely)[:, :2]])
        snr = np.array([row[SNR] for row in tracks])
        targets = [n for n, row in enumerate(tracks) if row[IS_TARGET]]
        snapshots = scene.signatures.snapshots
        asked = task, dead, targets, snapshots
        # A user's function is always asked: its answer may rest on anything.
        lasting = in_use and was_checked and not isinstance(self.selector, Function)
        if in_use and lasting and self._is_answered(asked, in_use, tracks, directions):
            return in_use, None, True
        # A classifier that is asked for by name is held to the criterion that it was trained on.
        selector, heard = self.selector, snr[targets]
        guarded = not isinstance(selector, Classifier) or selector.card.criterion == "guarded"
        if not self.view.manifold.isotropic:
            heard = heard * (np.abs(self.view.steering(directions[targets])) ** 2).mean(axis=0)
        guarded = guarded and not task.aim and needs_guard(switch.size, heard, snapshots)
        criterion = task.criterion(directions, snr, targets, snapshots if guarded else None)
        if in_use and lasting and surely_holds(in_use, criterion, switch, config.hold_within_db):
            self._answered = _Answered(asked, in_use, directions.tolist(), snr.tolist())
            return in_use, None, True

        sight = None
        if task.look and len(tracks) - len(targets) > 1:
            columns = self.view.manifold.columns(directions, self.view.angles)
            sight = DirectionCriterion(columns, np.full(len(snr), 100.0), list(range(len(snr))))
        covariance = partial(scene.whole_covariance, directions, snr)

        def sources() -> list[tuple[float, float, float, bool]]:
            return [
                (self.view.field.wrap(azimuth), elevation, row[SNR], bool(row[IS_TARGET]))
                for (azimuth, elevation), row in zip(directions.tolist(), tracks, strict=True)
            ]

        question = Question(criterion, switch, covariance, task.look, sight, sources)
        proposal = selector.propose(question)
        choice = check(proposal, question, in_use, config.hold_within_db, config.search_margin_db)
        self._answered = _Answered(asked, choice, directions.tolist(), snr.tolist())
        gain_db = None
        if in_use and choice is not in_use and len(in_use.subarray) == len(choice.subarray):
            gain_db = float(np.subtract(*criterion(np.array([in_use.subarray, choice.subarray]))))
        return choice, gain_db, proposal.scrutiny is not Scrutiny.NONE

    def _is_answered(
        self, asked: tuple[object, ...], in_use: Choice, tracks: list[Row], directions: FloatArray
    ) -> bool:
        last, reach = self._answered, _SAME_BEAMS * self.view.beamwidth
        if (
            not last
            or (last.asked, len(last.snr)) != (asked, len(tracks))
            or last.choice is not in_use
        ):
            return False
        scenes = zip(last.directions, last.snr, directions.tolist(), tracks, strict=True)
        return all(
            separation(before, now) < reach and abs(row[SNR] / snr - 1) < _SAME_SNR
            for before, snr, now, row in scenes
        )


def _untracked(scene: Scene, task: Task) -> list[Row]:
    """Rows for the sources that are likely there, but not sure enough for a track.

    A subarray that was chosen without them might not tell them from the others.
    """
    rows = []
    for source in scene.sources:
        if source.is_likely and not source.is_present:
            row, lobe = [*source.lobes[0].direction, *[0.0] * (COLUMNS - 2)], source.lobes[0]
            row[SNR], row[IS_TARGET] = lobe.snr, task.is_target(source)
            rows.append(row)
    return rows
