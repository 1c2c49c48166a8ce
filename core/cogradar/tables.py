"""Records with named fields, which kernels read and write in NumPy's memory.

A record class lists its fields once. In a kernel `track.snr` is that field of a table's row, and
assigning a record copies it. Python takes a table's rows out as instances of the class.

A row does not keep its table alive, so only Python makes tables, and kernels are lent them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from typing import (
    Annotated,
    Any,
    ClassVar,
    Protocol,
    Self,
    TypeVar,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    overload,
)

import numpy as np

Row = TypeVar("Row")


class Table(Protocol[Row]):
    """A NumPy array of records. A field's name gives its column."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Row]: ...
    @overload
    def __getitem__(self, index: int | np.intp, /) -> Row: ...
    @overload
    def __getitem__(self, index: slice | np.ndarray | list[int], /) -> "Table[Row]": ...
    @overload
    def __getitem__(self, index: str, /) -> np.ndarray: ...
    def __setitem__(self, index: int | slice | str, value: Any, /) -> None: ...
    def tobytes(self) -> bytes: ...
    def tolist(self) -> list[Any]: ...
    def item(self) -> tuple[Any, ...]: ...


@dataclass_transform()
class Record:
    """Fields are numbers, enums, other records, or `Annotated[Table[...], length]`."""

    dtype: ClassVar[np.dtype]
    _size: ClassVar[int]
    _nested: ClassVar[list[tuple[str, type["Record"]]]]

    def __init_subclass__(cls) -> None:
        fields = dataclass(cls).__annotations__.items()
        layout = np.dtype([(name, _dtype_of(kind)) for name, kind in fields])
        cls.dtype = np.dtype((np.record, layout))
        cls._size = layout.itemsize
        cls._nested = [(name, kind) for name, kind in fields if kind in Record.__subclasses__()]

    @classmethod
    def table(cls, length: int) -> Table[Self]:
        """Of zeros. NumPy's own `zeros` and `copy` go through the fields one by one."""
        table: Any = np.ndarray(length, cls.dtype, bytearray(length * cls._size))
        return table  # type: ignore[no-any-return]

    @classmethod
    def joined(cls, first: Table[Self], second: Table[Self] | None = None) -> Table[Self]:
        """A copy of one table, or of two."""
        memory = bytearray(first.tobytes())
        if second is not None:
            memory += second.tobytes()
        table: Any = np.ndarray(len(memory) // cls._size, cls.dtype, memory)
        return table  # type: ignore[no-any-return]

    @classmethod
    def rows(cls, table: Table[Self]) -> list[Self]:
        """Copies, whose fields Python reads far more quickly than a table's."""
        return [cls.of(values) for values in table.tolist()]

    @classmethod
    def of(cls, values: tuple[Any, ...]) -> Self:
        row = cls(*values)
        for name, kind in cls._nested:
            setattr(row, name, kind(*getattr(row, name)))
        return row

    @classmethod
    def packed(cls, rows: Iterable[Self]) -> Table[Self]:
        """The inverse of `rows`."""
        return cast(Table[Self], np.array([astuple(row) for row in cast(Any, rows)], cls.dtype))


def _dtype_of(kind: Any) -> Any:
    if get_origin(kind) is Annotated:
        table, length = get_args(kind)
        return _dtype_of(get_args(table)[0]), (length,)
    if issubclass(kind, Record):
        return kind.dtype
    return np.intp if kind is not bool and issubclass(kind, int) else kind
