"""What the receivers hear where there is no echo: their own noise, and any jammer."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammainccinv

from cogradar.algebra import add_outer, inner, squared, zeros
from cogradar.compiling import compiled
from cogradar.estimation.health import SILENT
from cogradar.estimation.subspace import by_chance, median
from cogradar.types import BoolArray, ComplexArray, FloatArray

_SAMPLES_PER_ELEMENT = 128
_FEWEST = 16
"""With fewer samples for each element, a frame is too small to show what lies between echoes."""
_APART = 3
"""Bins this far apart hold nearly independent noise."""
_OUTLIER = 1e-4
"""A sample that noise would exceed this seldom is taken for an echo."""
_ROUNDS = 4
_NO_MATRIX = zeros(0, 0)


class Background(NamedTuple):
    covariance: ComplexArray
    """[K, K], over the receivers' own noise."""
    samples: int
    alive: BoolArray
    whitening: ComplexArray | None
    """R^(−½), with zeros for silent receivers; None if R is the identity, as far as is known."""
    loudest: float
    """The greatest eigenvalue."""

    def without(self, deaf: list[bool]) -> "Background":
        """For a background that is white."""
        alive = self.alive & np.logical_not(deaf)
        return self._replace(alive=alive, whitening=np.diag(alive).astype(complex))


def background_of(
    spectrum: np.ndarray, ranges: slice, usable: list[bool], least: float
) -> Background:
    """From the quieter half of some Doppler rows of `spectrum`, less the cells that stand out.

    A noise jammer fills every cell alike, and reaches the receivers without the transmitters.
    `least` is the least noise power that the arithmetic can resolve.
    """
    chirps, transmitters, elements, _ = spectrum.shape
    in_a_row = transmitters * len(range(ranges.start, ranges.stop, _APART))
    rows = max(2 * math.ceil(_SAMPLES_PER_ELEMENT * elements / in_a_row), 8)
    samples, levels = _quiet_samples(spectrum, max(chirps // rows, 2), ranges.start, ranges.stop)
    floor = SILENT * sorted(powers := levels.tolist())[elements // 2]
    live = [own >= floor and counts for own, counts in zip(powers, usable, strict=True)]
    alive = np.array(live if any(live) else [True] * elements)
    samples = samples if all(live) else np.ascontiguousarray(samples[:, alive])

    # At first a jammer may hold all the power, which then varies as that of one channel does.
    root, freedom = _NO_MATRIX, 1
    for _ in range(_ROUNDS):
        measured, count, coloured = _covariance(samples, root.conj(), _outlying(freedom), least)
        if not (coloured and count > _FEWEST * elements) and all(live):
            return Background(np.eye(elements, dtype=complex), count, alive, None, 1.0)
        values, axes = np.linalg.eigh(measured)
        values = _over_noise(np.maximum(values, least), count)
        root, freedom = axes * values**-0.5 @ axes.conj().T, len(values)
    covariance, whitening = np.eye(elements, dtype=complex), np.zeros((elements, elements), complex)
    covariance[np.ix_(alive, alive)] = axes * values @ axes.conj().T
    whitening[np.ix_(alive, alive)] = root
    return Background(covariance, count, alive, whitening, values[-1])


@cache
def _outlying(freedom: int) -> float:
    """The size of an outlier, over the geometric mean of noise in so many channels."""
    return float(gammainccinv(freedom, _OUTLIER) / math.exp(digamma(freedom)))


@compiled
def _quiet_samples(
    spectrum: np.ndarray, step: int, start: int, stop: int
) -> tuple[ComplexArray, FloatArray]:
    """[L, K], from the quieter half of every `step`th row; and each element's mean power."""
    chirps, turns, elements, _ = spectrum.shape
    rows, bins = len(range(1, chirps, step)), len(range(start, stop, _APART))
    samples, powers, levels, count = (
        zeros(rows * turns * bins, elements),
        np.zeros(rows),
        np.zeros(elements),
        0,
    )
    for n in range(rows):
        for k in range(turns * elements):
            for value in spectrum[1 + n * step, k // elements, k % elements, start:stop:_APART]:
                powers[n] += squared(value)
    usual = median(powers)
    for n in range(rows):
        for turn in range(turns * (powers[n] <= usual)):
            for m in range(elements):
                values = spectrum[1 + n * step, turn, m, start:stop:_APART]
                for k in range(bins):
                    samples[count + k, m] = values[k]
                    levels[m] += squared(values[k]) / len(samples)
            count += bins
    return samples[:count], levels


@compiled
def _covariance(
    samples: ComplexArray, root: ComplexArray, limit: float, least: float
) -> tuple[ComplexArray, int, bool]:
    """Of the samples that are no outliers once `root` has whitened them, if there is one.

    Also their number, and whether it is further from a multiple of the identity than chance allows.
    """
    length, elements = samples.shape
    sizes, logs = np.zeros(length), 0.0
    for n in range(length):
        for m in range(elements):
            sizes[n] += squared(inner(root[m], samples[n]) if len(root) else samples[n, m])
        logs += math.log(sizes[n] + least)
    covariance, count, limit = zeros(elements, elements), 0, limit * math.exp(logs / length)
    for n in range(length):
        if sizes[n] <= limit:
            add_outer(covariance, 1.0, samples[n])
            count += 1
    mean = scatter = 0.0
    for m in range(elements):
        for k in range(elements):
            covariance[m, k] = covariance[m, k] * (1 / count) + least * (m == k)
            scatter += squared(covariance[m, k])
        mean += covariance[m, m].real / elements
    statistic = count * (scatter / mean**2 - elements)
    return covariance, count, statistic > 2 * elements**2 * by_chance(float(elements**2))


def _over_noise(rising: np.ndarray, samples: int) -> np.ndarray:
    """Eigenvalues over the noise's, with 1 for those that chance alone could have spread so.

    Chance spreads them over (1 ± √(K/L))², by Marchenko and Pastur's law; twice that is allowed.
    """
    spread = (1 + 2 * math.sqrt(len(rising) / samples)) ** 2
    values = rising / rising[rising <= max(spread**2, 2) * rising[0]].mean()
    return np.where((values < spread) & (values > 1 / spread), 1.0, values)
