"""Weights from the perceived scene."""

import math
from typing import Literal

import numpy as np

from cogradar.perception.manifold import Aperture
from cogradar.perception.scene import Scene
from cogradar.physics.beamforming import mvdr_weights, null_steering, sinr_gain
from cogradar.physics.signals import model_covariance
from cogradar.types import ComplexArray, FloatArray, IndexArray

Beamformer = Literal["rebuilt", "textbook", "loaded"]
_LOADING = {"textbook": 0.0, "loaded": 10.0}
"""Times the noise power."""


class Beam:
    """MVDR towards `direction` [1, 2], against every source but those `kept`.

    The sample covariance holds the target, and MVDR on it cancels the target as soon as the
    steering is slightly off. So the interference is rebuilt from the perceived sources instead.
    """

    def __init__(
        self, scene: Scene, direction: FloatArray, kept: list[int], beamformer: Beamformer
    ) -> None:
        self._scene, self._direction, self._kept = scene, direction, kept
        self._beamformer = beamformer
        powers = [0.0 if n in kept else source.snr for n, source in enumerate(scene.fit.sources)]
        self._inr = np.array(powers)
        # Array errors let a share of each interferer past its null.
        self._leak = max(scene.fit.misfit, scene.scan.known_misfit) * sum(powers)

    def form(self, aperture: Aperture) -> tuple[ComplexArray, float | None]:
        """The weights for `aperture`, and the SINR in dB that they give the first kept source."""
        scan, fit, leak = self._scene.scan, self._scene.fit, self._leak
        vectors = fit.steering if aperture is scan.aperture else aperture.steering(fit.directions)
        look, target = aperture.towards(self._direction), self._kept[0] if self._kept else 0
        measured = fit.rough or (fit.misfit and leak) or self._beamformer != "rebuilt"
        rows = self._rows_of(aperture) if measured else None
        if rows is not None and fit.misfit and leak:
            signatures, leak = self._signatures()
            vectors = signatures[rows]

        if rows is None or (self._beamformer == "rebuilt" and not fit.rough):
            weights, passed, output = null_steering(vectors, self._inr, look, target)
            gain = passed / (output + leak * np.vdot(weights, weights).real if leak else output)
        else:
            interference = self._measured(rows)
            weights = mvdr_weights(interference, look[:, 0])
            if self._beamformer != "rebuilt":
                interference = model_covariance(vectors, self._inr)
            interference += leak * np.eye(len(rows))
            gain = (
                float(sinr_gain(weights, interference, vectors[:, target])) if self._kept else 0.0
            )
        if not self._kept:
            return weights, None
        return weights, 10 * math.log10(max(fit.sources[target].snr * gain, 1e-30))

    def _rows_of(self, aperture: Aperture) -> IndexArray | None:
        """Where the elements of `aperture` are in the scan; None if it lacks any."""
        matches = aperture.elements[:, None] == self._scene.scan.aperture.elements
        return matches.argmax(axis=1) if matches.any(axis=1).all() else None

    def _signatures(self) -> tuple[ComplexArray, float]:
        """The sources' steering vectors as the scan measured them, and the power that still leaks.

        Regression finds the part of each error that lies outside the span of the steering vectors.
        The part of an interferer's error that lies along a kept source shows as a correlation
        between their beams. Both are Wiener estimates, which fade as noise outweighs the errors.
        """
        scan, fit, kept = self._scene.scan, self._scene.fit, self._kept
        outside = scan.covariance @ fit.beams - fit.steering @ fit.outputs
        scatter = fit.noise / (scan.snapshots * fit.misfit) * np.eye(fit.size)
        signatures = fit.steering + outside @ np.linalg.inv(fit.outputs + scatter)

        leakage, powers = fit.beams.conj().T @ fit.beams, fit.outputs.diagonal().real
        variance, own = fit.misfit * leakage.diagonal().real[kept, None], powers[kept, None]
        share = (
            variance * powers / (variance * (powers**2 + own**2) + powers * own / scan.snapshots)
        )
        along = share * fit.signals[kept] * (self._inr > 0)
        along *= np.abs(along) ** 2 < 12 * variance  # More than that is an echo, not an error.
        signatures += signatures[:, kept] @ along
        return signatures, fit.misfit * float(((1 - share * powers) * self._inr).sum())

    def _measured(self, rows: IndexArray) -> ComplexArray:
        """The scan's own covariance over noise: as it is, or with the kept sources blocked.

        Blocking serves where the sources leave interference unexplained.
        """
        scan, fit = self._scene.scan, self._scene.fit
        if self._beamformer != "rebuilt":
            sample = scan.covariance[np.ix_(rows, rows)] / fit.noise
            return sample + _LOADING[self._beamformer] * np.eye(len(rows))
        blocked = (
            fit.steering[:, self._kept] if self._kept else scan.aperture.towards(self._direction)
        )
        both = np.hstack([blocked, fit.steering[:, self._inr > 0]])
        blocking = (np.eye(len(scan)) - blocked @ np.linalg.pinv(both)[: blocked.shape[1]])[rows]
        floor = max(float(np.median(np.linalg.eigvalsh(scan.covariance))), 1e-3 * fit.noise)
        eigenvalues, axes = np.linalg.eigh(blocking @ scan.covariance @ blocking.conj().T)
        measured: ComplexArray = (axes * np.maximum(eigenvalues, floor)) @ axes.conj().T / fit.noise
        return measured
