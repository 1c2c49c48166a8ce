"""Simulated scenes: one target for `doa`, a target and an interferer for `beamform`."""

import math
from dataclasses import dataclass

import numpy as np

from cogradar import RadarConfig
from cogradar.loop.tasks import Roles, task_for
from cogradar.messages.config import BeamformTask
from cogradar.physics.signals import complex_normal, receive, sample_covariance
from cogradar.selection.cards import SceneRange
from cogradar.selection.criteria import Criterion
from cogradar.types import ComplexArray, FloatArray, IndexArray

_SAMPLES_AT_ONCE = 2_000_000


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

    def __init__(self, radar: RadarConfig, ranges: SceneRange) -> None:
        self.radar, self.ranges, self.view = radar, ranges, radar.view()
        self._low, self._high = np.transpose([self.view.field.azimuth, self.view.field.elevation])
        self._task = task_for(self.view, radar.task)
        self._look = radar.task.look if isinstance(radar.task, BeamformTask) else None

    def place(self, directions: FloatArray, snr_db: FloatArray, inr_db: FloatArray) -> Scenes:
        """Scenes with the varying source at `directions` [B, 2]."""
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
        """`count` scenes evenly over the field of view, in rising azimuth, at middling power."""
        index = np.arange(count) + 0.5
        shares = np.column_stack([index / count, index * (math.sqrt(5) - 1) / 2 % 1])
        directions = self._low + shares * (self._high - self._low)
        snr_db, inr_db = np.mean(self.ranges.snr_db), np.mean(self.ranges.inr_db)
        return self.place(directions, np.full(count, snr_db), np.full(count, inr_db))

    def criterion(self, scenes: Scenes) -> Criterion:
        """The criterion that the radar itself checks proposals by."""
        roles = Roles(targets=[0], interferers=[] if self._look is None else [1])
        criterion = self._task.criterion(scenes.directions, scenes.snr, roles)
        assert criterion is not None
        return criterion

    def covariances(self, scenes: Scenes, rng: np.random.Generator) -> ComplexArray:
        """The sample covariance [B, M, M] of one full scan of each scene."""
        snapshots, pieces = self.ranges.snapshots, []
        step = max(_SAMPLES_AT_ONCE // (snapshots * len(self.view.positions)), 1)
        for start in range(0, len(scenes), step):
            piece = scenes[start : start + step]
            waveforms = complex_normal(rng, (*piece.snr.shape, snapshots))
            waveforms *= np.sqrt(piece.snr)[..., None]
            samples = receive(self.view.steering(piece.directions), waveforms, rng)
            pieces.append(sample_covariance(samples))
        return np.concatenate(pieces)
