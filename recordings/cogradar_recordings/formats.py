"""NumPy, MATLAB and raw files. Nothing is ever unpickled."""

import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from cogradar.messages.wire import read_npy_header
from cogradar_recordings.cube import (
    Cube,
    RecordingError,
    cube_of,
    interleaved,
    is_complex,
    mapped,
)

SampleType = Literal["complex64", "int16"]
MAX_LOADED_BYTES = 2**31
"""Of a .npz or a MATLAB v5 file, which are read whole. The other formats are streamed."""
_TOO_LARGE = "it holds more than 2 GiB; save it as .npy, SigMF or MATLAB v7.3, which are streamed"


def read_npy(path: Path) -> Cube:
    with path.open("rb") as file:
        shape, fortran_order, dtype = read_npy_header(file, RecordingError)
        return mapped(path, dtype, shape, file.tell(), "F" if fortran_order else "C")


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
        if file.read(10) == b"MATLAB 7.3":
            return _read_mat_73(path, elements, variable)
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

    file, found = h5py.File(path, "r"), {}

    def note(name: str, item: object) -> None:
        # A data set may also point into other files, which a recording has no business doing.
        own = isinstance(item, h5py.Dataset) and not (item.external or item.is_virtual)
        if own and not name.startswith("#"):
            found[name.replace("/", ".")] = file[name]

    file.visititems(note)
    headers = {name: (each.shape[::-1], each.dtype) for name, each in found.items()}
    stored = found[name := _choose(headers, elements, variable)]
    return cube_of(*headers[name], lambda index: stored[(..., *index[::-1])].T)


def _choose(
    headers: Mapping[str, tuple[tuple[int, ...], np.dtype]], elements: int, variable: str | None
) -> str:
    fitting = [name for name, each in headers.items() if is_complex(*each) and elements in each[0]]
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


def read_raw(path: Path, channels: int, sample_type: SampleType | None) -> Cube:
    if sample_type is None:
        # Read as floats, pairs of integers mostly have absurd exponents, or are NaN.
        start = np.fromfile(path, "<u4", 2**16)
        exponents = start[start != 0] >> 23 & 255
        floats = ((exponents > 64) & (exponents < 190)).sum() >= 0.6 * len(exponents)
        sample_type = "complex64" if floats or (start == 0x7FC00000).any() else "int16"
    part = {"complex64": "<f4", "int16": "<i2"}[sample_type]
    return interleaved(path, part, channels, 0, path.stat().st_size)
