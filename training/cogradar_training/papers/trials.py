"""Test scenes that every method faces alike, and what its choices lose."""

from functools import cached_property

import numpy as np

from cogradar.selection.criteria import TIE_DB
from cogradar.types import ComplexArray, FloatArray, IndexArray
from cogradar_simulator.figures import Row
from cogradar_training.labels import best_subarrays
from cogradar_training.papers.lab import Lab
from cogradar_training.papers.methods import Builder
from cogradar_training.papers.statistics import percent
from cogradar_training.scenes import Scenes, World
from cogradar_training.scoring import costs

NEAR_DB = 0.05
"""A choice that loses less has a bound, or an SINR, within about 1% of the best."""


class Trials:
    """The same random directions at every SNR. For one target, the best subarray ignores SNR."""

    def __init__(self, lab: Lab, name: str, world: World, scenes: Scenes | None = None) -> None:
        self.lab, self.name, self.world = lab, name, world
        self.scenes = scenes or world.draw(lab.pick(6, 1000, 10_000), lab.rng(name), snr_db=10)
        self.directions = self.scenes.directions[:, -1]
        self.levels = lab.pick([0, 10], [-15, -10, -5, 0, 10, 20], list(range(-20, 31, 5)))

    @cached_property
    def best(self) -> IndexArray:
        lab, world = self.lab, self.world
        best = lab.once(f"{self.name} best", lambda: best_subarrays(world, self.scenes, lab.track))
        return np.array(best)

    def at(self, snr_db: float) -> Scenes:
        return self.world.place(self.directions, np.full(len(self.scenes), float(snr_db)))

    def scan(self, scenes: Scenes, purpose: str) -> ComplexArray:
        return self.world.covariances(scenes, self.lab.rng(f"{self.name} {purpose}"))

    def losses_db(self, chosen: IndexArray) -> FloatArray:
        """NaN where nothing was chosen."""
        losses = costs(self.world, self.scenes, chosen) - costs(self.world, self.scenes, self.best)
        return np.where(chosen[:, 0] < 0, np.nan, np.maximum(losses, 0))

    def choices(self, label: str, build: Builder) -> list[IndexArray]:
        """What a method chooses from one full scan of each scene, at each level."""

        def work() -> list[IndexArray]:
            method, steps = build(), self.lab.track(range(len(self.levels)), f"Testing {label}")
            return [method(self.first_scans(self.levels[step])) for step in steps]

        return list(np.array(self.lab.once(f"{self.name} choices {label}", work)))

    def first_scans(self, snr_db: float) -> ComplexArray:
        return self.scan(self.at(snr_db), f"first {snr_db}")


def choice_row(losses_db: FloatArray) -> Row:
    made = losses_db[~np.isnan(losses_db)]
    return {
        **percent("optimal_percent", losses_db <= TIE_DB),
        **percent("near_percent", losses_db <= NEAR_DB),
        "mean_loss_db": float(made.mean()) if len(made) else None,
        "trials": len(losses_db),
    }
