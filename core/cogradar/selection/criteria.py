"""What makes a subarray good. Costs are in dB, and lower is better.

Both criteria see a subarray only through the Gram matrix of its rows of one tall matrix.
"""

import copy
import math

import numpy as np

from cogradar.messages.switch import Switch
from cogradar.selection.costs import subarray_costs
from cogradar.selection.exchanges import swap_costs, thin
from cogradar.selection.lobes import LobeGuard
from cogradar.types import ComplexArray, FloatArray, IndexArray

TIE_DB = 1e-6
"""Subarrays whose costs differ by less are equally good."""


class Criterion:
    """The cost of any subarray in one scene, or in a batch of scenes [...]."""

    guard: LobeGuard | None = None
    exact_within_db = 0.0
    """Of more than two subarrays, one that is further behind the best may lack its penalty."""

    def __init__(self, columns: ComplexArray, snr: FloatArray, targets: list[int]) -> None:
        *self._batch, self.elements, width = columns.shape
        self.columns, self.snr, self.targets = columns, snr, targets
        scenes = math.prod(self._batch)
        self._scenes = (
            np.ascontiguousarray(columns).reshape(scenes, self.elements, width),
            np.array(snr, float).reshape(scenes, snr.shape[-1]),
            np.array(targets, np.intp),
        )

    def __call__(self, subarrays: IndexArray, guarded: bool = True) -> FloatArray:
        """The costs [..., Q] of `subarrays` [Q, K], or of each scene's own [..., Q, K]."""
        *_, count, size = subarrays.shape
        added = np.array(subarrays, np.intp, order="C").reshape(-1, count, size)
        costs = subarray_costs(*self._scenes, added)
        if self.guard and guarded:
            self.guard.penalise(costs, added, self.exact_within_db if count > 2 else math.inf)
        return costs.reshape(*self._batch, count)

    def unguarded(self) -> "Criterion":
        """The same costs, with no penalty for false lobes."""
        plain = copy.copy(self)
        plain.guard = None
        return plain

    def thinned(self, switch: Switch) -> IndexArray:
        """In one scene, what is left once the least useful elements have gone, one at a time."""
        surplus, members = switch.surplus.copy(), switch.members.copy()
        return thin(*self._only_scene(), switch.pool_of, surplus, members)

    def best_swap(
        self, switch: Switch, subarray: IndexArray, guarded: bool = True
    ) -> tuple[IndexArray, float]:
        """In one scene, the best subarray that is one swap from `subarray`, and its cost.

        The cost is infinite if the switch has no such subarray.
        """
        costs = swap_costs(*self._only_scene(), switch.pool_of, subarray)
        if self.guard and guarded and (allowed := costs < math.inf).any():
            places, added = allowed.nonzero()
            swapped = np.where(
                np.arange(len(subarray)) == places[:, None], added[:, None], subarray
            )
            self.guard.penalise(costs := costs[None, allowed], swapped[None], 0.0)
            best = np.sort(swapped[costs.argmin()])
            return best, float(self(best[None])[0])
        best, (place, element) = subarray.copy(), divmod(int(costs.argmin()), self.elements)
        best[place] = element
        best.sort()
        return best, float(costs[place, element])

    def _only_scene(self) -> tuple[ComplexArray, FloatArray, IndexArray]:
        columns, snr, targets = self._scenes
        return columns[0], snr[0], targets

    def __getitem__(self, scene: int) -> "Criterion":
        return Criterion(self.columns[scene], self.snr[scene], self.targets)

    def shortlist(self, members: IndexArray, size: int) -> IndexArray | None:
        """A few subarrays of `members` that include the best but for penalties, if known."""
        return None


class DirectionCriterion(Criterion):
    """The trace of the targets' Cramér-Rao bound, with the other sources as nuisance.

    `columns` is `Manifold.columns`, and `snr` [..., N]; `targets` indexes N.
    """

    def __init__(
        self,
        columns: ComplexArray,
        snr: FloatArray,
        targets: list[int],
        guard: LobeGuard | None = None,
    ) -> None:
        super().__init__(columns, snr, targets)
        self.guard = guard

    def shortlist(self, members: IndexArray, size: int) -> IndexArray | None:
        """For one angle of one source, on equally loud elements, the bound falls as their
        phase slopes spread.

        The widest spread of K numbers out of M takes the i lowest and the K − i highest.
        """
        if self.columns.shape[1:] != (2,):
            return None
        vector, derivative = self.columns[members].T
        if np.ptp(levels := np.abs(vector)) > 1e-9 * levels[0]:
            return None
        if np.ptp((slopes := derivative / vector).real) > 1e-9:
            return None
        order = members[np.argsort(slopes.imag.round(9), kind="stable")]
        return np.sort(order[np.arange(size) - np.arange(size + 1)[:, None]], axis=1)


class SinrCriterion(Criterion):
    """The loss of output SINR towards `look` [..., M], with the best weights.

    `interferers` is [..., M, N], and `inr` [..., N] is their power over noise.
    """

    def __init__(self, look: ComplexArray, interferers: ComplexArray, inr: FloatArray) -> None:
        scaled = interferers * np.sqrt(inr)[..., None, :]
        super().__init__(np.concatenate([scaled, look[..., None]], axis=-1), inr, [])


def first_best(costs: FloatArray) -> IndexArray:
    """The index of the lowest of `costs` [..., Q]. Ties go to the first, whatever the rounding."""
    best: IndexArray = (costs <= costs.min(axis=-1, keepdims=True) + TIE_DB).argmax(axis=-1)
    return best
