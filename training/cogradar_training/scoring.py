"""How good a classifier's first choices are."""

import numpy as np

from cogradar.selection.cards import Score
from cogradar.selection.criteria import TIE_DB, Criterion
from cogradar.selection.store import Network
from cogradar.types import FloatArray, IndexArray
from cogradar_training.labels import ClassTable, best_subarrays
from cogradar_training.progress import Track
from cogradar_training.scenes import Scenes, World

_BATCH = 250


def own_costs(criterion: Criterion, subarrays: IndexArray) -> FloatArray:
    """[B]: for a batch of scenes, the cost of each one's own row of `subarrays` [B, K]."""
    shares = np.take_along_axis(criterion.shares, subarrays[:, :, None, None], axis=1)
    return criterion.cost(shares.sum(axis=1, keepdims=True))[:, 0]


def predict(network: Network, world: World, scenes: Scenes, rng: np.random.Generator) -> IndexArray:
    """[B]: the network's class for one full scan of each scene."""
    batches = (scenes[start : start + _BATCH] for start in range(0, len(scenes), _BATCH))
    return np.concatenate([network(world.covariances(b, rng)).argmax(axis=1) for b in batches])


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
    criterion = world.criterion(scenes)
    chosen = own_costs(criterion, table.subarrays[predict(network, world, scenes, rng)])
    labelled = own_costs(criterion, table.subarrays[table.label(world, scenes)])
    best = own_costs(criterion, best_subarrays(world, scenes, track))
    losses = np.maximum(chosen - best, 0)
    return Score(
        snr_db=snr_db,
        scenes=count,
        optimal_share=float(np.mean(losses <= TIE_DB)),
        class_share=float(np.mean(chosen <= labelled + TIE_DB)),
        mean_loss_db=float(losses.mean()),
        mean_ratio=float(np.mean(10 ** (-losses / 10))),
    )
