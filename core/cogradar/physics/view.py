"""Where a radar looks: its field of view, the grid on which it searches, and the rows in use."""

import math
from dataclasses import dataclass

import numpy as np

from cogradar.errors import ConfigError
from cogradar.lazy import lazy
from cogradar.physics.geometry import FLAT_WAVELENGTHS, diameter, principal_axes
from cogradar.physics.manifold import Manifold, response
from cogradar.physics.sphere import Direction, Sector, mirrored, nearest
from cogradar.types import ComplexArray, FloatArray, GridArray, IndexArray

MAX_GRID_VALUES = 20_000_000
"""The most steering values (elements × directions) that a search grid may hold."""
_MAX_EXTRA_VALUES = 1_000_000
"""The same for the grids that a radar can do without."""
_FINE_POINTS_PER_BEAM = 12
_SAME_RESPONSE = 0.999
"""Steering vectors with a higher squared correlation differ by less than an array's errors."""
_FIRST_NULL = math.sqrt(1 / 12)
"""The rms path difference, in wavelengths, at a long line's first null."""
_AT_ONCE = 256
_WHITE: ComplexArray = np.zeros((0, 0), np.complex128)
_POINTS_PER_BEAM = {1: 4.0, 2: 2.5}


@dataclass(frozen=True)
class Grid:
    directions: FloatArray  # [G, 2]
    steering: GridArray  # [M, G], of unit length if the elements are isotropic
    neighbours: IndexArray  # [G, neighbours]
    in_view: FloatArray  # [G], 1 or 0
    preference: FloatArray  # [G]: a little less outside the field of view, to settle ties


class View:
    """An array and its field of view.

    The search covers every direction, not the field of view alone: a source outside it would
    otherwise be found inside, on a sidelobe. The field of view decides between mirror images
    and between grating lobes, and which sources can be targets.
    """

    def __init__(self, manifold: Manifold, field: Sector) -> None:
        self.manifold, self.field = manifold, field
        self.positions = positions = manifold.positions
        (left, right), (low, high) = field
        self.angles = 1 if low == high else 2
        self.beamwidth = 1 / max(diameter(positions), 1.0)
        self.measure = (right - left) * (math.sin(high) - math.sin(low) or math.cos(low))
        """The arc or the solid angle of the field of view."""
        self.beams = self.measure / self.beamwidth**self.angles + 1
        """About how many fit into it."""
        scatter = np.cov(positions.T, bias=True)
        self._scatter: list[list[float]] = scatter.tolist()
        self.radius = math.sqrt(scatter.trace())
        """The elements' rms distance from their centre."""
        axes, extents = principal_axes(positions[:, : self.angles + 1])
        flat = extents[-1] < min(FLAT_WAVELENGTHS, 0.1 * extents[0])
        self.normal: FloatArray = np.append(axes[-1], 0.0)[:3] * flat
        """Of the plane whose two sides a line or a flat array confuses; zeros for other arrays."""
        if flat and not manifold.isotropic and self._tells_sides_apart():
            self.normal = np.zeros(3)

        spacing = self.beamwidth / _POINTS_PER_BEAM[self.angles] / (1 if extents[0] > 2 else 2)
        self.grid_size = int(2 * np.pi / spacing if self.angles == 1 else 4 * np.pi / spacing**2)
        if self.grid_size * len(positions) > MAX_GRID_VALUES:
            raise ConfigError(
                f"array: {len(positions)} elements over {1 / self.beamwidth:.0f} wavelengths need "
                f"{self.grid_size:,} search directions, and the limit is "
                f"{MAX_GRID_VALUES // len(positions):,}; check the units of the positions"
            )
        self.packed: FloatArray = np.array(
            [left, right, low, high, *self.normal, self.beamwidth, self.angles, self.measure]
        )
        """The same, as kernels take it."""

    def steering(self, directions: FloatArray) -> ComplexArray:
        """Steering vectors [..., M, N] of the calibrated elements."""
        return self.manifold.steering(directions)

    def _tells_sides_apart(self) -> bool:
        """Whether, by their patterns, the elements hear most directions unlike their images."""
        azimuths, elevations = (np.linspace(*ends, 9)[1::2] for ends in self.field)
        probes = np.stack(np.meshgrid(azimuths, elevations), -1).reshape(-1, 2)
        images = np.array([mirrored(probe, self.normal) for probe in probes])
        own, other = self.steering(probes).T, self.steering(images).T
        lengths = np.linalg.norm(own, axis=1) * np.linalg.norm(other, axis=1) + 1e-300
        return bool(np.median(np.abs(np.vecdot(own, other)) / lengths) ** 2 < _SAME_RESPONSE)

    def path_spread(self, direction: Direction, relative_to: Direction | None = None) -> float:
        """The rms over the elements of the path difference p·u, in wavelengths."""
        x, y, z = _unit(direction)
        if relative_to:
            x, y, z = (
                own - other for own, other in zip((x, y, z), _unit(relative_to), strict=True)
            )
        (xx, xy, xz), (_, yy, yz), (_, _, zz) = self._scatter
        return math.sqrt(
            abs(x * (xx * x + 2 * (xy * y + xz * z)) + y * (yy * y + 2 * yz * z) + zz * z * z)
        )

    def in_main_lobe(self, direction: Direction, aim: Direction) -> bool:
        """Of the whole array's beam towards `aim`."""
        return self.path_spread(direction, aim) < _FIRST_NULL

    def mirror(self, direction: Direction) -> Direction | None:
        """The mirror image of `direction`, if the array confuses the two and it is in view."""
        if not any(self._normal):
            return None
        image = mirrored(direction, self._normal)
        return image if self.field.holds(*image) else None

    @lazy
    def _normal(self) -> list[float]:
        return [float(each) for each in self.normal]

    @lazy
    def elevated(self) -> "View | None":
        """The same azimuths at any elevation, if this view has one and the array can tell more."""
        axes, extents = principal_axes(self.positions)
        values = len(self.positions) * 4 * math.pi * (_POINTS_PER_BEAM[2] / self.beamwidth) ** 2
        if self.angles == 2 or extents[1] < FLAT_WAVELENGTHS or values > _MAX_EXTRA_VALUES:
            return None
        level = extents[2] < FLAT_WAVELENGTHS and abs(axes[2, 2]) > math.sqrt(0.5)
        low = -np.pi / 2 * (not level or self.field.elevation[0] < 0)
        high = np.pi / 2 * (not level or self.field.elevation[0] >= 0)
        return View(self.manifold, Sector(self.field.azimuth, (low, high)))

    @lazy
    def fine_grid(self) -> ComplexArray | None:
        """[M, G]: steering vectors in rising azimuth, close enough to give any lobe's height."""
        (left, right), (elevation, _) = self.field
        count = math.ceil((right - left) / self.beamwidth * _FINE_POINTS_PER_BEAM) + 1
        if self.angles == 2 or count * len(self.positions) > _MAX_EXTRA_VALUES:
            return None
        directions = np.column_stack([np.linspace(left, right, count), np.full(count, elevation)])
        return np.ascontiguousarray(self.steering(directions))

    @lazy
    def fine_powers(self) -> FloatArray:
        """[M, G]: the power patterns on `fine_grid`; no rows for isotropic elements."""
        grid = None if self.manifold.isotropic else self.fine_grid
        return np.zeros((0, 0)) if grid is None else np.abs(grid) ** 2

    @lazy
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
        points = list(zip(azimuth.tolist(), elevation.tolist(), strict=True))
        in_view = np.array([self.field.holds(*each, self.beamwidth / 4) for each in points])
        kept = [self.field.holds(*each) or not self.mirror(each) for each in points]
        directions = np.array(points)[kept]
        if self.angles == 2:
            neighbours = nearest(directions, directions, 7)[1]
        else:  # Next to a gap, a direction is its own neighbour.
            own = np.arange(len(directions))[:, None]
            neighbours = (own + np.array([-1, 1])) % len(directions)
            turns = np.cos(directions[neighbours, 0] - directions[own, 0])
            neighbours = np.where(turns > math.cos(3 * np.pi / self.grid_size), neighbours, own)
        ideal = np.empty((len(self.positions), len(directions)), np.complex64)
        for start in range(0, len(directions), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            ideal[:, part] = self.steering(directions[part]) * len(ideal) ** -0.5
        seen = in_view[kept].astype(float)
        return Grid(directions, ideal, neighbours, seen, 0.9 + 0.1 * seen)


def _unit(direction: Direction) -> tuple[float, float, float]:
    level = math.cos(direction[1])
    return level * math.cos(direction[0]), level * math.sin(direction[0]), math.sin(direction[1])


class Aperture:
    """K of a view's elements, in the order of a scan's rows, and the complex gain of each.

    `whitening` [K, K] is what the scan was multiplied by, if its background was not white.
    """

    def __init__(
        self, view: View, rows: list[int], gains: ComplexArray, whitening: ComplexArray = _WHITE
    ) -> None:
        self.view, self.rows, self.gains, self.whitening = view, rows, gains, whitening
        self.elements: FloatArray = view.manifold.elements.take(rows, axis=0)
        self.positions = self.elements[:, :3]

    def steering(self, directions: FloatArray) -> ComplexArray:
        """[N, K]."""
        vectors = response(self.elements, self.gains, directions)[0]
        return vectors @ self.whitening.T if len(self.whitening) else vectors

    def scaled(self, factors: FloatArray | ComplexArray) -> "Aperture":
        scaled = Aperture(self.view, self.rows, self.gains * factors, self.whitening)
        vars(scaled)["crowding"] = self.crowding
        return scaled

    @lazy
    def crowding(self) -> float:
        """Elements for each independent sample of a diffuse field: 1 on a line at λ/2."""
        distances = np.linalg.norm(self.positions[:, None] - self.positions, axis=-1)
        return float((np.sinc(2 * distances) ** 2).sum() / len(self.rows))

    @lazy
    def coupling(self) -> ComplexArray:
        """[2, K, K]: mutual coupling to the nearest elements alone, and by a spherical wave."""
        distances = np.linalg.norm(self.positions[:, None] - self.positions, axis=-1)
        distances[distances < 1e-9] = 1e30
        nearness = distances.min() / distances
        patterns = np.array([nearness**8, nearness * np.exp(-2j * np.pi * distances)])
        return np.ascontiguousarray(patterns * self.gains[:, None] / self.gains)

    @lazy
    def elevated(self) -> "Aperture | None":
        view = self.view.elevated
        return None if view is None else Aperture(view, self.rows, self.gains, self.whitening)

    @lazy
    def grid(self) -> GridArray:
        """Unit steering vectors [K, G] towards the view's grid."""
        ideal, isotropic = self.view.grid.steering, self.view.manifold.isotropic
        plain = isotropic and not len(self.whitening)
        if plain and self.rows == list(range(len(ideal))) and (self.gains == 1).all():
            return ideal
        vectors: GridArray = ideal[self.rows]
        vectors *= (self.gains / np.abs(self.gains).max()).astype(np.complex64)[:, None]
        if len(self.whitening):
            vectors = (self.whitening / np.abs(self.whitening).max()).astype(np.complex64) @ vectors
        vectors *= (np.vecdot(vectors.T, vectors.T).real + 1e-30) ** -0.5
        return vectors

    @lazy
    def dominance(self) -> float:
        """The most power that the patterns can give one element, over that of all the others."""
        if self.view.manifold.isotropic:
            return 0.0
        share = float(np.abs(self.grid).max()) ** 2
        return share / (1 + 1e-5 - share)
