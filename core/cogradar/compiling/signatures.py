"""From a kernel's annotations to numba's types."""

import operator
from functools import cache
from types import UnionType
from typing import Annotated, Any, get_args, get_origin

import numba
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, lower_setattr

from cogradar.tables import Record, Table
from cogradar.types import READ_ONLY

_SCALARS = {bool: types.boolean, int: types.intp, float: types.float64, complex: types.complex128}
_of = cache(numba.from_dtype)


@cache
def numba_type(annotation: Any) -> Any:
    origin, parts = get_origin(annotation), get_args(annotation)
    if annotation is None:
        return types.void
    if origin is Annotated:  # An `NDArray`, its number of axes, and perhaps `READ_ONLY`.
        (scalar,) = get_args(get_args(parts[0])[1])
        return types.Array(numba.from_dtype(scalar), parts[1], "C", readonly=READ_ONLY in parts)
    if origin is UnionType:  # With None.
        return types.Optional(numba_type(parts[0]))
    if origin is Table:
        return types.Array(numba_type(parts[0]), 1, "C")
    if origin is tuple:
        return types.BaseTuple.from_types([numba_type(each) for each in parts])
    if issubclass(annotation, Record):
        return _copied_whole(numba.from_dtype(annotation.dtype))
    if issubclass(annotation, tuple):
        fields = [numba_type(each) for each in annotation.__annotations__.values()]
        return types.BaseTuple.from_types(fields, annotation)
    return _SCALARS.get(annotation, types.intp)  # Enums are whole numbers.


def has_arrays(kind: Any) -> bool:
    return isinstance(kind, types.Array) or any(map(has_arrays, getattr(kind, "types", ())))


def fits(value: Any, kind: Any) -> bool:
    """Whether the arrays and records in `value` are of this `kind`. Numbers are converted."""
    if parts := getattr(kind, "types", ()):
        return len(value) == len(parts) and all(map(fits, value, parts))
    if isinstance(kind, types.Array):
        is_laid_out = value.flags.c_contiguous and (value.flags.writeable or not kind.mutable)
        return bool(is_laid_out and value.ndim == kind.ndim and _of(value.dtype) is kind.dtype)
    return not isinstance(kind, types.Record) or _of(value.dtype) is kind


@cache
def _copied_whole(record: Any) -> Any:
    """numba assigns a record byte by byte, which is slow to compile and to run."""

    def copy(context: Any, builder: Any, target: Any, source: Any, size: int) -> None:
        cgutils.raw_memmove(builder, target, source, context.get_constant(types.intp, size), 1)

    def set_row(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row = context.get_function(operator.getitem, record(*signature.args[:2]))
        copy(context, builder, row(builder, arguments[:2]), arguments[2], record.size)

    lower_builtin(operator.setitem, types.Array, types.Integer, record)(set_row)
    for name, field in record.fields.items():
        if isinstance(kind := field.type, types.Record):

            def set_field(
                context: Any, builder: Any, _: Any, values: Any, own: Any = field
            ) -> None:
                target = cgutils.pointer_add(builder, values[0], own.offset)
                copy(context, builder, target, values[1], own.type.size)

            lower_setattr(record, name)(set_field)
            _copied_whole(kind)
        elif isinstance(kind, types.NestedArray) and isinstance(kind.dtype, types.Record):
            _copied_whole(kind.dtype)
    return record
