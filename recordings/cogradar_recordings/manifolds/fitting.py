"""A smooth manifold through noisy signatures at uneven directions.

A capture at the direction u gives s = c · a(u) ∘ g(u) + noise, where a is the ideal response, c is
unknown, and g is each element's own pattern. g is fitted by kernel ridge regression (a Gaussian
process), with a kernel that is the sum of the two things that shape a pattern:

- scatterers within about w wavelengths of the element: 1 / (1 + (2π w |u − u'|)²)²;
- coupling to the other elements: the array factor |a(u)ᴴ a(u')|² / M².

The width w, the share of coupling and the ridge are those that best predict each direction from the
others.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cogradar.physics.sphere import unit_vectors
from cogradar.types import ComplexArray, FloatArray, IndexArray
from cogradar_recordings.manifolds.pattern import ideal_response

_WIDTHS = (0.04, 0.08, 0.16, 0.32, 0.64, 1.28)
_COUPLING_SHARES = (0.0, 0.5, 0.99)
_RIDGES = np.logspace(-8, 2, 21)
_FINEST_CELL_DEG = 0.25
_MOST_CELLS = 400
_OUTLIER = 4.0
"""A capture counts half when its squared misfit is this many times the median one's."""


class _Kernel(NamedTuple):
    width: float
    coupling: float
    positions: FloatArray

    def between(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """[A, B], for directions [A, 2] and [B, 2]."""
        chords = 2 - 2 * unit_vectors(first) @ unit_vectors(second).T
        scattering = (1 + (2 * np.pi * self.width) ** 2 * chords) ** -2
        one, other = (ideal_response(self.positions, each) for each in (first, second))
        coupling = np.abs(one.conj().T @ other / len(self.positions)) ** 2
        values: FloatArray = (1 - self.coupling) * scattering + self.coupling * coupling
        return values


@dataclass(frozen=True)
class Fit:
    kernel: _Kernel
    directions: FloatArray
    mean: ComplexArray
    """[M]: each element's gain, averaged over the directions."""
    coefficients: ComplexArray
    """[N, M]."""

    def response(self, directions: FloatArray) -> ComplexArray:
        """[M, G]."""
        parts = np.array_split(directions, len(directions) // 4096 + 1)
        shapes = [self.kernel.between(each, self.directions) @ self.coefficients for each in parts]
        return self.gains_only(directions) + np.vstack(shapes).T * self._ideal(directions)

    def gains_only(self, directions: FloatArray) -> ComplexArray:
        """[M, G]: what one factor for each element can do."""
        return self.mean[:, None] * self._ideal(directions)

    def _ideal(self, directions: FloatArray) -> ComplexArray:
        return ideal_response(self.kernel.positions, directions)


def cells_of(directions: FloatArray) -> IndexArray:
    """[N]: a number for each capture, rising with azimuth, that near neighbours share."""
    size = np.radians(_FINEST_CELL_DEG)
    while True:
        places = np.round(directions / size)
        places[:, 0] %= round(2 * np.pi / size)
        cells = np.unique(places, axis=0, return_inverse=True)[1]
        if cells.max() < _MOST_CELLS:
            return cells
        size *= 1.25


def fit(directions: FloatArray, signatures: ComplexArray, positions: FloatArray) -> Fit:
    """`directions` are [N, 2] and `signatures` [M, N], each with any phase and level."""
    gains = (signatures * ideal_response(positions, directions).conj()).T
    levels = np.sqrt((np.abs(_unit(gains)) ** 2).mean(axis=0))
    levels = np.maximum(levels, 0.1 * np.median(levels))  # A dead channel stays weak.
    directions, gains = _merged(directions, _in_phase(_unit(gains / levels)))

    kernels = [_Kernel(*each, positions) for each in itertools.product(_WIDTHS, _COUPLING_SHARES)]
    weights = np.ones(len(gains))
    trials = [_regress(kernel, directions, gains, weights) for kernel in kernels]
    misfits, best = min(trials, key=lambda trial: np.sqrt(trial[0]).mean())
    weights = 1 / (1 + (misfits / (_OUTLIER * np.median(misfits))) ** 2)
    best = _regress(best.kernel, directions, gains, weights)[1]
    return Fit(best.kernel, directions, levels * best.mean, levels * best.coefficients)


def _unit(rows: ComplexArray) -> ComplexArray:
    scaled: ComplexArray = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return scaled


def _in_phase(gains: ComplexArray) -> ComplexArray:
    """Each capture's unknown phase is set by the gains that all have in common."""
    common = np.linalg.eigh(gains.T @ gains.conj())[1][:, -1]
    turns: ComplexArray = np.exp(-1j * np.angle(gains @ common.conj()))
    return gains * turns[:, None]


def _merged(directions: FloatArray, gains: ComplexArray) -> tuple[FloatArray, ComplexArray]:
    """One mean for each cell, so that leaving a direction out leaves all its captures out."""
    cells = cells_of(directions)
    points = np.zeros((cells.max() + 1, 3))
    sums = np.zeros((len(points), gains.shape[1]), np.complex128)
    np.add.at(points, cells, unit_vectors(directions))
    np.add.at(sums, cells, gains)
    x, y, z = points.T
    return np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]), _unit(sums)


def _regress(
    kernel: _Kernel, directions: FloatArray, gains: ComplexArray, weights: FloatArray
) -> tuple[FloatArray, Fit]:
    """The fit with the best ridge, and each direction's squared misfit when it is left out."""
    mean, roots = np.average(gains, axis=0, weights=weights), np.sqrt(weights)[:, None]
    values, vectors = np.linalg.eigh(roots * kernel.between(directions, directions) * roots.T)
    projected = vectors.T @ (roots * (gains - mean))

    def trial(ridge: float) -> tuple[FloatArray, Fit]:
        inverse = 1 / (np.maximum(values, 0) + ridge)
        solved = (vectors * inverse) @ projected
        # The residual of leaving n out is (K⁻¹ y)ₙ / (K⁻¹)ₙₙ.
        predicted = gains - solved / (vectors**2 @ inverse)[:, None] / roots
        misfits = 1 - np.abs(np.vecdot(_unit(predicted), gains)) ** 2
        return np.maximum(misfits, 1e-14), Fit(kernel, directions, mean, roots * solved)

    return min(map(trial, _RIDGES), key=lambda each: weights @ np.sqrt(each[0]))
