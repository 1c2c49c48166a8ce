"""All eigenvalues of a covariance, and later its few leading eigenvectors.

A full eigendecomposition spends most of its time on the noise eigenvectors, which nothing needs.
So R = Q T Qᴴ is reduced to a real tridiagonal T once, and inverse iteration on T gives the vectors
that are asked for. With few snapshots R = F Fᴴ has a low rank, and the smaller FᴴF stands for it.
"""

from typing import NamedTuple

import numpy as np

from cogradar.compiling import lent, subroutine
from cogradar.linalg import (
    LOWER,
    add_scaled,
    complex_matrix,
    complex_vector,
    copy_into,
    dstein,
    dsterf,
    integers,
    orthonormalise,
    outer_products,
    real_matrix,
    real_vector,
    zhetrd,
    zpstrf,
)
from cogradar.types import ComplexMatrix, ComplexVector, FloatVector

NOISE_FLOOR = 1e-10
"""Of the mean power. On the diagonal, it makes noiseless and singular covariances ordinary."""
_WORTH_FACTORING = 48
"""Elements beyond the snapshots. With fewer, finding F takes longer than it saves."""


@lent
class Decomposition(NamedTuple):
    values: FloatVector
    """[M]: R's eigenvalues, the largest first."""
    factor: ComplexMatrix
    """Fᴴ, or no rows."""
    reflectors: ComplexMatrix
    scales: ComplexVector
    """Q, as Householder's."""
    diagonal: FloatVector
    beside: FloatVector
    rising: FloatVector
    """T, and its eigenvalues."""


@subroutine
def decompose(covariance: ComplexMatrix, snapshots: float) -> Decomposition:
    """`covariance` has the `NOISE_FLOOR` on its diagonal."""
    elements, factor = len(covariance), complex_matrix(0, 0)
    if elements > snapshots + _WORTH_FACTORING:
        factor = _factor(covariance)
        reflectors = complex_matrix(len(factor), len(factor))
        outer_products(factor, 1.0, reflectors)
    else:
        reflectors = complex_matrix(elements, elements)
        copy_into(reflectors, covariance)
    size, parts = len(reflectors), real_matrix(4, len(reflectors))
    diagonal, beside, rising, scratch = parts[0], parts[1], parts[2], parts[3]
    scales, work = complex_vector(size), complex_vector(32 * size)
    n, lower, room, info = integers(size, LOWER, len(work), 0)
    zhetrd(
        lower.ctypes, n.ctypes, reflectors.ctypes, n.ctypes, diagonal.ctypes, beside.ctypes,
        scales.ctypes, work.ctypes, room.ctypes, info.ctypes,
    )  # fmt: skip
    for m in range(size):
        rising[m], scratch[m] = diagonal[m], beside[m]
    dsterf(n.ctypes, rising.ctypes, scratch.ctypes, info.ctypes)
    values, floor = real_vector(elements), NOISE_FLOOR if len(factor) else 0.0
    for m in range(elements):
        values[m] = max(floor + (rising[size - 1 - m] if m < size else 0.0), 1e-14)
    return Decomposition(values, factor, reflectors, scales, diagonal, beside, rising)


@subroutine
def _factor(covariance: ComplexMatrix) -> ComplexMatrix:
    """Fᴴ, by Cholesky's method with pivoting."""
    size, upper = len(covariance), complex_matrix(len(covariance), len(covariance))
    copy_into(upper, covariance)
    for m in range(size):
        upper[m, m] -= NOISE_FLOOR
    pivots, tolerance, work = np.zeros(size, np.int32), real_vector(1), real_vector(2 * size)
    tolerance[0] = NOISE_FLOOR / 100
    n, lower, rank, info = integers(size, LOWER, 0, 0)
    zpstrf(
        lower.ctypes, n.ctypes, upper.ctypes, n.ctypes, pivots.ctypes, rank.ctypes,
        tolerance.ctypes, work.ctypes, info.ctypes,
    )  # fmt: skip
    factor = complex_matrix(max(rank[0], 1), size)
    for i in range(rank[0]):
        for m in range(i, size):
            factor[i, pivots[m] - 1] = upper[i, m]
    return factor


@subroutine
def leading_vectors(parts: Decomposition, vectors: ComplexMatrix) -> None:
    """Fill `vectors` [r, M] with those of the largest eigenvalues, in their order."""
    size, factor = len(parts.diagonal), parts.factor
    found = min(len(vectors), size)
    own = complex_matrix(len(vectors), size) if len(factor) else vectors
    n, count, info, _ = integers(size, found, 0, 0)
    blocks, failures = np.zeros(size, np.int32), np.zeros(2 * size, np.int32)
    for i in range(found):
        blocks[i] = 1  # T is one block, which ends at `size`.
    rising, work = real_matrix(found + 1, size), real_vector(5 * size)
    dstein(
        n.ctypes, parts.diagonal.ctypes, parts.beside.ctypes, count.ctypes,
        parts.rising[size - found :].ctypes, blocks.ctypes, n.ctypes, rising.ctypes, n.ctypes,
        work.ctypes, failures[size:].ctypes, failures.ctypes, info.ctypes,
    )  # fmt: skip
    for i in range(found):  # LAPACK saw the conjugate of the matrix, so this is that of Q z.
        vector = own[i]
        for m in range(size):
            vector[m] = rising[found - 1 - i, m]
        for k in range(size - 2, -1, -1):
            reflector, tail = parts.reflectors[k, k + 2 :], vector[k + 2 :]
            along = vector[k + 1]
            for m in range(len(tail)):
                along += reflector[m] * tail[m]
            along *= parts.scales[k].conjugate()
            vector[k + 1] -= along
            for m in range(len(tail)):
                tail[m] -= along * reflector[m].conjugate()
    if len(factor):
        _expand(own, factor, vectors)


@subroutine
def _expand(small: ComplexMatrix, factor: ComplexMatrix, vectors: ComplexMatrix) -> None:
    """An eigenvector z of FᴴF gives F z. Past the rank, any direction that is left will do."""
    for i in range(len(vectors)):
        total = complex_vector(factor.shape[1])
        for k in range(len(factor)):
            add_scaled(total, small[i, k].conjugate(), factor[k])
        for m in range(len(total)):
            vectors[i, m] = total[m].conjugate()
        for m in range(len(total)):
            if orthonormalise(vectors, i):
                break
            vectors[i, m] = 1
