"""Snapshots x = A s + n, and their covariance."""

import numpy as np

from cogradar.types import ComplexArray, FloatArray


def complex_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> ComplexArray:
    """Circular Gaussian samples of unit power."""
    pairs = rng.standard_normal((*shape, 2))
    pairs *= np.sqrt(0.5)
    return pairs.view(np.complex128)[..., 0]


def receive(
    steering: ComplexArray, waveforms: ComplexArray, rng: np.random.Generator
) -> ComplexArray:
    """Samples [..., M, L] of `waveforms` [..., N, L] from `steering` [..., M, N], in unit noise."""
    signal = steering @ waveforms
    return signal + complex_normal(rng, signal.shape)


def model_covariance(steering: ComplexArray, powers: FloatArray) -> ComplexArray:
    """R = A diag(p) Aᴴ + I, for uncorrelated sources of `powers` [..., N] in unit noise."""
    signal = (steering * powers[..., None, :]) @ steering.conj().mT
    covariance: ComplexArray = signal + np.eye(steering.shape[-2])
    return covariance
