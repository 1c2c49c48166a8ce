"""From a scan as sent to the covariance that the estimator expects, and back again for weights."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cogradar.antennas import manifold_of
from cogradar.errors import ScanError
from cogradar.loop.samples import normalise, statistics
from cogradar.messages.config import RadarConfig
from cogradar.messages.scan import REAL_ONLY, Scan
from cogradar.physics.view import Aperture, View
from cogradar.types import ComplexArray

_ROUNDING = 1e-3
"""How far a covariance may be from Hermitian and positive, for the digits that it was saved to."""
_KEPT_APERTURES = 4


class Reading(NamedTuple):
    rows: list[int]
    covariance: ComplexArray
    """With equal noise, as far as the config knows, and a mean power of 1."""
    snapshots: float
    """Independent ones."""
    faintest: float
    """The least power of any row; 0 if the scan holds nothing but zeros."""
    means: ComplexArray | None
    """Of the rows, on the same scale; None for a covariance, and with `remove_dc`."""
    clipped: float
    """The share of the samples that sit on a converter's rails."""


class Receiver:
    """Applies the calibration and evens out the noise, which leaves each element a known gain."""

    def __init__(self, config: RadarConfig) -> None:
        self._config, self.view = (
            config,
            View(manifold_of(config.array), config.field_of_view.sector),
        )
        self.size = len(self.view.positions)
        self.off = frozenset(config.switch.never_on)
        self.everything = sorted(set(range(self.size)) - self.off)
        """The elements of a full scan."""
        calibration = np.ones(self.size, np.complex128)
        if config.array.calibration is not None:
            calibration = np.array(config.array.calibration).view(np.complex128)[:, 0]
        gains = 1 / (np.abs(calibration) * np.sqrt(config.noise_power or 1.0))
        self.gains: ComplexArray = (gains / np.sqrt(np.mean(gains**2))).astype(np.complex128)
        self.factors: ComplexArray = calibration * self.gains
        """[M]: what each element's samples are multiplied by."""
        self._ideal = bool((self.factors == 1).all())
        view, known = self.view, self.gains
        self.aperture = lru_cache(_KEPT_APERTURES)(
            lambda *rows: Aperture(view, list(rows), known[list(rows)])
        )
        """For these elements. The last few are kept, since a radar runs them scan after scan."""

    def read(self, scan: Scan, commanded: list[int]) -> Reading:
        if scan.cube is not None:
            raise ScanError("cube: this radar's config has no waveform; add one, or send iq")
        rows = self._rows(scan, commanded)
        matrix, remove_dc = scan.matrix(len(rows)), self._config.remove_dc
        if scan.iq is None:
            assert scan.snapshots is not None
            covariance, snapshots = _positive(scan, matrix), scan.snapshots
            means, clipped = np.zeros(len(rows), np.complex128), 0.0
        else:
            covariance, means, clipped, real_sum, imag_sum = statistics(matrix, remove_dc)
            snapshots = matrix.shape[1] - remove_dc
            if not real_sum + imag_sum < math.inf:
                raise _not_finite(scan, matrix)
            if real_sum and not imag_sum:
                raise ScanError(f"iq: {REAL_ONLY}")
        if not self._ideal:
            factors = self.factors[rows] / np.abs(self.factors[rows]).max()
            covariance *= np.outer(factors, factors.conj())
            means *= factors
        faintest = normalise(covariance, means)
        independent = max(snapshots / self._config.oversampling, 1.0)
        has_means = scan.iq is not None and not remove_dc
        return Reading(
            rows, covariance, independent, faintest, means if has_means else None, clipped
        )

    def as_sent(self, weights: ComplexArray, elements: list[int]) -> list[list[float]]:
        """`weights`, changed to apply to the samples as the front end sends them."""
        if not self._ideal:
            weights = weights * self.factors[elements].conj()
        pairs: list[list[float]] = np.ndarray((len(weights), 2), float, weights).tolist()
        return pairs

    def _rows(self, scan: Scan, commanded: list[int]) -> list[int]:
        """The element of each row of `scan`."""
        if scan.elements == commanded:
            return commanded
        rows = antennas_in(
            "elements", scan.elements, scan.rows, commanded, self.everything, self.size
        )
        if len(rows) <= self.view.angles:
            raise ScanError("elements: azimuth and elevation need at least 3")
        return rows


def antennas_in(
    key: str,
    named: list[int] | None,
    count: int | None,
    commanded: list[int],
    full: list[int],
    size: int,
) -> list[int]:
    """Those of the `size` that a scan holds: as `named`, or else as their `count` suggests."""
    if named is None:
        if count == len(commanded):
            return commanded
        if count == len(full):
            return full
        return list(range(size)) if count == size else commanded
    if min(named) < 0 or max(named) >= size:
        unknown = next(each for each in named if not 0 <= each < size)
        raise ScanError(f"{key}: {unknown} is unknown; they run from 0 to {size - 1}")
    if len(set(named)) < len(named):
        repeated = next(each for each in named if named.count(each) > 1)
        raise ScanError(f"{key}: {repeated} is repeated; name each row's {key[:-1]} once")
    return named


def _not_finite(scan: Scan, matrix: ComplexArray) -> ScanError:
    row, column = np.argwhere(~(np.abs(matrix.view(np.float64)) < 1e290))[0]
    hint = "; are the bytes little-endian complex64?" * isinstance(scan.samples, bytes)
    return ScanError(f"{scan.field}: row {row}, column {column // 2} is NaN or infinite{hint}")


def _positive(scan: Scan, matrix: ComplexArray) -> ComplexArray:
    """A covariance as sent, with its rounding errors buried under a floor of noise."""
    parts = matrix.view(np.float64)
    if not (peak := np.abs(parts).max()) < 1e290:
        raise _not_finite(scan, matrix)
    covariance = (parts / (peak or 1.0)).view(np.complex128)
    if np.abs(covariance - covariance.conj().T).max() > _ROUNDING:
        raise ScanError("covariance: it is not Hermitian; send X Xᴴ / snapshots")
    if peak and np.abs(covariance.diagonal()).max() < _ROUNDING:
        raise ScanError("covariance: its diagonal is zero; put the autocorrelations back")
    hermitian: ComplexArray = np.ascontiguousarray(covariance + covariance.conj().T) / 2
    eigenvalues = np.linalg.eigvalsh(hermitian)
    if eigenvalues[0] < -_ROUNDING * max(eigenvalues[-1], 0):
        raise ScanError("covariance: it has a negative eigenvalue; send X Xᴴ / snapshots")
    return hermitian + 100 * max(-eigenvalues[0], 0) * np.eye(len(hermitian))
