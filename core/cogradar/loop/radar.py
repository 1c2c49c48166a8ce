"""The loop itself."""

import math
import time
from collections.abc import Mapping
from typing import Any, cast

from cogradar.errors import ModelError, ScanError
from cogradar.loop import report
from cogradar.loop.beam import Beam
from cogradar.loop.clock import Clock
from cogradar.loop.planner import Plan, Planner
from cogradar.loop.receiver import Receiver
from cogradar.loop.senses import Senses
from cogradar.loop.tasks import Roles, task_for
from cogradar.messages.config import BeamformTask, Look, RadarConfig
from cogradar.messages.decision import Command, Decision, RadarState, ScanKind
from cogradar.messages.scan import Scan, ScanLike
from cogradar.perception.manifold import Aperture
from cogradar.perception.scene import Scene
from cogradar.perception.spectra import peaks_of
from cogradar.selection.covering import covering
from cogradar.selection.networks import Classifier
from cogradar.selection.selectors import selector_for
from cogradar.selection.store import ModelStore, shipped_models
from cogradar.types import ComplexArray

Weights = list[list[float]]


class Radar:
    """One radar: scans in, decisions out.

    `step` is synchronous and does no I/O. It is not thread-safe. A scan that it refuses, with a
    `ScanError` or a `ModelError`, changes nothing.
    """

    def __init__(
        self, config: RadarConfig | Mapping[str, Any], models: ModelStore | None = None
    ) -> None:
        self.config = config = RadarConfig.parse(config)
        self._receiver = Receiver(config)
        self.view = self._receiver.manifold.view
        self._task = task_for(self.view, config.task)
        self.selector = selector_for(config, models or shipped_models())
        sweeps = config.acquisition == "sweep" and config.subarray_size < len(
            self._receiver.everything
        )
        self._sweep = covering(self.view.positions, config.wiring()) if sweeps else None
        self.reset()

    def reset(self) -> None:
        """Forget every scan."""
        config, receiver, sweep = self.config, self._receiver, self._sweep
        self._senses = Senses(config, receiver, len(sweep or []))
        self._planner = Planner(config, self.selector, self._senses, receiver.everything, sweep)
        self._clock = Clock(config.scan_period_s)
        self._last_scan: Scan | None = None
        self._fields: report.Fields | None = None
        self._decision: tuple[report.Fields, Decision] | None = None
        self.scene: Scene | None = None
        """What perception made of the last scan."""
        self.scans = 0

    def step(self, scan: ScanLike) -> Decision:
        """Perceive one scan and decide what to run next.

        `scan` is a `Scan`, a mapping of its fields, or the complex samples (elements, snapshots).
        """
        self.step_fields(scan)
        return cast(Decision, self.last)

    @property
    def last(self) -> Decision | None:
        if (fields := self._fields) is None:
            return None
        if self._decision is None or self._decision[0] is not fields:
            self._decision = fields, Decision.model_validate(fields)
        return self._decision[1]

    @property
    def next(self) -> Command:
        """What the front end should run next."""
        return last.next if (last := self.last) else Command(weights=None, **self.plan._asdict())

    @property
    def plan(self) -> Plan:
        """`next`, without its weights."""
        return self._planner.plan

    @property
    def time_s(self) -> float:
        """Of the last scan: its own, or else by its `seq`."""
        clock = self._clock
        return clock.seq * clock.period_s if clock.time_s is None else clock.time_s

    def calibrated_weights(self, decision: Decision) -> ComplexArray | None:
        """A decision's weights as they would be for ideal elements."""
        if (weights := decision.complex_weights) is None:
            return None
        response = self._senses.gains.manifold.gains / self._receiver.factors
        return weights * response[decision.elements].conj()

    def state(self, name: str) -> RadarState:
        return RadarState(
            name=name,
            config=self.config,
            selector=self.selector.name,
            next=self.next,
            scans=self.scans,
            last=self.last,
        )

    def analyze(self, scan: ScanLike) -> Decision:
        """Start afresh, and choose K elements for this scan even if the loop would look again."""
        self.reset()
        self.step_fields(scan, looping=False)
        return cast(Decision, self.last)

    def step_fields(self, given: ScanLike, looping: bool = True) -> report.Fields:
        """`step`, giving the decision as plain data. That is quicker to send on."""
        started = time.perf_counter_ns()
        scan, senses, planner = Scan.of(given), self._senses, self._planner
        if self._fields and scan.seq == self._clock.seq and self._is_retry(scan):
            return self._fields
        reading = self._receiver.read(scan, planner.plan.elements)
        turned = scan.look is not None and self._turn(scan.look)
        read = time.perf_counter_ns()

        # The scan is sound, so from here on the state may change.
        rows, task = reading.rows, self._task
        self._clock = clock = self._clock.tick(scan.seq, scan.time_s)
        kind = self._kind_of(rows)
        scene = senses.perceive(reading, kind, clock)
        roles = self._cast(scene)
        perceived = time.perf_counter_ns()

        aim = task.aim(scene, roles)
        beam = aim and Beam(scene, *aim, self.config.beamformer)
        weights, sinr_db = self._weigh(beam, scene.scan.aperture, rows)
        if senses.surveyed:
            plan = planner.after_look(task, clock, looping)
        elif turned:
            plan = planner.after_turn()
        else:
            gain_db = sinr_db and sinr_db - 10 * math.log10(scene.fit.sources[roles.targets[0]].snr)
            plan = planner.after_subarray(task, roles, clock, gain_db, kind == "sweep")
        planner.plan, next_weights = plan, weights
        if plan.elements != rows:
            live = [each for each in plan.elements if each not in senses.dead.all] or plan.elements
            next_weights, _ = self._weigh(beam, senses.gains.manifold.aperture(live), plan.elements)
        decided = time.perf_counter_ns()

        warnings = report.warnings(scene, roles, task, senses)
        if plan.reason == "too many sources":
            warnings.append(
                f"{self.config.subarray_size} elements cannot follow {scene.fit.size} sources, "
                f"so the radar stays on {plan.selector} scans"
            )
        self.scans, self._last_scan, self.scene = self.scans + 1, scan, scene
        if self.config.estimator != "ml":
            scene = peaks_of(scene, self.config.estimator)
            roles = task.roles(scene)
        self._fields = {
            "seq": clock.seq,
            "status": report.status(scene, roles),
            "scan": kind,
            "elements": rows,
            "targets": report.sources(scene, roles.targets, 0, senses.gains),
            "interferers": report.sources(
                scene, roles.interferers, len(roles.targets), senses.gains
            ),
            "tracks": report.tracks(senses),
            "dead_elements": sorted(senses.dead.all),
            "weights": weights,
            "sinr_db": sinr_db,
            "next": {
                "elements": plan.elements,
                "weights": next_weights,
                "reason": plan.reason,
                "selector": plan.selector,
            },
            "warnings": warnings,
            "timing_us": {
                "total": (time.perf_counter_ns() - started) / 1e3,
                "read": (read - started) / 1e3,
                "perceive": (perceived - read) / 1e3,
                "decide": (decided - perceived) / 1e3,
            },
        }
        return self._fields

    def _is_retry(self, scan: Scan) -> bool:
        return self._last_scan is not None and scan.repeats(self._last_scan)

    def _kind_of(self, rows: list[int]) -> ScanKind:
        if self._senses.is_full(rows):
            return "full"
        # A front end that lags sends the subarray again before the sweep begins.
        sweeping = self._planner.plan.selector == "sweep"
        return "sweep" if sweeping and sorted(rows) in (self._sweep or []) else "subarray"

    def _cast(self, scene: Scene) -> Roles:
        """The sources' roles, which their tracks take on too."""
        roles, tracked = self._task.roles(scene), self._senses.known or scene
        targets = (roles if tracked is scene else self._task.roles(tracked)).targets
        for index in range(len(tracked.rivals)):
            self._senses.tracker.tracks[index].is_target = index in targets
        return roles

    def _weigh(
        self, beam: Beam | None, aperture: Aperture, rows: list[int]
    ) -> tuple[Weights | None, float | None]:
        """Weights for `rows`, with zeros outside `aperture`, and their SINR."""
        if beam is None:
            return None, None
        formed, sinr_db = beam.form(aperture)
        weights = self._receiver.as_sent(formed, aperture.elements)
        if len(weights) < len(rows):
            by_element = dict(zip(aperture.rows, weights, strict=True))
            weights = [by_element.get(element, [0.0, 0.0]) for element in rows]
        return weights, sinr_db

    def _turn(self, look: Look) -> bool:
        """Take a new look direction, or refuse it and change nothing. True if it is new."""
        if not isinstance(self.config.task, BeamformTask):
            raise ScanError("look: this radar's task is doa, which has no look direction")
        if look == self.config.task.look:
            return False
        if fault := self.config.look_fault(look):
            raise ScanError(fault)
        model = self.selector
        if isinstance(model, Classifier) and (reason := model.card.look_mismatch(look)):
            advice = 'use "selector": "auto"'
            raise ModelError(f"look: model {model.name} does not fit: {reason}; {advice}")
        task = BeamformTask(kind="beamform", look=look)
        self.config = self.config.model_copy(update={"task": task})
        self._task = task_for(self.view, task)
        return True


def analyze(
    config: RadarConfig | Mapping[str, Any], scan: ScanLike, models: ModelStore | None = None
) -> Decision:
    """One decision from one scan, with the chosen K elements and their weights in `next`."""
    whole = RadarConfig.parse(config).model_copy(update={"acquisition": "full"})
    return Radar(whole, models).analyze(scan)
