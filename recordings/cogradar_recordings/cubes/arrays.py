"""Cubes in NumPy and MATLAB files, or as bare samples."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from cogradar_recordings import formats
from cogradar_recordings.cubes.layouts import FRAMES, Arrangement, arrangements, likeliest
from cogradar_recordings.cubes.source import FrameSource, Shape
from cogradar_recordings.hints import Hints
from cogradar_recordings.raw import named_part_type
from cogradar_recordings.samples import Extent, Index, RecordingError, Stored, mapped

_WORD_BITS = (8, 12, 14, 16)


def read_array(path: Path, shape: Shape, hints: Hints, usual_axes: Sequence[str]) -> FrameSource:
    """`usual_axes` are the orders to try before the lengths alone decide."""
    variables, one_channel = formats.read_variables(path), (shape[0], 1, 1, shape[3])
    for axes in [hints.axes] if hints.axes else [*usual_axes, None]:
        found = {name: _readings(each, shape, axes) for name, each in variables.items()}
        if any(ways for _, ways in found.values()):
            break
    else:
        # An axis of frames might as well be one of channels that the config does not expect.
        found = {name: _readings(each, one_channel, hints.axes) for name, each in variables.items()}
        found = {name: each for name, each in found.items() if hints.axes or _one_frame(each[1])}
    fitting = [name for name, (_, ways) in found.items() if ways]
    wanted = "a cube of {} chirps × {} transmitters × {} receivers × {} samples".format(*shape)
    stored = formats.choose(variables, fitting, hints.variable, wanted)
    name = next(name for name, each in variables.items() if each is stored)
    if name not in fitting:
        raise RecordingError(f"{name:.60} has the shape {stored.shape}, and is not {wanted}")
    return _frames(*found[name], shape, hints)


def read_bare(path: Path, shape: Shape, hints: Hints) -> FrameSource:
    """I and Q in turn, in a converter's order."""
    part, extent = named_part_type(hints.sample_type or ""), Extent.of(path)
    frames, rest = divmod(extent.size, size := 2 * part.itemsize * math.prod(shape))
    if not frames or (rest and not hints.whole_frames):
        raise RecordingError(
            f"its {extent.size:,} bytes are not whole frames of {size:,}; check the waveform and "
            "--sample-type, or if it was stopped early, pass --whole-frames"
        )
    stored = mapped(extent, part, (frames, *shape, 2))
    return _frames(*_readings(stored, shape, "frames,chirps,tx,rx,samples"), shape, hints)


def _one_frame(ways: list[Arrangement]) -> bool:
    return all(each.lengths[FRAMES] == 1 for each in ways)


def _readings(stored: Stored, shape: Shape, axes: str | None) -> tuple[Stored, list[Arrangement]]:
    """The variable with [I, Q] as a last axis beyond its shape if it has both, and how it fits."""

    def parts(index: Index) -> np.ndarray:
        values = stored.load(index)
        if values.dtype.names:
            return np.stack([values["real"], values["imag"]], -1)
        return values[..., None].view(values.real.dtype)

    if stored.dtype.kind == "c" or stored.dtype.names == ("real", "imag"):
        return stored._replace(load=parts), arrangements(stored.shape, shape, axes)
    if stored.dtype.kind not in "iuf":
        return stored, []
    if stored.shape[-1:] == (2,) and (ways := arrangements(stored.shape[:-1], shape, axes)):
        return stored._replace(load=lambda index: stored.load((*index, slice(None)))), ways
    return stored, arrangements(stored.shape, shape, axes)


def _frames(stored: Stored, ways: list[Arrangement], shape: Shape, hints: Hints) -> FrameSource:
    signed, note = _signed(ways[0].frame(stored.load, 0))

    def read(way: Arrangement, frame: int) -> np.ndarray:
        values = signed(way.frame(stored.load, frame))
        if values.ndim == 5 and hints.iq_order == "qi":
            values = values[..., ::-1]
        if values.dtype == np.int16:
            return np.ascontiguousarray(values)
        with np.errstate(over="ignore"):
            values = np.ascontiguousarray(values, np.float32)
        return values.view(np.complex64)[..., 0] if values.ndim == 5 else values

    way = likeliest(ways, lambda each: as_numbers(read(each, 0)))
    notes = (f"its axes are {way}", *note)
    one_channel = way.lengths[1:] != shape
    q_first = hints.iq_order == "qi"
    return FrameSource(way.lengths[FRAMES], partial(read, way), notes, q_first, one_channel)


def as_numbers(cube: np.ndarray) -> np.ndarray:
    """A cube as complex64, or as float32 if it is real."""
    if cube.ndim == 5:
        return np.ascontiguousarray(cube, np.float32).view(np.complex64)[..., 0]
    return cube if cube.dtype.kind == "c" else cube.astype(np.float32)


def _signed(probe: np.ndarray) -> tuple[Callable[[np.ndarray], np.ndarray], tuple[str, ...]]:
    """How to get signed values from words like these, and a note if they are not signed now.

    Samples swing about zero. If none is negative, they are two's complement words that were read
    as unsigned, which puts them at both ends of their range, or else they have an offset.
    """
    if not 0 <= probe.min() < probe.max() < 2**16 or (probe % 1).any():
        return lambda values: values, ()
    bits = next(bits for bits in _WORD_BITS if probe.max() < 2**bits)

    def wrapped(values: np.ndarray) -> np.ndarray:
        if not np.isfinite(values).all():
            return values
        words: np.ndarray = (values.astype(np.uint16) << 16 - bits).view(np.int16) >> 16 - bits
        return words

    if wrapped(probe).std() < 0.99 * probe.std():
        return wrapped, (f"its unsigned {bits}-bit words were read as signed",)
    offset = np.float32(probe.mean())
    return lambda values: values - offset, (f"an offset of {offset:.0f} was taken off",)
