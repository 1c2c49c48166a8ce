"""A scene's spectrum and a beam's pattern over the field of view, for people to look at."""

import math

import numpy as np

from cogradar.estimation.scene import Scene
from cogradar.estimation.spectra import spectrum
from cogradar.physics.view import View
from cogradar.types import ComplexArray, FloatArray

_FLOOR_DB = -80.0


class Chart:
    """Values run along `azimuths` first, then along `elevations`."""

    def __init__(self, view: View, most: tuple[int, int] = (1441, 121)) -> None:
        """`most` limits the number of azimuths, in 1-D and in 2-D."""
        field, flat = view.field, view.angles == 1
        beams = (field.azimuth[1] - field.azimuth[0]) / view.beamwidth
        count = min(max(math.ceil(6 * beams), 361 if flat else 91), most[not flat])
        self.azimuths = np.linspace(*field.azimuth, count)
        self.elevations = np.linspace(*field.elevation, 1 if flat else count // 3)
        self.directions = np.stack(np.meshgrid(self.azimuths, self.elevations), -1).reshape(-1, 2)
        self._vectors = view.steering(self.directions)

    def spectrum_db(self, scene: Scene) -> FloatArray:
        """A plain beam's power, over the noise of one element."""
        aperture = scene.signatures.aperture
        vectors = aperture.gains[:, None] * self._vectors[aperture.rows]
        return _decibels(spectrum(scene.signatures, "bartlett", 0)(vectors) / scene.noise)

    def pattern_db(self, elements: list[int], weights: ComplexArray) -> FloatArray:
        """The power gain of `weights` that apply to ideal elements."""
        return _decibels(np.abs(weights.conj() @ self._vectors[elements]) ** 2)


def _decibels(powers: FloatArray) -> FloatArray:
    decibels: FloatArray = 10 * np.log10(np.maximum(powers, 10 ** (_FLOOR_DB / 10)))
    return decibels
