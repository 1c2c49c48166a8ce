"""The stochastic Cramér-Rao bound on directions (Stoica and Nehorai, 1990)."""

import math
import warnings

import numpy as np

from cogradar.compiling import compiled
from cogradar.errors import ConfigError
from cogradar.linalg import eliminate
from cogradar.physics.manifold import Manifold
from cogradar.types import ComplexArray, ComplexMatrix, FloatArray, FloatVector

_RIDGE = 1e-10
"""Keeps singular cases finite, so that they come out huge and subarrays still rank."""


def stochastic_crb(
    positions: FloatArray, directions: FloatArray, snr: FloatArray, snapshots: int, angles: int = 1
) -> FloatArray:
    """The least variance, in rad², of any unbiased estimate of each source's angles.

    The isotropic elements are at `positions` [M, 3], in wavelengths. The sources at `directions`
    [N, 2], in radians, are Gaussian and uncorrelated, with linear `snr` [N] per element, in white
    noise. The estimator knows neither their covariance nor the noise power. The result is
    [N, angles]: azimuth, and elevation too if `angles` is 2. An angle that the array cannot see,
    such as a line's endfire, gets a huge finite value. `Radar.crb_deg` takes degrees and dB.
    """
    directions, snr = np.asarray(directions, float), np.asarray(snr, float)
    if directions.shape != (snr.size, 2):
        raise ConfigError("directions: give [azimuth, elevation] in radians for each snr")
    advice = "stochastic_crb takes radians and linear SNRs; Radar.crb_deg takes degrees and dB"
    if (np.abs(directions) > np.array([math.tau, math.pi / 2]) + 1e-9).any() or (snr <= 0).any():
        raise ConfigError(f"a direction is out of range, or an SNR is not positive: {advice}")
    if directions.any() and not (2 * directions % 1).any():
        warnings.warn(f"such round directions look like degrees: {advice}", stacklevel=2)
    variances = arc_variances(Manifold(positions).columns(directions, angles), snr.ravel())
    variances[:, 0] /= np.cos(directions[:, 1]) ** 2
    return variances / snapshots


def arc_variances(columns: ComplexArray, snr: FloatArray) -> FloatArray:
    """The bound [N, angles] on the arcs across and upward, for one snapshot of `columns`, [A D]."""
    gram, sources = columns.conj().T @ columns, len(snr)
    invert_fisher(gram, np.array(snr, float), np.empty((sources, sources), np.complex128))
    return np.abs(gram.diagonal()[sources:]).reshape(sources, -1)


@compiled
def invert_fisher(gram: ComplexMatrix, snr: FloatVector, signal: ComplexMatrix) -> None:
    """Overwrite the last block of `gram`, [A D]ᴴ[A D], with the bound for one snapshot.

    For Gaussian sources U = P Aᴴ R⁻¹ A P, with P = diag(`snr`) and R = A P Aᴴ + I. That equals
    P − (AᴴA + P⁻¹)⁻¹, which needs no M × M inverse. `signal` [N, N] is room for it.
    """
    sources, size = len(snr), len(gram)
    for i in range(sources):
        for j in range(sources):
            signal[i, j] = gram[i, j]
        signal[i, i] += 1 / snr[i]
        gram[i, i] += _RIDGE
    eliminate(signal, 0, sources, sources, _RIDGE)
    for i in range(sources):
        for j in range(sources):
            signal[i, j] = -signal[i, j]
        signal[i, i] += snr[i]
    eliminate(gram, 0, sources, size, _RIDGE)
    angles = size // sources - 1
    for i in range(size - sources):  # The Fisher matrix is 2 Re[(DᴴΠD) ⊙ Uᵀ].
        for j in range(size - sources):
            entry = gram[sources + i, sources + j] * signal[j // angles, i // angles]
            gram[sources + i, sources + j] = 2 * entry.real
    for i in range(sources, size):
        gram[i, i] += _RIDGE * (abs(gram[i, i].real) + 1e-6)
    eliminate(gram, sources, size, size, 1e-6 * _RIDGE)
