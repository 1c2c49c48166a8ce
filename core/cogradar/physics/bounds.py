"""The stochastic Cramér-Rao bound on directions (Stoica and Nehorai, 1990)."""

import numpy as np

from cogradar.physics.steering import phase_slopes, steering
from cogradar.types import ComplexArray, FloatArray

_RIDGE = 1e-10
"""Keeps singular cases finite, so that they come out huge and a batch still ranks."""


def stochastic_crb(
    positions: FloatArray, directions: FloatArray, snr: FloatArray, snapshots: int, angles: int = 1
) -> FloatArray:
    """The least variance, in rad², of any unbiased estimate of each source's angles.

    The sources at `directions` [..., N, 2] are Gaussian and uncorrelated, with linear `snr`
    [..., N] per element, in white noise. The estimator knows neither their covariance nor the
    noise power. The result is [..., N, angles]: azimuth, and elevation too if `angles` is 2.
    An angle that the array cannot see, such as a line's endfire, gets a huge finite value.
    """
    columns = with_derivatives(
        steering(positions, directions), phase_slopes(positions, directions, angles)
    )
    return crb_from_gram(columns.conj().mT @ columns, snr) / snapshots


def with_derivatives(vectors: ComplexArray, slopes: FloatArray) -> ComplexArray:
    """[A D], [..., M, N (1 + angles)], from steering vectors [..., M, N] and their phase slopes."""
    centred = slopes - slopes.mean(axis=-3, keepdims=True)  # The bound has no origin.
    derivatives = 1j * centred * vectors[..., None]
    return np.concatenate([vectors, derivatives.reshape(*vectors.shape[:-1], -1)], axis=-1)


def crb_from_gram(gram: ComplexArray, snr: FloatArray) -> FloatArray:
    """The bound for one snapshot: the diagonal of (2 Re[(Dᴴ Π D) ⊙ (P Aᴴ R⁻¹ A P)ᵀ])⁻¹.

    `gram` is [A D]ᴴ[A D], Π projects away from A, P = diag(`snr`) and R = A P Aᴴ + I. The result
    is [..., N, angles].
    """
    n = snr.shape[-1]
    angles, identity = gram.shape[-1] // n - 1, np.eye(n)
    aa, ad, dd = gram[..., :n, :n], gram[..., :n, n:], gram[..., n:, n:]
    curvature = dd - ad.conj().mT @ np.linalg.solve(aa + _RIDGE * identity, ad)

    # Aᴴ R⁻¹ A = (I + AᴴA P)⁻¹ AᴴA, which needs no M × M inverse.
    whitened = np.linalg.solve(identity + aa * snr[..., None, :], aa)
    signal = snr[..., :, None] * whitened * snr[..., None, :]
    fisher = 2 * (curvature * signal.mT.repeat(angles, -1).repeat(angles, -2)).real

    ridge = _RIDGE * (np.abs(np.diagonal(fisher, axis1=-2, axis2=-1))[..., None] + 1e-6)
    bound = np.linalg.inv(fisher + ridge * np.eye(n * angles))
    variances: FloatArray = np.abs(np.diagonal(bound, axis1=-2, axis2=-1))
    return variances.reshape(*variances.shape[:-1], n, angles)
