"""The subcommands. Each imports what it needs when called, to keep --help quick."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Cognitive radar: choose K of M antennas, estimate directions, and form beams.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class Transport(StrEnum):
    WS = "ws"
    REST = "rest"


ScenarioName = Annotated[
    str, Argument(help="A TOML file, or one of snr-steps, crossing, jumps, sweep and jammer.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int | None, Option(min=0, help="Instead of the file's own seed.")]
Compare = Annotated[bool, Option("--compare", help="Also run the other selectors and all M.")]
Over = Annotated[Transport, Option(case_sensitive=False, help="How scans travel.")]
Models = Annotated[
    list[Path] | None, Option("--models", metavar="DIR", help="Your own models; may be repeated.")
]
PACE = "--realtime/--fast"
PACE_HELP = "One scan each scan period, or as fast as the service answers."


@app.command()
def demo(
    scenario: ScenarioName = "snr-steps",
    live: Annotated[bool, Option("--live", help="Repeat until Ctrl-C.")] = False,
    realtime: Annotated[
        bool | None, Option(PACE, help=f"{PACE_HELP} Real time, unless --json.")
    ] = None,
    compare: Compare = False,
    transport: Over = Transport.WS,
    models: Models = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Start a service, play a scenario against it, and print the score."""
    from cogradar_cli.simulation import Simulation
    from cogradar_service.child import running_service

    paced = (live or not as_json) if realtime is None else realtime
    simulation = Simulation(scenario, seed, transport.value, paced, compare, as_json)
    with running_service(models or []) as url:
        simulation.run(url, repeat=live)


@app.command()
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    models: Models = None,
) -> None:
    """Run the service."""
    from cogradar import ModelStore
    from cogradar_service import server
    from cogradar_service.app import create_app

    service = create_app(ModelStore(models or []))
    listener, url = server.listen(host, port)
    print(f"cogradar is at {url}, with its API at {url}/docs. Ctrl-C stops it.", flush=True)
    server.serve(service, listener)


@app.command()
def simulate(
    scenario: ScenarioName,
    url: Annotated[str, Option(help="Of a running service.")] = "http://127.0.0.1:8000",
    realtime: Annotated[bool, Option(PACE, help=PACE_HELP)] = False,
    compare: Compare = False,
    transport: Over = Transport.WS,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Play a scenario against a running service, and print the score."""
    from cogradar_cli.simulation import Simulation

    Simulation(scenario, seed, transport.value, realtime, compare, as_json).run(url)


@app.command()
def train(
    recipe: Annotated[str, Argument(help="A TOML file, or a built-in name such as uca20-k6-cnn.")],
    out: Annotated[Path, Option(metavar="DIR", help="For NAME.onnx and its card, NAME.json.")],
    force: Annotated[bool, Option("--force", help="Replace a model of the same name.")] = False,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Make labels, train a network, export it to ONNX, and write its card."""
    from cogradar_cli.training import train_model

    train_model(recipe, out, force, seed, as_json)


@app.command()
def reproduce(
    name: Annotated[str | None, Argument(help="An experiment, or all.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For results.json, figures and models.")
    ] = None,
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


@app.command("models")
def list_models(models: Models = None, as_json: Json = False) -> None:
    """List the models, and check each against its card."""
    from cogradar_cli.cards import show_models

    show_models(models or [], as_json)


def main() -> None:
    try:
        app(prog_name="cogradar")
    except Exception as error:
        from cogradar import CogradarError

        if not isinstance(error, CogradarError):
            raise
        sys.exit("cogradar: " + " ".join(str(error).split()))
