"""From an array as a config describes it to its manifold."""

import numpy as np

from cogradar.messages.arrays import Array
from cogradar.messages.elements import CosElement, MeasuredElement
from cogradar.physics.manifold import Manifold
from cogradar.physics.patterns import cos_rows


def manifold_of(array: Array) -> Manifold:
    """Of the calibrated array, so `array.calibration` is not in it."""
    positions, element, normals = array.positions(), array.element, array.normals()
    if isinstance(element, MeasuredElement):
        from cogradar.physics.interpolation import (
            interpolate,  # SciPy's splines are slow to import.
        )

        return Manifold(np.hstack([positions, interpolate(element.table(), positions)]))
    if isinstance(element, CosElement) and normals is not None:
        rows = cos_rows(normals, element.exponent, 10 ** (element.back_db / 20))
        return Manifold(np.hstack([positions, rows]))
    return Manifold(positions)
