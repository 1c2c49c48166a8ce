"""Sources over time. The table of tracks is also the estimator's prior."""

import math
from typing import NamedTuple

import numpy as np

from cogradar.algebra import FIRST
from cogradar.compiling import compilable, compiled
from cogradar.estimation.prior import (
    ACROSS_VARIANCE,
    AZIMUTH,
    BEAMWIDTH,
    ELEVATION,
    ODDS,
    UPWARD_VARIANCE,
    associate,
    offsets,
)
from cogradar.physics.sphere import moved, separation
from cogradar.priors import FIRST_RATE, MAX_SOURCES, RETURNS, STAYS
from cogradar.tracking.motion import (
    MODELS,
    OFFSET,
    OFFSET_VARIANCE,
    RATE,
    RATE_VARIANCE,
    advance,
    blend,
    correct,
    interact,
    normalise,
)
from cogradar.types import FloatArray

NOISE_SHARE, SNR, LIKELIEST, IS_TARGET, IS_SURE = range(4, 9)
"""The columns of a measurement, after its direction and variances. A source that is surely on one
of several lobes gives a measurement for each, and LIKELIEST marks the first."""
ID, MISSED, COMEBACKS, RATES, RATE_VARIANCES, BIASES = 8, 9, 10, 11, 13, 15
"""The columns of a track, after those of a prior and SNR, LIKELIEST and IS_TARGET. The last three
are pairs, across and upward. A lobe that is in doubt has the ID 0, and is not reported. BIASES are
the variances that do not average out."""
COLUMNS = 17
INTERMITTENT = 2
"""A source that has come back this often is expected back. Once may be another, by chance."""
MERGED_BEAMS = 0.15
"""Sources that are closer may give one estimate."""
_CROSSING_SCANS = 10
CAPACITY = 4 * MAX_SOURCES
_SNR_MEMORY = 0.8
_SURGE = 10 ** (15 / 10)
"""A source that grows this much in one scan may be hiding a newcomer on its grating lobe."""


class Tracks(NamedTuple):
    table: FloatArray
    """[CAPACITY, COLUMNS], of which `size` rows are in use."""
    filters: FloatArray
    """[CAPACITY, models, 2, 5], as in `motion`."""
    weights: FloatArray
    """[CAPACITY, models]: the probability of each model."""
    size: int
    last_id: int

    @classmethod
    def none(cls, last_id: int = 0, capacity: int = CAPACITY, columns: int = COLUMNS) -> "Tracks":
        filters, weights = np.zeros((capacity, MODELS, 2, 5)), np.zeros((capacity, MODELS))
        return cls(np.zeros((capacity, columns)), filters, weights, 0, last_id)

    @property
    def rows(self) -> FloatArray:
        return self.table[: self.size]


@compiled
def predict(
    table: FloatArray,
    filters: FloatArray,
    weights: FloatArray,
    gap_s: float,
    usual_gap_s: float,
    turn: float,
    beamwidth: float,
) -> FloatArray:
    """Move the tracks on in place, on an array that has turned by `turn` anticlockwise.

    Returns the directions of the last scan's sources, where the next fit starts.
    """
    start, count = np.zeros((len(table), 2)), 0
    for t in range(len(table)):
        track = table[t]
        if not track[MISSED]:
            interact(filters[t], weights[t])
        for axis in range(1 + (track[UPWARD_VARIANCE] > 0)):
            advance(filters[t], axis, gap_s, beamwidth**2 / usual_gap_s**3)
        track[AZIMUTH] -= turn
        _recentre(track, filters[t], weights[t])
        track[ODDS] = RETURNS if track[MISSED] else STAYS
        if track[LIKELIEST] and not track[MISSED]:
            start[count, 0], start[count, 1] = track[AZIMUTH], track[ELEVATION]
            count += 1
        track[MISSED] += 1
    return start[:count]


@compiled
def update(
    table: FloatArray,
    filters: FloatArray,
    weights: FloatArray,
    size: int,
    last_id: int,
    measurements: FloatArray,
    view: FloatArray,
    gap_s: float,
    coast_scans: int,
) -> tuple[int, int, int, int]:
    """Correct, start and end tracks in place.

    The sure `measurements` come first, and claim their tracks before any lobe that is in doubt.
    Returns `size` and `last_id`; how many sources are new; and how many went that used to stay.
    """
    rows, new, gone = np.zeros(len(measurements), np.intp), 0, 0
    sure = 0
    while sure < len(rows) and measurements[sure, IS_SURE]:
        sure += 1
    for first, last in ((FIRST, sure), (sure, len(rows))):
        claims, _ = associate(view, table[:size], measurements[first:last])
        for n in range(last - first):
            rows[first + n] = claims[n]
            if claims[n] >= 0:
                table[claims[n], ODDS] = 0
    for n in range(len(rows)):
        if rows[n] >= 0:
            track = table[rows[n]]
            new += measurements[n, SNR] > _SURGE * track[SNR] and track[MISSED] == 1
            # A faint source that is missed once has not gone anywhere.
            track[COMEBACKS] += track[MISSED] > 1 + (measurements[n, SNR] < 1)
            # Any newcomer may fall into a wide gate, so only a return on the spot counts.
            track[COMEBACKS] *= track[ACROSS_VARIANCE] < (MERGED_BEAMS * view[BEAMWIDTH]) ** 2
            track[MISSED] = 0
    for n in range(len(rows)):
        measured, t = measurements[n], rows[n]
        if t < 0:
            new += measured[LIKELIEST] > 0
            if size == CAPACITY:
                continue
            t, size = size, size + 1
            start_track(table[t], weights[t], measured)
        track, confusion = table[t], _confusion(table[:size], t, gap_s, view[BEAMWIDTH])
        take_in(track, filters[t], weights[t], measured, confusion, view[BEAMWIDTH], gap_s)
        if measured[IS_SURE] and not track[ID]:
            last_id += 1
            track[ID] = last_id
    for track in table[:size]:
        gone += track[MISSED] == 1 and track[ID] > 0 and track[COMEBACKS] < INTERMITTENT
    return drop_lost(table, filters, weights, size, coast_scans), last_id, new, gone


@compilable
def take_in(
    track: FloatArray,
    filters: FloatArray,
    weights: FloatArray,
    measured: FloatArray,
    confusion: float,
    beamwidth: float,
    gap_s: float,
) -> None:
    """Correct one track's direction and level. `confusion` adds to the measurement's variance."""
    arcs = offsets(track, measured)
    for axis in range(2):
        variance = measured[ACROSS_VARIANCE + axis]
        if variance and track[ACROSS_VARIANCE + axis]:
            correct(filters, weights, axis, arcs[axis], variance + confusion, gap_s)
        else:  # It is new, or its elevation was not estimated before or is not now.
            track[AZIMUTH + axis] = measured[AZIMUTH + axis]
            rate_variance = (FIRST_RATE * beamwidth / gap_s) ** 2 * (variance > 0)
            for model in range(MODELS):
                for k in range(5):
                    filters[model, axis, k] = 0.0
                filters[model, axis, OFFSET_VARIANCE] = variance
                filters[model, axis, RATE_VARIANCE] = rate_variance
        track[BIASES + axis] = variance * (1 - measured[NOISE_SHARE])
    _recentre(track, filters, weights)
    steady = 0.5 < measured[SNR] / track[SNR] < 2
    track[SNR] = measured[SNR] + _SNR_MEMORY * steady * (track[SNR] - measured[SNR])
    track[LIKELIEST], track[IS_TARGET] = measured[LIKELIEST], measured[IS_TARGET]


@compilable
def drop_lost(
    table: FloatArray, filters: FloatArray, weights: FloatArray, size: int, coast_scans: int
) -> int:
    """Close up the table over the tracks that end. Returns how many are left."""
    kept = 0
    for t in range(size):
        track = table[t]
        # Half of the table stays free for the sources of the next scan.
        has_room = size - t + kept <= len(table) // 2
        if not track[MISSED] or (track[ID] > 0 and track[MISSED] <= coast_scans and has_room):
            for k in range(table.shape[1] * (kept < t)):
                table[kept, k] = track[k]
            for model in range(MODELS * (kept < t)):
                weights[kept, model] = weights[t, model]
                for k in range(10):
                    filters[kept, model, k // 5, k % 5] = filters[t, model, k // 5, k % 5]
            kept += 1
    return kept


@compilable
def start_track(track: FloatArray, weights: FloatArray, measured: FloatArray) -> None:
    for k in range(len(track)):
        track[k] = 0.0
    track[AZIMUTH], track[ELEVATION], track[SNR] = (
        measured[AZIMUTH],
        measured[ELEVATION],
        measured[SNR],
    )
    for model in range(MODELS):
        weights[model] = 0.1**model
    normalise(weights)


@compilable
def _confusion(table: FloatArray, own: int, gap_s: float, beamwidth: float) -> float:
    """The variance that a crossing adds: two sources merge into one estimate, or two mixed ones."""
    track, variance = table[own], 0.0
    for t in range(len(table)):
        other = table[t]
        if t != own and other[ID] and track[ID]:
            closing = math.hypot(other[RATES] - track[RATES], other[RATES + 1] - track[RATES + 1])
            reach = MERGED_BEAMS * beamwidth * (other[MISSED] > 0)
            reach = max(reach, min(_CROSSING_SCANS * closing * gap_s, 2 * MERGED_BEAMS * beamwidth))
            variance = max(variance, reach**2 * (separation(other, track) < reach))
    return variance


@compilable
def _recentre(track: FloatArray, filters: FloatArray, weights: FloatArray) -> None:
    """Move the track to the mean of its models, and fill in its rates and variances."""
    mean, before = np.zeros((2, 5)), (track[AZIMUTH], track[ELEVATION])
    for axis in range(2):
        blend(filters, weights, axis, mean[axis])
        track[ACROSS_VARIANCE + axis] = mean[axis, OFFSET_VARIANCE] + track[BIASES + axis]
        track[RATE_VARIANCES + axis] = mean[axis, RATE_VARIANCE]
    across, upward, turn = mean[0, OFFSET], mean[1, OFFSET], 0.0
    if track[UPWARD_VARIANCE]:  # "Across" and "upward" turn along the way, most at the zenith.
        track[AZIMUTH], track[ELEVATION] = moved(before, across, upward)
        turn = (track[AZIMUTH] - before[0]) * math.sin((track[ELEVATION] + before[1]) / 2)
    else:
        track[AZIMUTH] += across / math.cos(before[1])
    rotation = complex(math.cos(turn), -math.sin(turn))
    for model in range(MODELS):
        own = filters[model]
        own[0, OFFSET] -= across
        own[1, OFFSET] -= upward
        rate = complex(own[0, RATE], own[1, RATE]) * rotation
        own[0, RATE], own[1, RATE] = rate.real, rate.imag
    rate = complex(mean[0, RATE], mean[1, RATE]) * rotation
    track[RATES], track[RATES + 1] = rate.real, rate.imag
