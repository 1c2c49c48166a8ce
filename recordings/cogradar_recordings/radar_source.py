"""A recording's radar: from a config file, a short name, a table or the file itself."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cogradar import ConfigError, RadarConfig
from cogradar.messages.arrays import Array
from cogradar.messages.document import Document
from cogradar_recordings.tables import METRES, read_calibration, read_positions

_SHORT_NAME = re.compile(r"(ula|uca|ura|rda):(?:(\d{1,9})|(\d{1,9})x(\d{1,9}))(?::(\d*\.?\d+))?")


class _Bare(Document):
    array: Array


@dataclass(frozen=True)
class RadarSource:
    """Each is a flag of the commands. Those that are given override the config file."""

    radar: Path | None = None
    array: str | None = None
    carrier_hz: float | None = None
    units: str | None = None
    calibration: Path | None = None
    size: int | None = None
    azimuths_deg: tuple[float, float] | None = None
    elevations_deg: tuple[float, float] | None = None

    @property
    def files(self) -> list[Path]:
        """Those that it may read."""
        named = (self.radar, self.array, self.calibration)
        return [Path(each) for each in named if each]

    def config(self, recording: Path, described: Callable[[], dict[str, Any]]) -> RadarConfig:
        """`described` gives the `radar` or the `array` to use if no flag does."""
        facts = {} if self.radar or self.array else described()
        if self.radar and self.array:
            raise ConfigError("give --radar or --array, not both")
        if self.radar or "radar" in facts:
            given = (
                RadarConfig.from_file(self.radar)
                if self.radar
                else RadarConfig.parse(facts["radar"])
            )
            keys = given.model_dump()
        else:
            array = _Bare.parse({"array": self._array(recording, facts)}).array
            elements = len(array.positions())
            size = min(max(math.ceil(elements / 2), 3 if self.elevations_deg else 2), elements)
            keys = {"array": array.model_dump(), "subarray_size": size, "task": {"kind": "doa"}}
        if self.calibration:
            keys["array"]["calibration"] = read_calibration(self.calibration)
        ranges = {"azimuth_deg": self.azimuths_deg, "elevation_deg": self.elevations_deg}
        view = keys.get("field_of_view", {}) | {key: pair for key, pair in ranges.items() if pair}
        return RadarConfig.parse(
            keys | {"field_of_view": view, "subarray_size": self.size or keys["subarray_size"]}
        )

    def _array(self, recording: Path, facts: dict[str, Any]) -> dict[str, Any]:
        if self.array is None:
            if "array" not in facts:
                raise ConfigError(
                    f"{recording} does not describe its array; pass --array or --radar"
                )
            if not (carrier_hz := self.carrier_hz or facts["array"]["carrier_hz"]):
                raise ConfigError(f"{recording} does not give its frequency; pass --carrier-hz")
            return {**facts["array"], "carrier_hz": carrier_hz}
        if short := _SHORT_NAME.fullmatch(self.array.lower().replace(" ", "")):
            keys = ("kind", "elements", "rows", "columns", "spacing_wavelengths")
            array = {key: value for key, value in zip(keys, short.groups(), strict=True) if value}
            if self.units in METRES:
                if not (short[5] and self.carrier_hz):
                    raise ConfigError(
                        f"--units {self.units} needs a spacing, as in ula:8:62.5, and --carrier-hz"
                    )
                array["spacing_m"] = float(array.pop("spacing_wavelengths")) * METRES[self.units]
            elif short[5] and self.carrier_hz and not self.units:
                raise ConfigError(f"with --carrier-hz, give the unit of {short[5]} by --units")
            return array | {"carrier_hz": self.carrier_hz}
        if not Path(self.array).exists():
            raise ConfigError(
                f"--array {self.array} is neither a CSV file of positions nor a name such as "
                "ula:8, uca:20, ura:4x4 or, with a spacing in wavelengths, ula:8:0.4"
            )
        return read_positions(Path(self.array), self.carrier_hz, self.units)
