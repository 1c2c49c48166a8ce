"""`calibrate` and `config`."""

import json
import math
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from cogradar import ConfigError
from cogradar_cli.opening import Opener
from cogradar_cli.terminal import err, out, track
from cogradar_recordings.calibration import Calibration, calibrate
from cogradar_recordings.cubes.frames import Frames
from cogradar_recordings.cubes.reflector import ReflectorCalibration, calibrate_reflector
from cogradar_recordings.files import in_order
from cogradar_recordings.manifolds.captures import signatures
from cogradar_recordings.manifolds.directions import Directions
from cogradar_recordings.manifolds.survey import Errors, Survey, survey
from cogradar_recordings.manifolds.tabulated import manifold_csv
from cogradar_recordings.outputs import Outputs
from cogradar_recordings.recording import Recording
from cogradar_recordings.tables import Corrections, calibration_csv

_LISTED_SKIPS = 10


class Output(NamedTuple):
    path: Path | None
    anyway: bool
    replace: bool
    as_json: bool


def calibrate_at(
    files: list[Path],
    flags: dict[str, Any],
    direction_deg: tuple[float, float],
    range_m: float | None,
    output: Output,
) -> None:
    """One factor for each channel, from one source or reflector."""
    if not all(map(math.isfinite, (*direction_deg, range_m or 0))):
        raise ConfigError("--azimuth, --elevation and --range must be numbers")
    config, recording, inputs, _ = Opener(files, flags, calibrating=True).open(whole=True)
    path = output.path or Path("calibration.csv")
    outputs, direction = (
        Outputs(path, replace=output.replace, inputs=inputs),
        np.radians(direction_deg),
    )
    found: Calibration
    with threadpool_limits(1):
        if isinstance(recording, Frames):
            found = calibrate_reflector(recording, direction, range_m)
        elif range_m is None:
            found = calibrate(recording, config, direction)
        else:
            raise ConfigError("--range is for a radar's cubes, and this radar has no waveform")
    if output.as_json:
        print(found.model_dump_json())
    if found.looks and not output.anyway:
        raise _mistaken(found.looks, "be wrong at all other directions", "--azimuth")
    with outputs:
        corrections = Corrections(found.factors, getattr(found, "range_bias_m", None))
        outputs.write(path, calibration_csv(corrections).encode())
    (err if output.as_json else out).print("\n".join(_findings(found, path)), soft_wrap=True)


def _mistaken(looks: list[str], harm: str, flag: str) -> ConfigError:
    return ConfigError(
        f"the data look {', or '.join(looks)}"
        + f", which this array and {flag} cannot tell apart" * (len(looks) > 1)
        + f". A calibration would hide that and {harm}, so none was written. Pass --conjugate or "
        f"--reverse, or mend the cables, the positions or {flag}; --anyway writes it as it is"
    )


def _findings(found: Calibration, path: Path) -> Iterator[str]:
    if isinstance(found, ReflectorCalibration):
        yield (
            f"The reflector is the still echo at {found.range_m:.3f} m, with {found.snr_db:.0f} dB."
            + (
                " If that is something else, pass --range."
                if found.range_bias_m is None
                else f" Ranges read {1e3 * found.range_bias_m:.0f} mm too long."
            )
        )
    yield (
        f"The elements differ by {found.gain_spread_db:.2f} dB and {found.phase_spread_deg:.1f}° "
        f"rms. Correct that with --calibration {shlex.quote(str(path))}"
    )
    if found.dead_elements:
        yield f"These elements hear nothing: {', '.join(map(str, found.dead_elements))}."
    if found.skipped:
        yield f"Scans skipped for NaN or infinity: {found.skipped}."
    if found.cannot_tell:
        yield (
            f"This capture cannot show whether the data are {', or '.join(found.cannot_tell)}. "
            "Check with a source at a second direction."
        )


def calibrate_around(
    files: list[Path], flags: dict[str, Any], listed: str, range_m: float | None, output: Output
) -> None:
    """A manifold, from a capture at each of many directions."""
    known = Directions(listed)
    opener = Opener(files + known.files, flags, calibrating=True)
    captures, config = known.files or in_order(opener.files), opener.resolved.config
    if {each.resolve() for each in opener.files} != {each.resolve() for each in captures}:
        raise ConfigError(f"{known.path} names its captures, so name no others")
    arrays = [config.array, *([config.transmit.array] if config.transmit else [])]
    first = output.path or Path("manifold.csv")
    paths = [first, first.with_stem(f"{first.stem}-transmit")][: len(arrays)]
    inputs = [*captures, *opener.resolved.files, known.path]

    by_scan = len(captures) < 2
    if by_scan:
        only = opener.open()
        directions, inputs = known.of(only.recording.scans, "scan"), inputs + only.inputs
    else:
        directions = known.of(len(captures), "file")
    outputs = Outputs(*paths, replace=output.replace, inputs=inputs)

    def opened() -> Iterator[Recording | Frames]:
        for number in track(range(len(captures)), "Reading captures"):
            yield only.recording if by_scan else opener.read([captures[number]], whole=True)

    with threadpool_limits(1):
        found = list(signatures(opened(), by_scan, config, directions, range_m))
        skipped = [number for number, each in enumerate(found) if each is None]
        if 2 * len(skipped) > len(found):
            raise ConfigError(f"{len(skipped)} of {len(found)} captures hold no one clear source")
        kept = np.delete(directions, skipped, axis=0)
        results = [
            survey(kept, np.column_stack([each[n] for each in found if each]), array.positions())
            for n, array in enumerate(arrays)
        ]
    result = results[0][1].model_copy(update={"skipped": skipped})
    if output.as_json:
        transmit = {"transmit": results[1][1].model_dump()} if len(results) > 1 else {}
        print(json.dumps(result.model_dump() | transmit))
    if result.looks and not output.anyway:
        raise _mistaken(result.looks, "fit the positions badly", "--directions")
    with outputs:
        for path, (pattern, _) in zip(paths, results, strict=True):
            outputs.write(path, manifold_csv(pattern).encode())
    lines = _coverage(result, [each for _, each in results], paths)
    (err if output.as_json else out).print("\n".join(lines), soft_wrap=True)


def _coverage(result: Survey, surveys: list[Survey], paths: list[Path]) -> Iterator[str]:
    def spread(errors: Errors) -> str:
        return (
            f"{errors.median_deg:.3g}° in the median, {errors.rms_deg:.3g}° rms and "
            f"{errors.worst_deg:.3g}° at worst"
        )

    low, high = result.elevation_deg
    yield (
        f"{result.captures} captures at {result.directions} directions cover azimuth "
        + "{:g} to {:g}°".format(*result.azimuth_deg)
        + (f", elevation {low:g} to {high:g}°." if high > low else f" at elevation {low:g}°.")
    )
    if result.skipped:
        first = ", ".join(map(str, result.skipped[:_LISTED_SKIPS]))
        more = ", …" * (len(result.skipped) > _LISTED_SKIPS)
        yield f"Captures with no clear source: {len(result.skipped)} (numbers {first}{more})."
    for name, each in zip(("receive", "transmit"), surveys, strict=False):
        whose = f" of the {name} array alone" * (len(surveys) > 1)
        yield f"At directions left out of the fit, the error{whose} is {spread(each.left_out)}."
        yield f"With one factor for each element instead, it is {spread(each.gains_only)}."
    flags = zip(("--manifold", "--transmit-manifold"), paths, strict=False)
    yield "Use it with " + " ".join(f"{flag} {shlex.quote(str(path))}" for flag, path in flags)


def write_config(flags: dict[str, Any], path: Path | None, replace: bool) -> None:
    """As JSON, with a line for each key."""
    if path and path.suffix.lower() != ".json":
        raise ConfigError(f"--out {path}: the name must end in .json")
    resolved = Opener([], flags).resolved
    keys = resolved.config.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in keys.items()]
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    if path is None:
        print(text, end="")
        return
    with Outputs(path, replace=replace, inputs=resolved.files) as outputs:
        outputs.write(path, text.encode())
