"""Where on the search grid another hypothesis is worth a try.

A grid is [K, G]: unit steering vectors in single precision, which is enough to start a fit from.
"""

import math

import numpy as np

from cogradar.algebra import (
    FIRST,
    add_scaled,
    eliminate,
    gram_of,
    inner,
    orthonormalise,
    zeros,
)
from cogradar.compiling import compilable, compiled
from cogradar.types import ComplexArray, FloatArray, GridArray, IndexArray

_LEAST_LEFT = 1e-3
"""Of a direction's power, once the known sources are projected out."""


@compiled
def beam_powers(rows: ComplexArray, grid: GridArray) -> FloatArray:
    """[R, G]: |rᴴa|², for each of `rows` [R, K] and each direction."""
    single, powers = np.zeros(rows.shape, np.complex64), np.zeros((len(rows), grid.shape[1]))
    for r in range(len(rows)):
        for m in range(rows.shape[1]):
            single[r, m] = rows[r, m].conjugate()
    products = np.dot(single, grid)
    for r in range(len(rows)):
        for g in range(grid.shape[1]):
            powers[r, g] = products[r, g].real ** 2 + products[r, g].imag ** 2
    return powers


@compilable
def _powers_beside(
    known: ComplexArray, more: ComplexArray, grid: GridArray, project: bool
) -> tuple[FloatArray, FloatArray]:
    """The beam powers of the unit vectors along `more`, and what the span of `known` leaves of each
    direction. With `project`, that span is first taken out of `more` too."""
    count, rows = len(known), zeros(len(known) + len(more), known.shape[1])
    for n in range(count):
        add_scaled(rows[n], 1 + 0j, known[n])
        orthonormalise(rows, n)
    for v in range(len(more)):
        row = rows[count + v]
        add_scaled(row, 1 + 0j, more[v])
        for n in range(count * project):
            add_scaled(row, -inner(rows[n], row), rows[n])
        add_scaled(row, complex((inner(row, row).real + 1e-300) ** -0.5 - 1), row)
    powers, left = beam_powers(rows, grid), np.zeros(grid.shape[1])
    for g in range(len(left)):
        left[g] = 1.0
    for n in range(count):
        for g in range(len(left)):
            left[g] -= powers[n, g]
    return powers[count:], left


@compiled
def music_peaks(
    vectors: ComplexArray,
    grid: GridArray,
    preference: FloatArray,
    neighbours: IndexArray,
    floor: float,
    most: int,
) -> IndexArray:
    """The directions of which over `floor` lies in the span of `vectors`, the best first."""
    powers, spectrum = beam_powers(vectors, grid), np.zeros(len(preference))
    for row in powers:
        for g in range(len(spectrum)):
            spectrum[g] += row[g] * preference[g]
    return peaks(spectrum, neighbours, floor, most)


@compiled
def newcomer(
    known: ComplexArray,
    residuals: ComplexArray,
    freedoms: FloatArray,
    grid: GridArray,
    preference: FloatArray,
) -> tuple[float, int]:
    """The direction that explains most of `residuals` beside the `known` sources, and about what it
    would gain in log likelihood."""
    (powers, left), top, highest = _powers_beside(known, residuals, grid, True), 0, 0.0
    for g in range(len(left)):
        total, room = 0.0, max(left[g], _LEAST_LEFT)
        for v in range(len(powers)):  # x / (1 − x) is no less than −ln(1 − x).
            powers[v, g] = min(0.99 * powers[v, g] / room, 0.999)
            total += freedoms[v] * powers[v, g] / (1 - powers[v, g])
        if total * preference[g] > highest:
            total = 0.0
            for v in range(len(powers)):
                total -= freedoms[v] * math.log1p(-powers[v, g])
            if total * preference[g] > highest:
                top, highest = g, total * preference[g]
    return highest / preference[top], top


@compiled
def other_lobes(
    vectors: ComplexArray, floors: FloatArray, grid: GridArray, neighbours: IndexArray, most: int
) -> IndexArray:
    """Pairs [n, g]: where the response resembles source n's by over `floors`[n], others nulled.

    What the others leave of a source lies along its row of the pseudo-inverse of `vectors` [N, K].
    """
    count, inverse, duals = len(vectors), gram_of(vectors), zeros(len(vectors), vectors.shape[1])
    for n in range(count):
        inverse[n, n] *= 1 + 1e-9
    eliminate(inverse, FIRST, count, count, 1e-30)
    for n in range(count):
        for k in range(count):
            add_scaled(duals[n], inverse[k, n], vectors[k])
    powers, left = _powers_beside(vectors, duals, grid, False)
    pairs, found = np.zeros((count * most, 2), np.intp), 0
    for n in range(count):
        for g in range(len(left)):
            powers[n, g] /= max(left[g] + powers[n, g], _LEAST_LEFT)
        for g in peaks(powers[n], neighbours, floors[n], most):
            pairs[found, 0], pairs[found, 1], found = n, g, found + 1
    return pairs[:found]


@compiled
def peaks(values: FloatArray, neighbours: IndexArray, floor: float, most: int) -> IndexArray:
    """The `most` highest local maxima of `values` [G] above `floor`, the highest first."""
    found, count = np.zeros(most + 1, np.intp), 0
    for g in range(len(values)):
        top = values[g] > floor
        for k in range(neighbours.shape[1] * top):
            top = top and values[g] >= values[neighbours[g, k]]
        if top:
            place = count
            while place and values[found[place - 1]] < values[g]:
                found[place], place = found[place - 1], place - 1
            found[place], count = g, min(count + 1, most)
    return found[:count]
