"""Element positions, [M, 3] in wavelengths."""

import numpy as np

from cogradar.types import FloatArray

FLAT_WAVELENGTHS = 0.1
"""An array thinner than this along some axis cannot be trusted to tell its two sides apart."""


def linear(elements: int, spacing: float = 0.5) -> FloatArray:
    """A line along +x, with element 0 at the origin."""
    return rectangular(1, elements, spacing)


def circular(elements: int, spacing: float = 0.5) -> FloatArray:
    """A ring that runs anticlockwise from +x, with neighbours `spacing` apart along the chord."""
    radius = spacing / (2 * np.sin(np.pi / elements))
    angle = 2 * np.pi * np.arange(elements) / elements
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), np.zeros(elements)])


def rectangular(rows: int, columns: int, spacing: float = 0.5) -> FloatArray:
    """A grid in the xy-plane, numbered along +x first, with element 0 at the origin."""
    row, column = np.divmod(np.arange(rows * columns), columns)
    return np.column_stack([spacing * column, spacing * row, np.zeros(rows * columns)])


def jittered(positions: FloatArray, jitter: float, rng: np.random.Generator) -> FloatArray:
    """`positions`, each moved uniformly by up to ±`jitter` in x and in y."""
    offsets = rng.uniform(-jitter, jitter, (len(positions), 2))
    return np.column_stack([positions[:, :2] + offsets, positions[:, 2]])


def principal_axes(points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Unit axes [D, D] of `points` [M, D], one a row, widest first, and the extent along each."""
    centred = points - points.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors.T[::-1]
    return axes, np.ptp(centred @ axes.T, axis=0)


def diameter(positions: FloatArray) -> float:
    """The longest baseline."""
    return float(np.linalg.norm(positions[:, None] - positions, axis=-1).max())
