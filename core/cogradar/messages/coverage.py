"""The directions that an array can tell apart, which are its field of view by default."""

import math

import numpy as np

from cogradar.messages.arrays import Array
from cogradar.messages.elements import MeasuredElement
from cogradar.physics.geometry import FLAT_WAVELENGTHS, principal_axes
from cogradar.physics.sampling import coverage
from cogradar.physics.sphere import unit_vectors
from cogradar.types import FloatArray

Degrees = tuple[float, float]
_FIRST_FRONT_DEG = -6.9
"""Of a flat array's two normals, the front is the one from here to 180° further on: +y for a line
along x, and +x for one along y. The choice must flip somewhere, so it does at no usual angle."""
_UPRIGHT = 0.7
"""The level part of a panel's normal: it leans by up to a little over 45°."""
_ONE_SIDED = 0.1
"""From this length of their mean direction, the elements choose the front themselves."""


def default_ranges(
    array: Array, azimuth_deg: Degrees | None, elevation_deg: Degrees | None
) -> dict[str, Degrees]:
    """Values for the ranges that are not given. It refuses a view that the array cannot measure."""
    positions, element, defaults = array.positions(), array.element, dict[str, Degrees]()
    boresight = np.zeros(3) if (normals := array.normals()) is None else normals.mean(axis=0)
    if isinstance(element, MeasuredElement):
        table = element.table()
        powers = (np.abs(table.response) ** 2).sum(axis=0)
        boresight = powers @ unit_vectors(table.directions) / powers.sum()
        (left, right), (low, high) = np.degrees(coverage(table.directions)).round(4).tolist()
        _check_covered(azimuth_deg, elevation_deg, (left, right), (low, high))
        if not azimuth_deg and right - left < 360:
            azimuth_deg = defaults["azimuth_deg"] = left, right
        if not elevation_deg:
            elevation_deg = defaults["elevation_deg"] = _elevations(positions, low, high, boresight)

    angles = 2 if elevation_deg and elevation_deg[0] < elevation_deg[1] else 1
    if len(positions) == 1:  # It measures no direction, and is taken to face +y.
        return defaults if azimuth_deg else defaults | {"azimuth_deg": (0.0, 180.0)}
    axes, extents = principal_axes(positions[:, : angles + 1])
    if extents[0] < 1e-3:
        raise ValueError("a vertical line of elements cannot measure azimuth; lay it along x")
    thin = _is_thin(extents)
    if angles == 2 and thin[1]:
        raise ValueError(
            "a line of elements cannot measure both azimuth and elevation; "
            "give one elevation, such as elevation_deg [0, 0]"
        )
    # A line, or a panel that stands more than it lies, cannot tell its front from its back.
    x, y = axes[-1, :2]
    if azimuth_deg or not thin[-1] or math.hypot(x, y) < _UPRIGHT:
        return defaults
    front = (math.degrees(math.atan2(y, x)) - _FIRST_FRONT_DEG) % 180 + _FIRST_FRONT_DEG
    if boresight @ unit_vectors(np.radians([front, 0])) < -_ONE_SIDED:
        front += 180
    start = round(front - 90, 6) + 0.0  # Not −0.
    return defaults | {"azimuth_deg": (start, start + 180)}


def _is_thin(extents: FloatArray) -> list[bool]:
    return [each < min(FLAT_WAVELENGTHS, 0.1 * extents[0]) for each in extents]


def _elevations(positions: FloatArray, low: float, high: float, boresight: FloatArray) -> Degrees:
    """All of a table's; but one for a line, and one side for an array that lies flat."""
    axes, extents = principal_axes(positions)
    _, is_line, is_flat = _is_thin(extents)
    if is_line:
        level = min(max(0.0, low), high)
        return level, level
    if is_flat and math.hypot(*axes[-1, :2]) < _UPRIGHT and low < 0 < high:
        return (low, 0.0) if boresight[2] < -_ONE_SIDED else (0.0, high)
    return low, high


def _check_covered(
    azimuth_deg: Degrees | None, elevation_deg: Degrees | None, azimuths: Degrees, heights: Degrees
) -> None:
    (left, right), (low, high) = azimuths, heights
    if azimuth_deg and right - left < 360:
        end = (azimuth_deg[0] - left + 1e-3) % 360 + azimuth_deg[1] - azimuth_deg[0]
        if end > right - left + 2e-3:
            raise ValueError(f"the measured table covers azimuth {left:g} to {right:g}° only")
    if elevation_deg and not low - 1e-3 <= elevation_deg[0] <= elevation_deg[1] <= high + 1e-3:
        raise ValueError(f"the measured table covers elevation {low:g} to {high:g}° only")
