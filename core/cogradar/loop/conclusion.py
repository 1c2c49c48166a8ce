"""From detections to their roles, the tracks, and the weights for the array as it is stated."""

import math
from typing import NamedTuple

import numpy as np

from cogradar.beamforming.beam import Ray, Receivers, null_steer
from cogradar.budget import CALL, Budget
from cogradar.compiling import compiled, subroutine
from cogradar.estimation.estimator import Findings
from cogradar.linalg import complex_matrix
from cogradar.loop.entries import enter_sources, enter_tracks
from cogradar.loop.forecast import Ahead, drift
from cogradar.loop.outcome import Kind, Outcome, Outset, Status, begin
from cogradar.loop.perception import Perception
from cogradar.loop.policy import Action
from cogradar.loop.tasks import DOUBT_SIGMAS, Wish, wants
from cogradar.loop.weights import NO_WEIGHTS, Weights
from cogradar.physics.view import nulls_apart
from cogradar.priors import LISTED, SURE
from cogradar.records import NO_COLUMN, Detection, Role, Track, direction_of
from cogradar.tables import Table
from cogradar.tracking.tracks import update
from cogradar.types import ComplexVector, IndexVector

_NULL_BEAMS = 1 / 4
"""A null is held while its coasting track is known this well."""
_ROW_OPERATIONS = 2 * CALL
"""What each detection and each track takes, up to the decision."""
_NO_FINDINGS, _NO_ROWS = Findings.table(1), np.zeros(0, np.intp)


class Conclusion(NamedTuple):
    seq: int
    status: Status
    tracks: Table[Track]
    rays: Table[Ray]
    weights: Weights
    is_due: bool
    """Whether the policy must be asked."""


def conclude(
    outset: Outset,
    seen: Perception,
    receivers: Receivers,
    is_plain: bool,
    action: Action,
    budget: Budget,
) -> Conclusion:
    """It finishes the outcome and the detections. Only a plain scan gets its weights here."""
    scene, most = seen.scene, len(outset.tracks) + len(seen.detections)
    rows = scene.cells.aperture.rows if scene and is_plain else _NO_ROWS
    tracks, rays, receive = Track.table(most), Ray.table(most), np.empty(len(rows), np.complex128)
    seq, status, count, gain, sinr, is_due = _conclude(
        outset,
        scene.findings if scene else _NO_FINDINGS,
        seen.detections,
        (action.chosen_for, action.holds_for),
        (receivers, rows),
        (tracks, rays, receive),
    )
    budget.left -= _ROW_OPERATIONS * most
    weights = Weights(receive, None, gain, sinr) if gain else NO_WEIGHTS
    return Conclusion(seq, status, tracks[:count], rays, weights, is_due)


@compiled
def _conclude(
    outset: Outset,
    findings: Table[Findings],
    detections: Table[Detection],
    action: tuple[Table[Ahead], int],
    array: tuple[Receivers, IndexVector],
    results: tuple[Table[Track], Table[Ray], ComplexVector],
) -> tuple[int, Status, int, float, float, bool]:
    chosen_for, holds_for = action
    receivers, rows = array
    tracks, rays, weights = results
    rules, outcome, summary = outset.rules[0], outset.after[0], findings[0].summary
    wish, clock = rules.wish, outcome.clock

    _mark_wanted(wish, detections)
    count = begin(outset, tracks)
    outcome.status = _assign_roles(detections, summary.is_undirected and not wish.needs_range)
    count, outcome.last_id, outcome.came, outcome.went = update(
        tracks, count, detections, outcome.last_id, clock.gap_s, rules.lifetime
    )
    tracks = tracks[:count]
    if outset.kind != Kind.SUBARRAY and rules.full_scans_need_no_tracks:
        outcome.mismatch_share = summary.mismatch_share
    _count_doubts(wish, detections, outcome)
    _aim(wish, detections, tracks, rules.subarray_size, outcome, rays)
    gain = _weigh(wish, outcome, receivers, rows, rays[: outcome.rays], weights)
    enter_sources(wish.field, detections)
    enter_tracks(wish.field, tracks)

    outcome.variance, outcome.is_stale = drift(tracks, wish.has_look, chosen_for)
    is_due = outset.kind != Kind.SUBARRAY or clock.jumped or clock.age >= holds_for
    is_due |= outcome.is_stale or outcome.status == Status.AMBIGUOUS
    is_due |= outcome.came + outcome.went + outcome.unsettled + outcome.in_main_lobe > 0
    return clock.seq, outcome.status, count, gain, gain * outcome.target_snr, is_due


@subroutine
def _count_doubts(wish: Wish, detections: Table[Detection], outcome: Outcome) -> None:
    outcome.doubtful_echoes = outcome.unsettled = outcome.in_main_lobe = 0
    outcome.has_offset = False
    for each in detections:
        if each.is_likeliest:
            outcome.doubtful_echoes += each.role == Role.CANDIDATE and _is_plain_echo(each)
            outcome.unsettled += not (each.is_settled or each.is_minor) and each.presence >= SURE
            outcome.in_main_lobe += is_in_main_lobe(wish, each)
            outcome.has_offset |= each.is_offset


@subroutine
def _is_plain_echo(source: Detection) -> bool:
    return source.has_range and not source.is_minor


@subroutine
def _aim(
    wish: Wish,
    detections: Table[Detection],
    tracks: Table[Track],
    elements: int,
    outcome: Outcome,
    rays: Table[Ray],
) -> None:
    """Find the target, and fill `rays` with what must be nulled.

    A look passes all that the task wants; otherwise the beam is for the strongest target. An echo
    needs no null, since its range and its speed set it apart.
    """
    outcome.target_azimuth, outcome.target_elevation = wish.azimuth, wish.elevation
    outcome.target_snr, outcome.target_column = 0.0, NO_COLUMN
    count = sources = 0
    for each in detections:
        if not each.is_likeliest or each.column == NO_COLUMN:
            continue
        sources += not each.has_range
        is_first = not outcome.target_snr
        is_passed = each.is_wanted if wish.has_look else each.role == Role.TARGET and is_first
        if is_passed and is_first:
            outcome.target_azimuth, outcome.target_elevation = direction_of(each.bearing)
            outcome.target_snr, outcome.target_column = each.snr, each.column
        if not is_passed and not each.has_range:
            rays[count].azimuth, rays[count].elevation = direction_of(each.bearing)
            rays[count].inr, rays[count].column = each.snr, each.column
            count += 1
    # Two degrees of freedom stay free, for the look and to keep the noise gain low.
    outcome.rays = count + _hold_nulls(wish, tracks, elements - sources - 2, rays[count:])


@subroutine
def _weigh(
    wish: Wish,
    outcome: Outcome,
    receivers: Receivers,
    rows: IndexVector,
    rays: Table[Ray],
    weights: ComplexVector,
) -> float:
    """Fill `weights`, and return their gain; 0 if there are no `rows` or nothing to point at."""
    if not len(rows) or not (wish.has_look or outcome.target_snr):
        return 0.0
    target = outcome.target_azimuth, outcome.target_elevation
    look = (wish.azimuth, wish.elevation) if wish.has_look else target
    return null_steer(receivers, rows, rays, complex_matrix(0, 0), look, target, 0.0, weights)


@compiled
def is_in_main_lobe(wish: Wish, source: Detection) -> bool:
    """Whether it is an interferer whose null costs gain in the look."""
    if not wish.has_look or source.role != Role.INTERFERER or source.has_range:
        return False
    return nulls_apart(wish.field, direction_of(source.bearing), (wish.azimuth, wish.elevation)) < 1


@subroutine
def _mark_wanted(wish: Wish, detections: Table[Detection]) -> None:
    """A source is wanted if any direction that it might be in is."""
    first = 0
    for n in range(len(detections)):
        own, first = detections[n], n if detections[n].is_likeliest else first
        slack = DOUBT_SIGMAS * math.sqrt(
            max(own.bearing.across_variance, own.bearing.upward_variance)
        )
        own.is_wanted = n > first and detections[first].is_wanted
        if own.has_range == wish.needs_range and wants(wish, direction_of(own.bearing), slack):
            for lobe in detections[first : n + 1]:
                lobe.is_wanted = True


@subroutine
def _assign_roles(detections: Table[Detection], is_undirected: bool) -> Status:
    """The strongest target gives the status, and is listed with the sure ones even if in doubt."""
    status = Status.AMBIGUOUS if is_undirected else Status.NO_TARGET
    has_target = False
    role = Role.UNLISTED
    for each in detections:
        if each.is_likeliest:
            is_sure, is_likely = each.confidence >= SURE, each.presence >= 1 - LISTED
            is_aside = each.is_artefact or each.is_minor
            if not each.is_wanted:
                role = Role.INTERFERER if is_likely or each.has_range else Role.UNLISTED
            elif is_sure or (not (has_target or is_aside) and (is_likely or each.has_power)):
                status = status if has_target else Status.OK if is_sure else Status.AMBIGUOUS
                role, has_target = Role.TARGET, True
            else:
                role = (
                    Role.CANDIDATE if each.presence >= LISTED or each.has_range else Role.UNLISTED
                )
                if is_aside and role == Role.CANDIDATE and status == Status.NO_TARGET:
                    status = Status.AMBIGUOUS
        each.role = role
    for each in detections:
        if status == Status.NO_TARGET and each.role == Role.CANDIDATE:
            each.role = Role.UNLISTED
    return status


@subroutine
def _hold_nulls(wish: Wish, tracks: Table[Track], most: int, rays: Table[Ray]) -> int:
    """On the interferers that are silent but may be back, the last heard first. Gives how many."""
    for track in tracks:
        track.is_nulled = False
    for count in range(most):
        latest = -1
        for t in range(len(tracks)):
            track = tracks[t]
            if not track.missed or track.is_nulled or track.is_wanted or track.has_range:
                continue
            is_known = (
                track.bearing.across_variance < (_NULL_BEAMS * track.resolution.beamwidth) ** 2
            )
            is_unwanted = wish.needs_range or not wants(wish, direction_of(track.bearing), 0.0)
            if is_known and is_unwanted and (latest < 0 or track.missed < tracks[latest].missed):
                latest = t
        if latest < 0:
            return count
        track, ray = tracks[latest], rays[count]
        ray.azimuth, ray.elevation = direction_of(track.bearing)
        ray.inr, ray.column, track.is_nulled = track.snr, NO_COLUMN, True
    return max(most, 0)
