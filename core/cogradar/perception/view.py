"""Where a radar looks: its field of view, and the grid on which it searches."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap

import numpy as np
from scipy.spatial import KDTree

from cogradar.errors import ConfigError
from cogradar.physics.geometry import FLAT_WAVELENGTHS, diameter, principal_axes
from cogradar.physics.steering import directions_of, steering, unit_vectors
from cogradar.types import BoolArray, ComplexArray, FloatArray, IndexArray

MAX_GRID_VALUES = 20_000_000
"""The most steering values (elements × directions) that a search grid may hold."""
_POINTS_PER_BEAM = {1: 4.0, 2: 2.5}


@dataclass(frozen=True)
class Sector:
    """A range of azimuth, which may cross 0, and a range of elevation. Radians."""

    azimuth: tuple[float, float]
    elevation: tuple[float, float] = (-np.pi / 2, np.pi / 2)

    def wrap(self, azimuth: float) -> float:
        """The same bearing as a number in this sector's own range, or else nearest to it."""
        start = (self.azimuth[0] + self.azimuth[1]) / 2 - math.pi
        return (azimuth - start) % math.tau + start

    def clamp(self, azimuth: float, elevation: float) -> tuple[float, float]:
        """The nearest direction inside."""
        return (
            min(max(self.wrap(azimuth), self.azimuth[0]), self.azimuth[1]),
            min(max(elevation, self.elevation[0]), self.elevation[1]),
        )

    def holds(self, azimuth: float, elevation: float, slack: float = 0.0) -> bool:
        """Whether a direction is inside, or no further out than the arc `slack`."""
        (left, right), (low, high) = self.azimuth, self.elevation
        if (azimuth - left) % math.tau <= right - left and low <= elevation <= high:
            return True
        inside = self.clamp(azimuth, elevation)
        across = (self.wrap(azimuth) - inside[0]) * math.cos(elevation)
        return math.hypot(across, elevation - inside[1]) <= slack + 1e-9


@dataclass(frozen=True)
class Grid:
    directions: FloatArray  # [G, 2]
    steering: ComplexArray  # [M, G]
    neighbours: IndexArray  # [neighbours, G]

    def peaks(self, values: FloatArray, floor: float) -> IndexArray:
        """The local maxima of `values` [G] above `floor`, highest first."""
        high = np.flatnonzero(values > floor)
        found = high[values[high] >= values[self.neighbours[:, high]].max(axis=0)]
        highest_first: IndexArray = found[np.argsort(-values[found])]
        return highest_first


class View:
    """An array and its field of view.

    The search covers every direction, not the field of view alone: a source outside it would
    otherwise be found inside, on a sidelobe. The field of view decides between mirror images
    and between grating lobes, and which sources can be targets.
    """

    def __init__(self, positions: FloatArray, field: Sector) -> None:
        self.positions, self.field = positions, field
        self.angles = 1 if field.elevation[0] == field.elevation[1] else 2
        self.beamwidth = 1 / max(diameter(positions), 1.0)
        axes, extents = principal_axes(positions[:, : self.angles + 1])
        flat = extents[-1] < min(FLAT_WAVELENGTHS, 0.1 * extents[0])
        self._normal = np.append(axes[-1], 0.0)[:3] if flat else None

        spacing = self.beamwidth / _POINTS_PER_BEAM[self.angles] / (1 if extents[0] > 2 else 2)
        self.grid_size = int(2 * np.pi / spacing if self.angles == 1 else 4 * np.pi / spacing**2)
        if self.grid_size * len(positions) > MAX_GRID_VALUES:
            raise ConfigError(
                f"array: {len(positions)} elements over {1 / self.beamwidth:.0f} wavelengths need "
                f"{self.grid_size:,} search directions, and the limit is "
                f"{MAX_GRID_VALUES // len(positions):,}; check the units of the positions"
            )

    def steering(self, directions: FloatArray) -> ComplexArray:
        """Steering vectors [..., M, N] of ideal elements."""
        return steering(self.positions, directions)

    def mirror(self, directions: FloatArray) -> FloatArray | None:
        """The directions that a line or a flat array confuses with these; None for other arrays."""
        if self._normal is None:
            return None
        vectors = unit_vectors(directions)
        return directions_of(vectors - 2 * (vectors @ self._normal)[..., None] * self._normal)

    def fold(self, directions: FloatArray) -> FloatArray:
        """`directions` [N, 2], each swapped for its mirror image if only that one is in view."""
        if self._normal is None or all(starmap(self.field.holds, directions.tolist())):
            return directions
        images = self.mirror(directions)
        assert images is not None
        swap = self._inside(images) & ~self._inside(directions)
        return np.where(swap[:, None], images, directions)

    @cached_property
    def grid(self) -> Grid:
        """Evenly spread directions, less those whose mirror image stands for them."""
        index = np.arange(self.grid_size) + 0.5
        if self.angles == 1:
            azimuth = 2 * np.pi * index / self.grid_size
            elevation = np.full(self.grid_size, self.field.elevation[0])
        else:
            golden_angle = np.pi * (3 - np.sqrt(5))
            azimuth = golden_angle * index % (2 * np.pi)
            elevation = np.arcsin(1 - 2 * index / self.grid_size)
        directions = np.column_stack([azimuth, elevation])
        directions = directions[(self.fold(directions) == directions).all(axis=1)]
        vectors = unit_vectors(directions)
        neighbours = KDTree(vectors).query(vectors, k=3 if self.angles == 1 else 7)[1]
        return Grid(directions, self.steering(directions), np.asarray(neighbours, np.intp).T)

    def _inside(self, directions: FloatArray) -> BoolArray:
        return np.array([self.field.holds(*each) for each in directions.tolist()], dtype=bool)
