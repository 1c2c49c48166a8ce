"""HFSS's far-field exports: a .ffd file for each element, and a list of their positions.

A .ffd file starts with "from to count" for theta and then for phi. For each frequency it has a row
for each direction, with phi running fastest: the real and imaginary parts of Eθ, then of Eφ.
"""

import math
import re
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from cogradar import ConfigError
from cogradar.messages.arrays import MAX_ELEMENTS
from cogradar.messages.elements import MAX_TABLE_VALUES
from cogradar.types import ComplexArray, FloatArray
from cogradar_recordings.files import in_order
from cogradar_recordings.manifolds.pattern import Pattern

Polarisation = Literal["theta", "phi", "x", "y", "rhcp", "lhcp"]
_MAX_BYTES = 2**28
_DOMINANT = 0.75
"""The share of the power from which a polarisation is the array's own."""
_SAME_FREQUENCY = 0.005
_BLANKS = str.maketrans(',;"', "   ")


class _FarField(NamedTuple):
    theta_deg: FloatArray
    phi_deg: FloatArray
    frequency_hz: float | None
    field: ComplexArray
    """[theta, phi, 2]: Eθ and Eφ."""
    stride: int

    @property
    def grid(self) -> tuple[object, ...]:
        return self.theta_deg.tolist(), self.phi_deg.tolist(), self.frequency_hz


def is_export(path: Path) -> bool:
    """Its folder, one of its .ffd files, or its list of elements."""
    if path.is_dir() or path.suffix.lower() == ".ffd":
        return True
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return path.suffix.lower() == ".txt" and bool(re.search(r"(?i)file\W*name", file.read(999)))


def files_of(path: Path) -> tuple[list[Path], Path | None]:
    """The .ffd files in the folder, and the list of elements if there is one."""
    beside = sorted((path if path.is_dir() else path.parent).iterdir())
    lists = [each for each in beside if each.suffix.lower() == ".txt" and is_export(each)]
    if path not in lists and len(lists) > 1:
        raise ConfigError(f"both {lists[0].name} and {lists[1].name} list elements; name one")
    patterns = in_order([each for each in beside if each.suffix.lower() == ".ffd"])
    return patterns, path if path in lists else next(iter(lists), None)


def read_export(path: Path, carrier_hz: float | None, polarisation: Polarisation | None) -> Pattern:
    files, listing = files_of(path)
    array = None
    if listing:
        files, positions = _listed(listing, files)
        array = {"kind": "custom", "positions_m": positions}
    if not 2 <= len(files) <= MAX_ELEMENTS:
        raise ConfigError(f"expected a .ffd file for each element, and found {len(files)}")
    fields = [_read_ffd(file, carrier_hz, MAX_TABLE_VALUES // len(files)) for file in files]
    theta, phi, frequency_hz, _, stride = fields[0]
    for file, each in zip(files, fields, strict=True):
        if each.grid != fields[0].grid:
            raise ConfigError(f"{file.name} has other angles or frequencies than {files[0].name}")

    components = _components(np.array([each.field for each in fields]), np.radians(phi))
    # Each row counts by its solid angle.
    weights = np.abs(np.sin(np.radians(theta)))[:, None] + 1e-9
    powers = {name: (weights * np.abs(each) ** 2).sum() for name, each in components.items()}
    shares = {name: each / (powers["theta"] + powers["phi"] or 1) for name, each in powers.items()}
    chosen = polarisation or max(shares, key=shares.__getitem__)
    if not polarisation and 0 < shares[chosen] < _DOMINANT:
        listed = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
        raise ConfigError(f"no polarisation has most of the power ({listed}); pass --polarisation")
    notes = [f"polarisation {chosen}, with {shares[chosen]:.0%} of the power"]
    notes += [f"{frequency_hz / 1e9:g} GHz"] if frequency_hz else []
    notes += [f"one angle in {stride} was kept"] if stride > 1 else []
    directions = np.stack(np.broadcast_arrays(phi, 90 - theta[:, None]), -1).reshape(-1, 2)
    # Below 0° theta's unit vectors point the other way, so of two entries the plain one is first.
    order = np.argsort(np.abs(directions[:, 1]) > 90, kind="stable")
    response = components[chosen].reshape(len(files), -1)[:, order]
    return Pattern(directions[order], response, None, array, frequency_hz, tuple(notes))


def _components(fields: ComplexArray, phi: FloatArray) -> dict[Polarisation, ComplexArray]:
    """x and y are Ludwig's third definition, which has no jump at the zenith."""
    along_theta, along_phi = fields[..., 0], fields[..., 1]
    x = along_theta * np.cos(phi) - along_phi * np.sin(phi)
    y = along_theta * np.sin(phi) + along_phi * np.cos(phi)
    right, left = (x + 1j * y) / math.sqrt(2), (x - 1j * y) / math.sqrt(2)
    return {"theta": along_theta, "phi": along_phi, "x": x, "y": y, "rhcp": right, "lhcp": left}


def _text(path: Path) -> str:
    if path.stat().st_size > _MAX_BYTES:
        raise ConfigError(f"{path.name} is over 256 MiB; export fewer angles or frequencies")
    return path.read_text(encoding="utf-8-sig", errors="replace").translate(_BLANKS).lower()


def _listed(listing: Path, files: list[Path]) -> tuple[list[Path], list[list[float]]]:
    """Under its header, each line ends in a file's name and x, y and z in metres."""
    by_name = {name.lower(): file for file in files for name in (file.stem, file.name)}
    lines = _text(listing).splitlines()
    top = next(n for n, line in enumerate(lines) if re.search(r"file\W*name", line))
    named, positions = [], []
    for number, line in enumerate(lines[top + 1 :], top + 2):
        if not (words := line.split()) or words[0].startswith("#"):
            continue
        try:
            name, *point = words[-4:]
            positions.append([float(point[axis]) for axis in range(3)])
        except (ValueError, IndexError):
            raise ConfigError(
                f"{listing.name}, line {number}: expected a file's name, then x, y and z"
            ) from None
        if name not in by_name:
            raise ConfigError(f"{listing.name}, line {number}: there is no file {name:.80}.ffd")
        named.append(by_name[name])
    return named, positions


def _read_ffd(path: Path, carrier_hz: float | None, most_directions: int) -> _FarField:
    head, *blocks = re.split(r"frequency", _text(path))
    try:
        words = head.split()
        ranges = [(float(words[n]), float(words[n + 1]), int(words[n + 2])) for n in (0, 3)]
        frequencies = [float(block.split(maxsplit=1)[0]) for block in blocks]
        nearest = _nearest(frequencies, carrier_hz, path) if blocks else None
        numbers = np.array(words[6:] if nearest is None else blocks[nearest].split()[1:], float)
    except ConfigError:
        raise
    except (ValueError, IndexError) as error:
        raise ConfigError(f"{path.name} is not a far-field file of HFSS ({error!s:.80})") from None
    rows, columns = ranges[0][2], ranges[1][2]
    if min(rows, columns) < 1 or len(numbers) != 4 * rows * columns:
        raise ConfigError(
            f"{path.name} has {len(numbers):,} numbers, not 4 for each of {rows} × {columns} angles"
        )
    if not (np.isfinite(numbers).all() and np.isfinite(ranges).all()):
        raise ConfigError(f"{path.name} holds NaN or infinity")
    theta, phi = (np.linspace(*each) for each in ranges)
    # A theta from −180° to 180° with a whole turn of phi covers the sphere twice.
    most = most_directions * (2 if theta.min() == -theta.max() and np.ptp(phi) >= 360 else 1)
    stride = next(n for n in range(1, 10**6) if len(theta[::n]) * len(phi[::n]) <= most)
    field = numbers.view(np.complex128).reshape(rows, columns, 2)[::stride, ::stride].copy()
    frequency_hz = None if nearest is None else frequencies[nearest]
    return _FarField(theta[::stride], phi[::stride], frequency_hz, field, stride)


def _nearest(frequencies: list[float], carrier_hz: float | None, path: Path) -> int:
    if carrier_hz is None and len(frequencies) == 1:
        return 0
    errors = np.abs(np.array(frequencies) / (carrier_hz or math.inf) - 1)
    if errors.min() > _SAME_FREQUENCY:
        listed = ", ".join(f"{each:g}" for each in frequencies)
        wanted = f"and the carrier is {carrier_hz:g}" if carrier_hz else "so pass --carrier-hz"
        raise ConfigError(f"{path.name} is for {listed:.200} Hz, {wanted}")
    return int(errors.argmin())
