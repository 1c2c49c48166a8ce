"""Weights from the perceived scene."""

import math

import numpy as np

from cogradar.perception.scene import Scene
from cogradar.physics.beamforming import mvdr_weights, sinr_gain
from cogradar.physics.signals import model_covariance
from cogradar.types import ComplexArray, FloatArray, IndexArray


class Beam:
    """MVDR towards `direction`, against every source but those `kept`.

    The sample covariance holds the target, and MVDR on it cancels the target as soon as the
    steering is slightly off. So the interference is rebuilt from the perceived sources instead.
    """

    def __init__(self, scene: Scene, direction: FloatArray, kept: list[int]) -> None:
        self._scene, self._kept = scene, kept
        self._nulled = [source for source in range(len(scene.fit)) if source not in kept]
        self._vectors = scene.scan.view.steering(np.vstack([scene.fit.directions, direction]))

    def form(self, elements: IndexArray) -> tuple[ComplexArray, float | None]:
        """The weights for `elements`, and the SINR in dB that they give the first kept source."""
        scene, vectors, snr = self._scene, self._vectors.take(elements, 0), self._scene.fit.snr
        interference = self._measured(elements) if scene.fit.rough else None
        if interference is None:
            interference = model_covariance(vectors.take(self._nulled, 1), snr.take(self._nulled))
        weights = mvdr_weights(interference, vectors[:, -1])
        if not self._kept:
            return weights, None
        if scene.misfit:  # Array errors let a share of each interferer past its null.
            leak = scene.misfit * snr.take(self._nulled).sum()
            interference = interference + leak * np.eye(len(elements))
        target = self._kept[0]
        gain = sinr_gain(weights, interference, vectors[:, target])
        return weights, 10 * math.log10(max(snr[target] * gain, 1e-30))

    def _measured(self, elements: IndexArray) -> ComplexArray | None:
        """The scan's own covariance with the kept sources blocked, if it covers `elements`.

        This serves where the sources leave interference unexplained.
        """
        scan, fit = self._scene.scan, self._scene.fit
        matches = elements[:, None] == scan.elements
        if not matches.any(axis=1).all():
            return None
        vectors = self._vectors[scan.elements]
        blocked = vectors[:, self._kept or [-1]]
        beams = np.linalg.pinv(np.hstack([blocked, vectors[:, self._nulled]]))[: blocked.shape[1]]
        blocking = (np.eye(len(scan)) - blocked @ beams)[matches.argmax(axis=1)]
        floor = max(float(np.median(np.linalg.eigvalsh(scan.covariance))), 1e-3 * fit.noise)
        eigenvalues, axes = np.linalg.eigh(blocking @ scan.covariance @ blocking.conj().T)
        measured: ComplexArray = (axes * np.maximum(eigenvalues, floor)) @ axes.conj().T / fit.noise
        return measured
