"""The estimator, as Python calls it and reads its results."""

import threading
from typing import NamedTuple

import numpy as np

from cogradar.budget import Budget
from cogradar.estimation.estimator import (
    ECHO_DETECTIONS,
    MAX_CELLS,
    Cells,
    Details,
    Prior,
    Results,
    Summary,
    estimate_cells,
    refit_as_points,
)
from cogradar.estimation.hypotheses import Store
from cogradar.estimation.subspace import MAX_SIGNATURES
from cogradar.physics.aperture import Aperture
from cogradar.records import Detection, Fold, Track
from cogradar.tables import Table
from cogradar.types import ComplexArray, FloatArray

NO_PRIOR = Prior(Track.table(0), 0.0, 0.0)
NO_DETECTIONS = Detection.table(0)
NO_FOLDS = Fold.table(1)
"""For a cell that is no echo."""


class _Scratch(threading.local):
    """All radars on a thread share one store, since no search outlasts its call."""

    def __init__(self) -> None:
        self.store = Store.table(1)
        self.detections = Detection.table(MAX_CELLS * ECHO_DETECTIONS)


_scratch = _Scratch()


class BestFit(NamedTuple):
    """The best hypothesis, over the r signal eigenvectors alone."""

    directions: FloatArray
    powers: FloatArray
    snr: FloatArray
    """[N], of each source's steering vector."""
    signal_powers: FloatArray
    noise_variances: FloatArray
    errors: FloatArray
    """[r], as in `Signature` and `SignatureFit`."""
    is_poor: bool
    vectors: ComplexArray
    residuals: ComplexArray
    amplitudes: ComplexArray
    """[r, K], [r, K] and [r, N]."""


class Scene(NamedTuple):
    """What some cells showed. All but the detections is about the first of them."""

    cells: Cells
    detections: Table[Detection]
    summary: Summary
    results: Results

    @property
    def scales(self) -> FloatArray:
        """[K]: what each row was multiplied by to make its noise equal."""
        return (
            self.results.scales if self.summary.is_rescaled else np.ones(len(self.results.scales))
        )

    @property
    def aperture(self) -> Aperture:
        """With the gains that the elements have once their noise is equal."""
        aperture = self.cells.aperture
        return aperture.scaled(self.scales) if self.summary.gains_are_rescaled else aperture

    @property
    def covariance(self) -> ComplexArray:
        """[K, K], with equal noise."""
        covariance: ComplexArray = self.cells.covariance * np.outer(self.scales, self.scales)
        return covariance

    def calibrated_covariance(self) -> ComplexArray:
        """As ideal elements would give it, in their own order."""
        order, gains = np.argsort(self.cells.aperture.rows), self.aperture.gains
        ideal: ComplexArray = (self.covariance / np.outer(gains, gains.conj()))[order][:, order]
        return ideal

    def best_fit(
        self, factors: ComplexArray | None = None, budget: Budget | None = None
    ) -> BestFit:
        """With `factors` [K], the same sources as points on an array with those errors of gain."""
        results, rank, count = self.results, self.summary.rank, self.summary.sources
        if factors is not None and budget:
            cells = self.cells._replace(aperture=self.aperture.scaled(factors))
            results = _room(cells)
            budget.left -= refit_as_points(
                cells, self.results, NO_PRIOR, budget.left / 4, _scratch.store, results
            )
        sources, fits = results.details["sources"][0, :count], results.details["fits"][0, :rank]
        signatures = results.details["subspace"]["signatures"][0, :rank]
        vectors, residuals, amplitudes = results.matrices[:3, :rank]
        return BestFit(
            directions_in(sources),
            sources["power"],
            sources["power"] / (self.summary.noise * sources["gain"]),
            signatures["power"],
            signatures["variance"],
            fits["error"],
            bool(fits["is_poor"].any()),
            vectors,
            residuals,
            amplitudes[:, :count],
        )


def directions_in(table: Table[Detection] | Table[Track]) -> FloatArray:
    """[N, 2]."""
    bearings = table["bearing"]
    return np.column_stack([bearings["azimuth"], bearings["elevation"]])


def estimate(cells: Cells, prior: Prior, budget: Budget, share: float) -> Scene:
    """It may take this `share` of what is left of the budget."""
    results, room = _room(cells), _scratch.detections
    count, spent = estimate_cells(cells, prior, share * budget.left, _scratch.store, results, room)
    budget.left -= spent
    return Scene(cells, Detection.joined(room[:count]), Summary(*results.summary.item()), results)


def _room(cells: Cells) -> Results:
    elements = cells.data.shape[2]
    matrices = np.empty((4, min(elements, MAX_SIGNATURES), elements), np.complex128)
    return Results(Summary.table(1), Details.table(1), matrices, np.empty(elements))
