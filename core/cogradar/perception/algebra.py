"""Compiled algebra for matrices so small that a call into numpy costs more than the arithmetic."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np

from cogradar.types import ComplexArray

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk for later runs."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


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
    return inner(adjoint(left), right)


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
def inverse(matrix: ComplexArray, loading: float) -> ComplexArray:
    """(matrix + loading · I)⁻¹ by Gauss-Jordan; a positive definite matrix needs no pivoting."""
    size = matrix.shape[0]
    result = plus(matrix, 0.0, matrix)
    for k in range(size):
        result[k, k] += loading
    for k in range(size):
        pivot = 1.0 / max(result[k, k].real, loading)
        result[k, k] = 1.0
        for j in range(size):
            result[k, j] *= pivot
        for i in range(size):
            if i != k:
                factor = result[i, k]
                result[i, k] = 0.0
                for j in range(size):
                    result[i, j] -= factor * result[k, j]
    return result
