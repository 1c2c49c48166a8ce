"""`analyze` and `replay`."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from cogradar import ConfigError, Decision, ModelStore, Radar, RadarConfig, Source
from cogradar_cli.opening import Opener
from cogradar_cli.terminal import out, print_rows, track
from cogradar_cli.tokens import read_token
from cogradar_recordings.cubes.frames import Frames
from cogradar_recordings.outputs import Outputs
from cogradar_recordings.replay import GROSS_DIFFERENCE_DEG, Comparison, Replayed, compare, replay
from cogradar_recordings.sigmf import is_sigmf

if TYPE_CHECKING:
    from cogradar_simulator.report import Report

_BESIDE = ("azimuth_deg", "elevation_deg", "range_m", "range_rate_m_s")


def analyze_file(
    files: list[Path],
    flags: dict[str, Any],
    scan: int | None,
    plot: Path | None,
    report: Path | None,
    replace: bool,
    models: list[Path],
    as_json: bool,
) -> None:
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ConfigError(f"--plot {plot}: the name must end in .png, .svg or .pdf")
    config, recording, inputs, notes = Opener(files, flags).open(whole=True)
    outputs, name = Outputs(plot, report, replace=replace, inputs=inputs), recording.path.name
    if scan is None:
        scan = recording.first_whole() if isinstance(recording, Frames) else 0
    radar = Radar(config.with_full_scans(), ModelStore(models))
    with threadpool_limits(1):
        decision = radar.analyze(recording.scan(recording[scan]))
    heading = f"{'Frame' if config.waveform else 'Scan'} {scan}: " * (recording.scans > 1)
    if plot or report:
        from cogradar_recordings.plot import plot_decision

        with outputs:
            if plot:
                outputs.write(plot, plot_decision(radar, decision, name, plot.suffix[1:].lower()))
            if report:
                page = _page(heading + name, config)
                page.add(decision)
                outputs.write(report, page.html(notes, plot_decision(radar, decision, name, "svg")))
    if as_json:
        print(decision.model_dump_json())
        return
    _show(decision, heading)
    if is_sigmf(recording.path):
        out.print("Azimuth runs anticlockwise from +x. A SigMF bearing is minus the azimuth.")


def _page(title: str, config: RadarConfig) -> "Report":
    from cogradar_simulator.report import Report

    return Report(title, config)


def _show(decision: Decision, heading: str) -> None:
    roles = {
        "target": decision.targets,
        "candidate": decision.candidates,
        "interferer": decision.interferers,
    }
    cells = _cube_cells if decision.transmitters else _cells
    rows = [{"source": s.source, "role": role} | cells(s) for role in roles for s in roles[role]]
    print_rows(heading + decision.status.replace("_", " "), rows, digits=5)
    if (command := decision.next).selector != "full":
        chosen = ", ".join(map(str, command.elements))
        out.print(f"Best {len(command.elements)} elements, by {command.selector}: {chosen}")
        if len(command.transmitters or ()) > 1:
            out.print(f"With the transmitters {', '.join(map(str, command.transmitters or ()))}")
    for warning in decision.warnings:
        out.print(f"Warning: {warning}")


def _cells(source: Source) -> dict[str, object]:
    return source.model_dump(exclude_none=True)


def _cube_cells(source: Source) -> dict[str, object]:
    """Short enough for a terminal. One channel has no direction, and so gets no such column."""
    values = {
        "range_(m)": (source.range_m, source.range_std_m, 3),
        "range rate_(m/s)": (source.range_rate_m_s, source.range_rate_std_m_s, 2),
        "azimuth_(°)": (source.azimuth_deg, source.azimuth_std_deg, 2),
        "elevation_(°)": (source.elevation_deg, source.elevation_std_deg, 1),
    }
    cells: dict[str, object] = {
        name: f"{value:z.{digits}f}" + f"±{float(f'{std:.1g}'):g}" * ("°" in name)
        for name, (value, std, digits) in values.items()
        if value is not None and std is not None and not ("°" in name and std >= 180)
    }
    return cells | {"SNR_(dB)": f"{source.snr_db:z.0f}", "confidence": f"{source.confidence:.2f}"}


def replay_file(
    files: list[Path],
    flags: dict[str, Any],
    url: str | None,
    token_file: Path | None,
    csv: Path | None,
    report: Path | None,
    replace: bool,
    models: list[Path],
    as_json: bool,
) -> None:
    from cogradar_simulator.client import borrowed_radar
    from cogradar_simulator.run import InProcess
    from cogradar_simulator.scan_table import csv_rows, decision_cells

    config, recording, inputs, notes = Opener(files, flags).open()
    if recording.elements < 2:
        raise ConfigError(f"{recording.path} holds one receiver, so there is none to choose")
    page = report and _page(recording.path.name, config)
    inputs += [file for folder in models for file in folder.glob("*.onnx")]
    inputs += [file.with_suffix(".json") for file in inputs if file.suffix == ".onnx"]
    outputs = Outputs(csv, report, replace=replace, inputs=[*inputs, token_file])
    remote = url and borrowed_radar(None, url, "ws", read_token(token_file))
    with (
        outputs,
        remote or nullcontext(InProcess(ModelStore(models))) as link,
        csv_rows(outputs, csv) as write,
    ):
        last: list[Decision] = []

        def scans() -> Iterator[Replayed]:
            steps = track(range(recording.scans), "Replaying")
            for _, each in zip(steps, replay(recording, config, link), strict=True):
                if each.decision and each.reference:
                    whole = decision_cells(each.reference)
                    beside = {f"full_{key}": whole[key] for key in _BESIDE if key in whole}
                    difference = {"difference_deg": each.difference_deg}
                    write(decision_cells(each.decision) | beside | difference)
                    if page:
                        page.add(each.decision, each.seq * config.scan_period_s, each.reference)
                    last[:] = [each.decision]
                yield each

        with threadpool_limits(1):
            result = compare(scans(), recording.elements)
        if result.skipped == result.scans:
            raise ConfigError(f"{recording.path}: every scan holds NaN or infinity")
        verdict = list(_verdict(result, config, recording.elements))
        if report and page:
            outputs.write(report, page.html([*notes, " ".join(verdict)]))
    if as_json:
        print(result.model_dump_json())
        return
    out.print("\n".join(verdict))
    if config.waveform:
        _show(last[0], f"Frame {last[0].seq}, the last: ")


def _verdict(result: Comparison, config: RadarConfig, elements: int) -> Iterator[str]:
    size = config.subarray_size
    yield (
        f"{result.subarray_scans} of {result.scans} scans ran on {size} of {elements} elements, "
        f"which saved {result.saved_share:.0%} of the element-scans."
    )
    if config.transmit_size < config.transmitters:
        yield "Every transmitter stayed on, since the recording fixes the times of their turns."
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
        cause = "lost packets or NaN" if config.waveform else "NaN or infinity"
        yield f"Scans skipped for {cause}: {result.skipped} (numbers {first}{more})."
