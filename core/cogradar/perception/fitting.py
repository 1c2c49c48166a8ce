"""Fitting plane waves to one scan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogradar.perception.likelihood import climb, weigh
from cogradar.perception.view import View
from cogradar.types import ComplexArray, FloatArray, IndexArray

NO_DIRECTIONS: FloatArray = np.zeros((0, 2))


@dataclass(frozen=True)
class Fit:
    """N sources, and what they leave of a scan of K elements."""

    directions: FloatArray
    """[N, 2]."""
    steering: ComplexArray
    """A, [K, N]."""
    beams: ComplexArray
    """W, [K, N]: each has unit gain on its own source and a null on the others."""
    outputs: ComplexArray
    """WᴴRW, [N, N]."""
    residual: ComplexArray
    """[K, K]: the covariance of what is independent of the sources."""
    snr: FloatArray
    """[N], per element."""
    strengths: FloatArray
    """[N]: the power in each source's own beam, over what noise alone would put there."""
    deviations: FloatArray
    """[N, 2]: standard deviations as arcs, across and upward."""
    left: float
    """All the power outside the span of the steering vectors."""
    noise: float
    """Per element."""
    misfit: float
    """Mean squared error of the steering vectors' entries; 0 unless it stands out from noise."""
    roughness: float
    """Mean squared correlation in the residual. White noise gives 1/L."""
    rough: bool
    """Whether chance cannot explain `roughness`."""

    def __len__(self) -> int:
        return len(self.directions)


class Observation:
    """One scan's covariance, scaled to equal noise on its `elements`.

    `known_misfit` is what an earlier scan showed of the array's errors. A few elements cannot
    measure them well, so they widen the error bars even where this scan does not show them.
    """

    def __init__(
        self,
        view: View,
        elements: IndexArray,
        covariance: ComplexArray,
        snapshots: float,
        known_misfit: float = 0.0,
    ) -> None:
        self.view, self.elements = view, elements
        self.covariance, self.snapshots = covariance, snapshots
        self.known_misfit = known_misfit
        self._positions, self._gains = view.positions.take(elements, 0), view.gains.take(elements)

    def __len__(self) -> int:
        return len(self.elements)

    @cached_property
    def grid_steering(self) -> ComplexArray:
        """[K, G]."""
        return self.view.grid.steering[self.elements]

    def assess(self, directions: FloatArray) -> Fit:
        """The fit of sources at exactly these `directions` [N, 2]."""
        weighed = weigh(
            self.covariance, self.snapshots, self._positions, self._gains,
            directions, self.view.angles, self.known_misfit,
        )  # fmt: skip
        return Fit(directions, *weighed)

    def refine(self, start: FloatArray) -> Fit:
        """The best fit on the same lobes as `start` [N, 2]."""
        if not len(start):
            return self.assess(start)
        fit = self.assess(self.climb(self.covariance, start))
        if fit.misfit and len(fit) > 1:
            # A strong source's share of the array errors can outweigh a weak source and drag it
            # away. Past the power where errors dominate, strength adds no knowledge, so squeeze
            # each eigenvalue λ to λc / (λ + c) and fit again.
            cap = fit.noise * max(len(self) / (self.snapshots * fit.misfit), 10.0)
            squeezed = np.linalg.solve(self.covariance / cap + np.eye(len(self)), self.covariance)
            fit = self.assess(self.climb(np.ascontiguousarray(squeezed, np.complex128), start))
        return fit

    def climb(self, covariance: ComplexArray, start: FloatArray) -> FloatArray:
        """The directions near `start` that best explain `covariance`, some form of the scan's."""
        view = self.view
        top = climb(
            covariance, self.snapshots, self._positions, self._gains,
            start, view.angles, view.beamwidth / 4,
        )  # fmt: skip
        return view.fold(top)
