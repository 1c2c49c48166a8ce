"""From a scan as sent to the covariance that perception expects, and back again for weights."""

import math
from typing import NamedTuple

import numpy as np

from cogradar.algebra import compiled
from cogradar.errors import ScanError
from cogradar.messages.config import RadarConfig
from cogradar.messages.scan import REAL_ONLY, Scan
from cogradar.perception.manifold import Manifold
from cogradar.physics.signals import unit_covariance
from cogradar.types import ComplexArray, IndexArray

_NOISE_FLOOR = 1e-10
"""Of the mean power. It makes noiseless and singular covariances ordinary input."""
_ROUNDING = 1e-3
"""How far a covariance may be from Hermitian and positive, for the digits that it was saved to."""


class Reading(NamedTuple):
    rows: list[int]
    covariance: ComplexArray
    """With equal noise and a mean power of 1."""
    snapshots: float
    """Independent ones."""
    faintest: float
    """The least power of any row; 0 if the scan holds nothing but zeros."""


class Receiver:
    """Applies the calibration and evens out the noise, which leaves each element a known gain."""

    def __init__(self, config: RadarConfig) -> None:
        self._config, view = config, config.view()
        self.size = len(view.positions)
        self.everything = sorted(set(range(self.size)) - set(config.switch.never_on))
        """The elements of a full scan."""
        calibration = np.ones(self.size, np.complex128)
        if config.array.calibration is not None:
            calibration = np.array(config.array.calibration).view(np.complex128)[:, 0]
        gains = np.ones(self.size)
        if config.noise_power is not None:
            gains = 1 / (np.abs(calibration) * np.sqrt(config.noise_power))
            gains /= np.sqrt(np.mean(gains**2))
        self.manifold = Manifold(view, gains.astype(np.complex128))
        self.factors: ComplexArray = calibration * gains
        """[M]: what each element's samples are multiplied by."""
        self._ideal = bool((self.factors == 1).all())

    def read(self, scan: Scan, commanded: list[int]) -> Reading:
        rows = self._rows(scan, commanded)
        matrix, remove_dc = scan.matrix(len(rows)), self._config.remove_dc
        if scan.iq is None:
            assert scan.snapshots is not None
            covariance, snapshots = _positive(matrix), scan.snapshots
        else:
            covariance, real_sum, imag_sum = unit_covariance(matrix, remove_dc)
            snapshots = matrix.shape[1] - remove_dc
            if not real_sum + imag_sum < math.inf:
                raise _not_finite("iq", matrix)
            if real_sum and not imag_sum:
                raise ScanError(f"iq: {REAL_ONLY}")
        if not self._ideal:
            factors = self.factors[rows] / np.abs(self.factors[rows]).max()
            covariance *= np.outer(factors, factors.conj())
        faintest = _normalise(covariance)
        return Reading(rows, covariance, max(snapshots / self._config.oversampling, 1.0), faintest)

    def as_sent(self, weights: ComplexArray, elements: IndexArray) -> list[list[float]]:
        """`weights`, changed to apply to the samples as the front end sends them."""
        if not self._ideal:
            weights = weights * self.factors[elements].conj()
        pairs: list[list[float]] = np.ndarray((len(weights), 2), float, weights).tolist()
        return pairs

    def _rows(self, scan: Scan, commanded: list[int]) -> list[int]:
        """The element of each row of `scan`."""
        if (elements := scan.elements) == commanded:
            return commanded
        if elements is None:
            if (count := scan.rows) == len(commanded):
                return commanded
            if count == len(self.everything):
                return self.everything
            return list(range(self.size)) if count == self.size else commanded
        if min(elements) < 0 or max(elements) >= self.size:
            unknown = next(each for each in elements if not 0 <= each < self.size)
            raise ScanError(f"elements: {unknown} is unknown; they run from 0 to {self.size - 1}")
        if len(set(elements)) < len(elements):
            repeated = next(each for each in elements if elements.count(each) > 1)
            raise ScanError(f"elements: {repeated} is repeated; name each row's element once")
        if len(elements) <= self.manifold.view.angles:
            raise ScanError("elements: azimuth and elevation need at least 3")
        return elements


@compiled
def _normalise(covariance: ComplexArray) -> float:
    """Scale in place to a mean power of 1, and return the least. Zeros become white noise."""
    size, total, least = len(covariance), 0.0, math.inf
    for i in range(size):
        total, least = total + covariance[i, i].real, min(least, covariance[i, i].real)
    heard = total > 1e-34  # Less is the rounding that remove_dc leaves of a constant.
    scale = size / total if heard else 0.0
    for i in range(size):
        for j in range(size):
            covariance[i, j] *= scale
        covariance[i, i] += _NOISE_FLOOR if heard else 1.0
    return least * scale + _NOISE_FLOOR * heard


def _not_finite(field: str, matrix: ComplexArray) -> ScanError:
    row, column = np.argwhere(~(np.abs(matrix.view(np.float64)) < 1e290))[0]
    return ScanError(f"{field}: row {row}, column {column // 2} is NaN or infinite")


def _positive(matrix: ComplexArray) -> ComplexArray:
    """A covariance as sent, with its rounding errors buried under a floor of noise."""
    parts = matrix.view(np.float64)
    if not (peak := np.abs(parts).max()) < 1e290:
        raise _not_finite("covariance", matrix)
    covariance = (parts / (peak or 1.0)).view(np.complex128)
    if np.abs(covariance - covariance.conj().T).max() > _ROUNDING:
        raise ScanError("covariance: it is not Hermitian; send X Xᴴ / snapshots")
    hermitian: ComplexArray = np.ascontiguousarray(covariance + covariance.conj().T) / 2
    eigenvalues = np.linalg.eigvalsh(hermitian)
    if eigenvalues[0] < -_ROUNDING * max(eigenvalues[-1], 0):
        raise ScanError("covariance: it has a negative eigenvalue; send X Xᴴ / snapshots")
    return hermitian + 100 * max(-eigenvalues[0], 0) * np.eye(len(hermitian))
