"""All eigenvalues of a covariance, and later its few leading eigenvectors.

A full eigendecomposition spends most of its time on the noise eigenvectors, which nothing needs.
So R = Q T Qᴴ is reduced to a real tridiagonal T once, and inverse iteration on T gives the vectors
that are asked for. With few snapshots R = F Fᴴ has a low rank, and the smaller FᴴF stands for it.
"""

import numpy as np
from scipy.linalg.lapack import zpstrf

from cogradar.algebra import add_scaled, orthonormalise, zeros
from cogradar.compiling import compilable
from cogradar.lapack import LOWER, dstein, dsterf, zhetrd
from cogradar.types import ComplexArray, FloatArray

NOISE_FLOOR = 1e-10
"""Of the mean power. On the diagonal, it makes noiseless and singular covariances ordinary."""
_WORTH_FACTORING = 48
"""Elements beyond the snapshots."""
_NO_FACTOR = zeros(0, 0)
_DIAGONAL, _BESIDE, _VALUES, _SCRATCH = range(4)


def reduced(covariance: ComplexArray, snapshots: float) -> tuple[ComplexArray, ComplexArray]:
    """FᴴF and Fᵀ, by Cholesky's method with pivoting; or, if that gains little, R and nothing."""
    if len(covariance) <= snapshots + _WORTH_FACTORING:
        return covariance, _NO_FACTOR
    work = covariance.copy()
    work.flat[:: len(work) + 1] -= NOISE_FLOOR
    upper, pivots, rank, _ = zpstrf(work.T, NOISE_FLOOR / 100, overwrite_a=1)
    factor = np.zeros((max(rank, 1), len(work)), np.complex128)
    factor[:rank, pivots - 1] = np.triu(upper[:rank])
    return factor.conj() @ factor.T, factor


@compilable
def eigenvalues(matrix: ComplexArray, elements: int) -> tuple[FloatArray, ComplexArray, FloatArray]:
    """R's eigenvalues, the largest first; and Q and T, for `eigenvectors`.

    `matrix` is as `reduced` gives it. Q is Householder's reflectors, with their scales below.
    """
    size, values = len(matrix), np.zeros(elements)
    reflectors, tridiagonal = zeros(size + 1, size), np.zeros((4, size))
    for m in range(size):
        add_scaled(reflectors[m], 1 + 0j, matrix[m])
    work, numbers = zeros(size, 32), np.zeros(4, np.int32)
    numbers[0], numbers[1], numbers[2] = size, LOWER, work.size
    n, info = numbers.ctypes, numbers[3:].ctypes
    zhetrd(
        numbers[1:].ctypes, n, reflectors.ctypes, n, tridiagonal[_DIAGONAL].ctypes,
        tridiagonal[_BESIDE].ctypes, reflectors[size].ctypes, work.ctypes, numbers[2:].ctypes, info,
    )  # fmt: skip
    for m in range(size):
        tridiagonal[_VALUES, m] = tridiagonal[_DIAGONAL, m]
        tridiagonal[_SCRATCH, m] = tridiagonal[_BESIDE, m]
    dsterf(n, tridiagonal[_VALUES].ctypes, tridiagonal[_SCRATCH].ctypes, info)
    for m in range(elements):
        values[m] = tridiagonal[_VALUES, size - 1 - m] if m < size else 0.0
        values[m] = max(values[m] + NOISE_FLOOR * (size < elements), 1e-14)
    return values, reflectors, tridiagonal


@compilable
def eigenvectors(
    reflectors: ComplexArray, tridiagonal: FloatArray, factor: ComplexArray, count: int
) -> ComplexArray:
    """[`count`, M]: those of the largest eigenvalues, in their order."""
    size = tridiagonal.shape[1]
    found, numbers = min(count, size), np.zeros(4 + 3 * size, np.int32)
    numbers[0], numbers[1] = size, found  # T is one block, which ends at `size`.
    for i in range(found):
        numbers[4 + i] = 1
    rising, n = np.zeros((found + 5, size)), numbers.ctypes
    dstein(
        n, tridiagonal[_DIAGONAL].ctypes, tridiagonal[_BESIDE].ctypes, numbers[1:].ctypes,
        tridiagonal[_VALUES, size - found :].ctypes, numbers[4:].ctypes, n, rising.ctypes, n,
        rising[found].ctypes, numbers[4 + size :].ctypes, numbers[4 + 2 * size :].ctypes,
        numbers[3:].ctypes,
    )  # fmt: skip
    vectors = zeros(count, size)
    for i in range(found):  # LAPACK saw the conjugate of the matrix, so this is that of Q z.
        vector = vectors[i]
        for m in range(size):
            vector[m] = rising[found - 1 - i, m]
        for k in range(size - 2, -1, -1):
            reflector, tail = reflectors[k, k + 2 :], vector[k + 2 :]
            along = vector[k + 1]
            for m in range(len(tail)):
                along += reflector[m] * tail[m]
            along *= reflectors[size, k].conjugate()
            vector[k + 1] -= along
            for m in range(len(tail)):
                tail[m] -= along * reflector[m].conjugate()
    if not len(factor):
        return vectors
    whole = zeros(count, factor.shape[1])
    for i in range(count):
        for k in range(size):
            add_scaled(whole[i], vectors[i, k], factor[k])
        for m in range(factor.shape[1]):  # Past the rank, any direction that is left will do.
            if orthonormalise(whole, i):
                break
            whole[i, m] = 1
    return whole
