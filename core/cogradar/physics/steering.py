"""Plane waves at an array: a = exp(+j 2π p·u), with u pointing at the source."""

import math
from collections.abc import Iterable

import numpy as np

from cogradar.types import ComplexArray, FloatArray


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
    across = math.sin((azimuth - other_azimuth) / 2) ** 2
    upward = math.sin((elevation - other_elevation) / 2) ** 2
    haversine = upward + math.cos(elevation) * math.cos(other_elevation) * across
    return 2 * math.asin(math.sqrt(min(haversine, 1.0)))


def steering(positions: FloatArray, directions: FloatArray) -> ComplexArray:
    """Steering vectors [..., M, N] of `positions` [M, 3] towards `directions` [..., N, 2]."""
    vectors: ComplexArray = np.exp(2j * np.pi * (positions @ unit_vectors(directions).mT))
    return vectors


def phase_slopes(positions: FloatArray, directions: FloatArray, angles: int) -> FloatArray:
    """How fast each element's phase turns with azimuth and, if `angles` is 2, with elevation.

    The result is [..., M, N, angles], and ∂a/∂θ = j · slope · a.
    """
    azimuth, elevation = directions[..., 0], directions[..., 1]
    across = np.stack([-np.sin(azimuth), np.cos(azimuth), np.zeros_like(azimuth)], axis=-1)
    upward = unit_vectors(directions + np.array([0, np.pi / 2]))
    tangents = [np.cos(elevation)[..., None] * across, upward][:angles]
    slopes: FloatArray = (
        2 * np.pi * np.stack([positions @ tangent.mT for tangent in tangents], axis=-1)
    )
    return slopes
