"""Named tuples of many arrays, which subroutines are lent by their address.

numba would pass every word of every array by itself, and count a reference to each.
"""

from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typeconv.castgraph import Conversion
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_cast, lower_getattr_generic, models, register_model

Kind = TypeVar("Kind")
_LENT: set[Any] = set()


def lent(kind: Kind) -> Kind:
    """A subroutine that takes this named tuple can read its fields and pass it on, and no more."""
    _LENT.add(kind)
    return kind


def as_passed(kind: Any) -> Any:
    return _Reference(kind) if getattr(kind, "instance_class", None) in _LENT else kind


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        super().__init__(f"lent {target}")
        self.target = target

    @property
    def mangling_args(self) -> Any:
        return self.target.instance_class.__name__, ()

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == self.target else None


@register_model(_Reference)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())  # type: ignore[no-untyped-call]


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: Any, name: str) -> Any:  # type: ignore[override]
        return as_passed(kind.target[kind.target.fields.index(name)])


def _read(context: Any, builder: Any, kind: Any, address: Any, name: str) -> Any:
    index = kind.target.fields.index(name)
    field, address = kind.target[index], cgutils.gep_inbounds(builder, address, 0, index)
    if as_passed(field) != field:
        return address
    return impl_ret_borrowed(context, builder, field, builder.load(address))


def _lend(context: Any, builder: Any, given: Any, wanted: Any, value: Any) -> Any:
    return cgutils.alloca_once_value(builder, value)


lower_getattr_generic(_Reference)(_read)
lower_cast(types.BaseNamedTuple, _Reference)(_lend)
