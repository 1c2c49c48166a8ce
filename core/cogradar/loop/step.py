"""The loop: scan → front end → cells → estimate → track → weights → policy → decision."""

import time
from typing import Any, NamedTuple

from cogradar.antennas import Antennas, Subarray
from cogradar.beamforming.beam import Ray
from cogradar.beamforming.gains import learn
from cogradar.budget import CALL, Budget
from cogradar.estimation.estimator import Prior
from cogradar.estimation.spectra import on_peaks
from cogradar.front_ends.reading import FrontEnd
from cogradar.loop.clock import Clock
from cogradar.loop.conclusion import Outcome, conclude
from cogradar.loop.perception import Perception, perceive
from cogradar.loop.policy import Observation, Policy
from cogradar.loop.report import Report
from cogradar.loop.state import LastScan, State
from cogradar.loop.tasks import Task
from cogradar.loop.warnings import warnings_for
from cogradar.loop.weights import beam_of, weights_of
from cogradar.messages.config import RadarConfig
from cogradar.messages.decision import ScanKind
from cogradar.messages.scan import Scan
from cogradar.records import Track
from cogradar.tables import Table
from cogradar.tracking.tracks import predict

_OVERDUE_SCANS = 10
"""How late a full scan may be before the tracks stop settling a subarray's lobes."""
ROW_OPERATIONS = 5 * CALL
"""What Python takes for each detection and each track, up to the decision."""


class Loop(NamedTuple):
    """The parts of a radar that no scan changes."""

    config: RadarConfig
    antennas: Antennas
    front_end: FrontEnd[Any]
    task: Task
    policy: Policy
    sweep: list[Subarray]
    notes: list[str]


def step(
    loop: Loop, state: State, scan: Scan, budget: Budget, is_analysis: bool, change: str | None
) -> State:
    """The state after `scan`. `change` is any that the radar itself has made."""
    config, antennas, front_end, task, policy, _, notes = loop
    started = time.perf_counter_ns()
    budget.left -= 40 * CALL + ROW_OPERATIONS * len(state.tracks)
    reading = front_end.read(scan, state.action.subarray, budget)
    read = time.perf_counter_ns()

    kind = _kind_of(loop, state, reading.subarray)
    clock = state.clock.tick(scan.seq, scan.time_s, scan.heading_deg, kind == "subarray")
    prior = _prior(loop, state, clock, kind)
    seen = perceive(front_end, reading, prior, state.health, budget)
    outcome, tracks, rays = _conclude(loop, state, clock, prior.tracks, seen, budget)
    mismatch_share, gains = state.mismatch_share, state.gains
    if seen.scene and kind != "subarray" and front_end.full_scans_need_no_tracks:
        mismatch_share, gains = seen.scene.summary.mismatch_share, learn(gains, seen.scene, budget)
    perceived = time.perf_counter_ns()

    beam = beam_of(task.aim, outcome, rays, seen, gains, config.beamformer, budget)
    weights = next_weights = weights_of(beam, antennas, reading.subarray, seen, gains)
    change = change or _change(state, kind, seen, outcome)
    observation = Observation(
        kind,
        seen,
        outcome,
        tracks,
        change,
        weights.gain_db,
        task,
        clock,
        state.scans,
        state.action,
        is_analysis,
        budget,
    )
    action = policy(observation)
    if action.subarray != reading.subarray:
        next_weights = weights_of(beam, antennas, action.subarray, seen, gains)

    detections = seen.detections
    if config.estimator != "ml" and seen.scene:
        detections = on_peaks(antennas.view, seen.scene, config.estimator, detections)
    warnings = warnings_for(antennas, reading, observation, action)
    warnings += front_end.warnings(reading, seen.scene, detections)
    report = Report(
        antennas.view.field,
        clock.seq,
        kind,
        reading.subarray,
        outcome,
        detections,
        tracks,
        seen.health.dead,
        weights,
        next_weights,
        action,
        warnings if kind == "subarray" else warnings + notes,
        (started, read, perceived, time.perf_counter_ns()),
    )
    last = LastScan(reading, seen, report)
    return State(
        clock,
        action,
        state.scans + 1,
        tracks,
        outcome.last_id,
        seen.health,
        mismatch_share,
        gains,
        last,
    )


def _kind_of(loop: Loop, state: State, subarray: Subarray) -> ScanKind:
    """A front end that is asked for a full scan may leave the dead elements out of it."""
    full, action = loop.antennas.full, state.action
    if (
        subarray is action.subarray
        and action.selector not in ("full", "sweep")
        and subarray != full
    ):
        return "subarray"
    excused = state.health.dead if action.subarray == full else frozenset()
    has_transmitters = set(subarray.transmitters or ()).issuperset(full.transmitters or ())
    if has_transmitters and excused.union(subarray.elements).issuperset(full.elements):
        return "full"
    # A front end that lags sends the subarray again before the sweep begins.
    is_sweep = action.selector == "sweep" and Subarray(sorted(subarray.elements)) in loop.sweep
    return "sweep" if is_sweep else "subarray"


def _prior(loop: Loop, state: State, clock: Clock, kind: ScanKind) -> Prior:
    """What the tracks expect of this scan. If it can do without them, it can correct them."""
    before = state.tracks[:0] if clock.jumped else state.tracks
    tracks = Track.table(len(before))
    predict(before, tracks, clock.gap_s, clock.usual_gap_s, clock.turn)
    is_overdue = (
        clock.age > _OVERDUE_SCANS and clock.age > loop.config.refresh.longest_gap + _OVERDUE_SCANS
    )
    if loop.front_end.full_scans_need_no_tracks and (kind == "full" or is_overdue):
        return Prior(tracks, 0.0, 0.0)
    return Prior(
        tracks, 1.0, state.mismatch_share if kind == "subarray" and not clock.jumped else 0.0
    )


def _conclude(
    loop: Loop,
    state: State,
    clock: Clock,
    predicted: Table[Track],
    seen: Perception,
    budget: Budget,
) -> tuple[Outcome, Table[Track], Table[Ray]]:
    scene, most = seen.scene, len(predicted) + len(seen.detections)
    tracks, rays, outcomes = Track.table(most), Ray.table(most), Outcome.table(1)
    conclude(
        loop.task.wish,
        seen.detections,
        scene is not None and scene.summary.is_undirected and not scene.cells.are_echoes,
        predicted,
        state.last_id,
        clock.gap_s,
        loop.front_end.lifetime,
        loop.config.subarray_size,
        tracks,
        rays,
        outcomes,
    )
    outcome = Outcome(*outcomes.item())
    budget.left -= ROW_OPERATIONS * (len(seen.detections) + max(outcome.tracks - len(predicted), 0))
    return outcome, tracks[: outcome.tracks], rays[: outcome.rays]


def _change(state: State, kind: ScanKind, seen: Perception, outcome: Outcome) -> str | None:
    """How the scene differs from the one that was expected."""
    if seen.health.dead != state.health.dead:
        return f"the dead elements are now {sorted(seen.health.dead)}"
    if outcome.came or outcome.went:
        return f"{outcome.came} of the sources came or jumped, and {outcome.went} went"
    if kind != "subarray" or seen.scene is None:
        return None
    summary = seen.scene.summary
    if outcome.doubtful_echoes:
        return f"{outcome.doubtful_echoes} of the echoes are in doubt"
    if (summary.is_worse or summary.has_new_mismatch) and not seen.scene.cells.are_echoes:
        return f"the sources fit worse, leaving {summary.mismatch_share**0.5:.0%} rms"
    return None
