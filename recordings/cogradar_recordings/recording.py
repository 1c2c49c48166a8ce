"""A file as a series of full-array scans."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cogradar import CogradarError, Scan
from cogradar.messages.scan import MAX_SAMPLES
from cogradar.types import ComplexArray
from cogradar_recordings import formats, sigmf
from cogradar_recordings.axes import name_axes
from cogradar_recordings.cube import Cube, RecordingError

USUAL_SNAPSHOTS = 100
_BLOCK_SAMPLES = 2**18


@dataclass(frozen=True)
class Hints:
    """What a file may leave open. Each is a flag of the commands."""

    variable: str | None = None
    axes: str | None = None
    snapshots: int | None = None
    channels: int | None = None
    sample_type: formats.SampleType | None = None
    conjugate: bool = False
    reverse: bool = False


@contextmanager
def _blamed(path: Path) -> Iterator[None]:
    """The readers of other people's formats fail in too many ways to list."""
    try:
        yield
    except CogradarError as error:
        raise RecordingError(f"{path}: {error}") from None
    except KeyError as error:
        raise RecordingError(f"{path}: it lacks {error}") from None
    except Exception as error:
        cause = (
            getattr(error, "strerror", None)
            or f"it is damaged, or not what its name says ({error})"
        )
        raise RecordingError(f"{path}: {cause}") from None


def facts_of(path: Path) -> dict[str, Any]:
    """What a file says of the radar that it came from."""
    with _blamed(path):
        return sigmf.read_sigmf(path).facts if path.suffix.lower() in sigmf.SUFFIXES else {}


def _open(path: Path, elements: int, hints: Hints) -> Cube:
    match path.suffix.lower():
        case ".npy":
            return formats.read_npy(path)
        case ".npz":
            return formats.read_npz(path, elements, hints.variable)
        case ".mat":
            return formats.read_mat(path, elements, hints.variable)
        case suffix if suffix in sigmf.SUFFIXES:
            return sigmf.read_sigmf(path)
    if path.stat() and hints.channels is None:
        raise RecordingError("it is not .npy, .npz, .mat or SigMF; for raw samples pass --channels")
    return formats.read_raw(path, hints.channels or elements, hints.sample_type)


class Recording:
    """One long run of snapshots is cut into scans, or with `whole`, taken as one if it fits."""

    def __init__(self, path: Path, elements: int, hints: Hints, whole: bool = False) -> None:
        self.path, self.elements, self._hints = path, elements, hints
        with _blamed(path):
            self._cube = cube = _open(path, elements, hints)
            self._roles = roles = name_axes(cube, elements, hints.axes, hints.snapshots)
            lengths = dict(zip(roles, cube.shape, strict=True))
            self.holds_covariances, self._is_cut = (
                roles.count("elements") == 2,
                "scans" not in roles,
            )
            self.command_lag_scans = min(abs(int(cube.facts.get("command_lag_scans", 0))), 1000)
            held, asked = (
                lengths.get("snapshots", 1),
                hints.snapshots or cube.facts.get("snapshots"),
            )
            if self.holds_covariances:
                if not asked:
                    raise RecordingError(
                        "it holds covariances; pass --snapshots, the number behind each"
                    )
                held, self._is_cut = asked, False
            elif asked and not (asked == held or (self._is_cut and 0 < asked < held)):
                raise RecordingError(f"--snapshots is {asked}, but it has {held} in a row")
            usual = MAX_SAMPLES // elements if whole else USUAL_SNAPSHOTS
            self.snapshots = int(asked or (min(held, usual) if self._is_cut else held))
            if not self.holds_covariances and self.snapshots * elements > MAX_SAMPLES:
                raise RecordingError(
                    f"a scan may hold {MAX_SAMPLES // elements:,} snapshots at most"
                )
            self.scans, self.left_over = (
                divmod(held, self.snapshots) if self._is_cut else (lengths.get("scans", 1), 0)
            )

    def __str__(self) -> str:
        form = "covariances of " if self.holds_covariances else ""
        rest = f"; the last {self.left_over} are left over" if self.left_over else ""
        return (
            f"{self.path.name}: {self.scans} scan{'s' * (self.scans != 1)} of {self.elements} "
            f"elements, {form}{self.snapshots} snapshot{'s' * (self.snapshots != 1)}{rest}"
        )

    def __iter__(self) -> Iterator[ComplexArray]:
        """Each scan's samples [M, L] or covariance [M, M], read a few at a time."""
        width = self.elements if self.holds_covariances else self.snapshots
        step = max(_BLOCK_SAMPLES // (self.elements * width), 1)
        for start in range(0, self.scans, step):
            yield from self._read(start, min(start + step, self.scans))

    def __getitem__(self, scan: int) -> ComplexArray:
        if not 0 <= scan < self.scans:
            raise RecordingError(
                f"{self.path}: its scans run from 0 to {self.scans - 1}, not {scan}"
            )
        matrix: ComplexArray = self._read(scan, scan + 1)[0]
        return matrix

    def scan(self, matrix: ComplexArray, rows: list[int] | None = None, **stamp: Any) -> Scan:
        """What a front end would send of `matrix`, with only the elements `rows` on."""
        rows = list(range(self.elements)) if rows is None else rows
        if self.holds_covariances:
            samples = {"covariance": matrix[np.ix_(rows, rows)], "snapshots": self.snapshots}
            return Scan.parse(samples | {"elements": rows} | stamp)
        return Scan.parse({"iq": matrix[rows], "elements": rows} | stamp)

    def _read(self, start: int, stop: int) -> ComplexArray:
        along, scale = ("snapshots", self.snapshots) if self._is_cut else ("scans", 1)
        span = slice(start * scale, stop * scale)
        with _blamed(self.path):
            block = self._cube.read(tuple(span if r == along else slice(None) for r in self._roles))
        ranks = [("", "scans", "elements", "snapshots").index(role) for role in self._roles]
        block = block.transpose(np.argsort(ranks, kind="stable"))
        if self._is_cut:
            block = block.reshape(self.elements, stop - start, -1).swapaxes(0, 1)
        block = block.reshape(stop - start, self.elements, -1)
        if self._hints.reverse:
            block = block[:, ::-1, ::-1] if self.holds_covariances else block[:, ::-1]
        return block.conj() if self._hints.conjugate else block
