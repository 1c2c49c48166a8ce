"""Sources that are spread in angle or in frequency: many rays, each with a waveform of its own.

A ray at the offset δ turns element m's phase by tₘδ − ρₘδ²/2, where t is the phase's slope along
the spread and ρ its radial slope. For a Gaussian δ of rms σ the covariance is a aᴴ ⊙ B, with

    Bₘₖ = (1 + j Δρ σ²)^(−angles/2) · exp(−Δt² σ² / (2 (1 + j Δρ σ²))).

A spread in frequency is the same with ρ for t, and with no second order.
"""

import cmath
import math

from cogradar.compiling import subroutine
from cogradar.linalg import add_scaled, complex_matrix, inner, real_matrix, real_vector, squared
from cogradar.physics.manifold import ACROSS, RADIAL, UPWARD
from cogradar.records import Mismatch
from cogradar.types import ComplexMatrix, ComplexVector, FloatMatrix

_DECORRELATED = 3.0
"""The Δt²σ² from which a pair of elements says little of the spread."""


@subroutine
def spread_slopes(slopes: FloatMatrix, mismatch: Mismatch, angles: int) -> FloatMatrix:
    """[3, K]: t across, t upward and ρ, for this kind of spread."""
    own = real_matrix(3, slopes.shape[1])
    for m in range(slopes.shape[1]):
        if mismatch == Mismatch.WIDEBAND:
            own[ACROSS, m] = slopes[RADIAL, m]
        else:
            own[ACROSS, m], own[RADIAL, m] = slopes[ACROSS, m], slopes[RADIAL, m]
            own[UPWARD, m] = slopes[UPWARD, m] if angles == 2 else 0.0
    return own


@subroutine
def covariance_root(
    vector: ComplexVector, slopes: FloatMatrix, angles: int, extent: float, least: float, most: int
) -> ComplexMatrix:
    """Up to `most` rows g with Σ g gᴴ = a aᴴ ⊙ B, but for a trace under `least`.

    Cholesky's method with pivoting needs only as many columns of B as it gives rows.
    """
    elements, variance = len(vector), extent * extent
    rows, left = complex_matrix(most, elements), real_vector(elements)
    for m in range(elements):
        left[m] = squared(vector[m])
    for count in range(most):
        pivot, trace = 0, 0.0
        for m in range(elements):
            trace += left[m]
            pivot = m if left[m] > left[pivot] else pivot
        if trace < least:
            return rows[:count]
        row = rows[count]
        for m in range(elements):
            across = slopes[ACROSS, m] - slopes[ACROSS, pivot]
            upward = slopes[UPWARD, m] - slopes[UPWARD, pivot]
            bend = (slopes[RADIAL, m] - slopes[RADIAL, pivot]) * variance
            inverse = complex(1, -bend) * (1 / (1 + bend * bend))
            decay = cmath.exp(-(across * across + upward * upward) * variance / 2 * inverse)
            decay *= inverse if angles == 2 else cmath.sqrt(inverse)
            row[m] = vector[m] * vector[pivot].conjugate() * decay
        for k in range(count):
            add_scaled(row, -rows[k, pivot].conjugate(), rows[k])
        scale = 1 / math.sqrt(left[pivot])
        for m in range(elements):
            row[m] *= scale
            left[m] -= squared(row[m])
    return rows


@subroutine
def moments(
    signals: ComplexMatrix, vector: ComplexVector, slopes: FloatMatrix, extent: float
) -> tuple[float, float, float]:
    """The mean offset of the rays across and upward, and their rms, as by pulse pairs.

    `signals` [K, r] is what the source puts on each element. With the steering `vector` taken out,
    two elements have the correlation exp(j Δt·μ − Δt²σ²/2), whatever the shape of a narrow spread.
    """
    elements = len(vector)
    powers = real_vector(elements)
    for m in range(elements):
        powers[m] = inner(signals[m], signals[m]).real
    across = upward = decay = 0.0
    across_weight = upward_weight = 1e-30
    for m in range(elements):
        for k in range(m):
            x, y = slopes[ACROSS, m] - slopes[ACROSS, k], slopes[UPWARD, m] - slopes[UPWARD, k]
            phase_variance = (x * x + y * y) * extent * extent
            if phase_variance > _DECORRELATED:
                continue
            power = (powers[m] * squared(vector[k]) + powers[k] * squared(vector[m])) / 2 + 1e-300
            cross = inner(signals[k], signals[m]) * vector[k] * vector[m].conjugate() * (1 / power)
            weight = power * (1 - phase_variance / _DECORRELATED) ** 4
            phase = math.atan2(cross.imag, cross.real)
            across += weight * x * phase
            upward += weight * y * phase
            across_weight += weight * x * x
            upward_weight += weight * y * y
            decay -= weight * math.log(squared(cross) + 1e-300)
    rms = math.sqrt(max(decay, 0.0) / (across_weight + upward_weight))
    return across / across_weight, upward / upward_weight, rms
