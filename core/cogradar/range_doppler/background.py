"""What the receivers hear where there is no echo: their own noise, and any jammer."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammainccinv, gammaincinv

from cogradar.estimation.health import SILENT
from cogradar.types import BoolArray, ComplexArray

_SAMPLES_PER_ELEMENT = 256
_APART = 3
"""Bins this far apart hold nearly independent noise."""
_OUTLIER = 1e-4
"""A sample that noise would exceed this seldom is taken for an echo."""
_ROUNDS = 4


class Background(NamedTuple):
    covariance: ComplexArray
    """[K, K], over the receivers' own noise."""
    samples: int
    alive: BoolArray
    whitening: ComplexArray | None
    """R^(−½), with zeros for silent receivers; None if R is the identity, as far as is known."""
    loudest: float
    """The greatest eigenvalue."""


def background_of(
    spectrum: np.ndarray, ranges: slice, usable: list[bool], least: float
) -> Background:
    """From the quieter half of some Doppler rows of `spectrum`, less the cells that stand out.

    A noise jammer fills every cell alike, and reaches the receivers without the transmitters.
    `least` is the least noise power that the arithmetic can resolve.
    """
    chirps, transmitters, elements, _ = spectrum.shape
    in_a_row = transmitters * len(range(ranges.start, ranges.stop, _APART))
    wanted = max(2 * math.ceil(_SAMPLES_PER_ELEMENT * elements / in_a_row), 8)
    rows = spectrum[1 :: max(chirps // wanted, 2), :, :, ranges.start : ranges.stop : _APART]
    rows = rows.transpose(2, 0, 1, 3).astype(complex, order="C").reshape(elements, len(rows), -1)
    powers = np.vecdot(rows, rows).real
    quiet = powers.sum(axis=0).argsort()[: (powers.shape[1] + 1) // 2]
    levels = powers[:, quiet].sum(axis=1) + least
    alive = (levels > SILENT * np.sort(levels)[elements // 2]) & usable
    alive |= not alive.any()
    samples = rows[alive][:, quiet].reshape(alive.sum(), -1)

    # At first a jammer may hold all the power, which then varies as that of one channel does.
    whitened, freedom = samples, 1
    for _ in range(_ROUNDS):
        sizes = np.vecdot(whitened, whitened, axis=0).real
        usual = np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]
        limit = usual * gammainccinv(freedom, _OUTLIER) / gammaincinv(freedom, 0.5)
        kept = samples[:, sizes <= limit]
        values, axes = np.linalg.eigh(kept @ kept.conj().T / kept.shape[1])
        values = _over_noise(np.maximum(values, 0) + least, kept.shape[1])
        if values[0] == values[-1] and alive.all():
            return Background(np.eye(elements, dtype=complex), kept.shape[1], alive, None, 1.0)
        root = axes * values**-0.5 @ axes.conj().T
        whitened, freedom = root @ samples, len(samples)
    covariance, whitening = np.eye(elements, dtype=complex), np.zeros((elements, elements), complex)
    covariance[np.ix_(alive, alive)] = axes * values @ axes.conj().T
    whitening[np.ix_(alive, alive)] = root
    return Background(covariance, kept.shape[1], alive, whitening, values[-1])


def _over_noise(rising: np.ndarray, samples: int) -> np.ndarray:
    """Eigenvalues over the noise's, with 1 for those that chance alone could have spread so.

    Chance spreads them over (1 ± √(K/L))², by Marchenko and Pastur's law; twice that is allowed.
    """
    spread = (1 + 2 * math.sqrt(len(rising) / samples)) ** 2
    values = rising / rising[rising <= max(spread**2, 2) * rising[0]].mean()
    return np.where((values < spread) & (values > 1 / spread), 1.0, values)
