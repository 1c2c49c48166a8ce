"""Simulated scenes: one target for `doa`, a target and an interferer for `beamform`."""

import math
from dataclasses import dataclass

import numpy as np

from cogradar import RadarConfig
from cogradar.antennas import Antennas
from cogradar.messages.config import BeamformTask
from cogradar.physics.signals import model_covariance
from cogradar.selection.cards import SceneRange
from cogradar.selection.criteria import Criterion
from cogradar.selection.scoring import Forecast, Scorer
from cogradar.types import ComplexArray, FloatArray, IndexArray
from cogradar_training.bayesian import BOUNDS, BayesianCriterion
from cogradar_training.wishart import sample_covariances

_EXACT_WITHIN_DB = 1.0
"""More than any class's tolerance."""


@dataclass(frozen=True)
class Scenes:
    """B scenes of N sources. The last source is the one whose direction varies."""

    directions: FloatArray  # [B, N, 2]
    snr: FloatArray  # [B, N]

    def __len__(self) -> int:
        return len(self.snr)

    def __getitem__(self, index: int | slice | IndexArray) -> "Scenes":
        return Scenes(self.directions[index], self.snr[index])


class World:
    """The scenes that a radar is trained for."""

    def __init__(self, radar: RadarConfig, ranges: SceneRange, bound: str = "crb") -> None:
        self.switch, self._bound = radar.wiring(), bound
        self.radar, self.ranges = radar, ranges
        ideal = radar.array.model_copy(update={"calibration": None})
        antennas = Antennas(radar.model_copy(update={"array": ideal, "noise_power": None}))
        self.view, self._scorer = antennas.view, Scorer(antennas)
        self._low, self._high = np.transpose([self.view.field.azimuth, self.view.field.elevation])
        self._look = radar.task.look if isinstance(radar.task, BeamformTask) else None

    def place(
        self,
        directions: FloatArray,
        snr_db: FloatArray | None = None,
        inr_db: FloatArray | None = None,
    ) -> Scenes:
        """Scenes with the varying source at `directions` [B, 2]; by default, at middling power."""
        if snr_db is None:
            snr_db = np.full(len(directions), np.mean(self.ranges.snr_db))
        if inr_db is None:
            inr_db = np.full(len(directions), np.mean(self.ranges.inr_db))
        if self._look is None:
            return Scenes(directions[:, None], 10 ** (snr_db[:, None] / 10))
        target = np.broadcast_to(self._look.direction, directions.shape)
        levels_db = np.column_stack([snr_db, inr_db])
        return Scenes(np.stack([target, directions], axis=1), 10 ** (levels_db / 10))

    def draw(self, count: int, rng: np.random.Generator, snr_db: float | None = None) -> Scenes:
        """Scenes uniform over the field of view and the ranges, or at one `snr_db`."""
        directions = rng.uniform(self._low, self._high, (count, 2))
        snr_range = self.ranges.snr_db if snr_db is None else (snr_db, snr_db)
        return self.place(
            directions, rng.uniform(*snr_range, count), rng.uniform(*self.ranges.inr_db, count)
        )

    def lattice(self, count: int) -> Scenes:
        """`count` scenes evenly over the field of view, in rising azimuth.

        They have middling power, or run through the range of SNR if the labels depend on it. They
        do with false lobes, and with patterns, where a faint source needs the louder elements.
        """
        index = np.arange(count) + 0.5
        shares = np.column_stack([index / count, index * (math.sqrt(5) - 1) / 2 % 1])
        low, high = self.ranges.snr_db
        snr_db = low + (high - low) * (index * math.sqrt(2) % 1)
        directions = self._low + shares * (self._high - self._low)
        varies = self._bound == "guarded" or not self.view.manifold.isotropic
        return self.place(directions, snr_db if varies else None)

    def grid(self, azimuths: int, elevations: int = 1) -> FloatArray:
        """Directions [G, 2] from edge to edge of the field of view; a full circle has one edge."""
        (left, low), (right, high) = self._low, self._high
        across = np.linspace(left, right, azimuths, endpoint=right - left < 2 * np.pi - 1e-9)
        return np.stack(np.meshgrid(across, np.linspace(low, high, elevations)), -1).reshape(-1, 2)

    def bins(self, scenes: Scenes, width: float) -> IndexArray:
        """[B]: the bin of azimuth that holds each scene's varying source."""
        offsets: FloatArray = scenes.directions[:, -1, 0] - self._low[0]
        return np.floor(offsets / width).astype(np.intp)

    def criterion(self, scenes: Scenes) -> Criterion:
        """The criterion that the radar itself checks proposals by, or the recipe's own bound."""
        if self._bound in BOUNDS:
            snapshots, x = self.ranges.snapshots, self.view.positions[:, 0]
            return BayesianCriterion(BOUNDS[self._bound], x, scenes.snr[..., 0], snapshots)
        guarded = self.ranges.snapshots if self._bound == "guarded" else None
        forecast = Forecast(scenes.directions, scenes.snr, [0])
        aim = self._look.direction if self._look else None
        criterion = self._scorer.criterion(forecast, aim, guarded)
        criterion.exact_within_db = _EXACT_WITHIN_DB
        return criterion

    def covariances(self, scenes: Scenes, rng: np.random.Generator) -> ComplexArray:
        """The sample covariance [B, M, M] of one full scan of each scene."""
        vectors = self.view.steering(scenes.directions)
        if self.ranges.exact:
            return model_covariance(vectors, scenes.snr)
        return sample_covariances(vectors, scenes.snr, self.ranges.snapshots, rng)
