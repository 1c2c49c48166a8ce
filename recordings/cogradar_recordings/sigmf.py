"""SigMF recordings, collections and archives, with the spatial extension.

The extension's axes are right-handed like ours, so positions carry over as they are. Only its
bearings differ: they run clockwise, so a bearing is minus our azimuth.
"""

import bisect
import cmath
import hashlib
import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from cogradar_recordings.archives import ARCHIVES, Folder
from cogradar_recordings.raw import part_type
from cogradar_recordings.samples import (
    Extent,
    RecordingError,
    Samples,
    end_to_end,
    run_of,
    side_by_side,
    span,
)

META, DATA, COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
SUFFIXES = (META, DATA, COLLECTION, *ARCHIVES)
EXTENSION = {"name": "cogradar", "version": "1.0.0", "optional": True}
_GEOMETRY = "spatial:element_geometry"
_HASHED_AT_ONCE = 2**24
Json = dict[str, Any]


def is_sigmf(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def sigmf_paths(path: Path) -> tuple[Path, Path]:
    """The data's file and the metadata's."""
    stem = path.with_suffix("") if path.suffix.lower() in SUFFIXES else path
    return stem.with_name(stem.name + DATA), stem.with_name(stem.name + META)


class _Stream:
    """One pair of metadata and data, which holds one channel or several."""

    def __init__(self, folder: Folder, name: PurePosixPath) -> None:
        self._folder, self.name = folder, name
        meta = folder.json(name)
        self.about: Json = meta["global"]
        self.channels: int = self.about.get("core:num_channels", 1)
        self.first_channel: int | None = self.about.get("spatial:channel_index")
        self.captures: list[Json] = sorted(meta.get("captures") or [{}], key=_start)
        offset = min(self.about.get("core:offset", 0), _start(self.captures[0]))
        self.starts = [0, *(_start(capture) - offset for capture in self.captures[1:])]

    def capture_at(self, instant: int) -> Json:
        return self.captures[bisect.bisect_right(self.starts, instant) - 1]

    def samples(self) -> Samples:
        """Without the captures' headers, and with their phase offsets taken out."""
        if (part := part_type(self.about["core:datatype"])) is None:
            raise RecordingError(
                f"its datatype is {self.about['core:datatype']!r}, and must be complex"
            )
        data = self._folder.locate(
            self.name.parent / self.about.get("core:dataset", self.name.stem + DATA)
        )
        end, width = data.size - self.about.get("core:trailing_bytes", 0), 2 * part.itemsize
        runs, at = [], 0
        for capture, start, stop in itertools.zip_longest(
            self.captures, self.starts, self.starts[1:]
        ):
            at += capture.get("core:header_bytes", 0)
            size = end - at if stop is None else (stop - start) * self.channels * width
            if size:
                run = run_of(data.part(at, size), part, self.channels, "interleaved")
                turn = cmath.exp(-1j * math.radians(capture.get("spatial:phase_offset", 0)))
                runs.append(span(run, 0, run.shape[0], turn))
            at += size
        if not runs:
            raise RecordingError("it holds no samples")
        if (checksum := self.about.get("core:sha512")) and checksum.lower() != _sha512(data):
            raise RecordingError(
                "its data are cut, or are not those that the metadata describe: core:sha512 does "
                "not match. If you edited the data, remove that key"
            )
        return end_to_end(runs)


class Sigmf:
    """One array's streams. `chosen` names one of an archive's several recordings."""

    def __init__(self, path: Path, chosen: str | None, calibrating: bool = False) -> None:
        self._folder, self._calibrating = Folder(path), calibrating
        named = [PurePosixPath(path.name.replace(DATA, META))]
        arrays = _arrays(self._folder, list(self._folder.members) or named)
        if chosen is not None or len(arrays) > 1:
            fitting = [name for name in arrays if chosen in (name, name.rpartition("/")[2])]
            if len(fitting) != 1:
                listed = ", ".join(arrays)
                raise RecordingError(
                    f"it holds the recordings {listed:.300}; pick one with --variable"
                )
            arrays = {fitting[0]: arrays[fitting[0]]}
        [(self._collection, streams)] = arrays.values()
        self._streams = sorted(streams, key=lambda stream: stream.first_channel or 0)
        _require_one("sample rates", (each.about.get("core:sample_rate") for each in streams))
        self._about = self._streams[0].about
        for each in self._about.get("core:extensions", []):
            if each["name"] == "cogradar" and not each["version"].startswith("1."):
                raise RecordingError(f"a later cogradar wrote it, in format {each['version']}")

    @cached_property
    def _segments(self) -> list[tuple[int, int | None, bool]]:
        """The start and stop of each stretch in which no capture changes, and whether to read it.

        A calibration segment holds a reference signal and not the scene, so only `calibrate` reads
        one: a source on the air (`ref`) if there is one, and any other if there is nothing else.
        """
        starts = sorted({start for stream in self._streams for start in stream.starts})
        ranks = []
        for start in starts:
            found = [each.capture_at(start).get("spatial:calibration") for each in self._streams]
            kinds = {each.get("caltype") for each in found if each is not None}
            ranks.append(1 if not kinds else 0 if self._calibrating and kinds == {"ref"} else 2)
        if min(ranks) == 2 and not self._calibrating:
            raise RecordingError("it holds nothing but spatial:calibration segments")
        best, stops = min(ranks), [*starts[1:], None]
        return [(a, b, rank == best) for a, b, rank in zip(starts, stops, ranks, strict=True)]

    @cached_property
    def _carrier_hz(self) -> float | None:
        read = [s.capture_at(at) for s in self._streams for at, _, kept in self._segments if kept]
        carrier_hz: float | None = _require_one(
            "frequencies", (c.get("core:frequency") for c in read)
        )
        everywhere = (c.get("core:frequency") for c in self._streams[0].captures)
        return carrier_hz or next(filter(None, everywhere), None)

    @cached_property
    def _points(self) -> list[Any]:
        """A stream may list the whole array or its own channels, and overrides the collection."""
        lists = [
            _require_one("element geometries", (c.get(_GEOMETRY) for c in stream.captures)) or []
            for stream in self._streams
        ]
        options = [lists[0], [*itertools.chain(*lists)], self._collection.get(_GEOMETRY, [])]
        channels = sum(stream.channels for stream in self._streams)
        listed = next((each for each in options if len(each) == channels), [])
        return [each.get("point") if isinstance(each, dict) else each for each in listed]

    def facts(self) -> Json:
        """What it says of the radar: its config as `radar`, or else its `array`."""
        if "cogradar:radar" in self._about:
            return {"radar": self._about["cogradar:radar"]}
        if not self._points or None in self._points:
            return {}
        array = {"kind": "custom", "positions_m": self._points, "carrier_hz": self._carrier_hz}
        return {"array": array}

    def samples(self) -> Samples:
        _ = self._carrier_hz, self._points  # Each refuses a recording in which it changes.
        whole = side_by_side([stream.samples() for stream in self._streams])
        length = whole.shape[0]
        spans = [
            span(whole, start, min(stop or length, length))
            for start, stop, kept in self._segments
            if kept and start < length
        ]
        if not spans:
            raise RecordingError("it holds no samples besides spatial:calibration segments")
        run = end_to_end(spans)
        note = f"{length - run.shape[0]} snapshots are left out, by spatial:calibration"
        return replace(
            run,
            notes=whole.notes + (note,) * (run.shape[0] < length),
            snapshots=self._about.get("cogradar:snapshots"),
            command_lag_scans=min(abs(int(self._about.get("cogradar:command_lag_scans", 0))), 1000),
            files=tuple(self._folder.opened),
        )


def _arrays(folder: Folder, names: list[PurePosixPath]) -> dict[str, tuple[Json, list[_Stream]]]:
    """By name: each collection, and each recording outside one, with its streams."""
    arrays, collected = {}, set()
    for name in names:
        if name.suffix.lower() == COLLECTION:
            collection = folder.json(name)["collection"]
            listed = [
                s["name"] if isinstance(s, dict) else s[0] for s in collection["core:streams"]
            ]
            metas = [name.parent / (each.removesuffix(META) + META) for each in listed]
            arrays[str(name.with_suffix(""))] = collection, [_Stream(folder, m) for m in metas]
            collected |= {meta.name for meta in metas}
    loose = [
        _Stream(folder, name)
        for name in names
        if name.suffix.lower() == META and name.name not in collected
    ]
    if not arrays and not loose:
        raise RecordingError(f"it holds no {META} file")
    if len(loose) > 1 and _tile_one_array(loose):
        return arrays | {"channels": ({}, loose)}
    return arrays | {str(stream.name.with_suffix("")): ({}, [stream]) for stream in loose}


def _tile_one_array(streams: list[_Stream]) -> bool:
    """Whether their channel numbers follow on from each other, from 0."""
    ordered = sorted(streams, key=lambda stream: stream.first_channel or 0)
    due = [0, *itertools.accumulate(stream.channels for stream in ordered)]
    return [stream.first_channel for stream in ordered] == due[:-1]


def _require_one(what: str, values: Iterable[Any]) -> Any:
    """The value that all agree on, where they state one."""
    first, *others = [value for value in values if value is not None] or [None]
    for other in others:
        if other != first:
            raise RecordingError(
                f"its parts have different {what} ({first!s:.60} and {other!s:.60}), so they are "
                "not one capture of one array"
            )
    return first


def _start(capture: Json) -> int:
    start: int = capture.get("core:sample_start", 0)
    return start


def _sha512(data: Extent) -> str:
    digest = hashlib.sha512()
    for start in range(0, data.size, _HASHED_AT_ONCE):
        digest.update(data.part(start, min(_HASHED_AT_ONCE, data.size - start)).view().data)
    return digest.hexdigest()
