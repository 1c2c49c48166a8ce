"""The loop, for a radar whose scans are cubes."""

import math
import time
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from cogradar.errors import ScanError
from cogradar.estimation.confidence import Source
from cogradar.estimation.scene import estimate
from cogradar.loop.clock import Clock
from cogradar.loop.cubes import report
from cogradar.loop.cubes.chooser import AntennaChooser
from cogradar.loop.cubes.faults import clipped_share, deaf_elements, doubt_clipping
from cogradar.loop.cubes.memory import CubeState, remember_targets
from cogradar.loop.cubes.observe import Observer, Target
from cogradar.loop.cubes.queries import Seen, reflection_in, spectrum_in
from cogradar.loop.cubes.receiver import Antennas, CubeReceiver
from cogradar.loop.cubes.warm_up import compile_ahead
from cogradar.loop.cubes.weights import weights_for
from cogradar.loop.memory import advance, held_nulls, remember
from cogradar.loop.planner import News, Planner
from cogradar.loop.queries import directions_of
from cogradar.loop.radar import Radar, timing_us
from cogradar.loop.report import Fields
from cogradar.loop.tasks import task_for
from cogradar.messages.config import RadarConfig
from cogradar.messages.decision import Command, Decision, ScanKind
from cogradar.messages.scan import Scan, ScanLike
from cogradar.physics.view import Aperture
from cogradar.range_doppler.background import Background
from cogradar.range_doppler.channels import Channels
from cogradar.range_doppler.frames import Frame, Processor
from cogradar.range_doppler.results import RangeDopplerMap, Reflection
from cogradar.selection.functions import Choose
from cogradar.selection.pairs.chooser import PairChooser
from cogradar.selection.store import ModelStore
from cogradar.tracking import ranges
from cogradar.tracking.tracks import MISSED, Tracks
from cogradar.types import ComplexArray, FloatArray

_JAMMED = 2.0
"""A background eigenvalue this far above the receivers' noise is worth a search for a jammer."""


class CubeRadar(Radar):
    """What `Radar(config)` gives for a config with a waveform."""

    _state: CubeState  # type: ignore[assignment]
    _receiver: CubeReceiver  # type: ignore[assignment]
    _chooser: AntennaChooser

    def _set_up(self, models: ModelStore, selector: Choose | None) -> None:
        config, self.notes, self._models = self.config, [], models
        self._receiver = receiver = CubeReceiver(config)
        self._processor, self.view = Processor(config), receiver.view
        self._ranges_m = cast(tuple[float, float], config.field_of_view.range_m)
        self._task = task_for(self.view, receiver.gains, config.task)
        self._chooser = chooser = AntennaChooser(config, receiver, self._pairs(selector))
        size = config.subarray_size + config.transmit_size
        full = [chooser.joined(receiver.full)]
        self._planner = Planner(config, chooser, full, size, partial(_name_size, config))
        compile_ahead()

    def _pairs(self, function: Choose | None) -> PairChooser:
        return PairChooser(self.config, self._models, function, self._receiver.receive_gains)

    def _choose_with(self, function: Choose) -> None:
        self._chooser.use(self._pairs(function))

    def reset(self) -> None:
        super().reset()
        self._state = CubeState(Clock(self.config.scan_period_s), self._planner.start())
        self._seen: Seen | None = None

    @property
    def next(self) -> Command:
        return last.next if (last := self.last) else Command(weights=None, **self._command())

    def _command(self) -> Fields:
        plan = self._state.schedule.plan
        return plan._asdict() | self._chooser.split(plan.elements)._asdict()

    def step_fields(self, given: ScanLike, looping: bool = True) -> Fields:
        started = time.perf_counter_ns()
        given = {"cube": given} if isinstance(given, np.ndarray) else given
        scan, state, receiver = Scan.of(given), self._state, self._receiver
        if self._fields and scan.seq == state.clock.seq and self._is_retry(scan):
            return self._fields
        cube, antennas = receiver.read(scan, self._chooser.split(state.schedule.plan.elements))
        frame = self._processor.process(
            cube, [each not in receiver.off for each in antennas.elements]
        )
        turned = scan.look is not None and self._turn(scan.look)
        read = time.perf_counter_ns()

        # The frame is sound, so from here on the state may change. Estimate, and track.
        state.clock = clock = state.clock.tick(scan.seq, scan.time_s)
        kind, task, excerpt = self._frame_kind(antennas), self._task, _excerpt(cube)
        cells, clipped = self._predict(scan.heading_deg, frame.turns), clipped_share(excerpt)
        frame, aperture, targets = self._observe(frame, antennas, cells)
        found = self._in_view(doubt_clipping(targets, clipped) if clipped else targets)
        background = frame.background
        roles = report.roles_of(found)
        state.tracks = remember_targets(
            state.tracks, found, cells, aperture.centre_m, self._ranges_m,
            self.view.beamwidth, self.config.coast_scans,
        )  # fmt: skip
        jammers, change = self._hear_jammers(antennas.elements, background)
        silent = np.compress(~background.alive, antennas.elements).tolist()
        if (
            dead := state.dead.difference(antennas.elements).union(silent) - receiver.off
        ) != state.dead:
            state.dead, change = dead, f"the dead elements are now {sorted(dead)}"
        if kind == "full":
            state.full_background = antennas.elements, background
        elif roles.candidates and not change:
            change = f"{len(roles.candidates)} of the echoes are in doubt"
        echoes, jamming = state.tracks.rows.tolist(), state.jammers.rows.tolist()
        estimated = time.perf_counter_ns()

        # Form the weights, and choose what to run next.
        strongest = roles.targets[0].source.lobes[0] if roles.targets else None
        aim = task.aim or (strongest.direction if strongest else None)
        measured = [(antennas.elements, background), *filter(None, [state.full_background])]
        weights = next_weights = weights_for(receiver, antennas, aim, measured)
        nulls = held_nulls(jamming, task, self.config.subarray_size - len(jammers) - 2)
        crowd = (
            sum(not row[MISSED] for row in jamming)
            + self.config.transmit_size
            + 1
            - self.view.angles
        )
        news = News(
            kind, None, roles.status, "the look turned" if turned else change, echoes + jamming,
            nulls, dead, weights.gain_db, crowd,
        )  # fmt: skip
        state.schedule = self._planner.next(state.schedule, news, task, clock, looping)
        if (commanded := self._chooser.split(state.schedule.plan.elements)) != antennas:
            next_weights = weights_for(receiver, commanded, aim, measured)
        decided = time.perf_counter_ns()

        ranked = roles.targets + roles.candidates + roles.others
        self.scans, self._seen = (
            self.scans + 1,
            Seen(frame, antennas, aperture, ranked, excerpt),
        )
        self._fields = {
            "seq": clock.seq,
            "status": roles.status,
            "scan": kind,
            **antennas._asdict(),
            **report.lists(self.view.field, roles, jammers),
            "tracks": report.tracks(self.view.field, echoes, jamming),
            "dead_elements": sorted(dead),
            "weights": weights.receive,
            "transmit_weights": weights.transmit,
            "sinr_db": strongest and 10 * math.log10(strongest.snr) + cast(float, weights.gain_db),
            "next": self._command()
            | {"weights": next_weights.receive, "transmit_weights": next_weights.transmit},
            "warnings": report.warnings(frame, roles, dead, clipped),
            "timing_us": timing_us(started, read, estimated, decided),
        }
        return self._fields

    def _is_retry(self, scan: Scan) -> bool:
        seen = cast(Seen, self._seen)
        try:
            cube, antennas = self._receiver.read(scan, seen.antennas)
        except ScanError:
            return False
        again, same = (
            _excerpt(cube),
            antennas == seen.antennas and scan.look in (None, self._task.look),
        )
        return (
            same and again.shape == seen.excerpt.shape and np.allclose(again, seen.excerpt, atol=0)
        )

    def _frame_kind(self, antennas: Antennas) -> ScanKind:
        full, dead = self._receiver.full, self._state.dead
        whole = dead.union(antennas.elements).issuperset(full.elements)
        return (
            "full"
            if whole and set(antennas.transmitters).issuperset(full.transmitters)
            else "subarray"
        )

    def _predict(self, heading_deg: float | None, turns: int) -> FloatArray:
        """Move the tracks on. Returns the sizes of a cell, and the time since the last frame."""
        state, waveform, clock = self._state, self._processor.waveform, self._state.clock
        if clock.jumped:
            state.tracks, state.jammers = ranges.no_tracks(state.tracks.last_id), Tracks.none()
        turn_deg, speed_cell = self._turned_by(heading_deg), waveform.speed_cell_m_s(turns)
        if state.tracks.size:
            advance(state.tracks, clock, turn_deg, self.view)
            # A speed that changed by more than a cell from frame to frame would blur within one.
            growth = speed_cell**2 / clock.usual_gap_s
            ranges.advance_ranges(state.tracks.rows, clock.gap_s, growth)
        if state.jammers.size:
            advance(state.jammers, clock, turn_deg, self._receiver.receive_view)
        return np.array([waveform.range_cell_m, speed_cell, clock.gap_s or clock.period_s])

    def _observe(
        self, frame: Frame, antennas: Antennas, cells: FloatArray
    ) -> tuple[Frame, Channels, list[Target]]:
        """The targets, as the elements that work see them; and `frame` without the others."""

        def seen_by(frame: Frame) -> tuple[Frame, Channels, list[Target]]:
            aperture = self._receiver.aperture(antennas, frame.background)
            observer = Observer(self._processor, frame, aperture, self._state.tracks.rows, cells)
            return (
                frame,
                aperture,
                [each for echo in frame.echoes for each in observer.targets_in(echo)],
            )

        if frame.background.whitening is not None or not self._receiver.receive.isotropic:
            return seen_by(frame)
        known = [each in self._state.dead for each in antennas.elements]
        if not any(deaf := deaf_elements(frame.echoes) or known) or sum(deaf) > len(deaf) - 2:
            return seen_by(frame)
        fewer = seen_by(frame._replace(background=frame.background.without(deaf)))
        # Two targets in one cell can cancel at an element, which one alone cannot.
        is_single = sum(each.echo is frame.echoes[0] for each in fewer[2]) == 1
        return (
            fewer
            if deaf == known or (is_single and fewer[2][0].source.is_present)
            else seen_by(frame)
        )

    def _in_view(self, targets: list[Target]) -> list[tuple[Target, bool]]:
        """Those within the ranges, the strongest first, and whether the task wants each."""
        nearest, farthest = self._ranges_m
        kept = [each for each in targets if nearest <= each.motions[0].range_m <= farthest]
        kept.sort(key=lambda each: -each.snr)
        return [(each, self._task.is_target(each.source)) for each in kept]

    def _hear_jammers(
        self, elements: list[int], background: Background
    ) -> tuple[list[Source], str | None]:
        """The sources in the background, and how they differ from those that were expected."""
        state, alive = self._state, background.alive
        if (background.loudest < _JAMMED and not state.jammers.size) or alive.sum() < 2:
            return [], None
        view, rows = self._receiver.receive_view, np.compress(alive, elements).tolist()
        aperture = Aperture(view, rows, self._receiver.receive_gains[rows])
        covariance = background.covariance[np.ix_(alive, alive)].conj()
        scene = estimate(aperture, covariance, float(background.samples), state.jammers.rows)
        loud = [
            each
            for each in scene.sources
            if each.is_present and each.lobes[0].snr * len(rows) > _JAMMED - 1
        ]
        state.jammers, change = remember(
            state.jammers._replace(last_id=state.tracks.last_id), scene._replace(sources=loud),
            [False] * len(loud), view, state.clock, self.config.coast_scans,
        )  # fmt: skip
        state.tracks = state.tracks._replace(last_id=state.jammers.last_id)
        return loud, change

    def range_doppler_db(self) -> RangeDopplerMap | None:
        return self._seen and self._processor.map_of(self._seen.frame)

    def reflection(
        self, azimuth_deg: float, elevation_deg: float = 0.0, range_m: float | None = None
    ) -> Reflection:
        direction = np.radians([[azimuth_deg, elevation_deg]])
        return reflection_in(
            self._seen,
            self._processor,
            self._receiver,
            direction,
            range_m,
            self.config.remove_clutter,
        )

    def calibrated_weights(self, decision: Decision) -> ComplexArray | None:
        """For the virtual elements, the first transmitter's first."""
        if (receive := decision.complex_weights) is None:
            return None
        transmit = np.array(decision.transmit_weights).view(np.complex128)[:, 0]
        rows = self._rows_of(decision)
        return (
            self._receiver.as_sent(np.outer(transmit, receive).ravel())
            * self._receiver.gains[rows].conj()
        )

    def _rows_of(self, decision: Decision) -> list[int]:
        return self._receiver.channels(Antennas(decision.transmitters or [0], decision.elements))

    def spectrum_db(
        self, azimuths_deg: ArrayLike, elevations_deg: ArrayLike | None = None
    ) -> FloatArray:
        """Of the strongest target's cell. It is 0 dB, the noise, if the frame held no echo."""
        if (seen := self._seen) is None:
            raise ScanError("there is no spectrum before the first scan")
        directions = directions_of(self.view, azimuths_deg, elevations_deg)
        return spectrum_in(seen, directions)


def _excerpt(cube: np.ndarray) -> np.ndarray:
    """Enough of a cube to know it again, and to see whether it clips."""
    part = cube[:: len(cube) // 2, 0, :4, :256]
    return np.array(part @ [1, 1j] if part.ndim == 5 else part, complex, order="C")


def _name_size(config: RadarConfig, antennas: int) -> str:
    turns = config.transmit_size
    return f"{turns} transmitters and " * (config.transmitters > 1) + f"{antennas - turns} elements"
