"""Compiled algebra for matrices so small that a call into numpy costs more than the arithmetic."""

import math
from typing import cast

import numpy as np

from cogradar.compiling import compilable, compiled
from cogradar.types import ComplexArray, FloatArray

FIRST = cast(int, np.intp(0))
"""A plain 0 is a type of its own to numba, which would compile the callee once more for it."""


@compilable
def zeros(rows: int, columns: int) -> ComplexArray:
    return np.zeros((rows, columns), np.complex128)


@compilable
def squared(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag


@compilable
def inner(left: ComplexArray, right: ComplexArray) -> complex:
    """leftᴴ right, for two vectors."""
    real = imag = 0.0
    for k in range(len(left)):
        real += left[k].real * right[k].real + left[k].imag * right[k].imag
        imag += left[k].real * right[k].imag - left[k].imag * right[k].real
    return complex(real, imag)


@compilable
def add_scaled(vector: ComplexArray, scale: complex, other: ComplexArray) -> None:
    """vector += scale · other."""
    for k in range(len(vector)):
        vector[k] += scale * other[k]


@compilable
def add_outer(matrix: ComplexArray, scale: float, vector: ComplexArray) -> None:
    """matrix += scale · vector vectorᴴ."""
    for i in range(len(vector)):
        factor = scale * vector[i]
        for j in range(len(vector)):
            matrix[i, j] += factor * vector[j].conjugate()


@compilable
def orthonormalise(rows: ComplexArray, row: int) -> float:
    """One step of Gram-Schmidt: make `row` a unit vector orthogonal to those before it.

    Returns the squared length that it had left. A row that depends on the others becomes 0.
    """
    before = inner(rows[row], rows[row]).real
    for other in range(row):
        add_scaled(rows[row], -inner(rows[other], rows[row]), rows[other])
    length = inner(rows[row], rows[row]).real
    length *= length > 1e-9 * before + 1e-18
    scale = 1 / math.sqrt(length) if length else 0.0
    for k in range(rows.shape[1]):
        rows[row, k] *= scale
    return length


@compilable
def gram_of(rows: ComplexArray) -> ComplexArray:
    """All inner products of `rows`."""
    gram = zeros(len(rows), len(rows))
    for i in range(len(rows)):
        for j in range(i + 1):
            gram[i, j] = inner(rows[i], rows[j])
            gram[j, i] = gram[i, j].conjugate()
    return gram


@compilable
def sort_order(values: FloatArray) -> list[int]:
    """The indices of a few `values`, the highest first."""
    order = [0] * len(values)
    for i in range(len(values)):
        place = 0
        for j in range(len(values)):
            place += values[j] > values[i] or (values[j] == values[i] and j < i)
        order[place] = i
    return order


@compiled
def eliminate(matrix: ComplexArray, start: int, stop: int, end: int, floor: float) -> float:
    """Gauss-Jordan in place, on the pivots `start`:`stop` of the block `start`:`end`.

    [[P, Q], [Qᴴ, R]] becomes [[P⁻¹, P⁻¹Q], [−QᴴP⁻¹, R − QᴴP⁻¹Q]], and the result is log det P. A
    positive definite P needs no pivoting; `floor` is the least that rounding may leave of a pivot.
    """
    log_det, product = 0.0, 1.0
    for k in range(start, stop):
        pivot = max(matrix[k, k].real, floor)
        product *= pivot
        if not 1e-100 < product < 1e100:
            log_det, product = log_det + math.log(product), 1.0
        matrix[k, k] = 1.0
        for j in range(start, end):
            matrix[k, j] *= 1 / pivot
        for i in range(start, end):
            if i != k:
                factor = matrix[i, k]
                matrix[i, k] = 0.0
                for j in range(start, end):
                    matrix[i, j] -= factor * matrix[k, j]
    return log_det + math.log(product)
