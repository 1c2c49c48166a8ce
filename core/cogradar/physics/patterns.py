"""Element patterns: the factor f in a = f(u) · exp(+j 2π p·u).

A kernel gets each element as one row of numbers: its position, and then any number of patterns,
which multiply. Each pattern starts with its kind and its length.
"""

import math

import numpy as np

from cogradar.compiling import inlined, subroutine
from cogradar.types import ComplexArray, FloatArray, FloatVector

_COS, _SPLINE = 0, 1
_NORMAL, _EXPONENT, _FLOOR = 2, 5, 6
_AZIMUTHS, _ELEVATIONS, _COEFFICIENTS = 2, 5, 8
"""An axis of a spline is its first node, its step and its number of intervals."""


def cos_rows(normals: FloatArray, exponent: float, floor: float) -> FloatArray:
    """f = max((n·u)^`exponent`, `floor`), for unit `normals` [M, 3]."""
    rows = np.tile([_COS, _FLOOR + 1, 0, 0, 0, exponent, floor], (len(normals), 1))
    rows[:, _NORMAL:_EXPONENT] = normals
    return rows


def spline_rows(
    azimuths: FloatArray, elevations: FloatArray, coefficients: ComplexArray
) -> FloatArray:
    """A cubic B-spline on these even nodes, with `coefficients` [M, E + 2, A + 2].

    With one elevation they are [M, 1, A + 2]. Beyond its nodes, a spline keeps its last value.
    """
    flat = np.ascontiguousarray(coefficients).reshape(len(coefficients), -1).view(np.float64)
    head: list[float] = [_SPLINE, _COEFFICIENTS + flat.shape[1]]
    for nodes in (azimuths, elevations):
        head += [nodes[0], nodes[1] - nodes[0] if len(nodes) > 1 else 1.0, len(nodes) - 1]
    return np.hstack([np.tile(head, (len(flat), 1)), flat])


@subroutine
def pattern(row: FloatVector, azimuth: float, elevation: float) -> tuple[complex, complex, complex]:
    """An element's f, and its derivatives by the arcs across and upward."""
    value, across, upward, at = 1 + 0j, 0j, 0j, 3
    while at < len(row):
        if row[at] == _COS:
            f, f_across, f_upward = _cos(row, at, azimuth, elevation)
        else:
            f, f_across, f_upward = _spline(row, at, azimuth, elevation)
        across, upward = across * f + value * f_across, upward * f + value * f_upward
        value, at = value * f, at + int(row[at + 1])
    return value, across, upward


@subroutine
def _cos(
    row: FloatVector, at: int, azimuth: float, elevation: float
) -> tuple[complex, complex, complex]:
    x, y, z, exponent = row[at + _NORMAL], row[at + 3], row[at + 4], row[at + _EXPONENT]
    along = x * math.cos(azimuth) + y * math.sin(azimuth)
    cosine = along * math.cos(elevation) + z * math.sin(elevation)
    value = max(cosine, 0.0) ** exponent
    if value <= row[at + _FLOOR]:
        return complex(row[at + _FLOOR]), 0j, 0j
    slope = exponent * value / cosine
    across = slope * (y * math.cos(azimuth) - x * math.sin(azimuth))
    upward = slope * (z * math.cos(elevation) - along * math.sin(elevation))
    return complex(value), complex(across), complex(upward)


@subroutine
def _spline(
    row: FloatVector, at: int, azimuth: float, elevation: float
) -> tuple[complex, complex, complex]:
    span = row[at + _AZIMUTHS + 1] * row[at + _AZIMUTHS + 2]
    start = row[at + _AZIMUTHS] + span / 2 - math.pi
    column, x, x_scale = _interval(row, at + _AZIMUTHS, (azimuth - start) % math.tau + start)
    line, y, y_scale = _interval(row, at + _ELEVATIONS, elevation)
    width, level = int(row[at + _AZIMUTHS + 2]) + 3, not row[at + _ELEVATIONS + 2]
    value = across = upward = 0j
    for i in range(1 if level else 4):
        y_weight, y_slope = (1.0, 0.0) if level else _b_spline(y + 1 - i)
        for j in range(4):
            x_weight, x_slope = _b_spline(x + 1 - j)
            place = at + _COEFFICIENTS + 2 * ((line + i) * width + column + j)
            coefficient = complex(row[place], row[place + 1])
            value += coefficient * (x_weight * y_weight)
            across += coefficient * (x_slope * y_weight)
            upward += coefficient * (x_weight * y_slope)
    return value, across * (x_scale / max(math.cos(elevation), 1e-6)), upward * y_scale


@inlined
def _interval(row: FloatArray, axis: int, angle: float) -> tuple[int, float, float]:
    """Which interval holds `angle`, how far into it, and the intervals in a radian; 0 outside."""
    place, count = (angle - row[axis]) / row[axis + 1], row[axis + 2]
    held = min(place, count) if place > 0 else 0.0
    index = int(max(min(held, count - 1), 0.0))
    return index, held - index, (abs(place - held) < 1e-6) / row[axis + 1]


@inlined
def _b_spline(t: float) -> tuple[float, float]:
    """The cubic B-spline and its derivative, for |t| ≤ 2."""
    outer, inner = 2 - abs(t), max(1 - abs(t), 0.0)
    return (outer**3 - 4 * inner**3) / 6, math.copysign(1.0, t) * (4 * inner**2 - outer**2) / 2
