"""The directions that an array can tell apart, which are its field of view by default."""

import math

from cogradar.messages.arrays import Array
from cogradar.physics.geometry import FLAT_WAVELENGTHS, principal_axes

Degrees = tuple[float, float]
_FIRST_FRONT_DEG = -6.9
"""Of a flat array's two normals, the front is the one from here to 180° further on: +y for a line
along x, and +x for one along y. The choice must flip somewhere, so it does at no usual angle."""
_UPRIGHT = 0.7
"""The level part of a panel's normal: it leans by up to a little over 45°."""


def default_ranges(
    array: Array, azimuth_deg: Degrees | None, elevation_deg: Degrees | None
) -> dict[str, Degrees]:
    """Values for the ranges that are not given. It refuses a view that the array cannot measure."""
    angles = 2 if elevation_deg and elevation_deg[0] < elevation_deg[1] else 1
    axes, extents = principal_axes(array.positions()[:, : angles + 1])
    if extents[0] < 1e-3:
        raise ValueError("a vertical line of elements cannot measure azimuth; lay it along x")
    thin = extents < min(FLAT_WAVELENGTHS, 0.1 * extents[0])
    if angles == 2 and thin[1]:
        raise ValueError(
            "a line of elements cannot measure both azimuth and elevation; "
            "give one elevation, such as elevation_deg [0, 0]"
        )
    # A line, or a panel that stands more than it lies, cannot tell its front from its back.
    x, y = axes[-1, :2]
    if azimuth_deg or not thin[-1] or math.hypot(x, y) < _UPRIGHT:
        return {}
    front = (math.degrees(math.atan2(y, x)) - _FIRST_FRONT_DEG) % 180 + _FIRST_FRONT_DEG
    start = round(front - 90, 6) + 0.0  # Not −0.
    return {"azimuth_deg": (start, start + 180)}
