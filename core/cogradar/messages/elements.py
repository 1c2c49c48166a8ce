"""An array's elements, as a config describes them. Without one, they are isotropic."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from cogradar.messages.document import Document
from cogradar.physics.sampling import Table
from cogradar.types import ComplexArray

MAX_ELEMENTS = 512
MAX_TABLE_VALUES = 2**18
"""Elements times directions, in a measured manifold."""
MAX_DIRECTIONS = 2**16
"""A whole sphere in steps of 1° fits."""


def _as_lists(value: Any) -> Any:
    """An array as a config holds it: lists, with [re, im] for a complex number."""
    if not isinstance(value, np.ndarray):
        return value
    return (np.stack([value.real, value.imag], -1) if np.iscomplexobj(value) else value).tolist()


@dataclass(frozen=True, repr=False)
class Response:
    """A complex matrix that cannot change, and compares by value."""

    shape: tuple[int, ...]
    data: bytes

    @classmethod
    def of(cls, given: Any) -> "Response":
        if isinstance(given, Response):
            return given
        rows = given if isinstance(given, list | np.ndarray) else []
        if len(rows) > MAX_ELEMENTS:
            raise ValueError(f"{len(rows):,} rows are more than any array has; transpose it")
        count = sum(len(row) for row in rows if isinstance(row, list | np.ndarray))
        if count > MAX_TABLE_VALUES:
            raise ValueError(
                f"{count:,} values are more than {MAX_TABLE_VALUES:,}; keep fewer directions"
            )
        try:
            values = np.array([np.array(row, complex) for row in rows])
        except (ValueError, TypeError, OverflowError):
            values = np.zeros(0)
        if values.shape[2:] == (2,) and not values.imag.any():
            values = values.real.copy().view(np.complex128)[..., 0]
        if values.ndim != 2:
            raise ValueError("expected equal rows of numbers: [element][direction], each [re, im]")
        if len(bad := np.argwhere(~(np.abs(values) < 1e30))):
            raise ValueError(
                "the table has a hole: element {}, direction {} is not a number".format(*bad[0])
            )
        return cls(values.shape, values.tobytes())

    @property
    def values(self) -> ComplexArray:
        return np.frombuffer(self.data, np.complex128).reshape(self.shape)


def _facing(given: Any) -> Any:
    """`outward`, a vector, or a list of vectors. A vector is [x, y, z], or [x, y] with z = 0."""
    if isinstance(given, str) and given.lower() == "outward":
        return "outward"
    given = _as_lists(given)
    several = isinstance(given, list) and given and isinstance(given[0], list | tuple)
    if several and len(given) > MAX_ELEMENTS:
        raise ValueError(f"{len(given):,} vectors are more than any array has elements")
    for vector in given if several else [given]:
        is_vector = isinstance(vector, list | tuple) and len(vector) in (2, 3)
        if not (is_vector and all(isinstance(each, Real) for each in vector)):
            raise ValueError(
                f'expected "outward", [x, y, z] or one for each element, not {vector!r:.40}'
            )
        if not 1e-12 < math.hypot(*(min(abs(each), 1e13) for each in vector)) < 1e12:
            raise ValueError(f"{vector!r:.40} points nowhere; give a vector such as [0, 1, 0]")
    return given


Lists = BeforeValidator(_as_lists)
Vector = Annotated[list[float], Field(min_length=2, max_length=3)]
Vectors = Annotated[list[Vector], Field(max_length=MAX_ELEMENTS)]
Facing = Annotated[Literal["outward"] | Vector | Vectors, BeforeValidator(_facing)]
_Row = Annotated[list[tuple[float, float]], Field(max_length=MAX_DIRECTIONS)]
_Rows = Annotated[list[_Row], Field(max_length=MAX_ELEMENTS)]
ResponseField = Annotated[
    Response,
    PlainValidator(Response.of, json_schema_input_type=_Rows),
    PlainSerializer(lambda response: _as_lists(response.values), list[Any]),
]


class CosElement(Document):
    """The amplitude max(cos^exponent, 10^(back_db/20)), at an angle off the element's normal."""

    kind: Literal["cos"]
    exponent: float = Field(1.0, gt=0, le=50)
    back_db: float = Field(-30.0, ge=-100, le=0, description="The gain behind and beside it.")


class MeasuredElement(Document):
    """Every element's complex response towards a list of directions."""

    kind: Literal["measured"]
    azimuths_deg: Annotated[list[Annotated[float, Field(ge=-720, le=720)]], Lists] = Field(
        min_length=4, max_length=MAX_DIRECTIONS
    )
    elevations_deg: Annotated[list[Annotated[float, Field(ge=-90, le=90)]], Lists] | None = Field(
        None, max_length=MAX_DIRECTIONS, description="One for each of `azimuths_deg`; by default 0."
    )
    response: ResponseField = Field(
        description="[element][direction], each [re, im], with the phase of the element's "
        "position in it. 1 is the gain that `snr_db` refers to."
    )

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        count = len(self.azimuths_deg)
        if self.elevations_deg is not None and len(self.elevations_deg) != count:
            raise ValueError(
                f"{len(self.elevations_deg)} elevations for {count} azimuths; the two lists run "
                "in parallel, with one entry for each direction"
            )
        if (shape := self.response.shape)[1] != count:
            hint = "; transpose it" * (shape[0] == count)
            raise ValueError(f"response has {shape[1]} values a row, for {count} directions{hint}")
        return self

    def table(self) -> Table:
        elevations = self.elevations_deg or [0.0] * len(self.azimuths_deg)
        directions = np.radians(np.column_stack([self.azimuths_deg, elevations]))
        return Table(directions, self.response.values)


Element = Annotated[CosElement | MeasuredElement, Field(discriminator="kind")]
