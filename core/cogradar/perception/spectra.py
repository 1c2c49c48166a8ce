"""The classical spatial spectra, for comparison with maximum likelihood."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from cogradar.perception.fitting import Estimate, Observation
from cogradar.perception.scene import Scene
from cogradar.physics.steering import arcs_to, separation
from cogradar.types import ComplexArray, FloatArray

Method = Literal["bartlett", "capon", "music"]
Spectrum = Callable[[ComplexArray], FloatArray]
"""From steering vectors [K, G] to a power for each."""
_HALVINGS = 14


def spectrum(scan: Observation, method: Method, sources: int) -> Spectrum:
    """aᴴRa / K², 1 / (aᴴR⁻¹a), or 1 / (aᴴEEᴴa) with E the noise eigenvectors."""
    eigenvalues, axes = np.linalg.eigh(scan.covariance)
    weights = {
        "bartlett": eigenvalues / len(scan) ** 2,
        "capon": 1 / np.maximum(eigenvalues, 1e-12),
        "music": (np.arange(len(scan)) < len(scan) - sources).astype(float),
    }[method]

    def powers(vectors: ComplexArray) -> FloatArray:
        form: FloatArray = weights @ np.abs(axes.conj().T @ vectors) ** 2
        return form if method == "bartlett" else 1 / np.maximum(form, 1e-300)

    return powers


def peaks_of(scene: Scene, method: Method) -> Scene:
    """`scene`, with each source moved to the peak of a spectrum that it lies under.

    Sources under one peak become one. The error bars widen by how far each has moved.
    """
    scan, fit = scene.scan, scene.fit
    powers, kept = spectrum(scan, method, fit.size), dict[int, Estimate]()
    for source in sorted(range(fit.size), key=lambda each: -fit.sources[each].snr):
        found = fit.sources[source]
        peak = _climb(scan, powers, fit.directions[source])
        if all(
            separation(peak, other[:2]) > 0.002 * scan.view.beamwidth for other in kept.values()
        ):
            across, upward = map(math.hypot, found[2:4], arcs_to(found[:2], peak))
            kept[source] = found._replace(
                azimuth=peak[0], elevation=peak[1], across=across, upward=upward
            )
    sources, rivals = list(kept.values()), tuple(scene.rivals[source] for source in kept)
    directions = np.reshape([source[:2] for source in sources], (-1, 2))
    return scene._replace(fit=fit._replace(directions=directions, sources=sources), rivals=rivals)


def _climb(scan: Observation, powers: Spectrum, start: FloatArray) -> list[float]:
    """A pattern search, since MUSIC's peaks are too sharp for Newton's method."""
    upward = [0, -1, 1] if scan.view.angles == 2 else [0]
    pattern = np.array([(across, up) for across in (0, -1, 1) for up in upward], float)
    step, top = scan.view.beamwidth / 64, start
    for _ in range(_HALVINGS):
        for _ in range(200):
            near = top + step * pattern
            if not (best := powers(scan.aperture.steering(near)).argmax()):
                break
            top = near[best]
        step /= 2
    peak: list[float] = scan.view.fold(top[None])[0].tolist()
    return peak
