"""The Fourier transform down the columns of a wide matrix, in place."""

import math

import numpy as np
import scipy.fft

from cogradar.compiling import compiled
from cogradar.types import SingleMatrix

_BLOCK = 256
"""Columns at a time, so that they stay in the processor's cache."""


def transform_columns(rows: np.ndarray, width: int) -> None:
    """Of the first `width` columns of complex64 `rows`.

    scipy slots a few columns at a time into rows. Down a column every butterfly has one twiddle for
    a whole row, so for a power of two the plain radix-2 transform takes half of scipy's time.
    """
    if len(rows).bit_count() == 1:
        _radix_two(rows.view(np.float32), width)
    else:
        scipy.fft.fft(rows[:, :width], axis=0, overwrite_x=True)


@compiled
def _radix_two(rows: SingleMatrix, width: int) -> None:
    count = len(rows)
    real, imag = np.zeros((count, _BLOCK), np.float32), np.zeros((count, _BLOCK), np.float32)
    for start in range(0, width, _BLOCK):
        size, mirrored = min(_BLOCK, width - start), 0
        for row in range(count):
            values, bit = rows[mirrored, 2 * start :], count // 2
            for k in range(size):
                real[row, k], imag[row, k] = values[2 * k], values[2 * k + 1]
            while mirrored & bit:  # Add 1 to the row's number as it reads backwards.
                mirrored, bit = mirrored ^ bit, bit // 2
            mirrored |= bit
        half = 1
        while half < count:
            for j in range(half):
                angle = -math.pi * j / half
                cos, sin = np.float32(math.cos(angle)), np.float32(math.sin(angle))
                for row in range(j, count, 2 * half):
                    a, b, c, d = real[row], imag[row], real[row + half], imag[row + half]
                    for k in range(size):
                        x, y, p, q = cos * c[k] - sin * d[k], cos * d[k] + sin * c[k], a[k], b[k]
                        a[k], b[k], c[k], d[k] = p + x, q + y, p - x, q - y
            half *= 2
        for row in range(count):
            values = rows[row, 2 * start :]
            for k in range(size):
                values[2 * k], values[2 * k + 1] = real[row, k], imag[row, k]
