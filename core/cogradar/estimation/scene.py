"""What one scan showed: the best hypothesis, with the confidence that the others leave it."""

from typing import NamedTuple

import numpy as np

from cogradar.estimation.confidence import Source, weigh_sources
from cogradar.estimation.likelihood import (
    COHERENCE,
    GAIN,
    SHAPE_POWER,
    SOURCE_POWER,
)
from cogradar.estimation.prior import NO_PRIOR, ODDS
from cogradar.estimation.regression import ERROR, FREEDOM, WORSE
from cogradar.estimation.search import NO_DIRECTIONS, PLAIN, Hypothesis, Model, search
from cogradar.estimation.shapes import SMOOTH
from cogradar.estimation.signatures import Signatures, signatures_of
from cogradar.estimation.subspace import POWER, VARIANCE, by_chance
from cogradar.physics.signals import model_covariance
from cogradar.physics.view import Aperture
from cogradar.priors import STAYS
from cogradar.types import ComplexArray, FloatArray

_GROWTH = 4.0
"""A known mismatch may seem this many times larger on other elements, or in another direction."""


class Scene(NamedTuple):
    signatures: Signatures
    fit: Hypothesis
    sources: list[Source]
    """The strongest first."""
    noise: float
    """Per element: as the eigenvalues show it, or else all that the fit leaves."""
    mismatch: float
    """The share of the signal's power that is neither noise nor a source that is surely there."""
    worse: bool
    """Whether the fit leaves clearly more than noise and the known mismatch would."""
    undirected: bool
    """Whether there is power that is surely no noise, and has no direction."""
    offset: bool = False
    """Whether a source may be a constant offset."""

    def snr(self, row: list[float]) -> float:
        """Of a row of a table of sources, on an element whose response is 1."""
        return row[SOURCE_POWER] / (self.noise * row[GAIN])

    def whole_covariance(self, directions: FloatArray, snr: FloatArray) -> ComplexArray:
        """What a classifier sees: the scan, calibrated and in the elements' own order.

        If the scan lacks any element, it is the model's, for these sources.
        """
        aperture, covariance = self.signatures.aperture, self.signatures.covariance
        if len(covariance) < len(aperture.view.positions):
            return model_covariance(aperture.view.steering(directions), snr)
        order, gains = np.argsort(aperture.rows), aperture.gains
        ideal: ComplexArray = (covariance / (gains[:, None] * gains.conj()))[order][:, order]
        return ideal


def estimate(
    aperture: Aperture,
    covariance: ComplexArray,
    snapshots: float,
    prior: FloatArray = NO_PRIOR,
    start: FloatArray = NO_DIRECTIONS,
    known_mismatch: float = 0.0,
    model: Model = PLAIN,
) -> Scene:
    """The scene in `covariance`. The last four are what earlier scans lead one to expect."""
    scan = signatures_of(aperture, covariance, snapshots, len(prior), len(start))
    if scan.effective_share < 1 and len(prior):
        # Such a background has peaks of its own near any track, so a track vouches for no source.
        prior = prior.copy()
        prior[:, ODDS] /= STAYS
    best, tried = search(scan, prior, start, known_mismatch, model)

    elements, worse, undirected = len(covariance), False, False
    total, mismatch, left = 1e-300, 0.0, 1e-300
    for signature, fit in zip(scan.table.tolist()[: scan.rank], best.fits.tolist(), strict=False):
        power, variance, error = signature[POWER], signature[VARIANCE], fit[ERROR]
        total, left = total + power, left + power * error
        if fit[WORSE]:
            ceiling = by_chance(max(2 * fit[FREEDOM] - 1, 1.0))
            worse |= error > ceiling * (variance + _GROWTH * known_mismatch / elements) + 1e-12
        mismatch += power * (error - variance) * elements
        undirected |= (error - variance) * elements > 0.5
    noise = scan.noise or left
    sources = weigh_sources(aperture.view, best, tried, noise)
    present = [source.column for source in sources if source.is_present]
    if scan.rank and (len(present) < len(best.sources) or best.model.shape >= SMOOTH):
        for n, row in enumerate(best.sources.tolist()):
            mismatch += row[SHAPE_POWER] * (best.model.shape >= SMOOTH)
            mismatch += row[SOURCE_POWER] * (n not in present and row[COHERENCE] > 0.5)
    undirected = scan.detected and (undirected or not present)
    return Scene(scan, best, sources, noise, min(mismatch / total, 1.0), worse, undirected)
