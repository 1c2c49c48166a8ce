"""The loop itself."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from cogradar.errors import ModelError, ScanError
from cogradar.loop import report
from cogradar.loop.beam import Beam
from cogradar.loop.clock import Clock
from cogradar.loop.receiver import Receiver
from cogradar.loop.tasks import Roles, task_for
from cogradar.messages.config import BeamformTask, DoaTask, Look, RadarConfig
from cogradar.messages.decision import Command, Decision, Reason, Timing
from cogradar.messages.scan import Scan, ScanLike
from cogradar.perception.fitting import Observation
from cogradar.perception.scene import Scene, follow, survey
from cogradar.selection.check import Choice, check
from cogradar.selection.selectors import NetworkSelector, Selector, selectors_for
from cogradar.selection.store import ModelStore, shipped_models

_OVERDUE_SCANS = 10
"""How late a refresh may be before the last full scan stops settling a subarray's lobes."""


class Radar:
    """One radar: scans in, decisions out.

    `step` is synchronous and does no I/O. It is not thread-safe. A scan that it refuses, with a
    `ScanError` or a `ModelError`, changes nothing.
    """

    def __init__(
        self, config: RadarConfig | Mapping[str, Any], models: ModelStore | None = None
    ) -> None:
        self.config = RadarConfig.parse(config)
        self._receiver = Receiver(self.config)
        self.view = self._receiver.view
        self._all = np.arange(self._receiver.size)
        self._task = task_for(self.view, self.config.task)
        self._selectors = selectors_for(self.config, models or shipped_models())
        self.selector = self._selectors[0]

        self.next = Command(
            elements=self._all.tolist(), weights=None, reason="start", selector="full"
        )
        """What the front end should run next."""
        self.last: Decision | None = None
        self.scans = 0
        self._last_scan: Scan | None = None
        self._clock = Clock(self.config.scan_period_s)
        self._scene: Scene | None = None  # What the next subarray scan may lean on.
        self._choice: Choice | None = None
        self._misfit = 0.0
        self._age = 0  # Scans since the last full one.

    def step(self, scan: ScanLike) -> Decision:
        """Perceive one scan and decide what to run next.

        `scan` is a `Scan`, a mapping of its fields, or the complex samples (elements, snapshots).
        """
        return self._step(scan, looping=True)

    def _step(self, given: ScanLike, looping: bool) -> Decision:
        started = time.perf_counter_ns()
        scan = Scan.of(given)
        if self.last is not None and self._is_retry(scan):
            return self.last
        rows = self._receiver.rows(scan, self.next.elements)
        full = len(rows) == len(self._all)
        observation = self._receiver.observe(scan, rows, 0.0 if full else self._misfit)
        turned = scan.look is not None and self._turn(scan.look)
        read = time.perf_counter_ns()

        # The scan is sound, so from here on the state may change.
        self._clock = self._clock.tick(scan.seq, scan.time_s)
        self._age = 0 if full else self._age + 1
        scene = self._perceive(observation or self._silence(rows), full)
        roles = self._task.roles(scene)
        perceived = time.perf_counter_ns()

        reason = self._select(scene, roles, looping) if full else self._watch(scene, turned)
        warnings = report.warnings(scene, roles, self._task)
        if observation is None:
            warnings.append("the scan holds nothing but zeros")
        if reason == "too many sources":
            warnings.append(
                f"{self.config.subarray_size} elements cannot follow {len(scene.fit)} sources, "
                "so the radar stays on full scans"
            )
        weights, sinr_db, self.next = self._act(scene, roles, reason)
        done = time.perf_counter_ns()

        self.scans, self._last_scan = self.scans + 1, scan
        self.last = Decision(
            seq=self._clock.seq,
            status=report.status(scene, roles),
            elements=rows,
            targets=report.sources(scene, roles.targets, 0),
            interferers=report.sources(scene, roles.interferers, len(roles.targets)),
            weights=weights,
            sinr_db=sinr_db,
            next=self.next,
            warnings=warnings,
            timing_us=Timing(
                total=(time.perf_counter_ns() - started) / 1e3,
                read=(read - started) / 1e3,
                perceive=(perceived - read) / 1e3,
                decide=(done - perceived) / 1e3,
            ),
        )
        return self.last

    def _is_retry(self, scan: Scan) -> bool:
        last = self._last_scan
        return last is not None and scan.seq == self._clock.seq and scan.repeats(last)

    def _turn(self, look: Look) -> bool:
        """Take a new look direction, or refuse it and change nothing. True if it is new."""
        if not isinstance(self.config.task, BeamformTask):
            raise ScanError("look: this radar's task is doa, which has no look direction")
        if look == self.config.task.look:
            return False
        if fault := self.config.look_fault(look):
            raise ScanError(fault)
        self.selector = _selector_for(look, self._selectors)
        task = BeamformTask(kind="beamform", look=look)
        self.config = self.config.model_copy(update={"task": task})
        self._task = task_for(self.view, task)
        return True

    def _silence(self, rows: list[int]) -> Observation:
        """Perfectly white noise, which is all that zeros can be taken for."""
        return Observation(self.view, np.array(rows), np.eye(len(rows), dtype=np.complex128), 1e3)

    def _perceive(self, observation: Observation, full: bool) -> Scene:
        if self._clock.jumped or self._age >= self.config.refresh.every + _OVERDUE_SCANS:
            self._scene = None
        if full or self._scene is None:
            scene = survey(observation, self._scene)
        else:
            scene = follow(observation, self._scene)
        if full:
            self._misfit = scene.fit.misfit
        self._scene = scene if full or (self._scene and not scene.changed) else None
        return scene

    def _select(self, scene: Scene, roles: Roles, looping: bool) -> Reason:
        """After a full scan: choose the subarray, or say why the next scan must be full too."""
        config, in_use = self.config, self._choice
        criterion = self._task.criterion(scene.fit.directions, scene.fit.snr, roles)
        if criterion is None:
            return "no target"
        if config.subarray_size == len(self._all):
            return "refresh"
        if len(scene.fit) >= config.subarray_size:
            return "too many sources"
        if looping and isinstance(config.task, DoaTask) and report.status(scene, roles) != "ok":
            return "ambiguous"
        if looping and config.refresh.every == 1:
            return "refresh"
        covariance = self._receiver.calibrated_covariance(scene.scan)
        self._choice = check(
            self.selector.propose(criterion, covariance),
            criterion,
            in_use,
            config.hold_within_db,
            config.search_margin_db,
        )
        return "select" if in_use is None else "hold" if self._choice is in_use else "reselect"

    def _watch(self, scene: Scene, turned: bool) -> Reason:
        """After a subarray scan: hold, or say why the next scan must be full."""
        if self._clock.jumped:
            return "time jumped"
        if scene.changed or turned:
            return "scene changed"
        if self.next.selector == "full":  # The front end lags: ask again.
            return self.next.reason
        return "refresh" if self._age + 1 >= self.config.refresh.every else "hold"

    def _act(
        self, scene: Scene, roles: Roles, reason: Reason
    ) -> tuple[list[tuple[float, float]] | None, float | None, Command]:
        """This scan's weights and SINR, and the next command."""
        choice = self._choice if reason in ("select", "hold", "reselect") else None
        rows, elements = scene.scan.elements, choice.subarray if choice else self._all
        weights = next_weights = sinr_db = None
        if aim := self._task.aim(scene, roles):
            beam = Beam(scene, *aim)
            formed, sinr_db = beam.form(rows)
            weights = next_weights = self._receiver.as_sent(formed, rows)
            if elements.tolist() != rows.tolist():
                next_weights = self._receiver.as_sent(beam.form(elements)[0], elements)
        command = Command(
            elements=elements.tolist(),
            weights=next_weights,
            reason=reason,
            selector=choice.selector if choice else "full",
        )
        return weights, sinr_db, command


def _selector_for(look: Look, selectors: list[Selector]) -> Selector:
    """The first of `selectors` that can serve `look`."""
    for selector in selectors:
        reason = isinstance(selector, NetworkSelector) and selector.card.look_mismatch(look)
        if not reason:
            return selector
    raise ModelError(f'look: model {selector.name} does not fit: {reason}; use "selector": "auto"')


def analyze(
    config: RadarConfig | Mapping[str, Any], scan: ScanLike, models: ModelStore | None = None
) -> Decision:
    """One decision from one scan, with the chosen K elements and their weights in `next`."""
    return Radar(config, models)._step(scan, looping=False)
