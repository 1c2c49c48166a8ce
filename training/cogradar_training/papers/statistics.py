"""Figures with their 95% confidence intervals, as `name`, `name_low` and `name_high`."""

import numpy as np
from scipy.stats import binomtest

from cogradar.types import BoolArray, FloatArray
from cogradar_simulator.figures import Row
from cogradar_simulator.verdict import GROSS_ERROR_DEG

_RESAMPLES = 500


def percent(name: str, hits: BoolArray) -> Row:
    """By Wilson's interval, which holds at 0% and 100% too."""
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return _interval(name, 100 * hits.mean(), 100 * low, 100 * high)


def root_mean_square(name: str, values: FloatArray) -> Row:
    """By the bootstrap, since a few gross errors make the squares far from Gaussian."""
    if not len(values):
        return dict.fromkeys(_interval(name, 0, 0, 0))
    resampled = np.random.default_rng(0).choice(values**2, (_RESAMPLES, len(values)))
    low, high = np.percentile(resampled.mean(axis=1), [2.5, 97.5])
    return _interval(name, *np.sqrt([np.mean(values**2), low, high]))


def error_row(errors_deg: FloatArray) -> Row:
    """NaN stands for a scan without an answer."""
    answered = errors_deg[~np.isnan(errors_deg)]
    return {
        **root_mean_square("rmse_deg", answered),
        **percent("gross_percent", errors_deg > GROSS_ERROR_DEG),
        **root_mean_square("fine_rmse_deg", answered[answered <= GROSS_ERROR_DEG]),
        "unanswered_percent": 100 * (1 - len(answered) / len(errors_deg)),
        "trials": len(errors_deg),
    }


def _interval(name: str, value: float, low: float, high: float) -> Row:
    return {name: float(value), f"{name}_low": float(low), f"{name}_high": float(high)}
