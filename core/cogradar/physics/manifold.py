"""Plane waves at an array: a = g · exp(+j 2π p·u), with u pointing at the source."""

import math

import numpy as np

from cogradar.algebra import zeros
from cogradar.compiling import compiled
from cogradar.types import ComplexArray, FloatArray

ACROSS, UPWARD, RADIAL = 0, 1, 2


@compiled
def response(
    positions: FloatArray, gains: ComplexArray, directions: FloatArray
) -> tuple[ComplexArray, FloatArray]:
    """The steering vectors [N, M] towards `directions` [N, 2], and their phase slopes [N, 3, M].

    ∂a/∂s = j · slope · a, for s an arc across, an arc upward, and a relative change of frequency.
    The slopes have zero mean, since a phase that all elements share belongs to the signal.
    """
    count, elements = len(directions), len(positions)
    vectors, slopes = zeros(count, elements), np.zeros((count, 3, elements))
    for n in range(count):
        cos_az, sin_az = math.cos(directions[n, 0]), math.sin(directions[n, 0])
        cos_el, sin_el = math.cos(directions[n, 1]), math.sin(directions[n, 1])
        for m in range(elements):
            along = math.tau * (positions[m, 0] * cos_az + positions[m, 1] * sin_az)
            height = math.tau * positions[m, 2]
            slopes[n, ACROSS, m] = math.tau * (positions[m, 1] * cos_az - positions[m, 0] * sin_az)
            slopes[n, UPWARD, m] = height * cos_el - along * sin_el
            slopes[n, RADIAL, m] = phase = along * cos_el + height * sin_el
            vectors[n, m] = gains[m] * complex(math.cos(phase), math.sin(phase))
        for axis in range(3):
            mean = 0.0
            for m in range(elements):
                mean += slopes[n, axis, m] / elements
            for m in range(elements):
                slopes[n, axis, m] -= mean
    return vectors, slopes


def steering(positions: FloatArray, directions: FloatArray) -> ComplexArray:
    """Steering vectors [..., M, N] of ideal elements towards `directions` [..., N, 2]."""
    return steering_and_slopes(positions, directions, 0)[0]


def phase_slopes(positions: FloatArray, directions: FloatArray, angles: int) -> FloatArray:
    """[..., M, N, angles]: the slopes across and, if `angles` is 2, upward."""
    return steering_and_slopes(positions, directions, angles)[1]


def steering_and_slopes(
    positions: FloatArray, directions: FloatArray, angles: int
) -> tuple[ComplexArray, FloatArray]:
    """`response` for a batch of scenes: [..., M, N], and the first slopes [..., M, N, angles]."""
    shape, elements = directions.shape[:-1], len(positions)
    flat = np.array(directions, float, order="C").reshape(-1, 2)
    ideal = np.ones(elements, np.complex128)
    vectors, slopes = response(np.ascontiguousarray(positions, float), ideal, flat)
    slopes = slopes.reshape(*shape, 3, elements)[..., :angles, :]
    return vectors.reshape(*shape, elements).mT, slopes.swapaxes(-1, -2).swapaxes(-2, -3)
