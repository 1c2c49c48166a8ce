"""Sums of many tones by a non-uniform FFT, at a few operations for each tone, not for each sample.

Each tone is spread over a few bins of an oversampled spectrum. The inverse FFT then gives the sum
times the transform of the spreading kernel, which is divided out. The kernel is the exponential of
a semicircle, exp(β √(1 − z²)).
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.sparse import csr_array

from cogradar.types import FloatArray
from cogradar_simulator.noise import Samples, phasors

_OVERSAMPLING, _WIDTH = 2, 4
_BETA = 2.2 * _WIDTH


def sum_of_tones(
    amplitudes: Samples, phases: FloatArray, frequencies: FloatArray, samples: int
) -> Samples:
    """Σ a exp(j 2π (φ + ν t)) over the last axis, with t in samples from the middle.

    `phases` in cycles and `frequencies` in cycles a sample are [..., S], and `amplitudes` broadcast
    to them. The result is [..., samples], with an error about 65 dB below it.
    """
    *batch, count = frequencies.shape
    bins, half = _OVERSAMPLING * samples, samples // 2
    at_half = amplitudes * phasors(phases + frequencies * (half - (samples - 1) / 2))
    lowest = frequencies.reshape(-1, 1, count) - _WIDTH / 2 / bins
    lowest = bins * (lowest - np.floor(lowest))
    first, steps = np.ceil(lowest), np.arange(_WIDTH, dtype=np.int32)[:, None]
    weights = _kernel((first - lowest).astype(np.float32) + (steps - _WIDTH / 2).astype(np.float32))
    values, columns = at_half.reshape(-1, 1, count) * weights, first.astype(np.int32) + steps
    starts = np.arange(len(values) + 1, dtype=np.int32) * (_WIDTH * count)

    # A sparse matrix adds up the entries that share a place. Those past the last bin wrap round.
    shape = (len(values), bins + _WIDTH)
    spectra = csr_array((values.ravel(), columns.ravel(), starts), shape).toarray()
    spectra[:, :_WIDTH] += spectra[:, bins:]
    sums = fft.ifft(spectra[:, :bins], norm="forward")
    tones: Samples = np.hstack([sums[:, -half:], sums[:, : samples - half]])
    tones *= _untaper(samples)
    return tones.reshape(*batch, samples)


def _kernel(offsets: NDArray[np.float32]) -> NDArray[np.float32]:
    """At these distances from a tone, in bins."""
    semicircle = np.sqrt(np.abs((_WIDTH / 2) ** 2 - offsets**2))
    weights: NDArray[np.float32] = np.exp(2 * _BETA / _WIDTH * semicircle)
    return weights


@cache
def _untaper(samples: int) -> NDArray[np.float32]:
    """[samples]: the reciprocal of the kernel's Fourier transform."""
    nodes, weights = _WIDTH / 2 * np.array(np.polynomial.legendre.leggauss(32))
    times = (np.arange(samples) - samples // 2) / (_OVERSAMPLING * samples)
    taper = np.cos(2 * np.pi * np.outer(times, nodes)) @ (weights * _kernel(nodes))
    return np.asarray(1 / taper, np.float32)
