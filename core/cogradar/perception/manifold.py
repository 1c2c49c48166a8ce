"""The array as perception believes it to be."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cogradar.perception.likelihood import respond
from cogradar.perception.view import View
from cogradar.types import ComplexArray, FloatArray

_KEPT_APERTURES = 4


class Manifold:
    """A view, and each element's complex gain [M] once its noise is scaled to 1."""

    def __init__(self, view: View, gains: ComplexArray) -> None:
        self.view, self.gains = view, gains
        self._apertures: dict[tuple[int, ...], Aperture] = {}

    def steering(self, directions: FloatArray) -> ComplexArray:
        """[..., M, N]."""
        return self.gains[:, None] * self.view.steering(directions)

    def aperture(self, rows: Sequence[int]) -> "Aperture":
        """The last few are kept, since a radar runs the same elements scan after scan."""
        key = tuple(rows)
        aperture = self._apertures.pop(key, None) or Aperture(self, list(key))
        self._apertures[key] = aperture
        if len(self._apertures) > _KEPT_APERTURES:
            del self._apertures[next(iter(self._apertures))]
        return aperture


class Aperture:
    """K of the elements, in the order of a scan's rows."""

    def __init__(self, manifold: Manifold, rows: list[int]) -> None:
        self.manifold, self.rows, self.elements = manifold, rows, np.array(rows)
        self.positions = manifold.view.positions[self.elements]
        self.gains = manifold.gains[self.elements]
        self.as_batch = self.positions[None], self.gains[None]
        self._last: tuple[FloatArray, ComplexArray] | None = None

    def steering(self, directions: FloatArray) -> ComplexArray:
        """[K, N]."""
        return respond(self.positions, self.gains, directions, self.manifold.view.angles)[0]

    def towards(self, direction: FloatArray) -> ComplexArray:
        """`steering`, kept for as long as it is asked for the very same array, such as a look."""
        if self._last is None or self._last[0] is not direction:
            self._last = direction, self.steering(direction)
        return self._last[1]

    @cached_property
    def grid(self) -> ComplexArray:
        """Steering vectors [K, G] towards the view's grid."""
        ideal = self.manifold.view.grid.steering
        if self.rows == list(range(len(ideal))) and (self.gains == 1).all():
            return ideal
        grid: ComplexArray = self.gains[:, None] * ideal[self.elements]
        return grid
