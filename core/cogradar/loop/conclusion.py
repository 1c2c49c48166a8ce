"""From detections to their roles, the tracks, and what the weights must pass and null."""

import math
from enum import IntEnum

from cogradar.beamforming.beam import Ray
from cogradar.compiling import compiled, subroutine
from cogradar.loop.tasks import DOUBT_SIGMAS, Wish, wants
from cogradar.physics.view import nulls_apart
from cogradar.priors import LISTED, SURE
from cogradar.records import NO_COLUMN, Detection, Role, Track, direction_of
from cogradar.tables import Record, Table
from cogradar.tracking.tracks import Lifetime, update

_NULL_BEAMS = 1 / 4
"""A null is held while its coasting track is known this well."""


class Status(IntEnum):
    NO_TARGET = 0
    AMBIGUOUS = 1
    OK = 2


class Outcome(Record):
    status: Status
    tracks: int
    rays: int
    """How many rows of those tables are filled."""
    last_id: int
    came: int
    went: int
    doubtful_echoes: int
    unsettled: int
    has_offset: bool
    in_main_lobe: int
    """How many interferers are so near the look."""
    target_azimuth: float
    target_elevation: float
    target_snr: float
    """Of the strongest target; 0 if there is none."""
    target_column: int


@compiled
def conclude(
    wishes: Table[Wish],
    detections: Table[Detection],
    is_undirected: bool,
    predicted: Table[Track],
    last_id: int,
    gap_s: float,
    lifetime: Lifetime,
    subarray_size: int,
    tracks: Table[Track],
    rays: Table[Ray],
    outcomes: Table[Outcome],
) -> None:
    """Give each detection its role, and fill `tracks`, `rays` and the outcome."""
    wish, outcome = wishes[0], outcomes[0]
    _mark_wanted(wish, detections)
    outcome.status = _assign_roles(detections, is_undirected)
    outcome.tracks, outcome.last_id, outcome.came, outcome.went = update(
        predicted, detections, tracks, last_id, gap_s, lifetime
    )
    outcome.rays = outcome.doubtful_echoes = outcome.unsettled = outcome.in_main_lobe = sources = 0
    outcome.target_snr, outcome.target_column, outcome.has_offset = 0.0, NO_COLUMN, False
    for each in detections:
        if not each.is_likeliest:
            continue
        outcome.doubtful_echoes += each.has_range and each.role == Role.CANDIDATE
        outcome.unsettled += not each.is_settled and each.presence >= SURE
        outcome.has_offset |= each.is_offset
        outcome.in_main_lobe += is_in_main_lobe(wish, each)
        if each.column == NO_COLUMN:
            continue
        # A look passes all that the task wants; otherwise the beam is for the strongest target.
        is_passed = (
            each.is_wanted if wish.has_look else each.role == Role.TARGET and not outcome.target_snr
        )
        sources += not each.has_range
        if is_passed and not outcome.target_snr:
            outcome.target_azimuth, outcome.target_elevation = direction_of(each.bearing)
            outcome.target_snr, outcome.target_column = each.snr, each.column
        if not is_passed and not each.has_range:  # Its range and its speed set an echo apart.
            ray = rays[outcome.rays]
            ray.azimuth, ray.elevation = direction_of(each.bearing)
            ray.inr, ray.column = each.snr, each.column
            outcome.rays += 1
    # Two degrees of freedom stay free, for the look and to keep the noise gain low.
    outcome.rays += _hold_nulls(
        wish, tracks[: outcome.tracks], subarray_size - sources - 2, rays[outcome.rays :]
    )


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
            if not each.is_wanted:
                role = Role.INTERFERER if is_likely or each.has_range else Role.UNLISTED
            elif is_sure or (
                not (has_target or each.is_artefact) and (is_likely or each.has_power)
            ):
                status = status if has_target else Status.OK if is_sure else Status.AMBIGUOUS
                role, has_target = Role.TARGET, True
            else:
                role = (
                    Role.CANDIDATE if each.presence >= LISTED or each.has_range else Role.UNLISTED
                )
                if each.is_artefact and role == Role.CANDIDATE and status == Status.NO_TARGET:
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
