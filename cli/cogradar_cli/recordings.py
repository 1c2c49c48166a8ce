"""`analyze`, `replay` and `calibrate`."""

import dataclasses
import math
import shlex
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from cogradar import ConfigError, Decision, ModelStore, Radar, RadarConfig
from cogradar.physics.geometry import diameter
from cogradar_cli.terminal import err, out, print_rows, track
from cogradar_cli.tokens import read_token
from cogradar_recordings.calibration import calibrate
from cogradar_recordings.outputs import Outputs
from cogradar_recordings.radar_source import RadarSource
from cogradar_recordings.recording import Hints, Recording, facts_of
from cogradar_recordings.replay import GROSS_DIFFERENCE_DEG, Comparison, Replayed, compare, replay
from cogradar_recordings.sigmf import is_sigmf
from cogradar_recordings.tables import calibration_csv
from cogradar_simulator import InProcess
from cogradar_simulator.client import borrowed_radar
from cogradar_simulator.scan_table import csv_rows, decision_cells


class Opened(NamedTuple):
    config: RadarConfig
    recording: Recording
    inputs: list[Path]
    """Every file that was read, so that none is written over."""


def open_recording(
    files: list[Path],
    flags: dict[str, Any],
    whole: bool = False,
    radar: RadarConfig | None = None,
    calibrating: bool = False,
) -> Opened:
    """It also says how the file was read, so that a wrong reading shows at once."""
    hints = Hints(**{field.name: flags[field.name] for field in dataclasses.fields(Hints)})
    source = RadarSource(
        **{name: value for name, value in flags.items() if name not in vars(hints)}
    )
    config = source.config(
        files[0], lambda: {"radar": radar} if radar else facts_of(files[0], hints, calibrating)
    )
    positions, panel = config.array.positions(), getattr(config.array, "sides", None)
    recording = Recording(files, len(positions), hints, whole, panel=panel, calibrating=calibrating)
    err.print(f"{recording}; {diameter(positions):.3g} wavelengths across.", soft_wrap=True)
    return Opened(config, recording, recording.files + source.files)


def analyze_file(
    files: list[Path],
    flags: dict[str, Any],
    scan: int,
    plot: Path | None,
    replace: bool,
    models: list[Path],
    as_json: bool,
) -> None:
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ConfigError(f"--plot {plot}: the name must end in .png, .svg or .pdf")
    config, recording, inputs = open_recording(files, flags, whole=True)
    outputs = Outputs(plot, replace=replace, inputs=inputs)
    radar = Radar(config.changed(acquisition="full"), ModelStore(models))
    with threadpool_limits(1):
        decision = radar.analyze(recording.scan(recording[scan]))
    if plot:
        from cogradar_recordings.plot import plot_decision

        with outputs:
            kind = plot.suffix[1:].lower()
            outputs.write(plot, plot_decision(radar, decision, recording.path.name, kind))
    if as_json:
        print(decision.model_dump_json())
        return
    _show(decision, f"Scan {scan}: " if recording.scans > 1 else "")
    if is_sigmf(recording.path):
        out.print("Azimuth runs anticlockwise from +x. A SigMF bearing is minus the azimuth.")


def _show(decision: Decision, heading: str) -> None:
    rows = [
        {"source": each.source, "role": role} | each.model_dump(exclude_none=True)
        for role, sources in [("target", decision.targets), ("interferer", decision.interferers)]
        for each in sources
    ]
    print_rows(heading + decision.status.replace("_", " "), rows, digits=5)
    if decision.next.selector != "full":
        chosen = ", ".join(map(str, decision.next.elements))
        out.print(
            f"Best {len(decision.next.elements)} elements, by {decision.next.selector}: {chosen}"
        )
    for warning in decision.warnings:
        out.print(f"Warning: {warning}")


def replay_file(
    files: list[Path],
    flags: dict[str, Any],
    url: str | None,
    token_file: Path | None,
    csv: Path | None,
    replace: bool,
    models: list[Path],
    as_json: bool,
) -> None:
    config, recording, inputs = open_recording(files, flags)
    inputs += [file for folder in models for file in folder.glob("*.onnx")]
    inputs += [file.with_suffix(".json") for file in inputs if file.suffix == ".onnx"]
    outputs = Outputs(csv, replace=replace, inputs=[*inputs, token_file])
    remote = url and borrowed_radar(None, url, "ws", read_token(token_file))
    with (
        outputs,
        remote or nullcontext(InProcess(ModelStore(models))) as link,
        csv_rows(outputs, csv) as write,
    ):

        def scans() -> Iterator[Replayed]:
            steps = track(range(recording.scans), "Replaying")
            for _, each in zip(steps, replay(recording, config, link), strict=True):
                if each.decision and each.reference:
                    whole = decision_cells(each.reference)
                    beside = {f"full_{key}": whole[key] for key in ("azimuth_deg", "elevation_deg")}
                    write(
                        decision_cells(each.decision)
                        | beside
                        | {"difference_deg": each.difference_deg}
                    )
                yield each

        with threadpool_limits(1):
            result = compare(scans(), recording.elements)
        if result.skipped == result.scans:
            raise ConfigError(f"{recording.path}: every scan holds NaN or infinity")
    if as_json:
        print(result.model_dump_json())
    else:
        out.print("\n".join(_verdict(result, config.subarray_size, recording.elements)))


def _verdict(result: Comparison, size: int, elements: int) -> Iterator[str]:
    yield (
        f"{result.subarray_scans} of {result.scans} scans ran on {size} of {elements} elements, "
        f"which saved {result.saved_share:.0%} of the element-scans."
    )
    if result.subarray_scans:
        yield (
            f"The full array answered {result.full_array_answered} of those, and {size} elements "
            f"answered {result.both_answered} of them too."
        )
    if result.both_answered:
        yield (
            f"Their directions differ by {result.median_difference_deg:.3g}° in the median, by up "
            f"to {result.p95_difference_deg:.3g}° in 95% of scans, and by over "
            f"{GROSS_DIFFERENCE_DEG:g}° in {result.gross_differences}."
        )
        yield (
            f"{size} elements found fewer targets in {result.targets_lost} scans, and gave "
            f"{result.mean_sinr_loss_db:.1f} dB less SINR."
        )
    if result.skipped:
        first = ", ".join(map(str, result.first_skipped))
        more = ", …" * (result.skipped > len(result.first_skipped))
        yield f"Scans skipped for NaN or infinity: {result.skipped} (numbers {first}{more})."


def calibrate_from(
    files: list[Path],
    flags: dict[str, Any],
    direction_deg: tuple[float, float],
    path: Path,
    anyway: bool,
    replace: bool,
    as_json: bool,
) -> None:
    if not all(map(math.isfinite, direction_deg)):
        raise ConfigError("--azimuth and --elevation must be numbers")
    config, recording, inputs = open_recording(files, flags, whole=True, calibrating=True)
    outputs = Outputs(path, replace=replace, inputs=inputs)
    found = calibrate(recording, config, np.radians(direction_deg))
    if as_json:
        print(found.model_dump_json())
    if found.looks and not anyway:
        raise ConfigError(
            f"the data look {', or '.join(found.looks)}"
            + ", which this array and direction cannot tell apart" * (len(found.looks) > 1)
            + ". A calibration would hide that at this direction and be wrong at all others, so "
            "none was written. Pass --conjugate or --reverse, or mend the cables, the positions or "
            "--azimuth; --anyway writes it as it is"
        )
    with outputs:
        outputs.write(path, calibration_csv(np.array(found.factors) @ [1, 1j]).encode())
    notes = [
        f"The elements differ by {found.gain_spread_db:.2f} dB and {found.phase_spread_deg:.1f}° "
        f"rms. Correct that with --calibration {shlex.quote(str(path))}"
    ]
    if found.dead_elements:
        notes.append(f"These elements hear nothing: {', '.join(map(str, found.dead_elements))}.")
    if found.skipped:
        notes.append(f"Scans skipped for NaN or infinity: {found.skipped}.")
    if found.cannot_tell:
        notes.append(
            f"This capture cannot show whether the data are {', or '.join(found.cannot_tell)}. "
            "Check with a source at a second direction."
        )
    (err if as_json else out).print("\n".join(notes), soft_wrap=True)
