"""A file's samples, before their axes have a meaning."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from cogradar import CogradarError
from cogradar.types import ComplexArray

Index = tuple[slice, ...]


class RecordingError(CogradarError, ValueError):
    code = "invalid_recording"


@dataclass(frozen=True)
class Cube:
    shape: tuple[int, ...]
    read: Callable[[Index], ComplexArray]
    axes: tuple[str, ...] | None = None
    """Where the format itself says what they are."""
    facts: dict[str, Any] = field(default_factory=dict)
    """What the file says of the radar: `radar` or `array`, `snapshots`, `command_lag_scans`."""


def is_complex(shape: tuple[int, ...], dtype: np.dtype) -> bool:
    """Complex numbers, records of a real and an imaginary part, or a last axis of [I, Q]."""
    pairs = dtype.kind in "iuf" and len(shape) > 2 and shape[-1] == 2
    return dtype.kind == "c" or dtype.names == ("real", "imag") or pairs


def cube_of(shape: tuple[int, ...], dtype: np.dtype, load: Callable[[Index], np.ndarray]) -> Cube:
    if not is_complex(shape, dtype):
        held = "real numbers only" if dtype.kind in "iuf" else f"values of type {dtype}"
        raise RecordingError(f"it holds {held}, and directions need complex (I and Q) samples")

    def read(index: Index) -> ComplexArray:
        values = load(index)
        if dtype.kind == "c":
            return np.array(values, np.complex128)
        parts = np.stack([values["real"], values["imag"]], -1) if dtype.names else values
        # Unsigned samples rest at the middle of their range.
        middle = (np.iinfo(dtype).max / 2) if dtype.kind == "u" else 0.0
        return (np.array(parts, np.float64, order="C") - middle).view(np.complex128)[..., 0]

    return Cube(shape if dtype.kind == "c" or dtype.names else shape[:-1], read)


def mapped(
    path: Path,
    dtype: DTypeLike,
    shape: tuple[int, ...],
    offset: int = 0,
    order: Literal["C", "F"] = "C",
) -> Cube:
    """The file is mapped anew for each read, so that what has been read does not stay in memory."""
    needed, size = math.prod(shape) * np.dtype(dtype).itemsize, path.stat().st_size - offset
    if min(shape, default=0) <= 0:
        raise RecordingError("it holds no samples")
    if needed > size:
        raise RecordingError(f"it is cut short: {needed:,} bytes are due, and {size:,} are there")
    return cube_of(
        shape,
        np.dtype(dtype),
        lambda index: np.memmap(path, dtype, "r", offset, shape, order)[index],
    )


def interleaved(path: Path, part: DTypeLike, channels: int, offset: int, size: int) -> Cube:
    """`size` bytes of I and Q, for one channel after another, instant after instant."""
    instants, rest = divmod(size, 2 * channels * np.dtype(part).itemsize)
    if rest:
        raise RecordingError(
            f"{size:,} bytes are not whole samples of {channels} channels of complex "
            f"{np.dtype(part).name}: the file is cut, or the channels or the type are wrong"
        )
    cube = mapped(path, part, (instants, channels, 2), offset)
    return Cube(cube.shape, cube.read, ("snapshots", "elements"))
