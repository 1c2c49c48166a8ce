"""The smooth part of E: further columns of a source, each with a small prior variance.

A source that is spread in angle or in frequency adds the terms of its steering vector's Taylor
series. Element patterns and a near source multiply the steering vector by a function that changes
slowly across the array, so they add polynomials in the position. Coupling adds what each element
hears of its neighbours.
"""

import math

import numpy as np

from cogradar.algebra import add_scaled, inner, orthonormalise, squared, zeros
from cogradar.compiling import compilable
from cogradar.physics.manifold import ACROSS, RADIAL, UPWARD, response
from cogradar.types import ComplexArray, FloatArray

POINT, SPREAD, WIDEBAND, SMOOTH, COUPLED = range(5)
"""From SMOOTH on, the columns carry the source's own waveform. Before, each has a new one."""
NO_COUPLING: ComplexArray = zeros(0, 0)[None]
WEIGHT, ORDER, SOURCE = range(3)
"""The columns of a table of terms. For a source of extent h, a column has the prior variance
WEIGHT · h^ORDER. h is 1 for a source that turns the phases by about a radian rms."""
SHAPE_COLUMNS = 8
"""At most, for one source."""
SHAPED_SOURCES = 4
"""Only the first few sources get any, which bounds the time that a crowded scene takes."""
_ORDERS = 4


@compilable
def all_columns(
    rows: FloatArray,
    gains: ComplexArray,
    whitening: ComplexArray,
    coupling: ComplexArray,
    directions: FloatArray,
    angles: int,
    shape: int,
) -> tuple[ComplexArray, FloatArray, FloatArray, FloatArray]:
    """[B D]: the unit steering vectors, the shape columns, and the steering vectors' derivatives.

    Also a table of terms, with a row for each column of B; the variance of each source's phases
    across the array; and the squared length that its steering vector had.
    """
    count, elements = len(directions), len(rows)
    vectors, derivatives, slopes = response(rows, gains, directions)
    if len(whitening):
        vectors, derivatives = _whitened(vectors, whitening), _whitened(derivatives, whitening)
    shaped = min(count, SHAPED_SOURCES) * (shape != POINT)
    most = count + shaped * SHAPE_COLUMNS
    columns, terms = zeros(most + count * angles, elements), np.zeros((most, 3))
    curvatures, lengths, width = np.zeros(count), np.zeros(count), count
    for n in range(count):
        lengths[n] = inner(vectors[n], vectors[n]).real + 1e-300
        add_scaled(columns[n], complex(lengths[n] ** -0.5), vectors[n])
        terms[n, SOURCE], terms[n, WEIGHT] = n, 1.0
        if n < shaped:
            more, own = _shape_columns(shape, columns[n], slopes[n], angles, coupling)
            for k in range(1, len(more)):
                add_scaled(columns[width], 1 + 0j, more[k])
                term, width = terms[width], width + 1
                term[WEIGHT], term[ORDER], term[SOURCE] = own[k, WEIGHT], own[k, ORDER], n
    for n in range(count):
        for m in range(elements):
            curvatures[n] += squared(columns[n, m]) * slopes[n, RADIAL, m] ** 2
        for axis in range(angles):
            scale = complex(lengths[n] ** -0.5)
            add_scaled(columns[width + n * angles + axis], scale, derivatives[2 * n + axis])
    return columns[: width + count * angles], terms[:width], curvatures, lengths


@compilable
def _whitened(vectors: ComplexArray, whitening: ComplexArray) -> ComplexArray:
    """W v for each of `vectors`."""
    mixed = zeros(len(vectors), len(whitening))
    for n in range(len(vectors)):
        for m in range(len(whitening)):
            for k in range(len(whitening)):
                mixed[n, m] += whitening[m, k] * vectors[n, k]
    return mixed


@compilable
def _shape_columns(
    shape: int, vector: ComplexArray, slopes: FloatArray, angles: int, coupling: ComplexArray
) -> tuple[ComplexArray, FloatArray]:
    """The unit `vector` and up to 8 columns orthonormal to it, and their terms."""
    elements, size = len(vector), 1e-18
    columns, terms = zeros(SHAPE_COLUMNS + 1, elements), np.zeros((SHAPE_COLUMNS + 1, 2))
    scaled = np.zeros((3, elements))
    for m in range(elements):
        columns[0, m] = vector[m]
        size += squared(vector[m]) * (slopes[0, m] ** 2 + slopes[1, m] ** 2 + slopes[2, m] ** 2)
    for axis in range(3):
        for m in range(elements):
            scaled[axis, m] = slopes[axis, m] / math.sqrt(size)
    if shape == SMOOTH:
        count = _polynomials(columns, terms, scaled)
    elif shape == COUPLED:
        count = _coupled(columns, terms, coupling)
    else:
        count = _taylor(columns, terms, scaled, 1 / math.sqrt(size), shape == WIDEBAND, angles)
    return columns[:count], terms[:count]


@compilable
def _polynomials(columns: ComplexArray, terms: FloatArray, slopes: FloatArray) -> int:
    """Each degree is half as likely to be large as the one before."""
    count = 1
    for degree in range(1, _ORDERS + 1):
        for first in range(degree, -1, -1):
            for second in range(degree - first, -1, -1):
                if count <= SHAPE_COLUMNS:
                    for m in range(columns.shape[1]):
                        monomial = slopes[ACROSS, m] ** first * slopes[RADIAL, m] ** second
                        monomial *= slopes[UPWARD, m] ** (degree - first - second)
                        columns[count, m] = monomial * columns[0, m]
                    terms[count, WEIGHT], terms[count, ORDER] = 0.5**degree, 1
                    count += orthonormalise(columns, count) > 0
    return count


@compilable
def _coupled(columns: ComplexArray, terms: FloatArray, coupling: ComplexArray) -> int:
    """C a and C² a for each pattern C: what is passed on once, and twice."""
    count = 1
    for pattern in coupling:
        passed = 0
        for order in range(1, 3):
            for m in range(len(pattern)):
                columns[count, m] = 0
                for k in range(len(pattern)):
                    columns[count, m] += pattern[m, k] * columns[passed, k]
            terms[count, WEIGHT], terms[count, ORDER] = 1.0, order
            passed = count
            count += orthonormalise(columns, count) > 0
    return count


@compilable
def _taylor(
    columns: ComplexArray,
    terms: FloatArray,
    slopes: FloatArray,
    unit: float,
    wideband: bool,
    angles: int,
) -> int:
    """The terms of a = exp(jφ) in δ: φ = ρ (1 + δ) for frequency, and ρ cos δ + t sin δ for angle.

    ρ and t are the radial slope and that along the spread, and δ counts in `unit`.
    """
    count, series, upright = 1, zeros(1, _ORDERS + 1)[0], angles == 2 and not wideband
    for order in range(1, (2 if upright else _ORDERS) + 1):
        # A spread in two angles takes as many bearings as there are terms of this order.
        for bearing in range(order + 1 if upright else 1):
            cos, sin = (
                math.cos(math.pi * bearing / (order + 1)),
                math.sin(math.pi * bearing / (order + 1)),
            )
            for m in range(columns.shape[1]):
                radial, along = slopes[RADIAL, m], slopes[ACROSS, m] * cos + slopes[UPWARD, m] * sin
                series[0] = columns[0, m]
                for k in range(1, order + 1):  # The series of exp(f), from the series of f.
                    series[k], factor = 0, 1j / k
                    for j in range(1, k + 1):
                        slope = radial * (j == 1) if wideband else along if j % 2 else radial
                        series[k] += factor * slope * series[k - j]
                        factor *= unit / j * (-1 if j % 2 else 1)
                columns[count, m] = series[order]
            # A Gaussian δ gives the term of order k the variance k! hᵏ, once the lower are fitted.
            terms[count, WEIGHT] = math.gamma(order + 1) * orthonormalise(columns, count)
            terms[count, ORDER] = order
            count += terms[count, WEIGHT] > 0
    return count
