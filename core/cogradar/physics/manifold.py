"""Plane waves at an array: a = g · f(u) · exp(+j 2π p·u), with u pointing at the source.

g is a channel's gain, and f its element's pattern. Isotropic, patterned, measured and virtual
arrays differ only in `Manifold.elements`.
"""

import math

import numpy as np

from cogradar.algebra import squared, zeros
from cogradar.compiling import compiled
from cogradar.physics.patterns import pattern
from cogradar.types import ComplexArray, FloatArray

ACROSS, UPWARD, RADIAL = 0, 1, 2


@compiled
def response(
    elements: FloatArray, gains: ComplexArray, directions: FloatArray
) -> tuple[ComplexArray, ComplexArray, FloatArray]:
    """Towards `directions` [N, 2]: the steering vectors [N, M], their derivatives [2 N, M] by the
    arcs across and upward, and the slopes [N, 3, M] of the positions' phases.

    The third slope is by a relative change of frequency. A change that all elements share belongs
    to the signal, so the slopes have zero mean, and a derivative is orthogonal to its vector.
    """
    count, size = len(directions), len(elements)
    vectors, derivatives = zeros(count, size), zeros(2 * count, size)
    slopes = np.zeros((count, 3, size))
    for n in range(count):
        cos_az, sin_az = math.cos(directions[n, 0]), math.sin(directions[n, 0])
        cos_el, sin_el = math.cos(directions[n, 1]), math.sin(directions[n, 1])
        length = 1e-300
        for m in range(size):
            x, y, z = (
                math.tau * elements[m, 0],
                math.tau * elements[m, 1],
                math.tau * elements[m, 2],
            )
            along = x * cos_az + y * sin_az
            slopes[n, ACROSS, m] = across = y * cos_az - x * sin_az
            slopes[n, UPWARD, m] = upward = z * cos_el - along * sin_el
            slopes[n, RADIAL, m] = phase = along * cos_el + z * sin_el
            wave = gains[m] * complex(math.cos(phase), math.sin(phase))
            f, f_across, f_upward = 1 + 0j, 0j, 0j
            if elements.shape[1] > 3:
                f, f_across, f_upward = pattern(elements[m], directions[n, 0], directions[n, 1])
            vectors[n, m] = f * wave
            derivatives[2 * n, m] = (f_across + 1j * across * f) * wave
            derivatives[2 * n + 1, m] = (f_upward + 1j * upward * f) * wave
            length += squared(vectors[n, m])
        for axis in range(3):
            mean = 0.0
            for m in range(size):
                mean += squared(vectors[n, m]) * slopes[n, axis, m]
            for m in range(size):
                slopes[n, axis, m] -= mean / length
        for k in range(2 * n, 2 * n + 2):
            shared = 0j
            for m in range(size):
                shared += vectors[n, m].conjugate() * derivatives[k, m]
            shared *= 1 / length
            for m in range(size):
                derivatives[k, m] -= shared * vectors[n, m]
    return vectors, derivatives, slopes


class Manifold:
    """An array's response to a plane wave from any direction.

    `elements` has a row for each: its position in wavelengths, and then its pattern, if it has one,
    as `physics.patterns` lays it out.
    """

    def __init__(self, elements: FloatArray) -> None:
        self.elements: FloatArray = np.array(elements, float, order="C")
        self.positions: FloatArray = self.elements[:, :3].copy()
        self.isotropic = self.elements.shape[1] == 3
        self._gains = np.ones(len(elements), np.complex128)

    def steering(self, directions: FloatArray) -> ComplexArray:
        """A, [..., M, N], towards `directions` [..., N, 2]."""
        return self._response(directions)[0].reshape(*directions.shape[:-1], len(self.elements)).mT

    def columns(self, directions: FloatArray, angles: int) -> ComplexArray:
        """[A D], [..., M, N (1 + angles)]. D holds each source's derivatives in turn."""
        (*batch, count, _), size = directions.shape, len(self.elements)
        vectors, derivatives, _ = self._response(directions)
        derivatives = derivatives.reshape(-1, 2, size)[:, :angles]
        derivatives = derivatives.reshape(*batch, count * angles, size)
        return np.concatenate([vectors.reshape(*batch, count, size), derivatives], axis=-2).mT

    def moved(self, offsets: FloatArray) -> "Manifold":
        """The same elements, displaced by `offsets` [M, 3]."""
        return Manifold(np.hstack([self.positions + offsets, self.elements[:, 3:]]))

    def virtual(self, transmit: "Manifold") -> "Manifold":
        """The MIMO array of these receivers: transmitter t and receiver r make element t M + r."""
        senders = transmit.elements.repeat(len(self.elements), axis=0)
        receivers = np.tile(self.elements, (len(transmit.elements), 1))
        positions = senders[:, :3] + receivers[:, :3]
        return Manifold(np.hstack([positions, senders[:, 3:], receivers[:, 3:]]))

    def _response(self, directions: FloatArray) -> tuple[ComplexArray, ComplexArray, FloatArray]:
        flat = np.array(directions, float, order="C").reshape(-1, 2)
        return response(self.elements, self._gains, flat)


def steering(positions: FloatArray, directions: FloatArray) -> ComplexArray:
    """Steering vectors [..., M, N] of isotropic elements towards `directions` [..., N, 2]."""
    return Manifold(positions).steering(directions)
