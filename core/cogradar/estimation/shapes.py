"""The smooth part of E: further columns of a source, each with a small prior variance.

A source that is spread in angle or in frequency adds the terms of its steering vector's Taylor
series. Coupling, element patterns and a near source multiply the steering vector by a function
that changes slowly across the array, so they add polynomials in the position.
"""

import math

import numpy as np

from cogradar.algebra import orthonormalise, squared, zeros
from cogradar.compiling import compilable
from cogradar.physics.manifold import ACROSS, RADIAL, UPWARD
from cogradar.types import ComplexArray, FloatArray

POINT, SPREAD, WIDEBAND, SMOOTH = 0, 1, 2, 3
SHAPE_COLUMNS = 8
"""At most, for one source."""
SHAPED_SOURCES = 4
"""Only the first few sources get any, which bounds the time that a crowded scene takes."""
_ORDERS = 4


@compilable
def shape_columns(
    shape: int, vector: ComplexArray, slopes: FloatArray, angles: int
) -> tuple[ComplexArray, FloatArray, FloatArray]:
    """`vector`, and then up to 8 orthonormal columns; the weight and the order of each.

    For a source of extent h the prior variance of a column is weight · h^order. `slopes` is [3, K].
    h is 1 for a source that turns the phases by about a radian rms.
    """
    elements, size = len(vector), 0.0
    for m in range(elements):
        size += squared(vector[m]) * (slopes[0, m] ** 2 + slopes[1, m] ** 2 + slopes[2, m] ** 2)
    size = math.sqrt(size) + 1e-9
    columns = zeros(SHAPE_COLUMNS + 1, elements)
    weights, orders = np.zeros(SHAPE_COLUMNS + 1), np.zeros(SHAPE_COLUMNS + 1)
    for m in range(elements):
        columns[0, m] = vector[m]

    count, series = 1, zeros(_ORDERS + 1, elements)
    upright = angles == 2 and shape == SPREAD
    for order in range(1, (2 if upright else _ORDERS) + 1):
        if shape == SMOOTH:
            for first in range(order, -1, -1):  # Each monomial of this degree.
                for second in range(order - first, -1, -1):
                    if count <= SHAPE_COLUMNS:
                        for m in range(elements):
                            term = (slopes[ACROSS, m] / size) ** first
                            term *= (slopes[RADIAL, m] / size) ** second
                            term *= (slopes[UPWARD, m] / size) ** (order - first - second)
                            columns[count, m] = term * vector[m]
                        weights[count], orders[count] = 0.5**order, 1
                        count += orthonormalise(columns, count) > 0
            continue
        # A spread in two angles takes as many bearings as there are terms of this order.
        for bearing in range(order + 1 if upright else 1):
            turn = math.pi * bearing / (order + 1)
            for m in range(elements):
                along = slopes[ACROSS, m] * math.cos(turn) + slopes[UPWARD, m] * math.sin(turn)
                series[0, m] = vector[m]
                for k in range(1, order + 1):  # The series of exp(f), from the series of f.
                    series[k, m], factorial = 0, 1.0
                    for j in range(1, k + 1):
                        factorial *= j
                        if shape == WIDEBAND:  # f = jρ (1 + δ)
                            term = slopes[RADIAL, m] * (j == 1)
                        else:  # f = j (ρ cos δ + t sin δ)
                            term = (along if j % 2 else slopes[RADIAL, m]) * (-1) ** (j // 2)
                        series[k, m] += 1j * term * j / (factorial * k) * series[k - j, m]
                columns[count, m] = series[order, m] / size**order
            # A Gaussian δ gives the term of order k the variance k! hᵏ, once the lower are fitted.
            weights[count] = math.gamma(order + 1) * orthonormalise(columns, count)
            orders[count] = order
            count += weights[count] > 0
    return columns[:count], weights[:count], orders[:count]
