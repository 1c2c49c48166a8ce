"""The five kinds of array, as a config describes them."""

import math
from abc import abstractmethod
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cogradar.messages.document import Document
from cogradar.physics import geometry
from cogradar.types import FloatArray

MAX_ELEMENTS = 512
SPEED_OF_LIGHT_M_S = 299_792_458.0

Count = Annotated[int, Field(ge=2, le=MAX_ELEMENTS)]
Side = Annotated[int, Field(ge=1, le=MAX_ELEMENTS)]
Spacing = Annotated[float, Field(ge=1e-3, le=1e3)]
Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
Point = Annotated[list[Coordinate], Field(min_length=2, max_length=3)]
Points = Annotated[list[Point], Field(min_length=2, max_length=MAX_ELEMENTS)]


class _Array(Document):
    calibration: list[tuple[float, float]] | None = Field(
        None, description="[re, im] for each element; it multiplies that element's samples."
    )

    @abstractmethod
    def positions(self) -> FloatArray:
        """[M, 3], in wavelengths."""

    @model_validator(mode="after")
    def _check_elements(self) -> Self:
        positions = self.positions()
        if geometry.diameter(positions) < 1e-3:
            raise ValueError("all elements are at one point; check the units of the positions")
        if self.calibration is not None:
            if len(self.calibration) != len(positions):
                raise ValueError(
                    f"calibration has {len(self.calibration)} entries for {len(positions)} elements"
                )
            for element, factor in enumerate(self.calibration):
                if not 1e-12 < math.hypot(*factor) < 1e12:
                    raise ValueError(f"calibration[{element}] must be of size 1e-12 to 1e12")
        return self


class LinearArray(_Array):
    """A line along +x, so broadside is azimuth 90°."""

    kind: Literal["ula"]
    elements: Count
    spacing_wavelengths: Spacing = 0.5

    def positions(self) -> FloatArray:
        return geometry.linear(self.elements, self.spacing_wavelengths)


class CircularArray(_Array):
    """A ring in the xy-plane that runs anticlockwise from +x."""

    kind: Literal["uca"]
    elements: Count
    spacing_wavelengths: Spacing = Field(0.5, description="Between neighbours, in a straight line.")

    def positions(self) -> FloatArray:
        return geometry.circular(self.elements, self.spacing_wavelengths)


class _Grid(_Array):
    elements: Count | None = Field(None, description="Alone, it makes a square grid.")
    rows: Side | None = Field(None, description="Along y.")
    columns: Side | None = Field(None, description="Along x.")
    spacing_wavelengths: Spacing = 0.5

    def positions(self) -> FloatArray:
        total = self.elements or 0
        rows = self.rows or (total // self.columns if self.columns else math.isqrt(total))
        columns = self.columns or (total // self.rows if self.rows else rows)
        if not 2 <= rows * columns <= MAX_ELEMENTS or rows * columns != (total or rows * columns):
            raise ValueError(
                f"give rows and columns that make 2 to {MAX_ELEMENTS} elements, or a square "
                "number of elements; if you give all three, they must agree"
            )
        return geometry.rectangular(rows, columns, self.spacing_wavelengths)


class RectangularArray(_Grid):
    """A grid in the xy-plane, numbered along +x first."""

    kind: Literal["ura"]


class RandomArray(_Grid):
    """A grid whose elements are moved at random in x and y."""

    kind: Literal["rda"]
    jitter_wavelengths: float = Field(0.1, ge=0, le=1e3)
    seed: int = Field(0, ge=0)

    def positions(self) -> FloatArray:
        rng = np.random.default_rng(self.seed)
        return geometry.jittered(super().positions(), self.jitter_wavelengths, rng)


class CustomArray(_Array):
    """Elements anywhere. A position is [x, y, z], or [x, y] with z = 0."""

    kind: Literal["custom"]
    positions_wavelengths: Points | None = None
    positions_m: Points | None = None
    carrier_hz: float | None = Field(None, gt=0, le=1e16)

    def positions(self) -> FloatArray:
        if self.positions_wavelengths and not self.positions_m:
            points, scale = self.positions_wavelengths, 1.0
        elif self.positions_m and self.carrier_hz and not self.positions_wavelengths:
            points, scale = self.positions_m, self.carrier_hz / SPEED_OF_LIGHT_M_S
        else:
            raise ValueError("give either positions_wavelengths, or positions_m and carrier_hz")
        return np.array([[scale * each for each in [*point, 0.0][:3]] for point in points])


Array = Annotated[
    LinearArray | CircularArray | RectangularArray | RandomArray | CustomArray,
    Field(discriminator="kind"),
]
