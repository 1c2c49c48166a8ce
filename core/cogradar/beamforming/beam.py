"""What the weights must pass and null, and the weights for that on any elements.

The sample covariance holds the target, and MVDR on it cancels the target as soon as the steering
is slightly off. So the interference is rebuilt from the other sources instead.
"""

import math
from typing import NamedTuple

import numpy as np

from cogradar.beamforming.mvdr import mvdr_weights
from cogradar.compiling import compiled
from cogradar.linalg import complex_matrix, complex_vector, copy_into, inner, set_scaled, squared
from cogradar.physics.manifold import Manifold, response
from cogradar.physics.sphere import Direction
from cogradar.tables import Record, Table
from cogradar.types import ComplexArray, ComplexMatrix, ComplexVector, FloatMatrix, IndexVector

_NO_ROWS: ComplexArray = np.zeros((0, 0), np.complex128)


class Ray(Record):
    """An interferer."""

    azimuth: float
    elevation: float
    inr: float
    column: int
    """Its place in the scan's best hypothesis, if it has one."""


class Measured(NamedTuple):
    """Interference as a scan measured it, where that is truer than the model."""

    elements: list[int]
    rows: ComplexArray
    """[J, K]: vectors times their amplitudes."""
    rays: Table[Ray]
    """What is left of the modelled interferers."""
    is_comparison: bool = False
    """Whether the rows hold the target too. The output is then that of the modelled interferers."""


class Beam(NamedTuple):
    look: Direction
    rays: Table[Ray]
    target: Direction
    snr: float
    """Of the strongest target; 0 if there is none."""
    measured: Measured | None = None
    leak: float = 0.0
    """The interference that the array's errors let past the nulls, over noise."""


def form(
    beam: Beam, manifold: Manifold, gains: ComplexArray, elements: list[int]
) -> tuple[ComplexArray, float]:
    """The weights for these elements, and the SINR over the SNR that they give the target.

    `gains` are those of all the manifold's elements.
    """
    rays, rows, measured = beam.rays, _NO_ROWS, beam.measured
    if measured and set(measured.elements).issuperset(elements):
        places = {element: place for place, element in enumerate(measured.elements)}
        rays = measured.rays
        rows = np.ascontiguousarray(measured.rows[:, [places[n] for n in elements]])
    weights, indices = np.empty(len(elements), np.complex128), np.array(elements, np.intp)
    output, gain = _form(
        manifold.elements, gains, indices, rays, rows, beam.look, beam.target, weights
    )
    if measured and measured.is_comparison:
        directions = np.column_stack([beam.rays["azimuth"], beam.rays["elevation"]])
        heard = weights.conj() @ (gains[:, None] * manifold.steering(directions))[elements]
        output = np.vdot(weights, weights).real + beam.rays["inr"] @ np.abs(heard) ** 2
    if beam.leak:
        output += beam.leak * np.vdot(weights, weights).real
    return weights, gain / output


@compiled
def _form(
    elements: FloatMatrix,
    gains: ComplexVector,
    rows: IndexVector,
    rays: Table[Ray],
    measured: ComplexMatrix,
    look: Direction,
    target: Direction,
    weights: ComplexVector,
) -> tuple[float, float]:
    """Fill `weights`. Returns their output without the target, and their gain on it."""
    own = complex_vector(len(rows))
    vectors = complex_matrix(len(measured) + len(rays) + 1, len(rows))
    for k in range(len(rows)):
        own[k] = gains[rows[k]]
    copy_into(vectors, measured)
    for n in range(len(rays)):
        vector = response(elements, rows, own, (rays[n].azimuth, rays[n].elevation)).vector
        set_scaled(vectors[len(measured) + n], math.sqrt(rays[n].inr), vector)
    set_scaled(vectors[-1], 1.0, response(elements, rows, own, look).vector)
    output = mvdr_weights(vectors, weights)
    if target == look:
        return output, 1.0
    return output, squared(inner(weights, response(elements, rows, own, target).vector))
