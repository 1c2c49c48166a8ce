"""How languages without Python's types write a message.

Octave's and MATLAB's `jsonencode` write a list of one as its item, and null as []. They, and
JavaScript, have no integers apart from floats.
"""

from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel


class _Shape(NamedTuple):
    optional: bool
    depth: int
    """How many lists deep its items lie."""
    whole: bool
    """Whether they are integers."""


def respelled(data: dict[Any, Any], model: type[BaseModel]) -> dict[Any, Any]:
    """`data`, with its values as the fields of `model` declare them."""
    shapes, changes = _shapes(model), dict[str, Any]()
    for key, value in data.items():
        if value is None or (shape := shapes.get(key)) is None:
            continue
        if shape.optional and type(value) is list and not value:
            changes[key] = None
        elif shape.depth:
            changes[key] = _listed(value, shape.depth, shape.whole)
        elif shape.whole and type(value) is float:
            changes[key] = _integer(value)
    return data | changes


def _listed(value: Any, depth: int, whole: bool) -> Any:
    if type(value) in (int, float, str, dict):
        value = [value]
    if type(value) is not list:
        return value
    if depth == 1:
        return list(map(_integer, value)) if whole and float in map(type, value) else value
    if value and all(type(item) in (int, float) for item in value):
        value = [value]
    return [_listed(item, depth - 1, whole) for item in value]


def _integer(value: Any) -> Any:
    return int(value) if type(value) is float and value.is_integer() else value


@cache
def _shapes(model: type[BaseModel]) -> dict[str, _Shape]:
    return {name: _shape(field.annotation) for name, field in model.model_fields.items()}


def _shape(kind: Any) -> _Shape:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _shape(parts[0])
    if origin in (Union, UnionType):
        return _shape(parts[0])._replace(optional=NoneType in parts)
    if origin is list:
        item = _shape(parts[0])
        return _Shape(False, item.depth + 1, item.whole)
    return _Shape(False, 0, kind is int)
