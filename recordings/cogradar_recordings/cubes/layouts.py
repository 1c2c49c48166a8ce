"""Which axis of a file of cubes is which. The waveform and the arrays give their lengths."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cogradar_recordings.cubes.source import Shape
from cogradar_recordings.samples import RecordingError

ROLES = ("frames", "chirps", "transmitters", "receivers", "samples")
FRAMES, CHIRPS, TRANSMITTERS, RECEIVERS, SAMPLES = range(5)
Group = tuple[int, ...]
"""The roles that share one axis, the slowest first."""
_FORMS: tuple[tuple[Group, ...], ...] = (
    ((FRAMES,), (CHIRPS,), (TRANSMITTERS,), (RECEIVERS,), (SAMPLES,)),
    ((FRAMES,), (CHIRPS,), (TRANSMITTERS, RECEIVERS), (SAMPLES,)),
    ((FRAMES,), (CHIRPS, TRANSMITTERS), (RECEIVERS,), (SAMPLES,)),
    ((FRAMES, CHIRPS, TRANSMITTERS), (RECEIVERS,), (SAMPLES,)),
    ((RECEIVERS,), (FRAMES, CHIRPS, TRANSMITTERS, SAMPLES)),  # As TI's readDCA1000.m returns it.
)
"""Tried in this order. Each is written in the order in which a converter gives its samples."""
_WORDS = {
    (FRAMES,): "frame scan",
    (CHIRPS,): "chirp loop pulse",
    (TRANSMITTERS,): "transmitter tx",
    (RECEIVERS,): "receiver element rx",
    (SAMPLES,): "sample",
    (TRANSMITTERS, RECEIVERS): "channel virtual",
}
_CLEARLY = 0.1
"""By how much one axis must be the stiller, as a share of the power."""


class Arrangement(NamedTuple):
    groups: tuple[Group, ...]
    """For each of the file's axes. One of length 1 has none."""
    lengths: tuple[int, ...]
    """Of each role."""
    usual: bool
    """Whether the axes are in a converter's order."""

    def frame(self, load: Callable[[tuple[slice, ...]], np.ndarray], number: int) -> np.ndarray:
        """(chirps, transmitters, receivers, samples), and any further axis that `load` adds."""
        index = []
        for group in self.groups:
            size = math.prod(self.lengths[role] for role in group[1:])
            index.append(
                slice(number * size, (number + 1) * size) if FRAMES in group else slice(None)
            )
        roles = [role for group in self.groups for role in group if role != FRAMES]
        roles += [role for role in range(CHIRPS, len(ROLES)) if role not in roles]
        block = load(tuple(index))
        block = block.reshape(*(self.lengths[role] for role in roles), *block.shape[len(index) :])
        return block.transpose(*np.argsort(roles), *range(len(roles), block.ndim))

    def __str__(self) -> str:
        return ",".join("*".join(ROLES[role] for role in group) for group in self.groups if group)


def arrangements(file_shape: tuple[int, ...], shape: Shape, given: str | None) -> list[Arrangement]:
    """Every way in which the file's axes can hold cubes of `shape`, in the first form that fits."""
    if given is not None:
        groups = _parse(given)
        if len(groups) == len(file_shape):
            groups = [group for group, n in zip(groups, file_shape, strict=True) if n > 1]
        return list(_fitted(file_shape, shape, groups, True))
    for form in _FORMS:
        needed = [g for g in form if g == (FRAMES,) or any(n > 1 for n in _lengths(g, shape))]
        found = [
            each
            for groups in (needed, [group for group in needed if group != (FRAMES,)])
            for order in itertools.permutations(groups)
            # The frames are the slowest axis: the first in numpy's order, and the last in MATLAB's.
            if (FRAMES,) not in order[1:-1]
            for each in _fitted(file_shape, shape, list(order), list(order) == groups)
        ]
        if found:
            return list(dict.fromkeys(found))
    return []


def _lengths(group: Group, shape: Shape) -> list[int]:
    return [shape[role - 1] for role in group if role != FRAMES]


def _fitted(
    file_shape: tuple[int, ...], shape: Shape, groups: list[Group], usual: bool
) -> Iterator[Arrangement]:
    """One arrangement or none."""
    long, frames = [length for length in file_shape if length > 1], 1
    roles = [role for group in groups for role in group]
    if len(long) != len(groups) or any(n > 1 and r not in roles for r, n in enumerate(shape, 1)):
        return
    for length, group in zip(long, groups, strict=True):
        times, rest = divmod(length, math.prod(_lengths(group, shape)))
        if rest or (times > 1 and FRAMES not in group):
            return
        frames *= times
    placed = iter(groups)
    axes = tuple(next(placed) if length > 1 else () for length in file_shape)
    yield Arrangement(axes, (frames, *shape), usual)


def _parse(given: str) -> list[Group]:
    known = {word: group for group, words in _WORDS.items() for word in words.split()}
    axes = [axis.split("*") for axis in given.lower().replace(",", " ").split()]
    groups = [sum((known.get(word.removesuffix("s"), (-1,)) for word in axis), ()) for axis in axes]
    roles = [role for group in groups for role in group]
    if -1 in roles or len(set(roles)) < len(roles) or any(FRAMES in each[1:] for each in groups):
        raise RecordingError(
            f"--axes must call a cube's axes {', '.join(ROLES)}, each once at most. Join those "
            "that share an axis with *, the slowest first, as in chirps,tx*rx,samples"
        )
    return groups


def likeliest(
    found: list[Arrangement], first_frame: Callable[[Arrangement], np.ndarray]
) -> Arrangement:
    """`first_frame` gives a complex or real cube. Chirps and samples differ in this:

    Leakage and clutter repeat from chirp to chirp, and nothing but an offset repeats from sample
    to sample. Channels cannot be told so, since an echo from straight ahead repeats across them.
    """
    if {_place(each, CHIRPS) for each in found} & {_place(each, SAMPLES) for each in found}:
        shares = [_still_share(first_frame(each)) for each in found]
        found = [each for each, s in zip(found, shares, strict=True) if s > max(shares) - _CLEARLY]
    if len(found) > 1 and not any(each.usual for each in found):
        options = " or ".join(f"--axes '{each}'" for each in found[:2])
        raise RecordingError(f"its axes fit a cube in more than one way; pass {options}")
    return max(found, key=lambda each: each.usual)


def _place(arrangement: Arrangement, role: int) -> int:
    return next((axis for axis, group in enumerate(arrangement.groups) if role in group), -1)


def _still_share(cube: np.ndarray) -> float:
    varying = np.nan_to_num(cube - cube.mean(axis=(0, 3), keepdims=True), posinf=0, neginf=0)
    return float(np.mean(np.abs(varying.mean(axis=0)) ** 2) / (np.mean(np.abs(varying) ** 2) or 1))
