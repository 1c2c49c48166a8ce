"""Learning each element's error in gain and phase from the sources, for deeper nulls.

A signature is u = y ⊙ (1 + δ) + noise, with y its fit and δ the elements' errors (Weiss and
Friedlander, 1990). That is linear in δ, so a Kalman filter sums what all full scans show. Only the
weights use the result. The estimator does not, so a wrong lobe or an echo cannot teach the array
to agree with it.
"""

from typing import NamedTuple

import numpy as np

from cogradar.estimation.prior import NO_PRIOR
from cogradar.estimation.regression import ERROR
from cogradar.estimation.scene import Scene
from cogradar.estimation.search import Hypothesis, Model, Search
from cogradar.estimation.shapes import SPREAD, WIDEBAND
from cogradar.estimation.subspace import VARIANCE
from cogradar.types import ComplexArray

_MOST_MISMATCH = 0.1
"""About 15° and 1.5 dB rms. Beyond it the errors are no longer linear."""
_UNMODELLED = 0.01
"""The share of a mismatch that is taken to be something else than gains."""
_FIRST_ITERATIONS = 2


class Gains(NamedTuple):
    factors: ComplexArray
    """[M]: the true response over the model's."""
    covariance: ComplexArray
    """[M, M], of the errors that are left."""


def refit(scene: Scene, gains: Gains) -> Hypothesis:
    """The scene's sources as points, on the array with these gains."""
    scan = scene.signatures
    corrected = scan._replace(aperture=scan.aperture.scaled(gains.factors[scan.aperture.rows]))
    model = Model(elevated=scene.fit.model.elevated)
    return Search(corrected, NO_PRIOR, 0.0, model).fit(scene.fit.directions)


def learn(gains: Gains | None, scene: Scene) -> Gains | None:
    """Take in a full scan. There are no gains until one shows errors that noise cannot explain.

    A source alone needs no null, and teaches nothing.
    """
    scan, rank = scene.signatures, scene.signatures.rank
    usable = rank and scan.noise and scene.mismatch < _MOST_MISMATCH and len(scene.fit.sources) > 1
    if scene.fit.model.shape in (SPREAD, WIDEBAND):  # Its shape would pass for errors.
        return None
    if not usable or not (gains or scene.worse):
        return gains
    if gains and not scene.mismatch:
        # If this scan would have shown errors of their size, they were never the array's.
        shown = gains.factors.var() > len(scan.covariance) * scan.table[0, VARIANCE]
        return None if shown else gains
    size = len(scan.aperture.view.positions)
    before = gains or Gains(np.ones(size, np.complex128), np.zeros((size, size), np.complex128))
    after = _correct(before, scene)
    for _ in range(0 if gains else _FIRST_ITERATIONS):  # The directions move with the gains.
        after = _correct(
            Gains(after.factors, np.diag(np.full(size, complex(scene.mismatch)))), scene
        )
    return after


def _correct(gains: Gains, scene: Scene) -> Gains:
    """One step of the Kalman filter."""
    scan, rank, fit = scene.signatures, scene.signatures.rank, refit(scene, gains)
    rows, noise, residuals = scan.aperture.rows, scan.table[:rank, VARIANCE], fit.residuals[:rank]
    left = len(rows) * float(fit.fits[0, ERROR] - noise[0])
    precisions = 1 / (noise + _UNMODELLED * max(left, 0.0) / len(rows) + 1e-12)
    fitted = scan.vectors[:rank] - residuals
    basis = np.linalg.qr((scan.aperture.steering(fit.directions) * gains.factors[rows]).T)[0]
    away = np.eye(len(rows)) - basis @ basis.conj().T
    information, gradient = np.zeros_like(gains.covariance), np.zeros_like(gains.factors)
    information[np.ix_(rows, rows)] = away * (fitted.conj().T * precisions @ fitted)
    gradient[rows] = precisions @ (fitted.conj() * (residuals @ away.T))

    # Errors that are left mean that the gains have changed, or differ in this direction.
    room = np.maximum(scene.mismatch - gains.covariance.diagonal().real, 0)
    prior = gains.covariance + np.diag(np.minimum(room, max(left, 0.0)))
    posterior = np.linalg.solve(np.eye(len(prior)) + prior @ information, prior)
    return Gains(gains.factors * np.exp(posterior @ gradient), (posterior + posterior.conj().T) / 2)
