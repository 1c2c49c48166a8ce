"""Which axis of a file is which."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cogradar.types import ComplexArray
from cogradar_recordings.samples import Index, RecordingError, Samples

ROLES = ("scans", "elements", "snapshots")
CUBE_HINT = "A radar's cube needs its waveform: pass --chirps, or a --radar that has one"
_SIDES = ("rows", "columns")
Panel = tuple[int, int]
"""Its rows and columns."""
_PROBED = 12
_CLEARLY = 0.1
"""By how much one axis must be the more coherent, as a share of the power."""


def name_axes(
    samples: Samples, elements: int, given: str | None, snapshots: int | None, panel: Panel | None
) -> tuple[Samples, list[str]]:
    """A role for each axis, or "" for one of length 1. A covariance has `elements` twice.

    A panel's two axes become one.
    """
    if given is not None:
        roles = _parse(given, samples.shape)
        if "rows" in roles:
            rows, columns = roles.index("rows"), roles.index("columns")
            if panel not in (None, (samples.shape[rows], samples.shape[columns])):
                raise RecordingError(
                    f"--axes gives it {samples.shape[rows]} rows of {samples.shape[columns]}, and "
                    "the array has {} of {}".format(*panel or ())
                )
            samples, roles[rows] = _flattened(samples, rows, columns), "elements"
            del roles[columns]
    elif samples.axes is not None:
        roles = list(samples.axes)
    else:
        samples = _flatten_panel(samples, elements, panel)
        shape = samples.shape
        fitting = [axis for axis, length in enumerate(shape) if length == elements]
        others = [axis for axis, length in enumerate(shape) if length not in (1, elements)]
        if len(fitting) == 2 and len(others) < 2 and _is_hermitian(samples, fitting):
            named = dict.fromkeys(fitting, "elements") | dict.fromkeys(others, "scans")
        elif len(fitting) == 1 and len(others) < 3:
            order = _scans_and_snapshots(samples, fitting[0], others, snapshots)
            named = {fitting[0]: "elements"} | dict(
                zip(order[::-1], ("snapshots", "scans"), strict=False)
            )
        elif len(fitting) + len(others) > 3:
            raise RecordingError(
                f"its shape is {shape}, and a recording has at most three axes. {CUBE_HINT}"
            )
        elif fitting:
            raise RecordingError(
                f"more than one axis of its shape {shape} could be the {elements} elements; "
                f"pass --axes, such as --axes {','.join(ROLES[-len(shape) :])}"
            )
        else:
            named = {}
        roles = [named.get(axis, "") for axis in range(len(shape))]
    lengths = {n for n, role in zip(samples.shape, roles, strict=True) if role == "elements"}
    if lengths != {elements}:
        raise RecordingError(
            f"its shape is {samples.shape}, with no axis for the array's {elements} elements"
            + f". {CUBE_HINT}" * (len(samples.shape) > 2)
        )
    return samples, roles


def _flatten_panel(samples: Samples, elements: int, panel: Panel | None) -> Samples:
    """Only an array's own unequal sides say which of two axes runs along x."""
    shape = samples.shape
    pairs = [
        (axis, axis + 1)
        for axis, sides in enumerate(pairwise(shape))
        if math.prod(sides) == elements and 1 not in sides
    ]
    own = [
        (rows, columns)
        for pair in pairs
        for rows, columns in (pair, pair[::-1])
        if (shape[rows], shape[columns]) == panel
    ]
    if len(own) == 1 and elements not in shape:
        return _flattened(samples, *own[0])
    if own or (pairs and elements not in shape):
        others = iter(ROLES[::-2] if len(shape) < 4 else ROLES[::2])
        sides = dict(zip((own or pairs)[0], _SIDES, strict=True))
        example = ",".join(sides.get(axis) or next(others, "…") for axis in range(len(shape)))
        raise RecordingError(
            f"two axes of its shape {shape} could be a panel's rows (along y) and columns (along "
            f"x); say which with --axes, such as --axes {example}"
            + f". {CUBE_HINT}"
            * (len(shape) > 3)
        )
    return samples


def _flattened(samples: Samples, rows: int, columns: int) -> Samples:
    """Without the axis `columns`. Elements are numbered along a row first."""
    place, shape = rows - (columns < rows), list(samples.shape)
    shape[rows] *= shape[columns]
    del shape[columns]

    def read(index: Index) -> ComplexArray:
        wider = [*index[:place], slice(None), *index[place + 1 :]]
        wider.insert(columns, slice(None))
        block = np.moveaxis(samples.read(tuple(wider)), (rows, columns), (0, 1))
        return np.moveaxis(block.reshape(-1, *block.shape[2:])[index[place]], 0, place)

    return replace(samples, shape=tuple(shape), read=read)


def _parse(given: str, shape: tuple[int, ...]) -> list[str]:
    words = given.lower().replace(",", " ").split()
    roles = [
        next((role for role in ROLES + _SIDES if role in (word, f"{word}s")), "") for word in words
    ]
    axes = [a for a, length in enumerate(shape) if length > 1 or len(roles) == len(shape)]
    scans, elements, snapshots, rows, columns = map(roles.count, ROLES + _SIDES)
    if (
        len(roles) != len(axes)
        or "" in roles
        or max(scans, snapshots) > 1
        or elements + snapshots > 2
        or (rows, columns) not in ((0, 0), (int(not elements),) * 2)
    ):
        raise RecordingError(
            f"--axes must call each axis of the shape {shape} one of {', '.join(ROLES)}; "
            "a panel has rows and columns in place of elements"
        )
    named = dict(zip(axes, roles, strict=True))
    return [named.get(axis, "") for axis in range(len(shape))]


def _is_hermitian(samples: Samples, pair: list[int]) -> bool:
    index = tuple(slice(None if axis in pair else _PROBED) for axis in range(len(samples.shape)))
    matrices = np.nan_to_num(samples.read(index), posinf=0, neginf=0)
    return bool(
        np.abs(matrices - matrices.swapaxes(*pair).conj()).max() <= 1e-3 * np.abs(matrices).max()
    )


def _scans_and_snapshots(
    samples: Samples, element_axis: int, others: list[int], snapshots: int | None
) -> list[int]:
    """`others`, in that order."""
    if len(others) < 2:
        return others
    if len(stated := [axis for axis in others if samples.shape[axis] == snapshots]) == 1:
        return sorted(others, key=stated.__contains__)
    # Sources stand still within a scan, and may move between scans.
    count = min(_PROBED, *(samples.shape[axis] for axis in others))
    steps = [length // count if axis in others else 1 for axis, length in enumerate(samples.shape)]
    probe = samples.read(
        tuple(slice(None, None if a == element_axis else count * s, s) for a, s in enumerate(steps))
    )
    probe = np.nan_to_num(
        np.moveaxis(probe, [*others, element_axis], [0, 1, 2]), posinf=0, neginf=0
    )
    probe = probe.reshape(count, count, -1) / (np.abs(probe).max() or 1)
    probe /= np.linalg.norm(probe, axis=-1, keepdims=True) + 1e-300
    second, first = (
        (np.linalg.svd(p)[1][:, 0] ** 2).mean() / count for p in (probe, probe.swapaxes(0, 1))
    )
    if first > second + _CLEARLY:
        return others[::-1]
    if second > first + _CLEARLY or others[0] < element_axis < others[1]:
        return others
    lengths = " or ".join(str(samples.shape[axis]) for axis in others)
    raise RecordingError(
        f"in its shape {samples.shape} a scan could have {lengths} snapshots; "
        "pass --snapshots or --axes"
    )
