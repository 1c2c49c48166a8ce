"""A scan of snapshots, or their covariance, is one cell."""

import math
from dataclasses import dataclass

import numpy as np

from cogradar.antennas import Antennas, Subarray
from cogradar.budget import CALL, Budget
from cogradar.compiling import compiled, subroutine
from cogradar.errors import ScanError
from cogradar.estimation.estimator import Cells
from cogradar.estimation.scene import NO_DETECTIONS, NO_FOLDS, Scene, directions_in
from cogradar.estimation.subspace import NoiseModel
from cogradar.front_ends.health import SILENT, clipped_share, doubt, of_each_source, silent_elements
from cogradar.front_ends.reading import FrontEnd, Reading, antennas_in
from cogradar.linalg import complex_matrix, outer_products, squared
from cogradar.messages.config import RadarConfig
from cogradar.messages.scan import REAL_ONLY, Scan
from cogradar.physics.sphere import unit_vectors
from cogradar.priors import MAX_SOURCES, SURE
from cogradar.records import NO_COLUMN, Detection, is_diffuse
from cogradar.tables import Table
from cogradar.tracking.tracks import Lifetime
from cogradar.types import ComplexArray, ComplexMatrix, ComplexVector

_ROUNDING = 1e-3
"""How far a covariance may be from Hermitian and positive, for the digits that it was saved to."""
_NOTABLE_MISMATCH = 0.02**2
"""A good calibration leaves less."""
_NONE: frozenset[int] = frozenset()


@dataclass(slots=True)
class SnapshotReading(Reading):
    """Its fingerprint is [1, K, K]: the covariance, calibrated and with a mean power of 1."""

    snapshots: float
    """Independent ones."""
    means: ComplexArray
    """Of the rows, on the same scale; zeros for a covariance, and with `remove_dc`."""
    offset: float
    """The power of the mean of those."""


class Snapshots(FrontEnd[SnapshotReading]):
    full_scans_need_no_tracks = True

    def __init__(self, config: RadarConfig, antennas: Antennas) -> None:
        super().__init__(antennas)
        self._remove_dc, self._oversampling = config.remove_dc, config.oversampling
        self.lifetime = Lifetime(config.coast_scans, 2 * MAX_SOURCES, 0.0, 0.0)
        self.least_operations = antennas.receivers**2 * (
            antennas.receivers + antennas.view.grid_size / 8
        )

    def reading_operations(self, scan: Scan) -> float:
        return _operations(self.antennas.receivers, scan.size)

    def read(
        self, scan: Scan, commanded: Subarray, velocity: list[float] | None, budget: Budget
    ) -> SnapshotReading:
        if scan.cube is not None:
            raise ScanError("cube: this radar's config has no waveform; add one, or send iq")
        antennas = self.antennas
        rows = antennas_in(
            "elements",
            scan.elements,
            scan.rows,
            commanded.elements,
            antennas.full.elements,
            antennas.receivers,
        )
        if len(rows) <= antennas.view.angles:
            raise ScanError("elements: azimuth and elevation need at least 3")
        matrix, size = scan.matrix(len(rows)), len(rows)
        covariance, means = np.empty((1, size, size), np.complex128), np.zeros(size, np.complex128)
        factors = antennas.factors[:size] if antennas.is_calibrated else antennas.factors[rows]
        if scan.iq is None:
            assert scan.snapshots is not None
            covariance[0], snapshots, clipped = _positive(scan, matrix), scan.snapshots, 0.0
            faintest, offset = _calibrate(covariance[0], means, factors)
            budget.left -= 10 * size**3
        else:
            real_sum, imag_sum, clipped, faintest, offset = _measure(
                matrix, self._remove_dc, factors, covariance[0], means
            )
            snapshots = matrix.shape[1] - self._remove_dc
            if not real_sum + imag_sum < math.inf:
                raise _not_finite(scan, matrix)
            if real_sum and not imag_sum:
                raise ScanError(f"iq: {REAL_ONLY}")
        spent = _operations(size, matrix.size)
        budget.left = max(budget.left - spent, spent)
        silent, is_blank = _NONE, False
        if faintest < SILENT:
            silent = silent_elements(rows, covariance[0].diagonal().real)
            is_blank = not covariance.any()
        subarray = commanded if rows is commanded.elements else Subarray(rows)
        independent = max(snapshots / self._oversampling, 1.0)
        return SnapshotReading(
            subarray, covariance, silent, is_blank, clipped, independent, means, offset
        )

    def cells(self, reading: SnapshotReading, unused: frozenset[int], whiten: bool = True) -> Cells:
        """With too few elements, or with zeros, the cell holds white noise."""
        rows, data = reading.subarray.elements, reading.fingerprint
        places = [place for place, row in enumerate(rows) if row not in unused] if unused else rows
        if reading.is_blank or len(places) <= self.antennas.view.angles:
            data = np.eye(len(rows), dtype=complex)[None]
        elif len(places) < len(rows):
            rows, data = [rows[place] for place in places], data[0][np.ix_(places, places)][None]
            data = np.ascontiguousarray(data * (len(rows) / data[0].trace().real))
        return Cells(self.antennas.aperture(1, *rows), data, reading.snapshots, False, NO_FOLDS)

    def detections(
        self, reading: SnapshotReading, scene: Scene | None, jamming: Scene | None, budget: Budget
    ) -> Table[Detection]:
        if scene is None:
            return NO_DETECTIONS
        is_whole = len(reading.means) == scene.cells.data.shape[2]
        if not is_whole or 4 * reading.offset > scene.faintest:
            scene.is_plain &= is_whole
            if reading.snapshots > 1:
                budget.left -= 30 * CALL + 2 * reading.fingerprint.size * scene.summary.sources
                self._doubt_offsets(reading, scene)
        return scene.detections

    def _doubt_offsets(self, reading: SnapshotReading, scene: Scene) -> None:
        """An offset is constant and alike in all channels. So is a still reflector at broadside."""
        view, found, noise = self.antennas.view, scene.detections, scene.summary.noise
        used = [reading.subarray.elements.index(row) for row in scene.cells.aperture.rows.tolist()]
        means = reading.means[used] / math.sqrt(
            reading.fingerprint[0].diagonal()[used].real.mean() or 1
        )
        # For all that its error bars can tell, it must reach every element at once.
        variances = np.maximum(
            found["bearing"]["across_variance"], found["bearing"]["upward_variance"]
        )
        slack = 3 * np.maximum(np.sqrt(variances), view.beamwidth / 500)
        paths = (view.positions @ unit_vectors(directions_in(found)).T).std(axis=0)
        is_suspect = (paths < slack * view.radius) & (found["column"] != NO_COLUMN)
        is_suspect &= found["snr"] * noise < 4 * abs(means.mean()) ** 2
        if not is_suspect.any():
            return
        beams = np.linalg.pinv(scene.aperture.steering(scene.best_fit().directions).T)[
            found["column"]
        ]
        constant = np.abs(beams @ (means * scene.scales)) ** 2
        shares = np.minimum(constant / np.vecdot(beams, beams @ scene.covariance).real, 1.0)
        is_suspect &= (1 - shares) ** (reading.snapshots - 1) <= 1 - SURE  # Not so by chance.
        is_suspect &= constant > found["snr"] * noise / 2
        starts = np.flatnonzero(found["is_likeliest"])
        which = of_each_source(found, np.logical_or.reduceat(is_suspect, starts))
        doubt(found, which)
        found["is_offset"] = which
        scene.is_plain &= not which.any()

    def warnings(
        self, reading: SnapshotReading, scene: Scene | None, detections: Table[Detection]
    ) -> list[str]:
        assert scene
        summary, found, elements = scene.summary, [], scene.cells.data.shape[2]
        has_floor = summary.noise_model != NoiseModel.UNKNOWN
        if detections["is_offset"].any():
            found.append(
                "a constant source at broadside may be an offset in the samples, or a still "
                "reflector; if it is an offset, set remove_dc"
            )
        # Noise alone leaves K times a signature's variance, give or take.
        if has_floor and summary.mismatch_share > max(
            _NOTABLE_MISMATCH, 3 * elements * summary.noise_variance
        ):
            found.append(
                f"the array model fits poorly ({math.sqrt(summary.mismatch_share):.0%} rms), so "
                "the standard deviations are wider: check the calibration and the positions, or "
                "expect multipath"
            )
        if is_diffuse(summary.mismatch):
            found.append("a source is spread in angle or frequency, and its error bars cover that")
        if summary.is_undirected:
            found.append(
                "there is power with no sure direction: check the calibration and the positions, "
                "and for offsets set remove_dc"
            )
        if summary.sources == MAX_SOURCES:
            found.append(f"the list is full: there may be more than {MAX_SOURCES} sources")
        elif summary.noise_model == NoiseModel.COLOURED:
            found.append(
                "the background is not white noise: the array may be full, with as many sources as "
                "elements; or check oversampling, or expect clutter"
            )
        elif has_floor and 1 < summary.rank == elements - 1:
            found.append(f"the array is full: {elements} elements cannot show more sources")
        return found


def _operations(rows: int, samples: int) -> float:
    return samples * (10 + rows / 6)


@compiled
def _measure(
    samples: ComplexMatrix,
    remove_dc: bool,
    factors: ComplexVector,
    covariance: ComplexMatrix,
    means: ComplexVector,
) -> tuple[float, float, float, float, float]:
    """Fill `covariance` and `means`. Returns the sums of |Re X| and |Im X|, in which a NaN or an
    infinity shows; the share that is clipped; and what `_calibrate` does."""
    rows, snapshots = samples.shape
    real_sum = imag_sum = 0.0
    for i in range(rows):
        for t in range(snapshots):
            real_sum += abs(samples[i, t].real)
            imag_sum += abs(samples[i, t].imag)
    scaled, scale = complex_matrix(rows, snapshots), 1 / max(real_sum + imag_sum, 1e-300)
    for i in range(rows):
        first = samples[i, 0] if remove_dc else 0j  # So that a constant leaves exact zeros.
        for t in range(snapshots):
            own = samples[i, t] - first
            scaled[i, t] = complex(own.real * scale, own.imag * scale)
        means[i] = _mean(scaled[i])
        if remove_dc:
            for t in range(snapshots):
                scaled[i, t] -= means[i]
            means[i] = 0
    outer_products(scaled, 1 / snapshots, covariance)
    faintest, offset = _calibrate(covariance, means, factors)
    return real_sum, imag_sum, clipped_share(samples), faintest, offset


@subroutine
def _mean(values: ComplexVector) -> complex:
    real = imag = 0.0
    for t in range(len(values)):
        real += values[t].real
        imag += values[t].imag
    return complex(real / len(values), imag / len(values))


@compiled
def _calibrate(
    covariance: ComplexMatrix, means: ComplexVector, factors: ComplexVector
) -> tuple[float, float]:
    """Apply `factors` in place, and scale to a mean power of 1.

    Returns the least power of a row, and the power of the mean of `means`.
    """
    size, total = len(covariance), 0.0
    for i in range(size):
        total += covariance[i, i].real * squared(factors[i])
    scale = size / total if total > 1e-200 else 0.0
    faintest = math.inf
    for i in range(size):
        for j in range(size):
            covariance[i, j] *= factors[i] * factors[j].conjugate() * scale
        means[i] *= factors[i] * math.sqrt(scale)
        faintest = min(faintest, covariance[i, i].real)
    return faintest, squared(_mean(means))


def _not_finite(scan: Scan, matrix: ComplexArray) -> ScanError:
    row, column = np.argwhere(~(np.abs(matrix.view(np.float64)) < 1e290))[0]
    hint = "; are the bytes little-endian complex64?" if isinstance(scan.samples, bytes) else ""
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
