"""Bounds that see sidelobes: Bobrovsky-Zakai (BZB) and Weiss-Weinstein (WWB), for a line array.

Both bound the mean squared error in u = cos(azimuth), for one Gaussian source of known power in
white noise. The prior on u is Gaussian, and each bound takes its best single test point h.
"""

from collections.abc import Callable

import numpy as np

from cogradar.budget import Budget
from cogradar.selection.criteria import Criterion
from cogradar.types import FloatArray, IndexArray

PRIOR_STD = 1 / 3
"""Three of these reach endfire."""
TEST_POINTS: FloatArray = np.concatenate([np.geomspace(1e-5, 0.01, 13), np.arange(2, 101) / 100])


def log_moment(x: FloatArray, snr: float, snapshots: int, h: FloatArray, s: float) -> FloatArray:
    """log ∫∫ p(data, u + h)ˢ p(data, u)¹⁻ˢ, as [..., H], for elements at `x` [..., K] wavelengths.

    With array SNR ρ = K · snr and squared correlation c between steering vectors h apart, each
    snapshot gives a factor 1 / (1 + s (1 − s) (1 − c) ρ² / (1 + ρ)). Where that is not positive
    the integral diverges.
    """
    rho = x.shape[-1] * snr
    apart = 1 - np.abs(np.exp(2j * np.pi * x[..., None] * h).mean(axis=-2)) ** 2
    excess = s * (1 - s) * apart * rho**2 / (1 + rho)
    data = np.where(excess > -1, -snapshots * np.log1p(np.maximum(excess, 1e-15 - 1)), np.inf)
    return data - s * (1 - s) * h**2 / (2 * PRIOR_STD**2)


def bobrovsky_zakai(x: FloatArray, snr: float, snapshots: int) -> FloatArray:
    """The largest h² / (μ(2, h) − 1), where μ is the moment above."""
    exponent = np.minimum(log_moment(x, snr, snapshots, TEST_POINTS, 2.0), 700)
    bound: FloatArray = (TEST_POINTS**2 / np.expm1(exponent)).max(axis=-1)
    return bound


def weiss_weinstein(x: FloatArray, snr: float, snapshots: int) -> FloatArray:
    """The largest h² μ(½, h)² / (2 − 2 μ(½, 2h))."""
    near = log_moment(x, snr, snapshots, TEST_POINTS, 0.5)
    far = log_moment(x, snr, snapshots, 2 * TEST_POINTS, 0.5)
    bound: FloatArray = (TEST_POINTS**2 * np.exp(2 * near) / (-2 * np.expm1(far))).max(axis=-1)
    return bound


Bound = Callable[[FloatArray, float, int], FloatArray]
BOUNDS: dict[str, Bound] = {"bzb": bobrovsky_zakai, "wwb": weiss_weinstein}


class BayesianCriterion(Criterion):
    """One of these bounds in dB. It depends on a scene only through its `snr` [...]."""

    def __init__(self, bound: Bound, x: FloatArray, snr: FloatArray, snapshots: int) -> None:
        self._bound, self._x, self.snr, self._snapshots = bound, x, snr, snapshots
        self.groups, self.budget = [], Budget(np.inf, False)

    def __call__(self, subarrays: IndexArray, guarded: bool = True) -> FloatArray:
        costs = np.empty((*self.snr.shape, subarrays.shape[-2]))
        for snr in np.unique(self.snr):
            these = self.snr == snr
            own = subarrays[these] if subarrays.ndim > 2 else subarrays
            costs[these] = 10 * np.log10(self._bound(self._x[own], snr, self._snapshots))
        return costs
