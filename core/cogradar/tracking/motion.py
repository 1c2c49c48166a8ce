"""One track's motion: an interacting multiple model filter (Blom and Bar-Shalom, 1988).

It runs constant-rate Kalman filters that differ only in the acceleration that they allow. So a
steady source gets narrow error bars, and they widen by themselves when it turns.

`filters` is [models, axes, 5]. The axes are across and upward, and the last holds OFFSET, RATE and
their covariance. Offsets are arcs from the track's direction.
"""

import math

import numpy as np

from cogradar.compiling import compilable
from cogradar.estimation.prior import gaussian
from cogradar.priors import ACCELERATIONS, MANOEUVRE
from cogradar.types import FloatArray

OFFSET, RATE, OFFSET_VARIANCE, COVARIANCE, RATE_VARIANCE = range(5)
MODELS = len(ACCELERATIONS)


@compilable
def blend(filters: FloatArray, weights: FloatArray, axis: int, blended: FloatArray) -> None:
    """The mean and covariance of a mixture of the models, into `blended` [5]."""
    for k in range(5):
        blended[k] = 0.0
    for model in range(MODELS):
        blended[OFFSET] += weights[model] * filters[model, axis, OFFSET]
        blended[RATE] += weights[model] * filters[model, axis, RATE]
    for model in range(MODELS):
        own = filters[model, axis]
        offset, rate = own[OFFSET] - blended[OFFSET], own[RATE] - blended[RATE]
        blended[OFFSET_VARIANCE] += weights[model] * (own[OFFSET_VARIANCE] + offset * offset)
        blended[COVARIANCE] += weights[model] * (own[COVARIANCE] + offset * rate)
        blended[RATE_VARIANCE] += weights[model] * (own[RATE_VARIANCE] + rate * rate)


@compilable
def interact(filters: FloatArray, weights: FloatArray) -> None:
    """Let each model start from the mixture that could have led to it."""
    mixed, totals, odds = np.zeros((MODELS, 2, 5)), np.zeros(MODELS), np.zeros(MODELS)
    for model in range(MODELS):
        for source in range(MODELS):
            odds[source] = weights[source] * MANOEUVRE ** abs(model - source) + 1e-300
            totals[model] += odds[source]
        for source in range(MODELS):
            odds[source] /= totals[model]
        for axis in range(2):
            blend(filters, odds, axis, mixed[model, axis])
    for model in range(MODELS):
        weights[model] = totals[model]
        for axis in range(2):
            for k in range(5):
                filters[model, axis, k] = mixed[model, axis, k]
    normalise(weights)


@compilable
def advance(filters: FloatArray, axis: int, gap_s: float, unit: float) -> None:
    """Predict. An acceleration of 1 adds the variance `unit` to the rate in a second."""
    for model in range(MODELS):
        own, growth = filters[model, axis], ACCELERATIONS[model] ** 2 * unit * gap_s
        own[OFFSET] += gap_s * own[RATE]
        own[OFFSET_VARIANCE] += gap_s * (
            2 * own[COVARIANCE] + gap_s * (own[RATE_VARIANCE] + growth / 3)
        )
        own[COVARIANCE] += gap_s * (own[RATE_VARIANCE] + growth / 2)
        own[RATE_VARIANCE] += growth


@compilable
def correct(
    filters: FloatArray,
    weights: FloatArray,
    axis: int,
    offset: float,
    variance: float,
    gap_s: float,
) -> None:
    """Take in a measured `offset`. One that no model explains is a sudden change of rate."""
    surprise = math.inf
    for model in range(MODELS):
        own = filters[model, axis]
        surprise = min(surprise, (offset - own[OFFSET]) ** 2 / (own[OFFSET_VARIANCE] + variance))
    for model in range(MODELS):
        own = filters[model, axis]
        innovation = offset - own[OFFSET]
        if surprise > -4 * math.log(MANOEUVRE):
            own[OFFSET_VARIANCE] += innovation**2
            own[RATE_VARIANCE] += (innovation / gap_s) ** 2
        total = own[OFFSET_VARIANCE] + variance
        weights[model] *= gaussian(innovation, total)
        offset_gain, rate_gain = own[OFFSET_VARIANCE] / total, own[COVARIANCE] / total
        own[OFFSET] += offset_gain * innovation
        own[RATE] += rate_gain * innovation
        own[RATE_VARIANCE] = max(own[RATE_VARIANCE] - rate_gain * own[COVARIANCE], 0.0)
        own[OFFSET_VARIANCE], own[COVARIANCE] = variance * offset_gain, variance * rate_gain
    normalise(weights)


@compilable
def normalise(weights: FloatArray) -> None:
    total = 0.0
    for model in range(MODELS):
        total += weights[model]
    for model in range(MODELS):
        weights[model] /= total
