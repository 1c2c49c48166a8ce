"""The files of a SigMF recording: in a folder, or in an archive. Nothing is unpacked to disk."""

import json
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from cogradar_recordings.samples import Extent, RecordingError

ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
_MOST_UNPACKED_BYTES = 2**31
_MOST_JSON_BYTES = 2**28


class Folder:
    """The files beside `path`, or inside it if it is an archive."""

    def __init__(self, path: Path) -> None:
        self._path, self._is_archive = path, path.name.lower().endswith(ARCHIVES)
        members = _members(path) if self._is_archive else ()
        # macOS adds a ._NAME beside each file, for its attributes.
        self.members = {name: extent for name, extent in members if not name.name.startswith("._")}
        self.opened: list[Path] = []

    def locate(self, name: PurePosixPath) -> Extent:
        if not self._is_archive and (path := self._path.with_name(name.name)).is_file():
            self.opened.append(path)
            return Extent.of(path)
        namesakes = [each for each in self.members if each.name == name.name]
        if name not in namesakes and len(namesakes) != 1:
            raise RecordingError(f"its file {name.name} is missing")
        return self.members[name if name in namesakes else namesakes[0]]

    def json(self, name: PurePosixPath) -> dict[str, Any]:
        if not 0 < (extent := self.locate(name)).size <= _MOST_JSON_BYTES:
            raise RecordingError(f"{name.name} has {extent.size:,} bytes, and cannot be metadata")
        parsed: dict[str, Any] = json.loads(extent.view().tobytes())
        return parsed


def _members(path: Path) -> Iterator[tuple[PurePosixPath, Extent]]:
    """A plain archive is streamed. A compressed one cannot seek, so it is read whole."""
    unpacked = 0

    def count(size: int) -> None:
        nonlocal unpacked
        if (unpacked := unpacked + size) > _MOST_UNPACKED_BYTES:
            raise RecordingError("it holds more than 2 GiB; unpack it, and it will be streamed")

    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            count(sum(each.file_size for each in zipped.infolist()))
            for each in zipped.infolist():
                yield PurePosixPath(each.filename), Extent(zipped.read(each), 0, each.file_size)
        return
    compressed = path.suffix.lower() != ".sigmf"
    with tarfile.open(path, "r:*" if compressed else "r:") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            extent = Extent(path, member.offset_data, member.size)
            if compressed and (file := archive.extractfile(member)):
                count(member.size)
                extent = Extent(file.read(), 0, member.size)
            yield PurePosixPath(member.name), extent
