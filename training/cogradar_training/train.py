"""From a recipe to a model and its card."""

import hashlib
import tempfile
from pathlib import Path

import numpy as np
import torch

from cogradar import ConfigError
from cogradar.messages.config import BeamformTask
from cogradar.selection.cards import Card
from cogradar.selection.features import FEATURE_VERSION
from cogradar.selection.search import is_enumerable
from cogradar.selection.store import Network
from cogradar_training.export import export_error, to_onnx
from cogradar_training.fitting import fit
from cogradar_training.labels import ENUMERATED_SUBARRAYS, reduce_classes
from cogradar_training.networks import NETWORKS
from cogradar_training.progress import Track, silently
from cogradar_training.recipe import Recipe
from cogradar_training.scenes import World
from cogradar_training.scoring import score

_SCORED_SNR_DB = (-10.0, 0.0, 10.0, 20.0)


def train(recipe: Recipe, out: Path, *, replace: bool = False, track: Track = silently) -> Card:
    """Label, train, export, check and score; then write NAME.onnx and NAME.json into `out`."""
    name, radar = recipe.name or "model", recipe.radar
    model_path, card_path = out / f"{name}.onnx", out / f"{name}.json"
    for path in (model_path, card_path):
        if path.exists() and not replace:
            raise ConfigError(f"{path} exists; choose another folder or name, or pass --force")
    require_writable(out)

    world, elements = World(radar, recipe.scenes), len(radar.array.positions())
    training_rng, test_rng = np.random.default_rng(recipe.seed).spawn(2)
    table = reduce_classes(world, recipe.classes, track)
    with torch.random.fork_rng():
        torch.manual_seed(recipe.seed)
        network = NETWORKS[recipe.network](elements, len(table.subarrays))
        fit(network, world, table, recipe.training, training_rng, track)

    onnx = to_onnx(network, elements)
    served, probes = Network(onnx), world.draw(64, test_rng)
    error = export_error(network, served, world.covariances(probes, test_rng))
    low, high = recipe.scenes.snr_db
    levels = [None, *(level for level in _SCORED_SNR_DB if low <= level <= high)]
    count = recipe.training.test_scenes
    exact = is_enumerable(world.criterion(probes[0]), radar.subarray_size, ENUMERATED_SUBARRAYS)
    card = Card(
        name=name,
        task=radar.task.kind,
        criterion="sinr" if isinstance(radar.task, BeamformTask) else "crb",
        array=radar.array.model_copy(update={"calibration": None}),
        subarray_size=radar.subarray_size,
        look=radar.task.look if isinstance(radar.task, BeamformTask) else None,
        field_of_view=radar.field_of_view,
        scenes=recipe.scenes,
        feature_version=FEATURE_VERSION,
        classes=table.subarrays.tolist(),
        recipe=recipe.model_dump(mode="json", exclude_none=True),
        seed=recipe.seed,
        reference="exhaustive" if exact else "greedy",
        scores=[score(served, world, table, level, count, test_rng, track) for level in levels],
        export_error=error,
        sha256=hashlib.sha256(onnx).hexdigest(),
    )
    model_path.write_bytes(onnx)
    card_path.write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return card


def require_writable(folder: Path) -> None:
    """Find out before the work, not after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ConfigError(f"cannot write to {folder}: {error.strerror}") from None
