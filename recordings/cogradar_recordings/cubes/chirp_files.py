"""The chip makers' configs: finding one among a command's files, and telling what it is."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cogradar import ConfigError
from cogradar_recordings import infineon
from cogradar_recordings.cubes.chirps import Chirps
from cogradar_recordings.files import blamed
from cogradar_recordings.ti.commands import Commands
from cogradar_recordings.ti.low_power import is_low_power, read_low_power
from cogradar_recordings.ti.sdk import read_sdk
from cogradar_recordings.ti.studio import read_studio

_MAX_BYTES = 2**22
_TEXT_SUFFIXES = (".json", ".lua", ".txt", ".log", ".csv", ".xml")
_CONFIG_KEYS = r'"(mmWaveDevices|device_config|sequence)"\s*:'
_EXPORT = "name the .mmwave.json that mmWave Studio exports, or the .cfg"
_COMPANIONS = {
    r'\.setup\.json\n|"(captureHardware|configUsed)"': (
        f"mmWave Studio's setup file, which holds no chirps; {_EXPORT}"
    ),
    r'"DCA1000Config"': f"the config of the DCA1000's recorder, which holds no chirps; {_EXPORT}",
    r"_logfile\.\w+\n|\bAPI:\w+,|Out of sequence count": (
        f"a log of mmWave Studio or of the DCA1000's recorder; {_EXPORT}"
    ),
    r"\.lua\n|\bar1\.\w+\(": f"a Lua script for mmWave Studio, which is not run; {_EXPORT}",
    r"<apiname_": f"the XML in which mmWave Studio saves its tabs; {_EXPORT}",
    r"\Ameta\.json\n|\Aradar_timestamp\.csv\n": (
        "one of the notes in a recording of Infineon's; name the recording's folder"
    ),
}
"""The files that the tools leave beside a capture, by a pattern in their name and their text."""


class Sorted(NamedTuple):
    samples: list[Path]
    chirps: Path | None
    radar: Path | None


def sort_files(files: Sequence[Path], chirps: Path | None, radar: Path | None) -> Sorted:
    """A file of chirps may stand beside its capture, or in a config's place.

    Either of the two files of an Infineon recording stands for both, and so does their folder.
    """
    named = []
    for path in files:
        folder = infineon.recording_in(path) if path.is_dir() else None
        named += [folder / infineon.SAMPLES, folder / infineon.CONFIG] if folder else [path]
    configs = [each for each in (*named, radar) if each and _holds_chirps(each)]
    samples = [each for each in named if each not in configs]
    radar = None if radar in configs else radar
    if len(found := list(dict.fromkeys(filter(None, [*configs, chirps])))) > 1:
        raise ConfigError("give one file of chirps, not " + " and ".join(map(str, found)))
    if files and not samples and found[0].name == infineon.CONFIG:
        samples = [found[0].with_name(infineon.SAMPLES)]
    if not (found or radar) and [each.name for each in samples] == [infineon.SAMPLES]:
        found = list(filter(_holds_chirps, samples[0].parent.glob(infineon.CONFIG)))
    return Sorted(samples, found[0] if found else None, radar)


def read_chirps(path: Path) -> Chirps:
    with blamed(path):
        text = _text(path)
        if path.suffix.lower() != ".json" and not text.lstrip().startswith("{"):
            given = Commands(text)
            return read_low_power(given) if is_low_power(given) else read_sdk(given)
        try:
            document = json.loads(text)
            if "mmWaveDevices" in document:
                return read_studio(document)
            if "device_config" in document or "sequence" in document:
                return infineon.read_infineon(document, path.parent)
        except (json.JSONDecodeError, TypeError) as error:
            raise ConfigError(f"it is not JSON as the maker's tools write it: {error}") from None
        raise ConfigError(
            "it is neither mmWave Studio's .mmwave.json nor Infineon's config.json; pass a config "
            "of cogradar's with --radar"
        )


def _holds_chirps(path: Path) -> bool:
    if path.name.lower().endswith((".cfg", ".mmwave.json")):
        return True
    if path.suffix.lower() not in _TEXT_SUFFIXES or not path.is_file():
        return False
    with blamed(path):
        return path.stat().st_size <= _MAX_BYTES and bool(re.search(_CONFIG_KEYS, _text(path)))


def _text(path: Path) -> str:
    """It refuses, by name, what is easily taken for a config."""
    if path.stat().st_size > _MAX_BYTES:
        raise ConfigError("it is over 4 MiB, too large for a config of chirps")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ConfigError("it is UTF-16, or not text at all; save it as UTF-8")
    if path.suffix.lower() != ".cfg" and not re.search(_CONFIG_KEYS, text):
        for pattern, what in _COMPANIONS.items():
            if re.search(pattern, f"{path.name.lower()}\n{text}"):
                raise ConfigError(f"it is {what}")
    return text
