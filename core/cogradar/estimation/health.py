"""Elements that have failed: with no output, no signal, an inverted signal, or excess noise."""

import math

import numpy as np

from cogradar.estimation.scene import Scene
from cogradar.physics.view import Aperture
from cogradar.priors import CHANCE_SIGMAS, FAILED_ELEMENT
from cogradar.types import BoolArray, ComplexArray

SILENT = 1e-8
"""Of the mean power. An element with less has no output, whatever the scene."""
_EXCESS_NOISE = 30.0
"""Times the median. An element with more adds nothing but a strong false eigenvalue."""
_LIT = 0.01
"""Of the signal power that the third best element should get."""
_LEAST_SNAPSHOTS = 10
"""To measure an element's noise."""


def failed(
    aperture: Aperture, covariance: ComplexArray, live: BoolArray, snapshots: float, scene: Scene
) -> BoolArray:
    """Which rows of a scan have failed, given the `scene` that the `live` ones show.

    Each element is regressed on the signal that the sources should put there. That gives its gain,
    which is 1 if it works, 0 if it hears nothing and −1 if it is inverted; and its noise.
    """
    powers = covariance.diagonal().real
    silent, noise, heard = powers < SILENT, powers, np.zeros(len(live))
    deaf = (
        ~live & ~silent & (powers < _EXCESS_NOISE * np.median(powers))
    )  # Until a source says not.
    deaf &= powers > np.median(powers) / _EXCESS_NOISE
    present = [each.lobes[0].direction for each in scene.sources if each.is_present]
    if present:
        vectors = aperture.steering(np.array(present)).T
        scales = 1 if scene.signatures.scales is None else scene.signatures.scales
        beams = np.linalg.pinv(scene.signatures.aperture.steering(np.array(present)).T) * scales
        cross = covariance[:, live] @ beams.conj().T
        outputs = beams @ cross[live]
        due = np.vecdot(vectors, vectors @ outputs).real + 1e-30
        heard = np.vecdot(cross, cross @ np.linalg.pinv(outputs, hermitian=True)).real
        noise = np.maximum(powers - heard, 1e-12)
        # A channel that is turned down, noise and all, still works. So gains count against noise.
        quieter = np.minimum(noise / np.median(noise[live]), 1) ** 0.5
        gains = (
            np.vecdot(vectors, cross) / due / np.where(snapshots >= _LEAST_SNAPSHOTS, quieter, 1)
        )
        # An element that faces away from the sources says little of what is usual.
        lit = live & (due > _LIT * np.sort(due[live])[-min(3, live.sum())])
        gains /= np.median(gains[lit].real)
        # Echoes and patterns make all gains ripple, so an element must stand apart from that.
        # Each source brings its own ripple, which does not cancel where coherent sources do.
        fringe = due / (np.abs(vectors) ** 2 @ outputs.diagonal().real + 1e-30)
        ripple = np.median((np.abs(gains - 1) ** 2 * fringe)[lit]) / math.log(2)
        variance = np.maximum(ripple / fringe, noise / (snapshots * due * quieter**2))
        nearest = np.minimum(np.abs(gains), np.abs(gains + 1))
        evidence = (np.abs(gains - 1) ** 2 - nearest**2) / variance
        near = nearest < 0.2 + CHANCE_SIGMAS * np.sqrt(variance / 2)
        margin = -math.log(FAILED_ELEMENT)
        deaf = np.where(deaf, evidence > -margin, near & (evidence > margin))
    excess = (noise > _EXCESS_NOISE * np.median(noise[~silent])) & (noise > heard)
    excess &= (powers > _EXCESS_NOISE * np.median(powers[~silent]) / 3) & (
        snapshots >= _LEAST_SNAPSHOTS
    )
    excess &= powers > aperture.dominance * (powers.sum() - powers)
    result: BoolArray = silent | deaf | excess
    return result
