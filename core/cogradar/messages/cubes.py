"""A frame's samples, as arrays, nested lists or bytes."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainValidator, WithJsonSchema

from cogradar.errors import ScanError
from cogradar.messages.waveforms import MAX_CUBE_SAMPLES

AXES = "(chirps, transmitters, elements, samples)"
SampleType = Literal["cf32", "ci16", "rf32", "ri16"]
_TYPES: dict[SampleType, tuple[np.dtype, tuple[int, ...]]] = {
    "cf32": (np.dtype("<c8"), ()),
    "ci16": (np.dtype("<i2"), (2,)),
    "rf32": (np.dtype("<f4"), ()),
    "ri16": (np.dtype("<i2"), ()),
}
Shape = tuple[int, int, int, int]


def _cube(value: Any) -> np.ndarray | bytes:
    """Not a copy. Bytes wait until their shape is known."""
    if isinstance(value, bytes):
        return value
    if not isinstance(value, np.ndarray):
        try:
            value = np.array(value, np.float64 if _starts_real(value) else np.complex128)
        except (ValueError, TypeError, OverflowError):
            raise ValueError(f"expected numbers in lists of equal length, {AXES}") from None
    if value.dtype.kind == "u":
        raise ValueError("the words are unsigned; a converter's are signed, so view them as int16")
    if value.dtype.kind not in "ifc":
        raise ValueError(f"expected numbers, not {value.dtype}")
    pairs = value.ndim == 5 and value.shape[4] == 2 and value.dtype.kind != "c"
    if value.ndim != 4 and not pairs:
        raise ValueError(f"expected {AXES}, with [I, Q] last or not; the shape is {value.shape}")
    if not 0 < (size := math.prod(value.shape[:4])) <= MAX_CUBE_SAMPLES:
        raise ValueError(f"it holds {size:,} samples; a cube may hold 1 to {MAX_CUBE_SAMPLES:,}")
    cube: np.ndarray = value
    return cube


def _starts_real(value: Any) -> bool:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return not np.iscomplexobj(value)


Cube = Annotated[Any, PlainValidator(_cube), WithJsonSchema({"type": "array", "items": {}})]


def cube_as_bytes(cube: np.ndarray) -> tuple[bytes, SampleType]:
    """int16 stays so, and anything else goes in single precision."""
    kind: SampleType
    if cube.dtype.kind == "i" and cube.dtype.itemsize <= 2:
        kind = "ci16" if cube.ndim == 5 else "ri16"
    else:
        kind = "cf32" if cube.ndim == 5 or cube.dtype.kind == "c" else "rf32"
    dtype = "<f4" if kind == "cf32" and cube.ndim == 5 else _TYPES[kind][0]
    return cube.astype(dtype, copy=False).tobytes(), kind


def channels_in(cube: bytes, kind: SampleType, chirps: int, samples: int) -> float:
    """Transmitters × elements."""
    dtype, pair = _TYPES[kind]
    return len(cube) / (dtype.itemsize * math.prod(pair) * chirps * samples)


def shaped(
    cube: np.ndarray | bytes,
    given: Sequence[int] | None,
    shape: Shape,
    kind: SampleType,
    by_column: bool,
) -> np.ndarray:
    """`cube` as an array of `shape`: complex, real, or real with a last axis of I and Q."""
    if given and tuple(given[:4]) != shape:
        hint = "check the waveform, or name its `transmitters` and `elements`"
        if sorted(given[:4]) == sorted(shape):
            hint = "transpose it"
        raise ScanError(f"cube: the shape is {tuple(given)}, not {AXES} = {shape}; {hint}")
    if not isinstance(cube, bytes):
        _refuse_unsigned(cube[0])
        return cube
    dtype, pair = _TYPES[kind]
    if len(cube) != (needed := dtype.itemsize * math.prod(shape + pair)):
        raise ScanError(
            f"cube: {len(cube):,} bytes are not the {needed:,} of {AXES} = {shape} in {kind}; the "
            "bytes are cut, or `sample_type`, `transmitters` or `elements` does not match them"
        )
    if by_column:
        return np.ndarray(shape[::-1] + pair, dtype, cube).swapaxes(0, 3).swapaxes(1, 2)
    return np.ndarray(shape + pair, dtype, cube)


def _refuse_unsigned(chirps: np.ndarray) -> None:
    """Signed words that were read as unsigned lie near 0 and near 65,535, and never below 0."""
    parts = chirps.real[0, 0]
    if parts.min() >= 0 and 49_152 < parts.max() < 65_536 and parts.min() < 16_384:
        raise ScanError(
            "cube: the samples look like signed 16-bit words that were read as unsigned; take "
            "65,536 off each real and imaginary part from 32,768 up"
        )
