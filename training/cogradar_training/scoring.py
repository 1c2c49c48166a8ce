"""How good a classifier's first choices are."""

import numpy as np

from cogradar.selection.cards import Score
from cogradar.selection.criteria import TIE_DB
from cogradar.selection.features import covariance_planes
from cogradar.selection.store import Network
from cogradar.types import ComplexArray, FloatArray, IndexArray
from cogradar_training.labels import ClassTable, best_subarrays
from cogradar_training.progress import Track
from cogradar_training.scenes import Scenes, World

_BATCH = 100


def costs(world: World, scenes: Scenes, subarrays: IndexArray) -> FloatArray:
    """[B]: the cost of each scene's own row of `subarrays` [B, K]."""
    return world.criterion(scenes)(subarrays[:, None])[:, 0]


def classify(network: Network, covariances: ComplexArray) -> IndexArray:
    """[B]: the likeliest class."""
    batches = (covariances[i : i + _BATCH] for i in range(0, len(covariances), _BATCH))
    return np.concatenate([network(planes=covariance_planes(b)).argmax(axis=1) for b in batches])


def score(
    network: Network,
    world: World,
    table: ClassTable,
    snr_db: float | None,
    count: int,
    rng: np.random.Generator,
    track: Track,
) -> Score:
    scenes = world.draw(count, rng, snr_db)
    batches = (scenes[i : i + _BATCH] for i in range(0, count, _BATCH))
    classes = np.concatenate([classify(network, world.covariances(b, rng)) for b in batches])
    return judge(classes, world, table, scenes, track).changed(snr_db=snr_db)


def judge(
    classes: IndexArray, world: World, table: ClassTable, scenes: Scenes, track: Track
) -> Score:
    chosen = costs(world, scenes, table.subarrays[classes])
    labelled = costs(world, scenes, table.subarrays[table.label(world, scenes)])
    losses = chosen - costs(world, scenes, best_subarrays(world, scenes, track))
    return summarise(losses, class_share=float(np.mean(chosen <= labelled + TIE_DB)))


def summarise(losses_db: FloatArray, **facts: float | str | None) -> Score:
    losses = np.maximum(losses_db, 0)
    return Score.parse(
        {
            "scenes": len(losses),
            "optimal_share": np.mean(losses <= TIE_DB),
            "mean_loss_db": losses.mean(),
            "mean_ratio": np.mean(10 ** (-losses / 10)),
        }
        | facts
    )
