"""Tracks of echoes. Their directions are filtered as any source's, and they also hold a range.

Range and range rate are both measured, and share one constant-rate Kalman filter. An echo whose
speed may be on several folds starts a track for each. Only the right one then predicts its range.
"""

import math

import numpy as np

from cogradar.compiling import compilable, compiled
from cogradar.estimation.prior import (
    ACROSS_VARIANCE,
    AZIMUTH,
    ELEVATION,
    ODDS,
    UPWARD_VARIANCE,
    offsets,
)
from cogradar.tracking.tracks import (
    COLUMNS,
    ID,
    IS_SURE,
    MISSED,
    RATE_VARIANCES,
    RATES,
    Tracks,
    drop_lost,
    start_track,
    take_in,
)
from cogradar.types import FloatArray, IndexArray

RANGE, RANGE_RATE, RANGE_VARIANCE, RANGE_RATE_VARIANCE, CONFIDENCE, RANGE_COVARIANCE = range(-6, 0)
"""The last columns of a track, and of a measurement."""
CAPACITY = 256
"""Half of it is for tracks that coast, or are in doubt."""
_GLINT = 1e-3
"""The odds of a step that the filter does not explain. A real target's echo wanders over its body,
and a front end may not have stated the time between its frames."""
_GLINT_CELLS = 3.0
_SURPRISE = 16.0
"""The χ² from which a step is taken for that."""
_LEAST_ODDS = 1e-4


def no_tracks(last_id: int = 0) -> Tracks:
    return Tracks.none(last_id, CAPACITY, COLUMNS - RANGE)


@compiled
def advance_ranges(table: FloatArray, gap_s: float, growth: float) -> None:
    """Predict in place, after `tracks.predict`. `growth` is the rate's variance after a second."""
    for track in table:
        added, rate_variance = growth * gap_s, track[RANGE_RATE_VARIANCE]
        track[RANGE] += gap_s * track[RANGE_RATE]
        track[RANGE_VARIANCE] += gap_s * (
            2 * track[RANGE_COVARIANCE] + gap_s * (rate_variance + added / 3)
        )
        track[RANGE_COVARIANCE] += gap_s * (rate_variance + added / 2)
        track[RANGE_RATE_VARIANCE] += added
        track[ODDS] *= track[CONFIDENCE]


@compiled
def prior_at(table: FloatArray, measured: FloatArray, cells: FloatArray) -> FloatArray:
    """The estimator's prior for an echo at this range and rate: the tracks that could be there.

    `cells` is a range cell, a speed cell, and the time since the last frame.
    """
    prior, count = np.zeros((len(table), ODDS + 1)), 0
    for track in table:
        odds = track[ODDS] * _nearness(track, measured, cells)
        if odds > _LEAST_ODDS:
            for k in range(ODDS):
                prior[count, k] = track[k]
            prior[count, ODDS] = odds
            count += 1
    return prior[:count]


@compiled
def update(
    table: FloatArray,
    filters: FloatArray,
    weights: FloatArray,
    size: int,
    last_id: int,
    measurements: FloatArray,
    cells: FloatArray,
    centre_m: FloatArray,
    ranges_m: tuple[float, float],
    beamwidth: float,
    coast_scans: int,
) -> tuple[int, int]:
    """Correct, start and end tracks in place. Returns `size` and `last_id`.

    The range rates in `measurements` were seen from `centre_m`, and are referred to the origin.
    A track that coasts out of `ranges_m` ends.
    """
    rows = _associate(table[:size], measurements, cells, beamwidth)
    for n in range(len(rows)):
        measured, t = measurements[n], rows[n] if rows[n] >= 0 else size
        if t == len(table):
            continue
        track = table[t]
        if t == size:
            size += 1
            start_track(track, weights[t], measured)
            for k in range(RANGE, 0):
                track[k] = measured[k]
        take_in(track, filters[t], weights[t], measured, 0.0, beamwidth, cells[2])
        if rows[n] >= 0:
            _refer_to_origin(measured, track, centre_m)
            _correct(track, measured)
        track[MISSED], track[CONFIDENCE] = 0, measured[CONFIDENCE]
        if measured[IS_SURE] and not track[ID]:
            last_id += 1
            track[ID] = last_id
    for t in range(size):
        if table[t, MISSED] and not ranges_m[0] <= table[t, RANGE] <= ranges_m[1]:
            table[t, ID] = 0
    return drop_lost(table, filters, weights, size, coast_scans), last_id


@compilable
def _refer_to_origin(measured: FloatArray, track: FloatArray, centre_m: FloatArray) -> None:
    """From a point c the range is less by c·u, so the range rate is less by c·u̇ as u turns."""
    cos, sin = math.cos(track[AZIMUTH]), math.sin(track[AZIMUTH])
    along, across = centre_m[0] * cos + centre_m[1] * sin, centre_m[1] * cos - centre_m[0] * sin
    upward = centre_m[2] * math.cos(track[ELEVATION]) - along * math.sin(track[ELEVATION])
    for axis, lever in enumerate((across, upward)):
        measured[RANGE_RATE] += lever * track[RATES + axis]
        measured[RANGE_RATE_VARIANCE] += lever * lever * track[RATE_VARIANCES + axis]


@compilable
def _associate(
    table: FloatArray, measurements: FloatArray, cells: FloatArray, beamwidth: float
) -> IndexArray:
    """Each measurement's track, or −1. The likeliest pairs are made first."""
    odds, rows = np.zeros((len(measurements), len(table))), np.zeros(len(measurements), np.intp)
    for n in range(len(rows)):
        measured, rows[n] = measurements[n], -1
        for t in range(len(table)):
            near = table[t, ODDS] * _nearness(table[t], measured, cells)
            if near > _LEAST_ODDS:
                across, upward = offsets(table[t], measured)
                spread = table[t, ACROSS_VARIANCE] + measured[ACROSS_VARIANCE]
                height = table[t, UPWARD_VARIANCE] + measured[UPWARD_VARIANCE] + 1e-30
                wide = (beamwidth / 4) ** 2
                near *= math.exp(
                    -(across**2 / spread + upward**2 / height) / 2
                ) + _GLINT * math.exp(
                    -(across**2 / (spread + wide) + upward**2 / (height + wide)) / 2
                )
                odds[n, t] = near * measured[CONFIDENCE] * (near > _LEAST_ODDS * _GLINT)
    for _ in range(len(rows)):
        best, own, track = 0.0, 0, 0
        for n in range(len(rows)):
            for t in range(len(table) * (rows[n] < 0)):
                if odds[n, t] > best:
                    best, own, track = odds[n, t], n, t
        if not best:
            break
        rows[own] = track
        for n in range(len(rows)):
            odds[n, track] = 0
    return rows


@compilable
def _innovation(
    track: FloatArray, measured: FloatArray
) -> tuple[float, float, float, float, float]:
    """In range and in rate; their variances; and its χ²."""
    far, fast = measured[RANGE] - track[RANGE], measured[RANGE_RATE] - track[RANGE_RATE]
    first = track[RANGE_VARIANCE] + measured[RANGE_VARIANCE]
    second, both = (
        track[RANGE_RATE_VARIANCE] + measured[RANGE_RATE_VARIANCE],
        track[RANGE_COVARIANCE],
    )
    size = (far * far * second - 2 * far * fast * both + fast * fast * first) / (
        first * second - both**2
    )
    return far, fast, first, second, abs(size)


@compilable
def _nearness(track: FloatArray, measured: FloatArray, cells: FloatArray) -> float:
    """The likelihood of a measurement, as a share of what a fresh track gives one on the spot."""
    far, fast, first, second, size = _innovation(track, measured)
    reach = first + (_GLINT_CELLS * (cells[0] + abs(track[RANGE_RATE]) * cells[2])) ** 2
    wide = far * far / reach + fast * fast / (second + (_GLINT_CELLS * cells[1]) ** 2)
    if wide > 40:
        return 0.0
    thinning = (1 + first / cells[0] ** 2) * (1 + second / (_GLINT_CELLS * cells[1]) ** 2)
    return (math.exp(-size / 2) + _GLINT * math.exp(-wide / 2)) / math.sqrt(thinning)


@compilable
def _correct(track: FloatArray, measured: FloatArray) -> None:
    """The rate and then the range, whose errors are independent."""
    far, fast, _, _, size = _innovation(track, measured)
    if size > _SURPRISE:
        track[RANGE_VARIANCE] += far * far
        track[RANGE_RATE_VARIANCE] += fast * fast
    for own, other in ((RANGE_RATE, RANGE), (RANGE, RANGE_RATE)):
        variance, both = track[own + 2], track[RANGE_COVARIANCE]
        total, step = variance + measured[own + 2], measured[own] - track[own]
        track[own] += variance / total * step
        track[other] += both / total * step
        track[other + 2] = max(track[other + 2] - both * both / total, 0.0)
        track[own + 2] *= measured[own + 2] / total
        track[RANGE_COVARIANCE] *= measured[own + 2] / total
