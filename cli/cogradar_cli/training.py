"""`train`."""

from importlib.util import find_spec
from pathlib import Path

from threadpoolctl import threadpool_limits

from cogradar import CogradarError
from cogradar_cli.cards import show_card
from cogradar_cli.terminal import out, track
from cogradar_training.recipe import AnyArrayRecipe, load_recipe


def require_train_extra() -> None:
    needed = ("torch", "onnx", "onnxscript", "sklearn")
    if missing := [name for name in needed if find_spec(name) is None]:
        raise CogradarError(
            f'training needs {", ".join(missing)}: run pip install ".[train]" in a clone'
        )


def train_model(name: str, folder: Path, force: bool, seed: int | None, as_json: bool) -> None:
    recipe = load_recipe(name)
    if seed is not None:
        recipe = recipe.changed(seed=seed)
    require_train_extra()
    from cogradar_training.any_array.train import train_any_array
    from cogradar_training.train import train

    with threadpool_limits(1, "blas"):  # Leave the cores to torch.
        card = (
            train_any_array(recipe, folder, replace=force, track=track)
            if isinstance(recipe, AnyArrayRecipe)
            else train(recipe, folder, replace=force, track=track)
        )
    if as_json:
        print(card.model_dump_json())
    else:
        show_card(card)
        out.print(f"Serve it with: cogradar serve --models {folder}", soft_wrap=True)
