"""All that the radar takes from a scan's samples."""

import math

import numpy as np

from cogradar.algebra import zeros
from cogradar.compiling import compilable, compiled
from cogradar.estimation.eigen import NOISE_FLOOR
from cogradar.lapack import ADJOINT, LOWER, zherk
from cogradar.types import ComplexArray, FloatArray


@compiled
def statistics(
    samples: ComplexArray, remove_dc: bool
) -> tuple[ComplexArray, ComplexArray, float, float, float]:
    """X Xᴴ / L and the rows' means, at any scale that avoids overflow; the share of the samples
    that is clipped; and the sums of |Re X| and |Im X|, in which a NaN or an infinity shows."""
    rows, snapshots = samples.shape
    real, imag = np.zeros((rows, snapshots)), np.zeros((rows, snapshots))
    scaled, covariance, means = zeros(rows, snapshots), zeros(rows, rows), zeros(1, rows)[0]
    real_sum = imag_sum = clipped = 0.0
    for i in range(rows):
        for t in range(snapshots):
            real[i, t], imag[i, t] = samples[i, t].real, samples[i, t].imag
            real_sum += abs(real[i, t])
            imag_sum += abs(imag[i, t])
    scale = 1 / max(real_sum + imag_sum, 1e-300)
    for i in range(rows):
        clipped += (_on_rails(real[i]) + _on_rails(imag[i])) / (2 * rows * snapshots)
        real_mean = imag_mean = 0.0
        for t in range(snapshots):
            real_mean += real[i, t] * (1 / snapshots)
            imag_mean += imag[i, t] * (1 / snapshots)
        means[i] = complex(real_mean, imag_mean) * scale
        for t in range(snapshots):
            along, across = real[i, t] - real_mean * remove_dc, imag[i, t] - imag_mean * remove_dc
            scaled[i, t] = complex(along * scale, across * scale)

    numbers, factors = np.zeros(4, np.int32), np.zeros(2)
    numbers[0], numbers[1], numbers[2], numbers[3] = rows, snapshots, LOWER, ADJOINT
    n, length, factors[0] = numbers.ctypes, numbers[1:].ctypes, 1 / snapshots
    zherk(
        numbers[2:].ctypes, numbers[3:].ctypes, n, length, factors.ctypes, scaled.ctypes, length,
        factors[1:].ctypes, covariance.ctypes, n,
    )  # fmt: skip
    for i in range(rows):
        for j in range(i):
            covariance[i, j] = covariance[j, i].conjugate()
    return covariance, means, max(clipped, 0.0), real_sum, imag_sum


@compilable
def _on_rails(values: FloatArray) -> int:
    """By how many the values pile up on the highest and the lowest; negative if they thin out.

    A coarse converter repeats values too, but then the next ones inwards are about as common.
    """
    high = low = values[0]
    for value in values:
        high, low = (value if value > high else high), (value if value < low else low)
    outer = 0
    for t in range(len(values)):
        outer += (values[t] == high) + (values[t] == low)
    if outer < 3 or high == low:
        return 0
    top, bottom, inner = low, high, 0
    for value in values:
        top, bottom = (
            max(top, value if value < high else low),
            min(bottom, value if value > low else high),
        )
    for value in values:
        inner += (value == top) + (value == bottom)
    return int(outer - 2 * inner * (top != low))


@compiled
def normalise(covariance: ComplexArray, means: ComplexArray) -> float:
    """Scale in place to a mean power of 1, and return the least. Zeros become white noise."""
    size, total, least = len(covariance), 0.0, math.inf
    for i in range(size):
        total, least = total + covariance[i, i].real, min(least, covariance[i, i].real)
    heard = total > 1e-36  # Less is the rounding that remove_dc leaves of a constant.
    scale = size / total if heard else 0.0
    for i in range(size):
        for j in range(size):
            covariance[i, j] *= scale
        covariance[i, i] += NOISE_FLOOR if heard else 1.0
        means[i] *= math.sqrt(scale)
    return least * scale + NOISE_FLOOR * heard
