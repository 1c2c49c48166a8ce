"""The channels that a scan holds, as the estimator sees them."""

import math
from typing import NamedTuple

import numpy as np

from cogradar.compiling import compiled, lent, subroutine
from cogradar.linalg import (
    complex_vector,
    index_vector,
    multiply,
    real_matrix,
    real_vector,
    set_scaled,
    single_matrix,
    single_product,
    squared,
)
from cogradar.physics.manifold import Response, response
from cogradar.physics.sphere import Direction
from cogradar.physics.view import Grid, GridPoint, View, ViewRecord
from cogradar.tables import Table
from cogradar.types import (
    ComplexArray,
    ComplexMatrix,
    ComplexVector,
    FloatArray,
    FloatMatrix,
    FloatVector,
    IndexVector,
    SingleComplexMatrix,
)

NO_WHITENING: ComplexArray = np.zeros((0, 0), np.complex128)
_NO_GRID = Grid(GridPoint.table(0), np.zeros((0, 0), np.complex64))


@lent
class Aperture(NamedTuple):
    """K of a view's elements, in the order of a scan's rows."""

    views: Table[ViewRecord]
    """As `View.records`."""
    elements: FloatMatrix
    """Of the whole manifold."""
    rows: IndexVector
    gains: ComplexVector
    whitening: ComplexMatrix
    """[K, K]: what the scan was multiplied by, if its background was not white."""
    slots: int
    """The transmitters that take turns (TDM). Each has as many rows, the first one's first."""
    oversampling: float
    """Spatial: the elements for each independent sample of a diffuse field. 1 on a line at λ/2."""
    dominance: float
    """The most power that the patterns can give one element, over that of all the others."""
    grid: Grid
    """With unit steering vectors on these channels."""
    raised_grid: Grid
    """Of the whole array. Few scans need it, so it is brought onto the channels only then."""

    def steering(self, directions: FloatArray, cycles: FloatArray | float = 0.0) -> ComplexArray:
        """[N, K], for sources whose phase goes on by `cycles` from slot to slot."""
        sources = np.empty((len(directions), 3))
        sources[:, :2], sources[:, 2] = directions, cycles
        vectors = np.empty((len(directions), len(self.rows)), np.complex128)
        _fill_steering(self, sources, vectors)
        return vectors

    def scaled(self, factors: FloatArray | ComplexArray) -> "Aperture":
        """With other gains, for a fit. The grid keeps the old ones."""
        return self._replace(gains=self.gains * factors)


def aperture_of(
    view: View,
    rows: list[int],
    gains: ComplexArray,
    whitening: ComplexArray = NO_WHITENING,
    slots: int = 1,
) -> Aperture:
    """`gains` are those of all the view's elements."""
    indices, own = np.array(rows, np.intp), gains[rows]
    points, steering = view.grid
    is_whole = rows == list(range(len(gains))) and (own == 1).all()
    if not (is_whole and view.manifold.isotropic and not len(whitening)):
        steering = np.empty((len(rows), len(points)), np.complex64)
        project(view.grid.steering, indices, own, whitening, steering)
    dominance = 0.0
    if not view.manifold.isotropic:
        share = float(np.abs(steering).max()) ** 2
        dominance = share / (1 + 1e-5 - share)
    return Aperture(
        view.records,
        view.manifold.elements,
        indices,
        own,
        whitening,
        slots,
        _oversampling(view.positions, indices),
        dominance,
        Grid(points, steering),
        view.raised.grid if view.raised else _NO_GRID,
    )


@compiled
def _oversampling(positions: FloatMatrix, rows: IndexVector) -> float:
    """A diffuse field correlates two elements by sinc(2π d)."""
    total = 0.0
    for i in range(len(rows)):
        for j in range(i):
            phase = math.tau * distance(positions, rows[i], rows[j]) + 1e-9
            total += (math.sin(phase) / phase) ** 2
    return 1 + 2 * total / len(rows)


@subroutine
def distance(elements: FloatMatrix, first: int, second: int) -> float:
    square = 0.0
    for axis in range(3):
        square += (elements[first, axis] - elements[second, axis]) ** 2
    return math.sqrt(square)


@compiled
def project(
    steering: SingleComplexMatrix,
    rows: IndexVector,
    gains: ComplexVector,
    whitening: ComplexMatrix,
    result: SingleComplexMatrix,
) -> None:
    """Fill `result` [K, G] with the unit vectors that these channels make of `steering` [M, G]."""
    size, points = result.shape
    loudest = 0.0
    for k in range(size):
        loudest = max(loudest, abs(gains[k]))
    for k in range(size):
        gain = np.complex64(gains[k] * (1 / loudest))
        for g in range(points):
            result[k, g] = gain * steering[rows[k], g]
    mixed = result
    if len(whitening):
        single = single_matrix(size, size)
        for i in range(size):
            for k in range(size):
                single[i, k] = whitening[i, k]
        mixed = single_product(single, result)
    scales = real_vector(points)
    for k in range(size):
        for g in range(points):
            scales[g] += squared(mixed[k, g])
    for g in range(points):
        scales[g] = 1 / math.sqrt(scales[g] + 1e-30)
    for k in range(size):
        for g in range(points):
            result[k, g] = complex(mixed[k, g].real * scales[g], mixed[k, g].imag * scales[g])


@subroutine
def projected(aperture: Aperture, grid: Grid) -> Grid:
    """A grid of the whole array, on these channels."""
    steering = single_matrix(len(aperture.rows), len(grid.points))
    project(grid.steering, aperture.rows, aperture.gains, aperture.whitening, steering)
    return Grid(grid.points, steering)


@subroutine
def rescaled(aperture: Aperture, scales: FloatVector) -> Aperture:
    """Once each row has been multiplied by its entry of `scales`."""
    size = len(scales)
    gains, factors, own = complex_vector(size), complex_vector(size), index_vector(size)
    for k in range(size):
        gains[k], factors[k], own[k] = aperture.gains[k] * scales[k], scales[k], k
    steering = single_matrix(size, len(aperture.grid.points))
    project(aperture.grid.steering, own, factors, aperture.whitening, steering)
    return Aperture(
        aperture.views,
        aperture.elements,
        aperture.rows,
        gains,
        aperture.whitening,
        aperture.slots,
        aperture.oversampling,
        aperture.dominance,
        Grid(aperture.grid.points, steering),
        aperture.raised_grid,
    )


@subroutine
def response_of(aperture: Aperture, direction: Direction, cycles: float) -> Response:
    """For a source whose phase goes on by `cycles` from slot to slot."""
    found = response(aperture.elements, aperture.rows, aperture.gains, direction)
    if cycles or len(aperture.whitening):
        for vector in (found.vector, found.derivatives[0], found.derivatives[1]):
            turn_slots(vector, aperture.slots, cycles)
            if len(aperture.whitening):
                set_scaled(vector, 1.0, multiply(aperture.whitening, vector))
    return found


@subroutine
def turn_slots(vector: ComplexVector, slots: int, cycles: float) -> None:
    """Turn each slot's channels by `cycles` more than the last one's."""
    size = len(vector) // slots
    for slot in range(1, slots):
        part, phase = vector[slot * size : (slot + 1) * size], math.tau * cycles * slot
        set_scaled(part, complex(math.cos(phase), math.sin(phase)), part)


@compiled
def _fill_steering(aperture: Aperture, sources: FloatMatrix, vectors: ComplexMatrix) -> None:
    for n in range(len(sources)):
        found = response_of(aperture, (sources[n, 0], sources[n, 1]), sources[n, 2])
        set_scaled(vectors[n], 1.0, found.vector)


@subroutine
def beam_powers(rows: ComplexMatrix, steering: SingleComplexMatrix) -> FloatMatrix:
    """[R, G]: |rᴴa|², for each of `rows` [R, K] and each direction of a grid."""
    single = single_matrix(len(rows), len(steering))
    powers = real_matrix(len(rows), steering.shape[1])
    for r in range(len(rows)):
        for m in range(len(steering)):
            single[r, m] = rows[r, m].conjugate()
    if len(rows):
        products = single_product(single, steering)
        for r in range(len(rows)):
            for g in range(steering.shape[1]):
                powers[r, g] = squared(products[r, g])
    return powers
