"""A subarray that can see a jump.

The subarray with the least bound is two tight clusters, whose false lobes are nearly as high as its
true one. A source that jumps onto one of them looks unmoved. Against a lobe with the squared
correlation ρ², L snapshots give an expected log likelihood ratio of

    L (K·snr)² / (1 + K·snr) · (1 − ρ²).

A subarray pays a penalty for the share by which its worst lobe falls short of `NEEDED_EVIDENCE`.
"""

import math

import numpy as np

from cogradar.algebra import add_scaled, squared, zeros
from cogradar.compiling import compilable, compiled
from cogradar.physics.view import View
from cogradar.types import ComplexArray, FloatArray, IndexArray

NEEDED_EVIDENCE = 20.0
"""A track's prior is worth about 14, and the ratio scatters by the root of twice its mean."""
PENALTY_DB = 3.0
"""For a lobe that cannot be told apart at all."""
_FINEST = 1e-3
"""The least 1 − ρ² that the grid resolves."""


def needs_guard(size: int, snr: FloatArray, snapshots: float) -> bool:
    """Whether any target is so faint that a subarray of this `size` could fall short.

    `snr` is each target's mean over the elements.
    """
    return bool(snapshots * size * snr.min() * _FINEST < NEEDED_EVIDENCE)


class LobeGuard:
    """For targets with the steering `vectors` [..., M, T] in a view that has a `fine_grid`."""

    def __init__(
        self, view: View, vectors: ComplexArray, snr: FloatArray, snapshots: float
    ) -> None:
        assert view.fine_grid is not None
        grid, powers = view.fine_grid, view.fine_powers
        self._grid, self._snapshots = grid, float(snapshots)
        self._vectors = np.ascontiguousarray(vectors.reshape(-1, *vectors.shape[-2:]))
        self._snr = np.array(snr, float, order="C").reshape(len(self._vectors), -1)
        self._powers = powers

    def penalise(self, costs: FloatArray, subarrays: IndexArray, margin_db: float) -> None:
        """Add the penalties to `costs` [B, Q] of `subarrays` [B or 1, Q, K], in place.

        A subarray that is over `margin_db` behind the best even without its penalty is left so.
        """
        _penalise(
            self._grid, self._powers, self._vectors, self._snr, self._snapshots,
            subarrays, costs, costs.argsort(axis=-1), margin_db,
        )  # fmt: skip


@compiled
def _penalise(
    grid: ComplexArray,
    powers: FloatArray,
    vectors: ComplexArray,
    snr: FloatArray,
    snapshots: float,
    subarrays: IndexArray,
    costs: FloatArray,
    order: IndexArray,
    margin_db: float,
) -> None:
    points, size, targets = grid.shape[1], subarrays.shape[2], snr.shape[1]
    pattern, lengths, heights = zeros(1, points)[0], np.zeros(points), np.zeros(points)
    for scene in range(len(costs)):
        best = math.inf
        for q in order[scene]:
            if costs[scene, q] > best + margin_db:
                break
            least = NEEDED_EVIDENCE
            for t in range(targets):
                length = 1e-300
                for g in range(points):
                    pattern[g], lengths[g] = 0, 1e-300 if len(powers) else size
                for m in subarrays[scene % len(subarrays), q]:
                    add_scaled(pattern, vectors[scene, m, t].conjugate(), grid[m])
                    length += squared(vectors[scene, m, t])
                    for g in range(points if len(powers) else 0):
                        lengths[g] += powers[m, g]
                for g in range(points):
                    heights[g] = squared(pattern[g]) / (length * lengths[g])
                highest, gain = 0.0, length * snr[scene, t]
                for g in range(points):
                    top = heights[g]
                    if top > 0.9 * highest:
                        left, right = heights[max(g - 1, 0)], heights[min(g + 1, points - 1)]
                        if top >= max(left, right) and _is_false(vectors[scene], t, grid, g):
                            # The vertex of a parabola through the three.
                            rise = (right - left) ** 2 / (8 * (2 * top - left - right) + 1e-30)
                            highest = max(highest, top + rise * (0 < g < points - 1))
                least = min(least, snapshots * gain**2 / (1 + gain) * max(1 - highest, 0.0))
            costs[scene, q] += PENALTY_DB * (1 - least / NEEDED_EVIDENCE)
            best = min(best, costs[scene, q])


@compilable
def _is_false(vectors: ComplexArray, target: int, grid: ComplexArray, point: int) -> bool:
    """The main lobe is no false one, nor is a lobe that the whole array has too."""
    shared, own, other = 0j, 0.0, 0.0
    for m in range(len(grid)):
        shared += vectors[m, target].conjugate() * grid[m, point]
        own, other = own + squared(vectors[m, target]), other + squared(grid[m, point])
    return squared(shared) < own * other / 2
