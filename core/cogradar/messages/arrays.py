"""The five kinds of array, as a config describes them."""

import math
from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cogradar.messages.document import Document
from cogradar.messages.elements import MAX_ELEMENTS as MAX_ELEMENTS
from cogradar.messages.elements import CosElement, Element, Facing, MeasuredElement
from cogradar.physics import geometry
from cogradar.physics.sampling import check_table
from cogradar.types import FloatArray

SPEED_OF_LIGHT_M_S = 299_792_458.0
_LEAST_SPACING, _MOST_SPACING = 1e-3, 1e3

Count = Annotated[int, Field(ge=2, le=MAX_ELEMENTS)]
Side = Annotated[int, Field(ge=1, le=MAX_ELEMENTS)]
Spacing = Annotated[float, Field(ge=_LEAST_SPACING, le=_MOST_SPACING)]
Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
Point = Annotated[list[Coordinate], Field(min_length=2, max_length=3)]
Points = Annotated[list[Point], Field(min_length=1, max_length=MAX_ELEMENTS)]


def _unless_given(description: str, most: float | None = None) -> Any:
    """Left out of a stored config unless it is set, so that finished runs keep their keys."""
    limits: dict[str, Any] = {"gt": 0, "le": most} if most else {}
    return Field(None, description=description, exclude_if=lambda value: value is None, **limits)


class _Array(Document):
    calibration: list[tuple[float, float]] | None = Field(
        None,
        max_length=MAX_ELEMENTS,
        description="[re, im] for each element; it multiplies that element's samples.",
    )

    element: Element | None = _unless_given("The elements' pattern; by default isotropic.")
    facing: Facing | None = _unless_given(
        "Of `cos` elements: `outward` from the array's centre, one vector [x, y, z], or one for "
        "each element. By default +y for a ULA, outward for a UCA, and +z for a grid."
    )
    usual_facing: ClassVar[Literal["outward"] | list[float] | None] = None

    @abstractmethod
    def positions(self) -> FloatArray:
        """[M, 3], in wavelengths."""

    def normals(self) -> FloatArray | None:
        """[M, 3]: the unit vector that each element faces along, if they are `cos` elements."""
        if not isinstance(self.element, CosElement):
            return None
        positions, facing = self.positions(), self.facing or self.usual_facing
        if facing is None:
            raise ValueError('cos elements need facing: "outward", a vector, or one for each')
        if facing == "outward":
            vectors = positions - positions.mean(axis=0)
        else:
            each: list[Any] = facing if isinstance(facing[0], list) else [facing] * len(positions)
            vectors = np.array([[*vector, 0.0][:3] for vector in each])
        if len(vectors) != len(positions):
            raise ValueError(f"facing has {len(vectors)} vectors for {len(positions)} elements")
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if facing == "outward" and lengths.min() < 1e-9:
            raise ValueError(
                f"facing: element {lengths.argmin()} is at the centre, where nothing is outward; "
                "give a vector for each element"
            )
        normals: FloatArray = vectors / lengths
        return normals

    @model_validator(mode="after")
    def _check_elements(self) -> Self:
        positions = self.positions()
        if len(positions) > 1 and np.linalg.norm(np.ptp(positions, axis=0)) < 1e-3:
            raise ValueError("all elements are at one point; check the units of the positions")
        if self.calibration is not None:
            if len(self.calibration) != len(positions):
                raise ValueError(
                    f"calibration has {len(self.calibration)} entries for {len(positions)} elements"
                )
            for element, factor in enumerate(self.calibration):
                if not 1e-12 < math.hypot(*factor) < 1e12:
                    raise ValueError(f"calibration[{element}] must be of size 1e-12 to 1e12")
        if self.normals() is None and self.facing is not None:
            raise ValueError('facing is for "element": {"kind": "cos"}; other elements have none')
        if isinstance(self.element, MeasuredElement):
            if (rows := self.element.response.shape[0]) != len(positions):
                raise ValueError(f"element.response has {rows} rows for {len(positions)} elements")
            check_table(self.element.table(), positions)
        return self


class _Regular(_Array):
    """Its size is in wavelengths, or in metres with a carrier."""

    spacing_m: float | None = _unless_given("Instead of spacing_wavelengths.", 1e9)
    carrier_hz: float | None = _unless_given("Required with a size in metres.", 1e16)

    def _metres_apart(self) -> float | None:
        return self.spacing_m

    @model_validator(mode="after")
    def _fill_in_wavelengths(self) -> Self:
        if (metres := self._metres_apart()) is None:
            return self
        if self.carrier_hz is None:
            raise ValueError("a size in metres needs carrier_hz")
        spacing, fields = metres * self.carrier_hz / SPEED_OF_LIGHT_M_S, vars(self)
        apart = f"at {self.carrier_hz:g} Hz the elements are {spacing:.4g} wavelengths apart"
        if not _LEAST_SPACING <= spacing <= _MOST_SPACING:
            raise ValueError(f"{apart}; check the units")
        stated = "spacing_wavelengths" in self.model_fields_set
        if stated and not math.isclose(fields["spacing_wavelengths"], spacing, rel_tol=1e-6):
            raise ValueError(f"{apart}; leave spacing_wavelengths out")
        fields["spacing_wavelengths"] = spacing
        return self


class LinearArray(_Regular):
    """A line along +x, so broadside is azimuth 90°."""

    kind: Literal["ula"]
    elements: Side
    spacing_wavelengths: Spacing = 0.5
    usual_facing: ClassVar = [0.0, 1.0, 0.0]

    def positions(self) -> FloatArray:
        return geometry.linear(self.elements, self.spacing_wavelengths)


class CircularArray(_Regular):
    """A ring in the xy-plane that runs anticlockwise from +x."""

    kind: Literal["uca"]
    elements: Count
    spacing_wavelengths: Spacing = Field(0.5, description="Between neighbours, in a straight line.")
    radius_m: float | None = _unless_given("Instead of a spacing.", 1e9)
    usual_facing: ClassVar = "outward"

    def _metres_apart(self) -> float | None:
        if self.radius_m is None:
            return self.spacing_m
        if self.spacing_m is not None:
            raise ValueError("give radius_m or spacing_m, not both")
        return 2 * self.radius_m * math.sin(math.pi / self.elements)

    def positions(self) -> FloatArray:
        return geometry.circular(self.elements, self.spacing_wavelengths)


class _Grid(_Regular):
    elements: Count | None = Field(None, description="Alone, it makes a square grid.")
    rows: Side | None = Field(None, description="Along y.")
    columns: Side | None = Field(None, description="Along x.")
    spacing_wavelengths: Spacing = 0.5
    usual_facing: ClassVar = [0.0, 0.0, 1.0]

    @property
    def sides(self) -> tuple[int, int]:
        """Rows and columns."""
        total = self.elements or 0
        rows = self.rows or (total // self.columns if self.columns else math.isqrt(total))
        columns = self.columns or (total // self.rows if self.rows else rows)
        if not 2 <= rows * columns <= MAX_ELEMENTS or rows * columns != (total or rows * columns):
            raise ValueError(
                f"give rows and columns that make 2 to {MAX_ELEMENTS} elements, or a square "
                "number of elements; if you give all three, they must agree"
            )
        return rows, columns

    def positions(self) -> FloatArray:
        return geometry.rectangular(*self.sides, self.spacing_wavelengths)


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
