"""The antenna-selection paper's estimator: the highest peak of a plain beam."""

import math

import numpy as np

from cogradar.physics.sphere import unit_vectors
from cogradar.types import ComplexArray, FloatArray, IndexArray
from cogradar_training.scenes import World

_POINTS_PER_BEAM = 20
"""So fine, because a sparse subarray's lobes differ little in height."""
_ZOOMS = 7
_AT_ONCE = 100


class BeamScan:
    """For `beamform`, the target is projected out first, so the peak is the interferer."""

    def __init__(self, world: World) -> None:
        self._view, field = world.view, world.view.field
        self._low, self._high = np.transpose([field.azimuth, field.elevation])
        spans = self._high - self._low
        counts = np.ceil(spans * [_POINTS_PER_BEAM, 5] / world.view.beamwidth).astype(int) + 1
        self._grid, self._step = world.grid(*counts), spans / np.maximum(counts - 1, 1)
        if math.isclose(spans[0], 2 * math.pi):
            self._low[0], self._high[0] = -math.inf, math.inf
        steps = np.linspace(-1, 1, 7)
        upward = steps if world.view.angles == 2 else [0.0]
        self._offsets = np.stack(np.meshgrid(steps, upward), -1).reshape(-1, 2)
        self._vectors = world.view.steering(self._grid)
        self._known = world.view.steering(world.place(self._grid[:1]).directions[0, :-1])

    def __call__(
        self, covariances: ComplexArray, subarrays: IndexArray | None = None
    ) -> FloatArray:
        """Directions [B, 2] from covariances [B, M, M], or from their `subarrays` [B, K] alone."""
        if subarrays is None:
            subarrays = np.tile(np.arange(covariances.shape[-1]), (len(covariances), 1))
        pieces = (slice(i, i + _AT_ONCE) for i in range(0, len(covariances), _AT_ONCE))
        return np.concatenate([self._peaks(covariances[each], subarrays[each]) for each in pieces])

    def _peaks(self, covariances: ComplexArray, rows: IndexArray) -> FloatArray:
        scans = np.arange(len(rows))
        heard = covariances[scans[:, None, None], rows[:, :, None], rows[:, None]]
        known = self._known[rows]

        def highest(vectors: ComplexArray) -> IndexArray:
            if known.size:
                vectors = vectors - known @ (known.conj().mT @ vectors) / rows.shape[1]
            power = np.vecdot(vectors.mT, (heard @ vectors).mT).real
            best: IndexArray = (power / (np.vecdot(vectors.mT, vectors.mT).real + 1e-9)).argmax(1)
            return best

        peaks = self._grid[highest(self._vectors[rows])]
        for zoom in range(_ZOOMS):
            near = peaks[:, None] + self._offsets * self._step / 2.5**zoom
            near = near.clip(self._low, self._high)
            phases = self._view.positions[rows] @ unit_vectors(near).mT
            peaks = near[scans, highest(np.exp(2j * np.pi * phases))]
        return peaks


def errors_deg(found: FloatArray, true: FloatArray) -> FloatArray:
    """Great-circle angles between directions [..., 2]."""
    chords = np.linalg.norm(unit_vectors(found) - unit_vectors(true), axis=-1)
    errors: FloatArray = np.degrees(2 * np.arcsin(np.minimum(chords / 2, 1)))
    return errors
