"""Plane waves at an array: a = exp(+j 2π p·u), with u pointing at the source."""

import math
from collections.abc import Iterable

import numpy as np

from cogradar.types import ComplexArray, FloatArray

# The direction across is level and 90° round; the direction upward is 90° higher.
_KEPT, _TURNED = np.array([[1.0, 0], [1, 1]]), np.eye(2) * np.pi / 2


def unit_vectors(directions: FloatArray) -> FloatArray:
    """[..., 2] directions as [..., 3] unit vectors."""
    azimuth, elevation = directions[..., 0], directions[..., 1]
    level = np.cos(elevation)
    vectors = np.empty((*azimuth.shape, 3))
    vectors[..., 0] = level * np.cos(azimuth)
    vectors[..., 1] = level * np.sin(azimuth)
    vectors[..., 2] = np.sin(elevation)
    return vectors


def directions_of(vectors: FloatArray) -> FloatArray:
    """The inverse of `unit_vectors`, with azimuth in (−π, π]."""
    x, y, z = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    return np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], axis=-1)


def separation(first: Iterable[float], second: Iterable[float]) -> float:
    """The great-circle angle between two directions, by the haversine formula."""
    (azimuth, elevation), (other_azimuth, other_elevation) = first, second
    if not (elevation or other_elevation):
        return abs(math.remainder(azimuth - other_azimuth, math.tau))
    across = math.sin((azimuth - other_azimuth) / 2) ** 2
    upward = math.sin((elevation - other_elevation) / 2) ** 2
    haversine = upward + math.cos(elevation) * math.cos(other_elevation) * across
    return 2 * math.asin(math.sqrt(min(haversine, 1.0)))


def steering(positions: FloatArray, directions: FloatArray) -> ComplexArray:
    """Steering vectors [..., M, N] of `positions` [M, 3] towards `directions` [..., N, 2]."""
    vectors: ComplexArray = np.exp(2j * np.pi * (positions @ unit_vectors(directions).mT))
    return vectors


def phase_slopes(positions: FloatArray, directions: FloatArray, angles: int) -> FloatArray:
    """How fast each element's phase turns as a source moves across and, if `angles` is 2, upward.

    The result is [..., M, N, angles], and ∂a/∂s = j · slope · a. The arc s runs on the sphere: a
    step across is the change in azimuth times cos(elevation), so the zenith is not special.
    """
    tangents = unit_vectors(directions[..., None, :] * _KEPT[:angles] + _TURNED[:angles])
    slopes: FloatArray = tangents @ (2 * np.pi * positions.T)
    return slopes.swapaxes(-1, -3).swapaxes(-1, -2)


def arcs_to(start: Iterable[float], end: Iterable[float]) -> tuple[float, float]:
    """The great circle from `start` to `end`, as arcs across and upward at `start`."""
    (azimuth, elevation), (end_azimuth, end_elevation) = start, end
    level, height = math.cos(end_elevation), math.sin(end_elevation)
    across, along = level * math.sin(end_azimuth - azimuth), level * math.cos(end_azimuth - azimuth)
    upward = height * math.cos(elevation) - along * math.sin(elevation)
    ahead = along * math.cos(elevation) + height * math.sin(elevation)
    sine = math.hypot(across, upward)
    stretch = math.atan2(sine, ahead) / sine if sine else 1.0
    return across * stretch, upward * stretch


def moved(start: Iterable[float], across: float, upward: float) -> tuple[float, float]:
    """The inverse of `arcs_to`: the direction that lies these arcs from `start`."""
    (azimuth, elevation), arc = start, math.hypot(across, upward)
    shrink = math.sin(arc) / arc if arc else 1.0
    along = math.cos(arc) * math.cos(elevation) - upward * shrink * math.sin(elevation)
    height = math.cos(arc) * math.sin(elevation) + upward * shrink * math.cos(elevation)
    across *= shrink
    return azimuth + math.atan2(across, along), math.atan2(height, math.hypot(across, along))
