"""From the tracks to the scene that the next subarray is chosen for."""

import math
from typing import NamedTuple

import numpy as np

from cogradar.loop.policy import Observation
from cogradar.physics.sphere import Direction, moved, separation
from cogradar.priors import LISTED, SURE
from cogradar.records import Detection, Track, direction_of
from cogradar.selection.scoring import Forecast
from cogradar.tracking.tracks import INTERMITTENT, MERGED_BEAMS

_SPREAD_BEAMS = 2 * MERGED_BEAMS
"""A full scan has no prior, and may take a crossing pair this far apart for one spread source."""
_SHARED_CELLS = 2.0
"""Echoes that are nearer than this in both range and speed give one peak."""


class Ahead(NamedTuple):
    """A source, and where it will be."""

    direction: Direction
    snr: float
    is_wanted: bool
    bins: tuple[float, float] | None
    """An echo's range and speed, in cells."""


def followed(seen: Observation) -> list[Track]:
    """The tracks that a subarray is chosen for: those just seen, and those that may be back.

    A target may be back if it comes and goes, or if it is merged with one that it crosses.
    """
    present = [track for track in seen.tracks if track.is_likeliest and not track.missed]
    if len(present) == len(seen.tracks):
        return present
    others = [track for track in seen.tracks if track.is_nulled]
    for track in [] if seen.task.aim else seen.tracks:
        if track.missed and track.is_wanted:
            own, reach = direction_of(track.bearing), _SPREAD_BEAMS * track.resolution.beamwidth
            beside = (each for each in present if not each.has_range)
            if track.comebacks >= INTERMITTENT or any(
                separation(own, direction_of(each.bearing)) < reach for each in beside
            ):
                others.append(track)
    return present + others


def ahead(tracks: list[Track], lead_s: float, gap_s: float, reach: float) -> list[Ahead]:
    """Where `tracks` will be after `lead_s`, or once the fastest has gone the arc `reach`.

    A rate counts if it is over twice its standard deviation.
    """
    rates = [
        [
            each.rate if each.rate**2 > 4 * each.rate_variance else 0.0
            for each in (track.across, track.upward)
        ]
        for track in tracks
    ]
    if (fastest := max([math.hypot(*each) for each in rates], default=0.0)) * lead_s > reach:
        lead_s = max(reach / fastest, gap_s)
    sources = []
    for track, (across, upward) in zip(tracks, rates, strict=True):
        bearing, cell = track.bearing, track.resolution
        direction = (
            bearing.azimuth + across * lead_s / math.cos(bearing.elevation),
            bearing.elevation,
        )
        if bearing.upward_variance:
            direction = moved(direction_of(bearing), across * lead_s, upward * lead_s)
        bins = (
            (track.range.value / cell.range_m, track.range.rate / cell.speed_m_s)
            if track.has_range
            else None
        )
        sources.append(Ahead(direction, track.snr, track.is_wanted, bins))
    return sources


def untracked(seen: Observation) -> list[Ahead]:
    """The sources that are likely there, but not sure enough for a track.

    A subarray that was chosen without them might not tell them from the others.
    """
    detections = seen.perception.detections
    if (
        len(detections) == len(seen.tracks)
        and not seen.outcome.went
        and min(detections["presence"].tolist(), default=1) >= SURE
    ):
        return []
    return [
        Ahead(direction_of(each.bearing), each.snr, each.is_wanted, None)
        for each in Detection.rows(detections[~detections["has_range"]])
        if each.is_likeliest and 1 - LISTED <= each.presence < SURE
    ]


def forecast_of(sources: list[Ahead], has_waveform: bool, is_aimed: bool) -> Forecast:
    own, jammers, cells = sources, [], None
    if has_waveform:  # A beam needs no null on an echo, which its range and its speed set apart.
        own = [each for each in sources if each.bins and (each.is_wanted or not is_aimed)]
        jammers = [each for each in sources if not each.bins]
        bins = np.array([each.bins for each in own]).reshape(-1, 2).T
        is_near = (np.abs(bins[:, None] - bins[..., None]) < _SHARED_CELLS).all(axis=0)
        cells = is_near.argmax(axis=0).tolist() if own else []
    return Forecast(
        np.array([each.direction for each in own]).reshape(-1, 2),
        np.array([each.snr for each in own]),
        [n for n, each in enumerate(own) if each.is_wanted],
        cells,
        np.array([each.direction for each in jammers]).reshape(-1, 2),
        np.array([each.snr for each in jammers]),
    )
