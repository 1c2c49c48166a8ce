"""Reducing all subarrays to a few classes, and labelling scenes with them."""

import math
from dataclasses import dataclass

import numpy as np

from cogradar.messages.switch import all_subarrays
from cogradar.selection.criteria import TIE_DB, first_best
from cogradar.selection.search import QUICK_SUBARRAYS, costs_of, search
from cogradar.types import FloatArray, IndexArray
from cogradar_training.progress import Track
from cogradar_training.recipe import Classes
from cogradar_training.scenes import Scenes, World

ENUMERATED_SUBARRAYS = 50_000
"""Up to here the best subarray of a scene is exact. Beyond, it is the greedy one."""


@dataclass(frozen=True)
class ClassTable:
    subarrays: IndexArray
    """[C, K]."""
    sector_starts: FloatArray | None = None
    """[S], the azimuth where each sector begins; None if the classes are not sectors."""
    sector_classes: IndexArray | None = None

    def label(self, world: World, scenes: Scenes) -> IndexArray:
        """[B]: the class of each scene's sector, or else the first of its best classes."""
        if self.sector_classes is None:
            return first_best(costs_of(world.criterion(scenes), self.subarrays))
        return self.sector_classes[self.sectors(scenes)]

    def sectors(self, scenes: Scenes) -> IndexArray:
        assert self.sector_starts is not None
        return np.searchsorted(self.sector_starts[1:], scenes.directions[:, -1, 0], "right")


def best_subarrays(world: World, scenes: Scenes, track: Track) -> IndexArray:
    """[B, K]."""
    return np.array(
        [
            search(world.criterion(scenes[scene]), world.switch, ENUMERATED_SUBARRAYS)[0]
            for scene in track(range(len(scenes)), "Finding best subarrays")
        ]
    )


def reduce_classes(world: World, scenes: Scenes, settings: Classes, track: Track) -> ClassTable:
    """A few subarrays that between them serve all of `scenes`."""
    scenes = scenes[np.argsort(scenes.directions[:, -1, 0], kind="stable")]
    if world.switch.count <= QUICK_SUBARRAYS:
        pool = all_subarrays(world.switch).astype(np.intp)
    else:
        pool = np.unique(best_subarrays(world, scenes, track), axis=0)
    costs = costs_of(world.criterion(scenes), pool)
    losses, tolerance = costs - costs.min(axis=1, keepdims=True), settings.tolerance_db + TIE_DB
    if settings.kind == "optimal":
        return ClassTable(pool[cover(losses, tolerance)])

    left, width = world.view.field.azimuth[0], math.radians(settings.bin_deg)
    merge = merge_bins if settings.kind == "sectors" else majority_bins
    first_bins, chosen = merge(losses, world.bins(scenes, width), tolerance)
    used, sector_classes = np.unique(chosen, return_inverse=True)
    return ClassTable(pool[used], left + width * first_bins, sector_classes)


def cover(losses: FloatArray, tolerance: float) -> IndexArray:
    """A few columns of `losses` [scenes, Q] that leave no scene beyond `tolerance`, greedily."""
    serves, chosen = losses <= tolerance, []
    while len(serves):
        chosen.append(serves.sum(axis=0).argmax())
        serves = serves[~serves[:, chosen[-1]]]
    return np.sort(chosen)


def merge_bins(
    losses: FloatArray, bins: IndexArray, tolerance: float
) -> tuple[IndexArray, IndexArray]:
    """Join neighbouring bins for as long as one subarray serves them all within `tolerance`.

    `losses` is [scenes, Q] and `bins` [scenes] rises. Returns each sector's first bin and its
    column. A bin that nothing serves so well stands alone, with the column of least mean loss.
    """
    numbers, starts = np.unique(bins, return_index=True)
    serves = np.maximum.reduceat(losses, starts) <= tolerance
    totals = np.add.reduceat(losses, starts)
    chosen: list[IndexArray] = []
    first_bins, start = [], 0
    while start < len(numbers):
        end, serving = start + 1, serves[start]
        while end < len(numbers) and (serving & serves[end]).any():
            end, serving = end + 1, serving & serves[end]
        total = totals[start:end].sum(axis=0)
        best = first_best(np.where(serving | ~serving.any(), total, np.inf))
        if not chosen or best != chosen[-1]:
            first_bins.append(numbers[start])
            chosen.append(best)
        start = end
    return np.array(first_bins), np.array(chosen)


def majority_bins(
    losses: FloatArray, bins: IndexArray, tolerance: float
) -> tuple[IndexArray, IndexArray]:
    """The sector paper's rule, with the arguments and results of `merge_bins`.

    Each bin takes the subarray that is most often within `tolerance`, and neighbours with the same
    one join. Among equals the least mean loss wins, and then the first, so mirror images agree.
    """
    numbers, starts = np.unique(bins, return_index=True)
    votes = np.add.reduceat(losses <= tolerance, starts, dtype=int)
    leading = votes == votes.max(axis=1, keepdims=True)
    chosen = first_best(np.where(leading, np.add.reduceat(losses, starts), np.inf))
    new = np.diff(chosen, prepend=-1) != 0
    return numbers[new], chosen[new]
