"""The classical spatial spectra, for comparison with maximum likelihood."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from cogradar.estimation.scene import Scene
from cogradar.physics.sphere import Direction, arcs_to, separation
from cogradar.physics.view import View, into_view
from cogradar.priors import SURE
from cogradar.records import Detection, direction_of
from cogradar.tables import Table
from cogradar.types import ComplexArray, FloatArray

Method = Literal["bartlett", "capon", "music"]
Spectrum = Callable[[ComplexArray], FloatArray]
"""From steering vectors [K, G] to a power for each."""
_HALVINGS = 14
"""From 1/64 of a beamwidth to a millionth."""


def spectrum(covariance: ComplexArray, method: Method, sources: int) -> Spectrum:
    """aᴴRa / K², 1 / (aᴴR⁻¹a), or 1 / (aᴴEEᴴa) with E the noise eigenvectors.

    Each a is first scaled to ‖a‖² = K, or the peaks would lean towards the patterns' own.
    """
    eigenvalues, axes = np.linalg.eigh(covariance)
    weights = {
        "bartlett": np.maximum(eigenvalues, 0) / len(axes) ** 2,
        "capon": 1 / np.maximum(eigenvalues, 1e-10),
        "music": (np.arange(len(axes)) < len(axes) - sources).astype(float),
    }[method]

    def powers(vectors: ComplexArray) -> FloatArray:
        parts = np.abs(axes.conj().T @ vectors) ** 2
        form: FloatArray = weights @ parts * (len(axes) / (parts.sum(axis=0) + 1e-300))
        return form if method == "bartlett" else 1 / np.maximum(form, 1e-300)

    return powers


def on_peaks(view: View, scene: Scene, method: Method, table: Table[Detection]) -> Table[Detection]:
    """Move each source to the peak of a spectrum that it lies under.

    Sources under one peak become one. The error bars widen by how far each has moved.
    """
    detections = Detection.rows(table)
    present = sum(each.is_likeliest and each.presence >= SURE for each in detections)
    powers = spectrum(scene.covariance, method, present)
    tops = list[Direction]()
    kept = []
    is_new = True
    for detection in detections:
        if detection.is_likeliest:
            bearing = detection.bearing
            peak = _peak_above(view, scene, powers, direction_of(bearing))
            is_new = all(separation(peak, top) > 0.002 * view.beamwidth for top in tops)
            across, upward = arcs_to(direction_of(bearing), peak)
            bearing.azimuth, bearing.elevation = peak
            bearing.across_variance += across**2
            bearing.upward_variance += upward**2 if bearing.upward_variance else 0.0
            tops.append(peak)
        if is_new:
            kept.append(detection)
    return Detection.packed(kept)


def _peak_above(view: View, scene: Scene, powers: Spectrum, start: Direction) -> Direction:
    """A pattern search, since MUSIC's peaks are too sharp for Newton's method."""
    upward, aperture = [0, -1, 1] if view.angles == 2 else [0], scene.aperture
    pattern = np.array([(across, up) for across in (0, -1, 1) for up in upward], float)
    step, top = view.beamwidth / 64, np.array(start)
    for _ in range(_HALVINGS):
        for _ in range(200):
            near = top + step * pattern
            if not (best := powers(aperture.steering(near).T).argmax()):
                break
            top = near[best]
        step /= 2
    return into_view(view.record, (float(top[0]), float(top[1])))
