"""SigMF recordings, collections and archives, with the spatial extension's geometry.

The extension's axes are right-handed like ours, so positions carry over as they are. Only its
bearings differ: they run clockwise, so a bearing is minus our azimuth.
"""

import json
import re
import tarfile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from cogradar.types import ComplexArray
from cogradar_recordings.cube import Cube, Index, RecordingError, interleaved

META, DATA, COLLECTION, ARCHIVE = ".sigmf-meta", ".sigmf-data", ".sigmf-collection", ".sigmf"
SUFFIXES = (META, DATA, COLLECTION, ARCHIVE)
EXTENSION = {"name": "cogradar", "version": "1.0.0", "optional": True}
_DATATYPE = re.compile(r"c(f32|f64|[iu](?:8|16|32))(_le|_be)?")
Json = dict[str, Any]


class _Files:
    """The files beside `path`, or inside it if it is an archive. Nothing is unpacked."""

    def __init__(self, path: Path) -> None:
        self._path, self.members = path, {}
        if path.suffix.lower() == ARCHIVE:
            with tarfile.open(path, "r:") as archive:
                self.members = {PurePosixPath(m.name).name: m for m in archive if m.isfile()}

    def locate(self, name: str) -> tuple[Path, int, int]:
        """The file, offset and size."""
        if name in self.members:
            return self._path, self.members[name].offset_data, self.members[name].size
        if self.members or not (path := self._path.with_name(Path(name).name)).is_file():
            raise RecordingError(f"its file {name} is missing")
        return path, 0, path.stat().st_size

    def json(self, name: str) -> Json:
        path, offset, size = self.locate(name)
        parsed: Json = json.loads(np.fromfile(path, np.uint8, size, offset=offset).tobytes())
        return parsed


def read_sigmf(path: Path) -> Cube:
    files, collection = _Files(path), {}
    names = list(files.members) or [path.name.replace(DATA, META)]
    if listing := next((name for name in names if name.lower().endswith(COLLECTION)), None):
        collection = files.json(listing)["collection"]
        streams = [s["name"] if isinstance(s, dict) else s[0] for s in collection["core:streams"]]
        names = [stream.removesuffix(META) + META for stream in streams]
    metas = [(name, files.json(name)) for name in names if name.lower().endswith(META)]
    if not metas:
        raise RecordingError(f"it holds no {META} file")
    metas.sort(key=lambda each: each[1]["global"].get("spatial:channel_index", 0))
    cubes = [_stream(files, name, meta) for name, meta in metas]
    captures = [(meta.get("captures") or [{}])[0] for _, meta in metas]
    offsets = np.radians([capture.get("spatial:phase_offset", 0) for capture in captures])
    instants, channels = min(cube.shape[0] for cube in cubes), sum(cube.shape[1] for cube in cubes)

    def read(index: Index) -> ComplexArray:
        part = (slice(*index[0].indices(instants)), slice(None))
        aligned = [c.read(part) * np.exp(-1j * at) for c, at in zip(cubes, offsets, strict=True)]
        return np.hstack(aligned)[:, index[1]]

    facts = _own_facts(metas[0][1]["global"]) | _geometry(captures, collection, channels)
    return Cube((instants, channels), read, ("snapshots", "elements"), facts)


def _stream(files: _Files, name: str, meta: Json) -> Cube:
    about, captures = meta["global"], meta.get("captures") or [{}]
    if not (datatype := _DATATYPE.fullmatch(about["core:datatype"].lower())):
        raise RecordingError(f"its datatype is {about['core:datatype']!r}, and must be complex")
    if any(capture.get("core:header_bytes") for capture in captures[1:]):
        raise RecordingError("its samples have headers between them, which are not supported")
    if len({capture.get("core:frequency") for capture in captures} - {None}) > 1:
        raise RecordingError("its captures are at different frequencies; give each its own file")
    part = f"{'>' if datatype[2] == '_be' else '<'}{datatype[1][0]}{int(datatype[1][1:]) // 8}"
    path, offset, size = files.locate(about.get("core:dataset") or name[: -len(META)] + DATA)
    header = captures[0].get("core:header_bytes", 0)
    size -= header + about.get("core:trailing_bytes", 0)
    return interleaved(path, part, about.get("core:num_channels", 1), offset + header, size)


def _own_facts(about: Json) -> Json:
    ours = [each for each in about.get("core:extensions", []) if each["name"] == "cogradar"]
    if ours and not ours[0]["version"].startswith("1."):
        raise RecordingError(f"a later cogradar wrote it, in format {ours[0]['version']}")
    keys = ("radar", "snapshots", "command_lag_scans")
    return {key: about[f"cogradar:{key}"] for key in keys if f"cogradar:{key}" in about}


def _geometry(captures: list[Json], collection: Json, channels: int) -> Json:
    """Each recording may list the whole array or its own channels, and overrides the collection."""
    lists = [capture.get("spatial:element_geometry", []) for capture in captures]
    options = [lists[0], [point for each in lists for point in each]]
    options.append(collection.get("spatial:element_geometry", []))
    listed = next((each for each in options if len(each) == channels), [])
    points = [each.get("point") if isinstance(each, dict) else each for each in listed]
    if not points or None in points:
        return {}
    carrier = captures[0].get("core:frequency")
    return {"array": {"kind": "custom", "positions_m": points, "carrier_hz": carrier}}


def sigmf_paths(path: Path) -> tuple[Path, Path]:
    stem = path.with_suffix("") if path.suffix.lower() in SUFFIXES else path
    return stem.with_name(stem.name + META), stem.with_name(stem.name + DATA)
