"""The subcommands. Each imports what it needs when called, to keep --help quick."""

import io
import signal
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from cogradar_cli.options import (
    Compare,
    Csv,
    Force,
    Json,
    Live,
    Models,
    Over,
    Pace,
    RecordingFiles,
    ScenarioName,
    Seed,
    TokenFile,
    reads_recordings,
)

app = typer.Typer(
    help="Cognitive radar: choose K of M antennas, estimate directions, and form beams.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _setting(name: str, text: str, **limits: Any) -> Any:
    return Option(envvar=f"COGRADAR_{name}", help=text, **limits)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"cogradar {version('cogradar')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print it.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    scenario: ScenarioName = "snr-steps",
    live: Live = False,
    realtime: Pace = None,
    compare: Compare = False,
    transport: Over = "ws",
    models: Models = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Start a service and its dashboard, play a scenario, and print the score."""
    from cogradar_cli.simulation import Simulation

    paced = (live or not as_json) if realtime is None else realtime
    Simulation(scenario, seed, transport, paced, compare, as_json).demonstrate(models or [], live)


@app.command()
def serve(
    host: Annotated[str, _setting("HOST", "Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, _setting("PORT", "0 takes any free one.", min=0, max=65535)] = 8000,
    models: Models = None,
    token_file: TokenFile = None,
    allow_host: Annotated[list[str] | None, _setting("ALLOW_HOST", "A proxy's name.")] = None,
    max_radars: Annotated[int, _setting("MAX_RADARS", "Held at once.", min=1)] = 256,
    max_connections: Annotated[int, _setting("MAX_CONNECTIONS", "WebSockets.", min=1)] = 512,
    max_message_mib: Annotated[int, _setting("MAX_MESSAGE_MIB", "A body or frame.", min=1)] = 32,
    idle_s: Annotated[float, _setting("IDLE_S", "Until a silent stream closes.", min=0.1)] = 300,
) -> None:
    """Run the service. A token file that does not exist is made, with a random token."""
    from cogradar_cli.serving import run_service

    limits = (max_radars, max_connections, max_message_mib, idle_s)
    run_service(host, port, models or [], token_file, allow_host or [], *limits)


@app.command()
def simulate(
    scenario: ScenarioName,
    url: Annotated[str, _setting("URL", "Of a running service.")] = "http://127.0.0.1:8000",
    name: Annotated[str | None, Option(help="Of the radar; by default, a new one.")] = None,
    live: Live = False,
    realtime: Pace = None,
    compare: Compare = False,
    transport: Over = "ws",
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write plots and score.")
    ] = None,
    csv: Csv = None,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Write every row, as SigMF.")
    ] = None,
    force: Force = False,
    token_file: TokenFile = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Play a scenario against a running service, and print the score."""
    from cogradar_cli.simulation import Files, Simulation
    from cogradar_cli.tokens import read_token

    paced = live if realtime is None else realtime
    files = Files(report, csv, record, force, token_file)
    simulation = Simulation(scenario, seed, transport, paced, compare, as_json, files)
    simulation.run(url, name, read_token(token_file), live)


@app.command()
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


@app.command()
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


@app.command()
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


@app.command()
@reads_recordings
def train(
    flags: dict[str, Any],
    out: Annotated[Path, Option(metavar="DIR", help="For NAME.onnx and its card, NAME.json.")],
    recipe: Annotated[
        str | None, Argument(help="A TOML file, or a name such as any-array.")
    ] = None,
    recording: Annotated[
        list[Path] | None,
        Option(
            "--from",
            metavar="FILE",
            help="A recording to train on; repeat it for a file per channel.",
        ),
    ] = None,
    force: Force = False,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Make labels, train a network, export it to ONNX, and write its card."""
    from cogradar_cli.training import train_model

    train_model(recipe, recording or [], flags, out, force, seed, as_json)


@app.command("models")
def list_models(models: Models = None, as_json: Json = False) -> None:
    """List the models, and check each against its card."""
    from cogradar_cli.cards import show_models

    show_models(models or [], as_json)


@app.command()
def reproduce(
    name: Annotated[str | None, Argument(help="An experiment, or all.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For results, figures, models.")] = None,
    show_list: Annotated[bool, Option("--list", help="Name the experiments.")] = False,
    quick: Annotated[bool, Option("--quick", help="The same code on tiny data.")] = False,
    full: Annotated[bool, Option("--full", help="The papers' whole grid: many hours.")] = False,
    seed: Annotated[int, Option(min=0, max=2**63 - 1)] = 0,
    as_json: Json = False,
) -> None:
    """Run the papers' experiments. The same command resumes an interrupted run."""
    from cogradar_cli import reproduction

    if show_list:
        reproduction.list_experiments(as_json)
    else:
        reproduction.reproduce(name, out, quick, full, seed, as_json)


@app.command()
def sweep(
    file: Annotated[Path, Argument(help="The study, in TOML.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="By default, NAME-results.")] = None,
    workers: Annotated[int | None, Option(min=1, help="By default, one for each core.")] = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
    force: Force = False,
    models: Models = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Run a Monte Carlo study. The same command resumes an interrupted one."""
    from cogradar_cli.studies import run_study

    run_study(file, out, workers, scheduler, force, models or [], seed, as_json)


@app.command()
def bench(
    scenario: ScenarioName = "snr-steps",
    url: Annotated[str | None, Option(help="Of a running service; else one is started.")] = None,
    radars: Annotated[int, Option(min=1, max=4096)] = 1,
    rate: Annotated[
        float | None, Option(min=0.1, max=1e5, help="Scans a second, each; else back to back.")
    ] = None,
    seconds: Annotated[float, Option(min=0.1, max=3600)] = 5,
    transport: Annotated[
        Literal["ws", "rest"] | None, Option(case_sensitive=False, help="By default, both.")
    ] = None,
    token_file: TokenFile = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Load a service with a scenario's radar and first scene, and print the latencies."""
    from cogradar_cli.benchmarking import run_bench

    run_bench(scenario, url, radars, rate, seconds, transport, token_file, seed, as_json)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # As an exception, SIGTERM removes drafts and ends workers on its way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="cogradar")
    except Exception as error:
        from cogradar import CogradarError
        from cogradar.messages.text import printable

        if not isinstance(error, CogradarError | OSError):
            raise
        sys.exit("cogradar: " + " ".join(printable(str(error)).split()))
