"""The classical spatial spectra, for comparison with maximum likelihood."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from cogradar.estimation.scene import Scene
from cogradar.estimation.signatures import Signatures
from cogradar.physics.sphere import Direction, arcs_to, separation
from cogradar.types import ComplexArray, FloatArray

Method = Literal["bartlett", "capon", "music"]
Spectrum = Callable[[ComplexArray], FloatArray]
"""From steering vectors [K, G] to a power for each."""
_HALVINGS = 14


def spectrum(scan: Signatures, method: Method, sources: int) -> Spectrum:
    """aᴴRa / K², 1 / (aᴴR⁻¹a), or 1 / (aᴴEEᴴa) with E the noise eigenvectors.

    Each a is first scaled to ‖a‖² = K, or the peaks would lean towards the patterns' own.
    """
    eigenvalues, axes = np.linalg.eigh(scan.covariance)
    weights = {
        "bartlett": eigenvalues / len(axes) ** 2,
        "capon": 1 / np.maximum(eigenvalues, 1e-12),
        "music": (np.arange(len(axes)) < len(axes) - sources).astype(float),
    }[method]

    def powers(vectors: ComplexArray) -> FloatArray:
        parts = np.abs(axes.conj().T @ vectors) ** 2
        form: FloatArray = weights @ parts * (len(axes) / (parts.sum(axis=0) + 1e-300))
        return form if method == "bartlett" else 1 / np.maximum(form, 1e-300)

    return powers


def peaks_of(scene: Scene, method: Method) -> Scene:
    """`scene`, with each source moved to the peak of a spectrum that it lies under.

    Sources under one peak become one. The error bars widen by how far each has moved.
    """
    scan, sources, tops = scene.signatures, [], list[Direction]()
    powers = spectrum(scan, method, sum(source.is_present for source in scene.sources))
    for source in scene.sources:
        found, *others = source.lobes
        peak = _climb(scan, powers, found.direction)
        if all(separation(peak, top) > 0.002 * scan.aperture.view.beamwidth for top in tops):
            across, upward = map(math.hypot, found[2:4], arcs_to(found, peak))
            found = found._replace(
                azimuth=peak[0], elevation=peak[1], across=across, upward=found.upward and upward
            )
            sources.append(source._replace(lobes=[found, *others]))
            tops.append(peak)
    return scene._replace(sources=sources)


def _climb(scan: Signatures, powers: Spectrum, start: Direction) -> Direction:
    """A pattern search, since MUSIC's peaks are too sharp for Newton's method."""
    view = scan.aperture.view
    upward = [0, -1, 1] if view.angles == 2 else [0]
    pattern = np.array([(across, up) for across in (0, -1, 1) for up in upward], float)
    step, top = view.beamwidth / 64, np.array(start)
    for _ in range(_HALVINGS):
        for _ in range(200):
            near = top + step * pattern
            if not (best := powers(scan.aperture.steering(near).T).argmax()):
                break
            top = near[best]
        step /= 2
    peak = float(top[0]), float(top[1])
    return peak if view.field.holds(*peak) else view.mirror(peak) or peak
