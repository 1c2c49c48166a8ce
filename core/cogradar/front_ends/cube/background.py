"""What the receivers hear where there is no echo: their own noise, and any jammer."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammainccinv

from cogradar.compiling import compiled
from cogradar.front_ends.cube.window import FEW_CHIRPS
from cogradar.linalg import add_outer, inner, median, real_vector, squared
from cogradar.physics.aperture import NO_WHITENING
from cogradar.priors import chi_square_quantile
from cogradar.types import BoolArray, ComplexArray, ComplexMatrix, IndexVector, SingleComplexCube

_SAMPLES_PER_ELEMENT = 128
"""With as many, whitening loses 0.03 dB (Reed, Mallett and Brennan, 1974)."""
_FEWEST = 16
"""With fewer samples for each element, a frame is too small to show what lies between echoes."""
_APART = 3
"""Bins this far apart hold nearly independent noise."""
_OUTLIER = 1e-4
"""A sample that noise would exceed this seldom is taken for an echo."""
_LOUD = 1.5
"""Times the noise."""
_ROUNDS = 4
"""Of whitening the samples, and dropping the outliers that this shows."""


class Background(NamedTuple):
    """As sent, over the receivers' own noise."""

    covariance: ComplexArray
    """[K, K]. It is the identity for elements that are not used."""
    samples: int


def background_of(
    spectrum: np.ndarray, ranges: slice, is_used: BoolArray, least: float
) -> Background | None:
    """From the quieter half of some Doppler rows, less the bins that stand out; None if white.

    A noise jammer fills every bin alike, and reaches the receivers without the transmitters.
    `least` is the least noise power that the arithmetic can resolve.
    """
    chirps, slots, elements, _ = spectrum.shape
    if chirps < FEW_CHIRPS:  # Each row holds every echo.
        return None
    in_a_row = slots * len(range(ranges.start, ranges.stop, _APART))
    step = max(chirps // max(2 * math.ceil(_SAMPLES_PER_ELEMENT * elements / in_a_row), 8), 2)
    used = np.flatnonzero(is_used)
    samples = np.empty((len(range(1, chirps, step)) * in_a_row, len(used)), np.complex128)
    samples = samples[: _quiet_samples(spectrum, used, step, ranges.start, ranges.stop, samples)]

    # At first a jammer may hold all the power, which then varies as that of one channel does.
    root, freedom = NO_WHITENING, 1
    for _ in range(_ROUNDS):
        measured = np.zeros((len(used), len(used)), np.complex128)
        count, is_coloured = _covariance(samples, root.conj(), _outlying(freedom), least, measured)
        if not is_coloured or count <= _FEWEST * elements:
            return None
        values, axes = np.linalg.eigh(measured)
        values = _over_noise(np.maximum(values, least), count)
        root, freedom = axes * values**-0.5 @ axes.conj().T, len(values)
    covariance = np.eye(elements, dtype=complex)
    covariance[np.ix_(used, used)] = axes * values @ axes.conj().T
    return Background(covariance, count)


def loud_beams(background: Background) -> ComplexArray:
    """[beams, K], orthonormal: those that hear more than noise, or else the loudest."""
    values, axes = np.linalg.eigh(background.covariance)
    beams: ComplexArray = axes[:, values >= min(_LOUD, values[-1])].conj().T
    return beams


def matrix_power(covariance: ComplexArray, exponent: float) -> ComplexArray:
    values, axes = np.linalg.eigh(covariance)
    power: ComplexArray = axes * values**exponent @ axes.conj().T
    return power


@cache
def _outlying(freedom: int) -> float:
    """The size of an outlier, over the geometric mean of noise in so many channels."""
    return float(gammainccinv(freedom, _OUTLIER) / math.exp(digamma(freedom)))


@compiled
def _quiet_samples(
    spectrum: SingleComplexCube,
    used: IndexVector,
    step: int,
    start: int,
    stop: int,
    samples: ComplexMatrix,
) -> int:
    """Fill `samples` [L, K] from the quieter half of every `step`th row. Returns how many."""
    chirps, slots, _, _ = spectrum.shape
    powers, count = real_vector(len(range(1, chirps, step))), 0
    for n in range(len(powers)):
        for slot in range(slots):
            for m in used:
                for k in range(start, stop, _APART):
                    powers[n] += squared(spectrum[1 + n * step, slot, m, k])
    usual = median(powers)
    for n in range(len(powers)):
        for slot in range(slots if powers[n] <= usual else 0):
            for k in range(start, stop, _APART):
                for m in range(len(used)):
                    samples[count, m] = spectrum[1 + n * step, slot, used[m], k]
                count += 1
    return count


@compiled
def _covariance(
    samples: ComplexMatrix,
    root: ComplexMatrix,
    limit: float,
    least: float,
    covariance: ComplexMatrix,
) -> tuple[int, bool]:
    """Fill `covariance` from the samples that are no outliers once any `root` has whitened them.

    Returns their number, and whether it is further from a multiple of the identity than by chance.
    """
    length, elements = samples.shape
    sizes, logs, count = real_vector(length), 0.0, 0
    for n in range(length):
        for m in range(elements):
            sizes[n] += squared(inner(root[m], samples[n]) if len(root) else samples[n, m])
        logs += math.log(sizes[n] + least)
    limit *= math.exp(logs / length)
    for n in range(length):
        if sizes[n] <= limit:
            add_outer(covariance, 1.0, samples[n])
            count += 1
    mean = scatter = 0.0
    for m in range(elements):
        for k in range(elements):
            covariance[m, k] = covariance[m, k] * (1 / count) + (least if m == k else 0.0)
            scatter += squared(covariance[m, k])
        mean += covariance[m, m].real / elements
    statistic = count * (scatter / mean**2 - elements)
    return count, statistic > 2 * elements**2 * chi_square_quantile(elements**2)


def _over_noise(rising: np.ndarray, samples: int) -> np.ndarray:
    """Eigenvalues over the noise's, with 1 for those that chance alone could have spread so.

    Chance spreads them over (1 ± √(K/L))², by Marchenko and Pastur's law; twice that is allowed.
    """
    spread = (1 + 2 * math.sqrt(len(rising) / samples)) ** 2
    values = rising / rising[rising <= max(spread**2, 2) * rising[0]].mean()
    return np.where((values < spread) & (values > 1 / spread), 1.0, values)
