"""The weights for a scene.

The sample covariance holds the target, and MVDR on it cancels the target as soon as the steering
is slightly off. So the interference is rebuilt from the other sources instead.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from cogradar.beamforming.gains import Gains, refit
from cogradar.beamforming.mvdr import mvdr_weights
from cogradar.estimation.likelihood import SOURCE_POWER
from cogradar.estimation.regression import ERROR
from cogradar.estimation.scene import Scene
from cogradar.estimation.shapes import POINT, SMOOTH
from cogradar.estimation.subspace import POWER, VARIANCE
from cogradar.physics.sphere import Direction
from cogradar.physics.view import Aperture
from cogradar.types import ComplexArray, FloatArray

Beamformer = Literal["rebuilt", "textbook", "loaded"]
_LOADING = {"textbook": 0.0, "loaded": 10.0}
"""Times the noise power."""


class Beam(NamedTuple):
    """What weights must pass and null, on whichever elements."""

    directions: FloatArray
    """[N + 1, 2]: the fitted sources, the nulls that are held, and last the look."""
    inr: FloatArray
    """[N]: 0 for the sources that are kept."""
    target: int | None
    """The strongest of those."""
    snr: float
    leak: float = 0.0
    """The interference that the array's errors let past the nulls, over noise."""
    measured: ComplexArray | None = None
    """[J, K]: interference as the scan measured it, where that is truer than the model."""
    shares: FloatArray | None = None
    """[N]: how much of `inr` is not in `measured`."""


def beam_for(
    scene: Scene,
    look: Direction | None,
    kept: list[int],
    held: list[tuple[float, float, float]],
    gains: Gains | None,
) -> Beam:
    """Pass `look`, or else the first of the sources `kept`, and null the others.

    `held` is the direction and INR of each interferer that is silent now but may be back.
    """
    scan, fit = scene.signatures, scene.fit
    alone = len(fit.sources) == len(kept) and not scene.undirected
    if gains and not alone:
        fit = refit(scene, gains)
    rows = fit.sources.tolist()
    levels = [scene.snr(row) for row in rows]
    inr = [0.0 if n in kept else level for n, level in enumerate(levels)] + [
        each[2] for each in held
    ]
    directions = [each[:2] for each in (*rows, *held, look or rows[kept[0]])]
    target, snr = (kept[0], levels[kept[0]]) if kept else (None, 0.0)
    beam = Beam(np.array(directions), np.array(inr), target, snr)
    if alone or not (scan.noise and scan.rank):
        return beam
    if fit.model.shape == POINT and not (fit.fits_poorly or (scene.mismatch and not gains)):
        return beam

    # A signature has the array's errors in it, but also a little of the target: by the overlap of
    # their steering vectors, and by the chance correlation of their waveforms.
    vectors, elements = scan.vectors[: scan.rank], len(scan.covariance)
    powers, variances = scan.table[: scan.rank, POWER], scan.table[: scan.rank, VARIANCE]
    steering = scan.aperture.steering(fit.directions) * (
        gains.factors[scan.aperture.rows] if gains else 1
    )
    steering /= np.linalg.norm(steering, axis=1)[:, None]
    points = fit.amplitudes[: scan.rank] @ steering
    errors = (np.abs(vectors - points) ** 2).mean(axis=1) - variances
    errors *= (fit.fits[: scan.rank, ERROR] > variances) | (fit.model.shape != POINT)
    wanted = (scan.noise + sum(rows[n][SOURCE_POWER] for n in kept)) / powers
    truer = errors > wanted**2 / elements + wanted / scan.snapshots
    own = powers[:, None] * np.abs(fit.amplitudes[: scan.rank]) ** 2
    shares = np.ones(len(beam.inr))
    shares[: len(rows)] -= own[truer].sum(axis=0) / fit.sources[:, SOURCE_POWER]
    leak = (errors.clip(0) * ~truer) @ own @ (beam.inr[: len(rows)] > 0) / scan.noise
    measured = vectors[truer] * np.sqrt(powers[truer, None] / scan.noise)
    if POINT < fit.model.shape < SMOOTH:  # A spread source needs its shape nulled too.
        fitted = (
            vectors
            - fit.residuals[: scan.rank]
            - fit.amplitudes[: scan.rank, kept] @ steering[kept]
        )
        measured, shares[: len(rows)] = fitted * np.sqrt(powers[:, None] / scan.noise), 0
    return beam._replace(leak=float(leak), measured=measured, shares=shares.clip(0))


def form(
    beam: Beam, scene: Scene, aperture: Aperture, beamformer: Beamformer
) -> tuple[ComplexArray, float | None]:
    """The weights for `aperture`, and the SINR in dB that they give the target."""
    scan, vectors, inr = scene.signatures, aperture.steering(beam.directions), beam.inr
    target = None if beam.target is None else vectors[beam.target]
    places = None
    if beam.measured is not None or beamformer != "rebuilt":
        place_of = {row: place for place, row in enumerate(scan.aperture.rows)}
        if place_of.keys() >= set(aperture.rows):
            places = [place_of[row] for row in aperture.rows]
    if places and beam.measured is not None and beam.shares is not None:
        vectors = np.vstack([beam.measured[:, places], vectors])
        inr = np.concatenate([np.ones(len(beam.measured)), inr * beam.shares])
    weights, output = mvdr_weights(vectors, inr)
    if places and beamformer != "rebuilt":
        values, axes = np.linalg.eigh(scan.covariance[np.ix_(places, places)] / scene.noise)
        values += _LOADING[beamformer]
        weights, _ = mvdr_weights(np.vstack([axes.T, vectors[-1:]]).copy(), values / values[0] - 1)
        output = np.vdot(weights, weights).real + inr @ np.abs(vectors[:-1] @ weights.conj()) ** 2
    if target is None:
        return weights, None
    if beam.leak:
        output += beam.leak * np.vdot(weights, weights).real
    return weights, 10 * math.log10(
        max(beam.snr * abs(np.vdot(weights, target)) ** 2 / output, 1e-30)
    )
