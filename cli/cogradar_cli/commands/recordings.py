"""The options of `analyze`, `replay` and `calibrate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from cogradar_cli.options import (
    Csv,
    Force,
    Json,
    Models,
    RecordingFiles,
    TokenFile,
    reads_recordings,
)


@reads_recordings
def analyze(
    files: RecordingFiles,
    flags: dict[str, Any],
    scan: Annotated[int, Option(min=0, help="Which one, of a file with several.")] = 0,
    plot: Annotated[Path | None, Option(metavar="FILE", help="A .png, .svg or .pdf.")] = None,
    force: Force = False,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Find the directions in one capture, and the best K elements for them."""
    from cogradar_cli.recordings import analyze_file

    analyze_file(files, flags, scan, plot, force, models or [], as_json)


@reads_recordings
def replay(
    files: RecordingFiles,
    flags: dict[str, Any],
    url: Annotated[str | None, Option(help="Of a running service; else in this process.")] = None,
    csv: Csv = None,
    force: Force = False,
    models: Models = None,
    token_file: TokenFile = None,
    as_json: Json = False,
) -> None:
    """Run the loop on a full-array recording, and compare K elements with all M."""
    from cogradar_cli.recordings import replay_file

    replay_file(files, flags, url, token_file, csv, force, models or [], as_json)


@reads_recordings
def calibrate(
    files: RecordingFiles,
    flags: dict[str, Any],
    azimuth: Annotated[float, Option(min=-720, max=720, help="Of the one source, in degrees.")],
    elevation: Annotated[float, Option(min=-90, max=90)] = 0.0,
    out: Annotated[Path, Option(metavar="CSV")] = Path("calibration.csv"),
    anyway: Annotated[
        bool, Option("--anyway", help="Even if the data look mirrored or swapped.")
    ] = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a calibration from a capture of one source at a known direction."""
    from cogradar_cli.recordings import calibrate_from

    calibrate_from(files, flags, (azimuth, elevation), out, anyway, force, as_json)
