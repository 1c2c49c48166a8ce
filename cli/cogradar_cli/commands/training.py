"""The options of `train`, `models` and `reproduce`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cogradar_cli.options import (
    Force,
    Json,
    Models,
    Seed,
    reads_recordings,
)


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


def list_models(models: Models = None, as_json: Json = False) -> None:
    """List the models, and check each against its card."""
    from cogradar_cli.cards import show_models

    show_models(models or [], as_json)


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
