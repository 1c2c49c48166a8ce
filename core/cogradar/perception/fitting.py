"""Fitting plane waves to one scan."""

import math
from collections.abc import Set
from functools import partial
from typing import NamedTuple

import numpy as np

from cogradar.perception.likelihood import climb, weigh
from cogradar.perception.manifold import Aperture, Manifold
from cogradar.types import ComplexArray, FloatArray

NO_DIRECTIONS: FloatArray = np.zeros((0, 2))


class Estimate(NamedTuple):
    """One source, in plain floats: a scan's logic is too small for arrays to pay."""

    azimuth: float
    elevation: float
    across: float
    """The standard deviation across, as an arc."""
    upward: float
    snr: float
    """Per element."""
    strength: float
    """The power in the source's own beam, over what noise alone would put there."""
    own: float
    """The same for what is left of that beam once the others' waveforms are regressed out."""

    @property
    def blur(self) -> float:
        return math.hypot(self.across, self.upward)


_estimate = partial(tuple.__new__, Estimate)
"""`Estimate._make`, without its call into Python."""


class Fit(NamedTuple):
    """N sources, and what they leave of a scan of K elements."""

    directions: FloatArray
    """[N, 2]."""
    sources: list[Estimate]
    steering: ComplexArray
    """A, [K, N]."""
    beams: ComplexArray
    """W, [K, N]: each has unit gain on its own source and a null on the others."""
    outputs: ComplexArray
    """WᴴRW, [N, N]."""
    residual: ComplexArray
    """[K, K]: the covariance of what is independent of the sources."""
    left: float
    """All the power outside the span of the steering vectors."""
    noise: float
    """Per element."""
    misfit: float
    """Mean squared error of the steering vectors' entries; 0 unless it stands out from noise."""
    worse: bool
    """Whether `misfit` is more than was known of the array."""
    roughness: float
    """Mean squared correlation in the residual. White noise gives 1/L."""
    rough: bool
    """Whether chance cannot explain `roughness`."""

    @property
    def size(self) -> int:
        return len(self.sources)

    @property
    def snr(self) -> FloatArray:
        return np.array([source.snr for source in self.sources])

    @property
    def signals(self) -> ComplexArray:
        """[N, N]: `outputs` without the noise that the beams let through."""
        return self.outputs - self.noise * self.beams.conj().T @ self.beams

    @property
    def strengths(self) -> FloatArray:
        return np.array([source.strength for source in self.sources])


class Observation:
    """One scan's covariance, scaled to equal noise on the elements of its `aperture`.

    `known_misfit` is what earlier scans showed of the array's errors. A few elements cannot
    measure them well, so they widen the error bars even where this scan does not show them.
    """

    def __init__(
        self,
        aperture: Aperture,
        covariance: ComplexArray,
        snapshots: float,
        known_misfit: float = 0.0,
    ) -> None:
        self.aperture, self.view = aperture, aperture.manifold.view
        self.covariance, self.snapshots = covariance, snapshots
        self.known_misfit = known_misfit

    def __len__(self) -> int:
        return len(self.covariance)

    @property
    def power(self) -> float:
        """Per element."""
        return float(self.covariance.trace().real) / len(self)

    def without(self, elements: Set[int]) -> "Observation":
        rows = self.aperture.rows
        if elements.isdisjoint(rows):
            return self
        kept = [row for row, element in enumerate(rows) if element not in elements]
        aperture = self.aperture.manifold.aperture([rows[row] for row in kept])
        covariance = self.covariance[np.ix_(kept, kept)]
        return Observation(aperture, covariance, self.snapshots, self.known_misfit)

    def through(self, manifold: Manifold, known_misfit: float) -> "Observation":
        """The same scan, with another belief about the array."""
        aperture = manifold.aperture(self.aperture.rows)
        return Observation(aperture, self.covariance, self.snapshots, known_misfit)

    def assess(self, directions: FloatArray) -> Fit:
        """The fit of sources at exactly these `directions` [N, 2]."""
        weighed = weigh(
            self.covariance, self.snapshots, self.aperture.positions, self.aperture.gains,
            directions, self.view.angles, self.known_misfit,
        )  # fmt: skip
        estimates = list(map(_estimate, weighed[0].tolist()))
        return Fit(directions, estimates, *weighed[1:])

    def refine(self, start: FloatArray) -> Fit:
        """The best fit on the same lobes as `start` [N, 2]."""
        if not len(start):
            return self.assess(start)
        fit = self.assess(self.climb(self.covariance, start))
        if fit.misfit and fit.size > 1:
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
            covariance[None], self.snapshots, *self.aperture.as_batch,
            start, view.angles, view.beamwidth / 4,
        )  # fmt: skip
        return view.fold(top)
