"""NumPy and MATLAB files. Nothing is ever unpickled."""

import math
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from cogradar.messages.wire import read_npy_header
from cogradar_recordings.cube import (
    Cube,
    Extent,
    Index,
    RecordingError,
    cube_of,
    is_complex,
    mapped,
)

MAX_LOADED_BYTES = 2**31
"""Of a .npz or a MATLAB v5 file, which are read whole. The other formats are streamed."""
_OCTAVE = (b"# ", b"Octave-1-", b"\x89HDF", b"\x1f\x8b")
"""How its text, binary, HDF5 and zipped files start."""
_TOO_LARGE = "it holds more than 2 GiB; save it as .npy, SigMF or MATLAB v7.3, which are streamed"


def read_npy(path: Path) -> Cube:
    with path.open("rb") as file:
        shape, fortran_order, dtype = read_npy_header(file, RecordingError)
        whole, start = Extent.of(path), file.tell()
    return mapped(
        whole.part(start, whole.size - start), dtype, shape, "F" if fortran_order else "C"
    )


def read_npz(path: Path, elements: int, variable: str | None) -> Cube:
    with zipfile.ZipFile(path) as archive:
        members = {each.filename.removesuffix(".npy"): each for each in archive.infolist()}
        headers = {
            name: read_npy_header(archive.open(member), RecordingError)[::2]
            for name, member in members.items()
        }
        name = _choose(headers, elements, variable)
        shape, dtype = headers[name]
        if np.prod(shape, dtype=float) * dtype.itemsize > MAX_LOADED_BYTES:
            raise RecordingError(_TOO_LARGE)
        values = np.lib.format.read_array(archive.open(members[name]), allow_pickle=False)
    return cube_of(values.shape, values.dtype, values.__getitem__)


def read_mat(path: Path, elements: int, variable: str | None) -> Cube:
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith(b"MATLAB 7.3"):
        return _read_mat_73(path, elements, variable)
    if start.startswith(_OCTAVE):
        raise RecordingError("it is in one of Octave's own formats; write it with save -v7")
    with tempfile.TemporaryDirectory() as folder:
        script, npz = Path(__file__).with_name("mat_to_npz.py"), Path(folder, "all.npz")
        command = [sys.executable, "-P", *map(str, (script, path, npz, MAX_LOADED_BYTES // 8))]
        run = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if run.returncode:
            cause = run.stderr.strip().rpartition("\n")[-1] or "it is damaged"
            raise RecordingError(f"it cannot be read as a MATLAB file: {cause:.200}")
        return read_npz(npz, elements, variable)


def _read_mat_73(path: Path, elements: int, variable: str | None) -> Cube:
    """An HDF5 file, in which MATLAB's axes are stored in reverse."""
    if find_spec("h5py") is None:
        raise RecordingError('MATLAB v7.3 needs h5py: run pip install ".[recordings]" in a clone')
    import h5py

    file = h5py.File(path, "r")
    found: dict[str, tuple[tuple[int, ...], np.dtype, Callable[[Index], np.ndarray]]] = {}

    def is_own(item: Any) -> bool:
        """A data set may also point into other files, which a recording has no business doing."""
        return isinstance(item, h5py.Dataset) and not (item.external or item.is_virtual)

    def load(stored: Any, index: Index) -> np.ndarray:
        values: np.ndarray = stored[(..., *index[::-1])].T
        return values

    def note(name: str, item: Any) -> None:
        if name.startswith("#") or not is_own(item):
            return
        name = name.replace("/", ".")
        if not h5py.check_ref_dtype(item.dtype):
            found[name] = item.shape[::-1], item.dtype, partial(load, item)
            return
        # A cell array, or a field of a struct array. Its members stack if they are alike.
        cells = np.atleast_1d(item[()].T.squeeze())
        members = [file[each] for each in cells.flat]
        if not all(map(is_own, members)):
            return
        if len({(each.shape, each.dtype) for each in members}) != 1:
            for number, each in enumerate(members, 1):
                found[f"{name}({number})"] = each.shape[::-1], each.dtype, partial(load, each)
            return

        def stack(index: Index) -> np.ndarray:
            picked = cells[index[: cells.ndim]]
            parts = np.array([load(file[each], index[cells.ndim :]) for each in picked.flat])
            return parts.reshape(*picked.shape, *parts.shape[1:])

        found[name] = (*cells.shape, *members[0].shape[::-1]), members[0].dtype, stack

    file.visititems(note)
    headers = {name: each[:2] for name, each in found.items()}
    return cube_of(*found[_choose(headers, elements, variable)])


def _choose(
    headers: Mapping[str, tuple[tuple[int, ...], np.dtype]], elements: int, variable: str | None
) -> str:
    shapes = {name: each[0] for name, each in headers.items() if is_complex(*each)}
    fitting = [name for name, shape in shapes.items() if elements in shape] or [
        name for name, shape in shapes.items() if elements in map(math.prod, combinations(shape, 2))
    ]
    if variable in headers or (variable is None and len(fitting) == 1):
        return variable or fitting[0]
    listed = ", ".join(f"{name} {shape}" for name, (shape, _) in headers.items()) or "nothing"
    if variable is not None:
        raise RecordingError(f"there is no variable {variable!r}; it holds {listed:.300}")
    if fitting:
        raise RecordingError(
            f"{' and '.join(fitting):.300} could each be the samples; pass --variable"
        )
    raise RecordingError(
        f"no variable is complex with an axis of {elements} elements; it holds {listed:.300}"
    )
