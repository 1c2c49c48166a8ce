"""Element positions and calibration in CSV."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from cogradar import ConfigError
from cogradar.messages.arrays import MAX_ELEMENTS, SPEED_OF_LIGHT_M_S
from cogradar.types import ComplexArray, FloatArray
from cogradar_recordings.sheet import Sheet, read_sheet

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
CALIBRATION_VERSION = 1
_UNIT_WORDS = {
    "mm": r"mm|millimet(re|er)s?",
    "cm": r"cm|centimet(re|er)s?",
    "m": r"met(re|er)s?",
    "wavelengths": r"wavelengths?|lambda|λ|wl",
}
_PLAUSIBLE_GAP = (0.15, 10.0)
"""Between neighbours, in wavelengths."""
_POSITIONS = {"x": {"x", "east"}, "y": {"y", "north"}, "z": {"z", "up", "height"}}
_FACTORS = {
    "re": {"re", "real", "i"},
    "im": {"im", "imag", "imaginary", "q"},
    "phase": {"phase", "angle"},
    "gain": {"gain", "amplitude", "magnitude", "amp", "mag"},
}


def read_positions(path: Path, carrier_hz: float | None, unit: str | None) -> dict[str, Any]:
    """The `array` of a config."""
    sheet = read_sheet(path, _POSITIONS)
    if sheet.headings:
        blank = np.zeros_like(next(iter(sheet.columns.values())))
        points = np.column_stack([sheet.columns.get(axis, blank) for axis in "xyz"])
    else:
        points = np.column_stack(list(sheet.columns.values()))
        if points.shape[1] > 2 and _counts(points[:, 0]):
            if points.shape[1] == 3:
                raise ConfigError(
                    f"{path}: the first column could be x or the element's number; add a header, "
                    "such as x,y,z or element,x,y"
                )
            points = points[:, 1:]
    if points.shape[1] > 3 or not 2 <= len(points) <= MAX_ELEMENTS:
        raise ConfigError(f"{path}: expected x, y and perhaps z, for 2 to {MAX_ELEMENTS} elements")
    unit = unit or _stated_unit(path, sheet) or _plausible_unit(path, points, carrier_hz)
    if unit == "wavelengths":
        return {"kind": "custom", "positions_wavelengths": points.tolist()}
    if carrier_hz is None:
        raise ConfigError(f"{path}: the positions are in {unit}, so pass --carrier-hz")
    metres = (points * METRES[unit]).tolist()
    return {"kind": "custom", "positions_m": metres, "carrier_hz": carrier_hz}


def _counts(values: FloatArray) -> bool:
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _stated_unit(path: Path, sheet: Sheet) -> str | None:
    """In a title a lone "m" may be M, so there it counts only in brackets or after "in"."""
    headings = " ".join(word for axis in "xyz" for word in sheet.headings.get(axis, ()))
    title = re.sub(r"[(\[]m[)\]]|\bin m\b", " metres ", sheet.title)
    title = re.sub(r"[\d.,]+ ?(mm|cm|λ|wavelengths?)\b|(half|quarter)[- ]wavelength", " ", title)
    for text in (re.sub(r"\bm\b", "metres", headings), title):
        units = [unit for unit, words in _UNIT_WORDS.items() if re.search(rf"\b({words})\b", text)]
        if len(units) > 1:
            raise ConfigError(f"{path}: it names both {units[0]} and {units[1]}; pass --units")
        if units:
            return units[0]
    return None


def _plausible_unit(path: Path, points: FloatArray, carrier_hz: float | None) -> str:
    distances = np.linalg.norm(points[:, None] - points, axis=-1)
    gap = float(np.median(np.where(distances > 0, distances, np.inf).min(axis=1)))
    scales = {"wavelengths": 1.0}
    if carrier_hz is not None:
        scales = {unit: METRES[unit] * carrier_hz / SPEED_OF_LIGHT_M_S for unit in ("m", "mm")}
    for unit, scale in scales.items():
        if _PLAUSIBLE_GAP[0] <= gap * scale <= _PLAUSIBLE_GAP[1]:
            return unit
    raise ConfigError(
        f"{path}: neighbours are {gap:g} apart, which is unlikely in {' or '.join(scales)}; pass "
        "--units, and --carrier-hz for a length"
    )


def read_calibration(path: Path) -> list[tuple[float, float]]:
    """The factors that multiply each element's samples: re and im, or gain and phase."""
    sheet = read_sheet(path, _FACTORS)
    columns, values = sheet.columns, list(sheet.columns.values())
    if (stated := re.search(r"cogradar calibration\D+(\d+)", sheet.title)) and int(
        stated[1]
    ) != CALIBRATION_VERSION:
        raise ConfigError(f"{path}: a later cogradar wrote it, in version {stated[1]}")
    if {"re", "im"} <= set(columns):
        factors = columns["re"] + 1j * columns["im"]
    elif {"gain", "phase"} <= set(columns):
        gain = 10 ** (columns["gain"] / 20) if "db" in sheet.headings["gain"] else columns["gain"]
        radians = sheet.headings["phase"] & {"rad", "radian", "radians"}
        degrees = sheet.headings["phase"] & {"deg", "degree", "degrees", "°"}
        if (gain <= 0).any() or not (radians or degrees or np.abs(columns["phase"]).max() > 7):
            raise ConfigError(f"{path}: give the units in the header, such as gain_db,phase_deg")
        factors = gain * np.exp(
            1j * (columns["phase"] if radians else np.radians(columns["phase"]))
        )
    elif not sheet.headings and (len(values) == 2 or (len(values) == 3 and _counts(values[0]))):
        factors = values[-2] + 1j * values[-1]
    else:
        raise ConfigError(f"{path}: expected the columns re,im or gain_db,phase_deg")
    return [(factor.real, factor.imag) for factor in factors.tolist()]


def calibration_csv(factors: ComplexArray) -> str:
    rows = [f"{element},{f.real:.9g},{f.imag:.9g}" for element, f in enumerate(factors.tolist())]
    return "\n".join(
        [f"# cogradar calibration version {CALIBRATION_VERSION}", "element,re,im", *rows, ""]
    )
