"""From a scan as sent to the covariance that perception expects, and back again for weights."""

import numpy as np

from cogradar.errors import ScanError
from cogradar.messages.config import RadarConfig
from cogradar.messages.scan import Scan
from cogradar.perception.fitting import Observation
from cogradar.physics.signals import sample_covariance
from cogradar.types import ComplexArray, IndexArray

_NOISE_FLOOR = 1e-10
"""Of the mean power. It makes noiseless and singular covariances ordinary input."""
_ROUNDING = 1e-3
"""How far a covariance may be from Hermitian and positive, for the digits that it was saved to."""


class Receiver:
    """Applies the calibration and evens out the noise, which leaves each element a known gain."""

    def __init__(self, config: RadarConfig) -> None:
        self._config = config
        self.size = len(config.array.positions())
        calibration = np.ones(self.size, np.complex128)
        if config.array.calibration is not None:
            calibration = np.array(config.array.calibration).view(np.complex128)[:, 0]
        gains = np.ones(self.size)
        if config.noise_power is not None:
            gains = 1 / (np.abs(calibration) * np.sqrt(config.noise_power))
            gains /= np.sqrt(np.mean(gains**2))
        self.view = config.view(gains)
        self.factors: ComplexArray = calibration * gains
        """[M]: what each element's samples are multiplied by."""
        self._ideal = bool((self.factors == 1).all())

    def rows(self, scan: Scan, commanded: list[int]) -> list[int]:
        """The element of each row of `scan`."""
        if (elements := scan.elements) is None:
            whole = not isinstance(scan.samples, bytes) and len(scan.samples) == self.size
            return list(range(self.size)) if whole else commanded
        if min(elements) < 0 or max(elements) >= self.size:
            unknown = next(each for each in elements if not 0 <= each < self.size)
            raise ScanError(f"elements: {unknown} is unknown; they run from 0 to {self.size - 1}")
        if len(set(elements)) < len(elements):
            repeated = next(each for each in elements if elements.count(each) > 1)
            raise ScanError(f"elements: {repeated} is repeated; name each row's element once")
        if len(elements) <= self.view.angles:
            raise ScanError("elements: azimuth and elevation need at least 3")
        return elements

    def observe(self, scan: Scan, rows: list[int], known_misfit: float) -> Observation | None:
        """The scan's covariance, at a mean power of 1; None if it holds nothing but zeros."""
        elements, matrix = np.array(rows), scan.matrix(len(rows))
        if scan.iq is None:
            assert scan.snapshots is not None
            covariance, snapshots = _positive(matrix), scan.snapshots
        elif self._config.remove_dc:
            covariance = sample_covariance(matrix - matrix.mean(axis=1, keepdims=True))
            snapshots = matrix.shape[1] - 1
        else:
            covariance, snapshots = sample_covariance(matrix), matrix.shape[1]
        if covariance.trace().real < 1e-28:
            return None
        if not self._ideal:
            covariance *= np.outer(self.factors[elements], self.factors[elements].conj())
        covariance *= len(rows) / covariance.trace().real
        covariance.ravel()[:: len(rows) + 1] += _NOISE_FLOOR
        independent = max(snapshots / self._config.oversampling, 1.0)
        return Observation(self.view, elements, covariance, independent, known_misfit)

    def calibrated_covariance(self, full_scan: Observation) -> ComplexArray:
        """What a network is trained on: calibrated, with the elements in their own order."""
        order, gains = np.argsort(full_scan.elements), self.view.gains
        covariance: ComplexArray = full_scan.covariance[order][:, order] / np.outer(gains, gains)
        return covariance

    def as_sent(self, weights: ComplexArray, elements: IndexArray) -> list[tuple[float, float]]:
        """`weights`, changed to apply to the samples as the front end sends them."""
        if not self._ideal:
            weights = weights * self.factors[elements].conj()
        return [(weight.real, weight.imag) for weight in weights.tolist()]


def _positive(covariance: ComplexArray) -> ComplexArray:
    """`covariance`, with its rounding errors buried under a floor of noise."""
    if np.abs(covariance - covariance.conj().T).max() > _ROUNDING:
        raise ScanError("covariance: it is not Hermitian; send X Xᴴ / snapshots")
    hermitian: ComplexArray = (covariance + covariance.conj().T) / 2
    eigenvalues = np.linalg.eigvalsh(hermitian)
    if eigenvalues[0] < -_ROUNDING * max(eigenvalues[-1], 0):
        raise ScanError("covariance: it has a negative eigenvalue; send X Xᴴ / snapshots")
    return hermitian + 100 * max(-eigenvalues[0], 0) * np.eye(len(hermitian))
