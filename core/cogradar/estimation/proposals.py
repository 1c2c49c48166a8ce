"""Where on the search grid another hypothesis is worth a try."""

import numpy as np

from cogradar.algebra import add_scaled, inner, orthonormalise, squared, zeros
from cogradar.compiling import compiled
from cogradar.types import ComplexArray, FloatArray, IndexArray


@compiled
def explained(grid: ComplexArray, known: ComplexArray, vectors: ComplexArray) -> FloatArray:
    """[G, V]: the share of each of `vectors` [V, K] that each direction of `grid` [G, K] explains.

    The span of the `known` steering vectors [N, K] is first projected out of both.
    """
    count, elements = known.shape
    rows = zeros(count + len(vectors), elements)
    for n in range(count):
        add_scaled(rows[n], 1 + 0j, known[n])
        orthonormalise(rows, n)
    for v in range(len(vectors)):
        row = rows[count + v]
        add_scaled(row, 1 + 0j, vectors[v])
        for n in range(count):
            add_scaled(row, -inner(rows[n], row), rows[n])
        add_scaled(row, complex((inner(row, row).real + 1e-300) ** -0.5 - 1), row)
    shares, length = np.zeros((len(grid), len(vectors))), inner(grid[0], grid[0]).real
    for g in range(len(grid)):
        left = length
        for n in range(count):
            left -= squared(inner(rows[n], grid[g]))
        for v in range(len(vectors)):
            shares[g, v] = squared(inner(rows[count + v], grid[g])) / max(left, 1e-3 * length)
    return shares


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
