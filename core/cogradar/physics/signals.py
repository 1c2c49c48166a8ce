"""Snapshots x = A s + n, and their covariance."""

import numpy as np

from cogradar.algebra import compiled, zeros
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


def sample_covariance(samples: ComplexArray) -> ComplexArray:
    """R = X Xᴴ / L, from [..., M, L] to [..., M, M]."""
    covariance: ComplexArray = samples @ samples.conj().mT / samples.shape[-1]
    return covariance


def model_covariance(steering: ComplexArray, powers: FloatArray) -> ComplexArray:
    """R = A diag(p) Aᴴ + I, for uncorrelated sources of `powers` [..., N] in unit noise."""
    signal = (steering * powers[..., None, :]) @ steering.conj().mT
    covariance: ComplexArray = signal + np.eye(steering.shape[-2])
    return covariance


@compiled
def unit_covariance(samples: ComplexArray, remove_dc: bool) -> tuple[ComplexArray, float, float]:
    """One scan's X Xᴴ at any scale that avoids overflow, and the sums of |Re X| and |Im X|.

    A NaN or an infinity shows in the sums. One pass does it all, as this runs on every scan.
    """
    rows, snapshots = samples.shape
    real, imag, covariance = (
        np.zeros((rows, snapshots)),
        np.zeros((rows, snapshots)),
        zeros(rows, rows),
    )
    real_sum = imag_sum = 0.0
    for i in range(rows):
        for t in range(snapshots):
            real_sum += abs(samples[i, t].real)
            imag_sum += abs(samples[i, t].imag)
    scale = 1 / max(real_sum + imag_sum, 1e-300)
    for i in range(rows):
        offset = 0j
        for t in range(snapshots * remove_dc):
            offset += samples[i, t] * (1 / snapshots)
        for t in range(snapshots):
            real[i, t] = (samples[i, t].real - offset.real) * scale
            imag[i, t] = (samples[i, t].imag - offset.imag) * scale
        for j in range(i + 1):
            along = across = 0.0
            for t in range(snapshots):
                along += real[i, t] * real[j, t] + imag[i, t] * imag[j, t]
                across += imag[i, t] * real[j, t] - real[i, t] * imag[j, t]
            across *= i != j
            covariance[i, j], covariance[j, i] = complex(along, across), complex(along, -across)
    return covariance, real_sum, imag_sum
