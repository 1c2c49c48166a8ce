"""The loop itself."""

import math
import time
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from cogradar.beamforming.beam import Beam, beam_for, form
from cogradar.beamforming.gains import learn
from cogradar.errors import ConfigError, ModelError, ScanError
from cogradar.estimation.prior import NO_PRIOR
from cogradar.estimation.scene import Scene
from cogradar.estimation.search import NO_DIRECTIONS, PLAIN
from cogradar.estimation.spectra import peaks_of
from cogradar.loop import report
from cogradar.loop.chart import Cut
from cogradar.loop.chooser import Chooser, Row
from cogradar.loop.clock import Clock
from cogradar.loop.memory import advance, held_nulls, remember
from cogradar.loop.observe import Prior, observe
from cogradar.loop.planner import News, Plan, Planner
from cogradar.loop.queries import bounds_deg, directions_of
from cogradar.loop.receiver import Reading, Receiver
from cogradar.loop.state import Expectation, State
from cogradar.loop.tasks import task_for
from cogradar.loop.warm_up import compile_ahead
from cogradar.messages.config import BeamformTask, Look, RadarConfig
from cogradar.messages.decision import Command, Decision, RadarState, ScanKind
from cogradar.messages.scan import Scan, ScanLike
from cogradar.range_doppler.results import RangeDopplerMap, Reflection
from cogradar.selection.covering import covering
from cogradar.selection.functions import Choose, Function
from cogradar.selection.networks import Classifier
from cogradar.selection.proposal import Selector
from cogradar.selection.selectors import passed_over, selector_for
from cogradar.selection.store import ModelStore, shipped_models
from cogradar.tracking.tracks import SNR, Tracks
from cogradar.types import ComplexArray, FloatArray

Weights = list[list[float]]
_AFRESH = Prior(NO_PRIOR, NO_DIRECTIONS, 0.0, PLAIN)
_OVERDUE_SCANS = 10
"""How late a full scan may be before the tracks stop settling a subarray's lobes."""


class Radar:
    """One radar: scans in, decisions out.

    `step` is synchronous and does no I/O. It is not thread-safe. A scan that it refuses with a
    `ScanError` changes nothing.

    Args:
        config: A `RadarConfig`, or a mapping of its keys.
        models: Where trained networks are found; by default, the shipped ones alone.
        selector: A function from a `Problem` to K elements, or to several such proposals. It takes
            the place of the config's selector, and faces the same check as a network.

    Attributes:
        config: With every default filled in.
        scans: How many it has taken since the last `reset`.
    """

    def __new__(
        cls, config: RadarConfig | Mapping[str, Any] | None = None, *_: Any, **__: Any
    ) -> Self:
        if cls is Radar and config is not None and RadarConfig.parse(config).waveform:
            from cogradar.loop.cubes.radar import CubeRadar  # Other radars never load its kernels.

            return cast(Self, super().__new__(CubeRadar))
        return super().__new__(cls)

    def __init__(
        self,
        config: RadarConfig | Mapping[str, Any],
        models: ModelStore | None = None,
        selector: Choose | None = None,
    ) -> None:
        self.config = RadarConfig.parse(config)
        self._set_up(models or shipped_models(), selector)
        self.reset()

    def _set_up(self, models: ModelStore, selector: Choose | None) -> None:
        config = self.config
        self._receiver = receiver = Receiver(config)
        self.view, self._overdue = receiver.view, config.refresh.longest_gap + _OVERDUE_SCANS
        self._task = task_for(self.view, receiver.gains, config.task)
        self.notes = passed_over(config, models) if selector is None else []
        """Warnings about the config, which every full scan's decision repeats."""
        own = selector_for(config, models) if selector is None else self._function(selector)
        sweeps = config.acquisition == "sweep" and config.subarray_size < len(receiver.everything)
        self._sweep = covering(self.view.positions, config.wiring()) if sweeps else []
        self._chooser = chooser = Chooser(config, self.view, own)
        full = self._sweep or [receiver.everything]
        self._planner = Planner(config, chooser, full, config.subarray_size, "{} elements".format)
        compile_ahead()

    @property
    def selector(self) -> Selector:
        """What proposes the subarrays. Assign a function to replace it."""
        return self._chooser.selector

    @selector.setter
    def selector(self, choose: Choose) -> None:
        self._choose_with(choose)
        self._state.schedule = self._state.schedule._replace(choice=None, chosen_for=())

    def _choose_with(self, function: Choose) -> None:
        self._chooser.selector, self.notes = self._function(function), []

    def _function(self, choose: Choose) -> Function:
        return Function(choose, self.view.positions, self.config.verify)

    def reset(self) -> None:
        """Forget every scan."""
        self._state = State(Clock(self.config.scan_period_s), self._planner.start())
        self._last_reading: Reading | None = None
        self._fields: report.Fields | None = None
        self._decision: tuple[report.Fields, Decision] | None = None
        self.scene: Scene | None = None
        """What the estimator made of the last scan."""
        self.scans = 0

    def step(self, scan: ScanLike) -> Decision:
        """Perceive one scan and decide what to run next.

        `scan` is a `Scan`, a mapping of its fields, or the samples alone: complex (elements,
        snapshots), or with a waveform a cube (chirps, transmitters, elements, samples).
        """
        self.step_fields(scan)
        return cast(Decision, self.last)

    @property
    def last(self) -> Decision | None:
        """The decision on the last scan."""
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
        return self._state.schedule.plan

    @property
    def time_s(self) -> float:
        """Of the last scan: its own, or else by its `seq`."""
        clock = self._state.clock
        return clock.seq * clock.period_s if clock.time_s is None else clock.time_s

    def calibrated_weights(self, decision: Decision) -> ComplexArray | None:
        """A decision's weights as they would be for calibrated elements."""
        if (weights := decision.complex_weights) is None:
            return None
        receiver, gains = self._receiver, self._state.gains
        response = receiver.gains * (gains.factors if gains else 1) / receiver.factors
        return weights * response[decision.elements].conj()

    def spectrum_db(
        self, azimuths_deg: ArrayLike, elevations_deg: ArrayLike | None = None
    ) -> FloatArray:
        """The last scan's Bartlett spectrum, in dB over the noise of one element."""
        if self.scene is None:
            raise ScanError("there is no spectrum before the first scan")
        return self._cut(azimuths_deg, elevations_deg).spectrum_db(self.scene)

    def pattern_db(
        self, azimuths_deg: ArrayLike, elevations_deg: ArrayLike | None = None
    ) -> FloatArray:
        """The power gain in dB of the last decision's `weights`. It is 0 where they point."""
        if (last := self.last) is None or (weights := self.calibrated_weights(last)) is None:
            raise ScanError("there is no pattern until a scan has given weights")
        return self._cut(azimuths_deg, elevations_deg).pattern_db(self._rows_of(last), weights)

    def _rows_of(self, decision: Decision) -> list[int]:
        return decision.elements

    def range_doppler_db(self) -> RangeDopplerMap | None:
        """The last frame's range-Doppler map. None before the first, and without a waveform."""
        return None

    def reflection(
        self, azimuth_deg: float, elevation_deg: float = 0.0, range_m: float | None = None
    ) -> Reflection:
        """The last frame's strongest still echo, or that near `range_m`, for a calibration."""
        raise ScanError("a reflection needs a radar with a waveform")

    def _cut(self, azimuths_deg: ArrayLike, elevations_deg: ArrayLike | None) -> Cut:
        return Cut(self.view.manifold, directions_of(self.view, azimuths_deg, elevations_deg))

    def crb_deg(
        self,
        azimuth_deg: ArrayLike,
        snr_db: ArrayLike,
        snapshots: ArrayLike,
        elements: Sequence[int] | None = None,
        *,
        elevation_deg: ArrayLike | None = None,
        together: bool = False,
        angle: Literal["azimuth", "elevation"] = "azimuth",
    ) -> Any:
        """The root of the stochastic Cramér-Rao bound, in degrees, on `elements`; by default all.

        The numbers may be lists or arrays, which broadcast. Each entry is a source by itself; with
        `together`, those along the last axis are present at once, and uncorrelated. In a view with
        a range of elevation both angles are unknown, and `angle` says which bound to give.
        """
        if angle not in ("azimuth", "elevation")[: self.view.angles]:
            raise ConfigError("angle: is azimuth, or elevation if the view has a range of it")
        receiver, directions = self._receiver, directions_of(self.view, azimuth_deg, elevation_deg)
        rows = receiver.everything if elements is None else elements
        bounds = bounds_deg(
            self.view, receiver.gains, directions, snr_db, snapshots, rows, together
        )
        return bounds[..., int(angle == "elevation")][()]

    def state(self, name: str) -> RadarState:
        return RadarState(
            name=name,
            config=self.config,
            selector=self.selector.name,
            next=self.next,
            scans=self.scans,
            last=self.last,
            warnings=self.notes,
        )

    def analyze(self, scan: ScanLike) -> Decision:
        """Start afresh, and choose K elements for this scan even if the loop would look again."""
        self.reset()
        self.step_fields(scan, looping=False)
        return cast(Decision, self.last)

    def step_fields(self, given: ScanLike, looping: bool = True) -> report.Fields:
        """`step`, giving the decision as plain data. That is quicker to send on."""
        started = time.perf_counter_ns()
        scan, state, field = Scan.of(given), self._state, self.view.field
        if self._fields and scan.seq == state.clock.seq and self._is_retry(scan):
            return self._fields
        reading = self._receiver.read(scan, state.schedule.plan.elements)
        turned = scan.look is not None and self._turn(scan.look)
        read = time.perf_counter_ns()

        # The scan is sound, so from here on the state may change. Estimate, and track.
        state.clock = clock = state.clock.tick(scan.seq, scan.time_s)
        kind, task = self._kind_of(reading.rows), self._task
        seen = observe(self._receiver, reading, self._prior(scan.heading_deg, kind), state.dead)
        scene, roles = seen.scene, report.roles_in(seen.scene, task)
        state.tracks, change = remember(
            state.tracks, scene, roles.wanted, self.view, clock, self.config.coast_scans
        )
        if seen.dead != state.dead:
            state.dead, change = seen.dead, f"the dead elements are now {sorted(seen.dead)}"
        if kind != "subarray":
            state.expected, state.gains = Expectation.after(scene), learn(state.gains, scene)
        elif scene.worse or scene.fit.model != state.expected.model:
            change = change or f"the sources fit worse, leaving {scene.mismatch**0.5:.0%} rms"
        change, tracks = "the look turned" if turned else change, state.tracks.rows.tolist()
        estimated = time.perf_counter_ns()

        # Form the weights, and choose what to run next.
        nulls = held_nulls(tracks, task, self.config.subarray_size - len(scene.fit.sources) - 2)
        beam = self._beam(scene, roles, nulls)
        weights, sinr_db = self._weigh(beam, scene, reading.rows)
        gain_db = beam and sinr_db and sinr_db - 10 * math.log10(beam.snr)
        news = News(kind, scene, roles.status, change, tracks, nulls, seen.dead, gain_db)
        state.schedule = self._planner.next(state.schedule, news, task, clock, looping)
        plan, next_weights = state.schedule.plan, weights
        if plan.elements != reading.rows:
            next_weights, _ = self._weigh(beam, scene, plan.elements)
        decided = time.perf_counter_ns()

        warnings = task.warnings(roles.interferers) + report.warnings(seen, reading.clipped)
        if kind != "subarray":
            warnings += self.notes
        if plan.reason == "too many sources":
            warnings.append(f"{plan.cause}, so the radar stays on {plan.selector} scans")
        self.scans, self._last_reading, self.scene = self.scans + 1, reading, scene
        if self.config.estimator != "ml":
            roles = report.roles_in(peaks_of(scene, self.config.estimator), task)
        status, targets, candidates, interferers, _ = roles
        self._fields = {
            "seq": clock.seq,
            "status": status,
            "scan": kind,
            "elements": reading.rows,
            "targets": report.sources(field, targets, 0),
            "candidates": report.sources(field, candidates, len(targets) + len(interferers)),
            "interferers": report.sources(field, interferers, len(targets)),
            "tracks": report.tracks(field, tracks),
            "dead_elements": sorted(seen.dead),
            "weights": weights,
            "sinr_db": sinr_db if targets else None,
            "next": {
                "elements": plan.elements,
                "weights": next_weights,
                "reason": plan.reason,
                "selector": plan.selector,
                "cause": plan.cause,
            },
            "warnings": warnings,
            "timing_us": timing_us(started, read, estimated, decided),
        }
        return self._fields

    def _is_retry(self, scan: Scan) -> bool:
        """Whether `scan` holds the last samples again, to the digits that any transport keeps."""
        last, task = cast(Reading, self._last_reading), self._task
        try:
            again = self._receiver.read(scan, last.rows)
        except ScanError:
            return False
        same = again.rows == last.rows and scan.look in (None, task.look)
        return same and np.allclose(again.covariance, last.covariance, rtol=0, atol=1e-6)

    def _kind_of(self, rows: list[int]) -> ScanKind:
        """A front end may leave the dead elements out of a full scan."""
        everything, dead = self._receiver.everything, self._state.dead
        if len(rows) + len(dead) >= len(everything) and dead.union(rows).issuperset(everything):
            return "full"
        # A front end that lags sends the subarray again before the sweep begins.
        return (
            "sweep" if self.plan.selector == "sweep" and sorted(rows) in self._sweep else "subarray"
        )

    def _prior(self, heading_deg: float | None, kind: ScanKind) -> Prior:
        """What the tracks expect of this scan. A full scan takes none, so it can correct them."""
        state = self._state
        if state.clock.jumped:
            state.tracks, state.expected = Tracks.none(state.tracks.last_id), Expectation()
        start = advance(state.tracks, state.clock, self._turned_by(heading_deg), self.view)
        if kind == "full" or state.schedule.age >= self._overdue:
            return _AFRESH
        mismatch, model = state.expected
        return Prior(state.tracks.rows, start, mismatch * (kind == "subarray"), model)

    def _turned_by(self, heading_deg: float | None) -> float:
        """In degrees, since the last heading that was given."""
        if heading_deg is None:
            return 0.0
        before, self._state.heading_deg = self._state.heading_deg, heading_deg
        return 0.0 if before is None else heading_deg - before

    def _beam(self, scene: Scene, roles: report.Roles, nulls: list[Row]) -> Beam | None:
        task = self._task
        wanted = compress(scene.sources, roles.wanted) if task.aim else roles.targets[:1]
        kept = [each.column for each in wanted if each.column is not None]
        if not (task.aim or kept):
            return None
        held = [(row[0], row[1], row[SNR]) for row in nulls]
        return beam_for(scene, task.aim, kept, held, self._state.gains)

    def _weigh(
        self, beam: Beam | None, scene: Scene, rows: list[int]
    ) -> tuple[Weights | None, float | None]:
        """Weights for the samples of `rows` as sent, with zeros for the dead, and their SINR."""
        if beam is None:
            return None, None
        state, scan, live, scales = self._state, scene.signatures, rows, None
        if state.dead or self._receiver.off:
            live = [
                row for row in rows if row not in state.dead and row not in self._receiver.off
            ] or rows
        aperture = scan.aperture if live == scan.aperture.rows else self._receiver.aperture(*live)
        if scan.scales is not None:  # The elements of this scan have noise levels of their own.
            scales, gains = np.ones(self._receiver.size), self._receiver.gains.copy()
            scales[scan.aperture.rows], gains[scan.aperture.rows] = scan.scales, scan.aperture.gains
            aperture = aperture.scaled(gains[live] / aperture.gains)
        if state.gains:
            aperture = aperture.scaled(state.gains.factors[live])
        formed, sinr_db = form(beam, scene, aperture, self.config.beamformer)
        weights = self._receiver.as_sent(formed if scales is None else formed * scales[live], live)
        if len(live) < len(rows):
            by_element = dict(zip(live, weights, strict=True))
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
        self._task = task_for(self.view, self._receiver.gains, task)
        return True


def timing_us(started: int, read: int, estimated: int, decided: int) -> dict[str, float]:
    """From the times in ns at which a step's stages ended."""
    return {
        "total": (time.perf_counter_ns() - started) / 1e3,
        "read": (read - started) / 1e3,
        "perceive": (estimated - read) / 1e3,
        "decide": (decided - estimated) / 1e3,
    }


def analyze(
    config: RadarConfig | Mapping[str, Any], scan: ScanLike, models: ModelStore | None = None
) -> Decision:
    """One decision from one scan, with the chosen K elements and their weights in `next`."""
    return Radar(RadarConfig.parse(config).with_full_scans(), models).analyze(scan)
