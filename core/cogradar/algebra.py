"""Compiled algebra for matrices so small that a call into numpy costs more than the arithmetic."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np

from cogradar.types import ComplexArray

Function = TypeVar("Function", bound=Callable[..., object])
FIRST = cast(int, np.intp(0))
"""A plain 0 is a type of its own to numba, which would compile the callee once more for it."""


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk for later runs."""
    # Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    return cast(Function, jit(function))


@compiled
def zeros(rows: int, columns: int) -> ComplexArray:
    return np.zeros((rows, columns), np.complex128)


@compiled
def inner(left: ComplexArray, right: ComplexArray) -> ComplexArray:
    """leftᴴ right."""
    result = zeros(left.shape[1], right.shape[1])
    for k in range(left.shape[0]):
        for i in range(left.shape[1]):
            factor = left[k, i].conjugate()
            for j in range(right.shape[1]):
                result[i, j] += factor * right[k, j]
    return result


@compiled
def adjoint(matrix: ComplexArray) -> ComplexArray:
    result = zeros(matrix.shape[1], matrix.shape[0])
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            result[j, i] = matrix[i, j].conjugate()
    return result


@compiled
def product(left: ComplexArray, right: ComplexArray) -> ComplexArray:
    """left right."""
    result = zeros(left.shape[0], right.shape[1])
    for i in range(left.shape[0]):
        for k in range(left.shape[1]):
            for j in range(right.shape[1]):
                result[i, j] += left[i, k] * right[k, j]
    return result


@compiled
def plus(left: ComplexArray, scale: float, right: ComplexArray) -> ComplexArray:
    """left + scale · right."""
    result = zeros(left.shape[0], left.shape[1])
    for i in range(left.shape[0]):
        for j in range(left.shape[1]):
            result[i, j] = left[i, j] + scale * right[i, j]
    return result


@compiled
def trace(matrix: ComplexArray) -> float:
    total = 0.0
    for i in range(matrix.shape[0]):
        total += matrix[i, i].real
    return total


@compiled
def eliminate(matrix: ComplexArray, start: int, stop: int, end: int, floor: float) -> None:
    """Gauss-Jordan in place, on the pivots `start`:`stop` of the block `start`:`end`.

    The pivots' block becomes its inverse, and the block after it its Schur complement. A positive
    definite matrix needs no pivoting; `floor` is the least that rounding may leave of a pivot.
    """
    for k in range(start, stop):
        pivot = 1.0 / max(matrix[k, k].real, floor)
        matrix[k, k] = 1.0
        for j in range(start, end):
            matrix[k, j] *= pivot
        for i in range(start, end):
            if i != k:
                factor = matrix[i, k]
                matrix[i, k] = 0.0
                for j in range(start, end):
                    matrix[i, j] -= factor * matrix[k, j]


@compiled
def inverse(matrix: ComplexArray, loading: float) -> ComplexArray:
    """(matrix + loading · I)⁻¹, for a positive semidefinite matrix."""
    size, result = len(matrix), plus(matrix, 0.0, matrix)
    for k in range(size):
        result[k, k] += loading
    eliminate(result, FIRST, size, size, loading)
    return result
