"""The columns of a hypothesis: the steering vectors, and a basis for each source's mismatch.

Element patterns and a near source multiply the steering vector by a function that changes slowly
across the array, so they add polynomials in the position. Coupling adds what each element hears of
its neighbours. A diffuse source adds about the leading eigenvectors of its covariance.
"""

import math
from typing import NamedTuple

from cogradar.budget import SINE
from cogradar.compiling import lent, subroutine
from cogradar.estimation.diffuse import covariance_root, spread_slopes
from cogradar.estimation.eigen import decompose, leading_vectors
from cogradar.estimation.hypotheses import Cell, Source, view_of, whole_power
from cogradar.estimation.subspace import NoiseModel
from cogradar.linalg import (
    add_scaled,
    complex_matrix,
    gram_of,
    index_vector,
    inner,
    multiply,
    orthonormalise,
    real_matrix,
    real_vector,
    set_scaled,
    squared,
)
from cogradar.physics.aperture import Aperture, distance, response_of
from cogradar.physics.manifold import ACROSS, RADIAL, UPWARD
from cogradar.records import Mismatch, direction_of, is_diffuse, is_distortion
from cogradar.tables import Table
from cogradar.types import ComplexMatrix, FloatMatrix, FloatVector, IndexVector

_MOST_COLUMNS = 48
"""Of all sources' mismatch. A regression costs the cube of their number."""
_DISTORTED_SOURCES = 4
"""Only the first few sources get a distortion. That of a weaker one is lost in their errors."""
_POLYNOMIALS, _HIGHEST_DEGREE = 8, 4
"""On a line that is all up to the fourth degree; on a plane, nearly all up to the third."""


@lent
class Basis(NamedTuple):
    """A source's mismatch columns are orthonormal, and orthogonal to its steering vector."""

    columns: ComplexMatrix
    """[B D]: the unit steering vectors, the mismatch, and the steering vectors' derivatives."""
    owners: IndexVector
    """For each column of B, its source."""
    variances: FloatVector
    """Its prior variance, over its source's power."""
    orders: IndexVector
    """The power of the source's distortion that is in that variance."""
    slopes: FloatMatrix
    """[3 N, K]: those of each source's `Response`."""


@subroutine
def basis_of(
    cell: Cell, sources: Table[Source], mismatch: Mismatch, coupling: ComplexMatrix
) -> Basis:
    """It also fills in each source's gain and curvature."""
    count, elements = len(sources), cell.vectors.shape[1]
    angles, shaped = view_of(cell, mismatch).angles, 0
    if is_distortion(mismatch):
        shaped = min(count, _DISTORTED_SOURCES)
    elif is_diffuse(mismatch):
        shaped = count
    most = min(_MOST_COLUMNS, shaped * (elements - 1))
    columns = complex_matrix(count * (1 + angles) + most, elements)
    derivatives, slopes = complex_matrix(count * angles, elements), real_matrix(3 * count, elements)
    owners, orders = index_vector(count + most), index_vector(count + most)
    variances = real_vector(count + most)
    for n in range(count):
        source = sources[n]
        found = response_of(
            cell.aperture, direction_of(source.bearing), cell.folds[source.fold].cycles
        )
        source.gain = inner(found.vector, found.vector).real + 1e-300
        set_scaled(columns[n], source.gain**-0.5, found.vector)
        for axis in range(angles):
            set_scaled(derivatives[n * angles + axis], source.gain**-0.5, found.derivatives[axis])
        source.curvature = 0.0
        for m in range(elements):
            source.curvature += squared(columns[n, m]) * found.slopes[RADIAL, m] ** 2
            for axis in range(3):
                slopes[3 * n + axis, m] = found.slopes[axis, m]
        owners[n], variances[n] = n, 1.0

    width = count
    for n in range(shaped):
        size = 1 + min((count + most - width) // (shaped - n), elements - 1)
        own = Basis(
            complex_matrix(size, elements),
            owners,
            real_vector(size),
            index_vector(size),
            slopes[3 * n : 3 * n + 3],
        )
        set_scaled(own.columns[0], 1.0, columns[n])
        size = _fill(cell, sources[n], mismatch, coupling, own)
        variances[n] = own.variances[0]
        for k in range(1, size):
            set_scaled(columns[width], 1.0, own.columns[k])
            owners[width], orders[width] = n, own.orders[k]
            variances[width] = own.variances[k] * sources[n].distortion ** own.orders[k]
            width += 1
    for k in range(count * angles):
        set_scaled(columns[width + k], 1.0, derivatives[k])
    columns = columns[: width + count * angles]
    return Basis(columns, owners[:width], variances[:width], orders[:width], slopes)


@subroutine
def _fill(
    cell: Cell, source: Source, mismatch: Mismatch, coupling: ComplexMatrix, own: Basis
) -> int:
    """One source's basis, whose first column is its steering vector. Returns how many are used."""
    own.variances[0] = 1.0
    if mismatch == Mismatch.SMOOTH:
        return _polynomials(own)
    if mismatch == Mismatch.COUPLING:
        return _coupled(own, coupling)
    if mismatch == Mismatch.ANTENNA_GAINS:
        return _by_antenna(own, cell.aperture.slots)
    # A column is needed if its power could show in a signature, or else in what the fit leaves.
    subspace, least = cell.subspace, 1e-6
    if subspace.noise_model != NoiseModel.UNKNOWN:
        least = subspace.noise / math.sqrt(subspace.snapshots) / whole_power(source)
    return _diffuse(
        own, mismatch, view_of(cell, mismatch).angles, source.extent, max(least / 4, 1e-12)
    )


@subroutine
def _keep(own: Basis, count: int, variance: float, order: int) -> int:
    """Take the row `count` for a column, unless it depends on those before. Gives the new count."""
    own.variances[count], own.orders[count] = variance, order
    return count + 1 if orthonormalise(own.columns, count) else count


@subroutine
def _polynomials(own: Basis) -> int:
    """Each degree is half as likely to be large as the one before."""
    columns, slopes, count, size = own.columns, own.slopes, 1, 1e-18
    for m in range(columns.shape[1]):
        for axis in range(3):
            size += squared(columns[0, m]) * slopes[axis, m] ** 2
    for degree in range(1, _HIGHEST_DEGREE + 1):
        for first in range(degree, -1, -1):
            for second in range(degree - first, -1, -1):
                if count == len(columns) or count > _POLYNOMIALS:
                    return count
                scale = size ** (-degree / 2)
                for m in range(columns.shape[1]):
                    monomial = slopes[ACROSS, m] ** first * slopes[RADIAL, m] ** second
                    monomial *= slopes[UPWARD, m] ** (degree - first - second)
                    columns[count, m] = scale * monomial * columns[0, m]
                count = _keep(own, count, 0.5**degree, 1)
    return count


@subroutine
def coupling_of(aperture: Aperture) -> ComplexMatrix:
    """[2 K, K]: mutual coupling to the nearest elements alone, and then by a spherical wave."""
    elements, rows, gains = aperture.elements, aperture.rows, aperture.gains
    size, nearest = len(rows), math.inf
    for m in range(size):
        for k in range(m):
            if distance(elements, rows[m], rows[k]) > 1e-9:
                nearest = min(nearest, distance(elements, rows[m], rows[k]))
    patterns = complex_matrix(2 * size, size)
    for m in range(size):
        for k in range(size):
            apart = distance(elements, rows[m], rows[k])
            if apart > 1e-9:
                ratio = gains[m] * gains[k].conjugate() * (1 / squared(gains[k]))
                wave = complex(math.cos(math.tau * apart), -math.sin(math.tau * apart))
                patterns[m, k] = (nearest / apart) ** 8 * ratio
                patterns[size + m, k] = nearest / apart * wave * ratio
    return patterns


@subroutine
def _coupled(own: Basis, coupling: ComplexMatrix) -> int:
    """C a and C² a for each pattern C: what is passed on once, and twice."""
    columns, count, size = own.columns, 1, coupling.shape[1]
    for start in range(0, len(coupling), size):
        passed = 0
        for order in range(1, 3):
            if count < len(columns):
                set_scaled(
                    columns[count], 1.0, multiply(coupling[start : start + size], columns[passed])
                )
                passed, count = count, _keep(own, count, 1.0, order)
    return count


@subroutine
def _by_antenna(own: Basis, slots: int) -> int:
    """The steering vector on the channels of each transmitter, and then of each receiver."""
    columns, count, receivers = own.columns, 1, own.columns.shape[1] // slots
    for antenna in range(slots + receivers):
        if count < len(columns):
            for m in range(columns.shape[1]):
                is_its = antenna == m // receivers or antenna == slots + m % receivers
                columns[count, m] = columns[0, m] if is_its else 0j
            count = _keep(own, count, 1 / slots if antenna < slots else 1 / receivers, 1)
    return count


@subroutine
def _diffuse(own: Basis, mismatch: Mismatch, angles: int, extent: float, least: float) -> int:
    """The eigenvectors of the covariance beside the steering vector, down to the share `least`."""
    columns, slopes = own.columns, spread_slopes(own.slopes, mismatch, angles)
    root = covariance_root(columns[0], slopes, angles, extent, least, len(columns))
    if len(root) < 2:
        return 1
    own.variances[0] = 0.0
    for k in range(len(root)):
        along = inner(columns[0], root[k])
        own.variances[0] += squared(along)
        add_scaled(root[k], -along, columns[0])
    parts, count = decompose(gram_of(root), math.inf), 1
    while count < min(len(root), len(columns)) and parts.values[count - 1] > least:
        count += 1
    mixtures = complex_matrix(count - 1, len(root))
    leading_vectors(parts, mixtures)
    for k in range(1, count):
        own.variances[k] = parts.values[k - 1]
        for j in range(len(root)):
            add_scaled(columns[k], mixtures[k - 1, j] * own.variances[k] ** -0.5, root[j])
    return count


@subroutine
def cost_of(basis: Basis, sources: int, signatures: int) -> float:
    """Of making a basis, and of regressing every signature on it."""
    (size, elements), width = basis.columns.shape, len(basis.owners)
    making = elements * (3 * SINE * width + size * size + 4 * (width - sources) ** 2)
    regressions = signatures * (
        width * (size + 8) ** 2 / 2 + 3 * size**2 + (size + width) * elements + 20 * SINE
    )
    return float(making + regressions + (size - width) ** 3 + 1000)
