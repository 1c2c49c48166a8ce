"""A file of responses, as the `array` of a config."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from cogradar import ConfigError
from cogradar.messages.arrays import Array
from cogradar.messages.document import Document
from cogradar_recordings.files import blamed
from cogradar_recordings.manifolds import hfss, tabulated
from cogradar_recordings.manifolds.hfss import Polarisation
from cogradar_recordings.manifolds.pattern import Pattern, Reference


class _Bare(Document):
    array: Array


def read_manifold(
    path: str | PathLike[str],
    array: Mapping[str, Any] | None = None,
    *,
    carrier_hz: float | None = None,
    polarisation: Polarisation | None = None,
    phase_reference: Reference | None = None,
) -> dict[str, Any]:
    """The `array` of a config, whose `element` is the measured manifold in a file.

    path: a table of angles and responses (CSV, .npz or .mat), or the folder of an HFSS export.
    array: the elements' positions, such as {"kind": "uca", "elements": 8}, if the file has none.
    carrier_hz: for positions in metres, and to choose among an export's frequencies.
    polarisation: of an export: theta, phi, x, y, rhcp or lhcp. By default the strongest.
    phase_reference: "origin" if the responses hold the phase of each element's position, and
        "element" if it must be added. By default the responses show which.
    """
    return measured_array(Path(path), array, carrier_hz, polarisation, phase_reference)[0]


def measured_array(
    path: Path,
    array: Mapping[str, Any] | None,
    carrier_hz: float | None,
    polarisation: Polarisation | None,
    reference: Reference | None,
) -> tuple[dict[str, Any], Pattern]:
    """`read_manifold`'s result, and how the file was read."""
    keys = {key: value for key, value in (array or {}).items() if key not in ("element", "facing")}
    carrier_hz = carrier_hz or keys.get("carrier_hz")
    with blamed(path):
        if hfss.is_export(path):
            pattern = hfss.read_export(path, carrier_hz, polarisation)
        elif polarisation:
            raise ConfigError("a table has one polarisation; --polarisation is for HFSS exports")
        elif path.suffix.lower() in (".npz", ".mat"):
            known = keys and (carrier_hz or not _in_metres(keys))
            elements = len(placed(keys, carrier_hz).positions()) if known else None
            pattern = tabulated.read_arrays(path, elements)
        else:
            pattern = tabulated.read_csv(path)
        if not (keys := keys or pattern.array or {}):
            raise ConfigError("it does not give the elements' positions; pass --array or --radar")
        bare = placed(keys, carrier_hz or pattern.carrier_hz)
        pattern = pattern.each_direction_once().with_position_phase(bare.positions(), reference)
        keys = bare.model_dump(exclude_unset=True) | {"element": pattern.element()}
        placed(keys, None)
    return keys, pattern


def files_of(path: Path) -> list[Path]:
    """All that reading `path` opens."""
    if not hfss.is_export(path):
        return [path]
    patterns, listing = hfss.files_of(path)
    return [*patterns, *filter(None, [listing])]


def _in_metres(keys: Mapping[str, Any]) -> bool:
    return any(key.endswith("_m") and value for key, value in keys.items())


def placed(keys: Mapping[str, Any], carrier_hz: float | None) -> Array:
    """The array that `keys` describe. The carrier is for positions in metres."""
    if _in_metres(keys):
        keys = {**keys, "carrier_hz": keys.get("carrier_hz") or carrier_hz}
        if not keys["carrier_hz"]:
            raise ConfigError("the positions are lengths, so pass --carrier-hz")
    return _Bare.parse({"array": keys}).array
