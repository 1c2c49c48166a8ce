"""`train`."""

import shlex
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from cogradar import CogradarError, ConfigError
from cogradar_cli.cards import show_card
from cogradar_cli.opening import open_recording
from cogradar_cli.terminal import out, track
from cogradar_recordings.recording import Recording
from cogradar_training.recipe import AnyArrayRecipe, Recipe, load_recipe
from cogradar_training.recorded import default_recipe


def require_train_extra() -> None:
    needed = ("torch", "onnx", "onnxscript", "sklearn")
    if missing := [name for name in needed if find_spec(name) is None]:
        raise CogradarError(
            f'training needs {", ".join(missing)}: run pip install ".[train]" in a clone'
        )


def train_model(
    name: str | None,
    files: list[Path],
    flags: dict[str, Any],
    folder: Path,
    force: bool,
    seed: int | None,
    as_json: bool,
) -> None:
    recipe, recording, inputs = _plan(name, files, flags)
    inputs += [Path(name)] if name else []
    if seed is not None:
        recipe = recipe.changed(seed=seed)
    require_train_extra()
    from cogradar_training.any_array.train import train_any_array
    from cogradar_training.train import train

    with threadpool_limits(1, "blas"):  # Leave the cores to torch.
        card = (
            train_any_array(recipe, folder, replace=force, inputs=inputs, track=track)
            if isinstance(recipe, AnyArrayRecipe)
            else train(
                recipe, folder, recording=recording, replace=force, inputs=inputs, track=track
            )
        )
    if as_json:
        print(card.model_dump_json())
    else:
        show_card(card)
        out.print(
            f"Serve it with: cogradar serve --models {shlex.quote(str(folder))}", soft_wrap=True
        )


def _plan(
    name: str | None, files: list[Path], flags: dict[str, Any]
) -> tuple[Recipe | AnyArrayRecipe, Recording | None, list[Path]]:
    recipe = None if name is None else load_recipe(name)
    if not files:
        if recipe is None or any(flags.values()):
            raise ConfigError("give a recipe alone, or a recording with --from FILE")
        return recipe, None, []
    if isinstance(recipe, AnyArrayRecipe):
        raise ConfigError("any-array makes up its own scenes; --from trains a classifier")
    radar, recording, inputs = open_recording(
        files, flags, radar=None if recipe is None else recipe.radar
    )
    recipe = recipe.changed(radar=radar) if recipe else default_recipe(radar, recording)
    return recipe, recording, inputs
