"""The stochastic Cramér-Rao bound on directions (Stoica and Nehorai, 1990)."""

import numpy as np

from cogradar.algebra import FIRST, compiled, eliminate
from cogradar.physics.steering import phase_slopes, steering
from cogradar.types import ComplexArray, FloatArray

_RIDGE = 1e-10
"""Keeps singular cases finite, so that they come out huge and subarrays still rank."""


def stochastic_crb(
    positions: FloatArray, directions: FloatArray, snr: FloatArray, snapshots: int, angles: int = 1
) -> FloatArray:
    """The least variance, in rad², of any unbiased estimate of each source's angles.

    The sources at `directions` [N, 2] are Gaussian and uncorrelated, with linear `snr` [N] per
    element, in white noise. The estimator knows neither their covariance nor the noise power.
    The result is [N, angles]: azimuth, and elevation too if `angles` is 2. An angle that the
    array cannot see, such as a line's endfire, gets a huge finite value.
    """
    slopes = phase_slopes(positions, directions, angles)
    variances = arc_variances(with_derivatives(steering(positions, directions), slopes), snr)
    variances[:, 0] /= np.cos(directions[:, 1]) ** 2
    return variances / snapshots


def with_derivatives(vectors: ComplexArray, slopes: FloatArray) -> ComplexArray:
    """[A D], [..., M, N (1 + angles)], from steering vectors [..., M, N] and their phase slopes."""
    centred = slopes - slopes.mean(axis=-3, keepdims=True)  # The bound has no origin.
    derivatives = 1j * centred * vectors[..., None]
    return np.concatenate([vectors, derivatives.reshape(*vectors.shape[:-1], -1)], axis=-1)


def arc_variances(columns: ComplexArray, snr: FloatArray) -> FloatArray:
    """The bound [N, angles] on the arcs across and upward, for one snapshot of `columns`, [A D]."""
    gram, sources = columns.conj().T @ columns, len(snr)
    invert_fisher(gram, np.array(snr, float), np.empty((sources, sources), np.complex128))
    return np.abs(gram.diagonal()[sources:]).reshape(sources, -1)


@compiled
def invert_fisher(gram: ComplexArray, snr: FloatArray, scratch: ComplexArray) -> None:
    """Overwrite the last block of `gram`, [A D]ᴴ[A D], with (2 Re[(DᴴΠD) ⊙ (P Aᴴ R⁻¹ A P)ᵀ])⁻¹.

    Π projects away from A, P = diag(`snr`) and R = A P Aᴴ + I. The second factor equals
    P − (AᴴA + P⁻¹)⁻¹, which needs no M × M inverse. `scratch` is [N, N].
    """
    sources, size = len(snr), len(gram)
    angles = size // sources - 1
    for i in range(sources):
        for j in range(sources):
            scratch[i, j] = gram[i, j]
        scratch[i, i] += 1 / snr[i]
        gram[i, i] += _RIDGE
    eliminate(scratch, FIRST, sources, sources, _RIDGE)
    eliminate(gram, FIRST, sources, size, _RIDGE)
    for i in range(sources, size):
        for j in range(sources, size):
            row, column = (i - sources) // angles, (j - sources) // angles
            signal = snr[row] * (row == column) - scratch[column, row]
            gram[i, j] = 2 * (gram[i, j] * signal).real
        gram[i, i] += _RIDGE * (abs(gram[i, i].real) + 1e-6)
    eliminate(gram, sources, size, size, 1e-6 * _RIDGE)
