"""Fixed data sets, as both papers use them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cogradar.selection.features import covariance_planes
from cogradar.types import IndexArray
from cogradar_training.labels import ClassTable
from cogradar_training.progress import Track
from cogradar_training.recipe import GridData, RandomData
from cogradar_training.scenes import Scenes, World

NO_NOISE_DB = 140.0
"""Stands for infinite SNR. The network's single precision cannot tell the two apart."""
_TEST_EVERY = 5
_VALIDATION_PARTS = 10
_AT_ONCE = 1000


@dataclass(frozen=True)
class DataSet:
    planes: NDArray[np.float32]
    """[J, 3, M, M]."""
    labels: IndexArray
    strata: IndexArray | None = None
    """[J]: if given, training draws equally many scans from each stratum."""

    def folds(
        self, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[IndexArray, IndexArray]]:
        """Training and validation indices. A single fold validates on a tenth.

        Balancing comes after the split, so that no copy of a training scan is validated on.
        """
        order = rng.permutation(len(self.labels))
        for held_out in np.array_split(order, count if count > 1 else _VALIDATION_PARTS)[:count]:
            yield self._balanced(np.setdiff1d(order, held_out), rng), held_out

    def _balanced(self, indices: IndexArray, rng: np.random.Generator) -> IndexArray:
        if self.strata is None:
            return indices
        strata = self.strata[indices]
        groups = [rng.permutation(indices[strata == each]) for each in np.unique(strata)]
        return np.concatenate([np.resize(group, len(indices) // len(groups)) for group in groups])


def grid_scenes(world: World, data: GridData) -> Scenes:
    """Each direction of the grid at each SNR, once."""
    directions = world.grid(data.azimuths, data.elevations)
    levels = np.array([NO_NOISE_DB if level == "inf" else level for level in data.snr_db])
    return world.place(np.tile(directions, (len(levels), 1)), levels.repeat(len(directions)))


def random_scenes(
    world: World, data: RandomData, bin_deg: float, rng: np.random.Generator
) -> tuple[Scenes, Scenes]:
    """The scenes to learn from, and those for the test: a random fifth of each bin."""
    scenes = world.draw(data.scans, rng)
    by_bin = np.argsort(world.bins(scenes, math.radians(bin_deg)), kind="stable")
    test = by_bin[::_TEST_EVERY]
    return scenes[np.setdiff1d(by_bin, test)], scenes[test]


def record(
    world: World,
    table: ClassTable,
    scenes: Scenes,
    data: GridData | RandomData,
    rng: np.random.Generator,
    track: Track,
) -> DataSet:
    """Labelled full scans of `scenes`."""
    repeats = data.realisations if isinstance(data, GridData) else 1
    index, size = np.arange(len(scenes)).repeat(repeats), len(world.view.positions)
    planes = np.empty((len(index), 3, size, size), np.float32)
    for start in track(range(0, len(index), _AT_ONCE), "Simulating scans"):
        piece = slice(start, start + _AT_ONCE)
        planes[piece] = covariance_planes(world.covariances(scenes[index[piece]], rng))
    labels = table.label(world, scenes)[index]
    if not (isinstance(data, RandomData) and data.balanced):
        return DataSet(planes, labels)
    return DataSet(planes, labels, labels if table.sector_starts is None else table.sectors(scenes))
