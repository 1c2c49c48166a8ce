"""What makes a subarray good. Costs are in dB, and lower is better.

Both criteria see a subarray only through the Gram matrix of its rows of one tall matrix. A Gram
matrix is a sum over elements, so adding, dropping or swapping one costs the same for any K.
"""

import math

import numpy as np

from cogradar.algebra import zeros
from cogradar.beamforming.mvdr import optimal_gain
from cogradar.compiling import compiled
from cogradar.physics.bounds import invert_fisher
from cogradar.selection.lobes import LobeGuard
from cogradar.types import ComplexArray, FloatArray, IndexArray

TIE_DB = 1e-6
"""Subarrays whose costs differ by less are equally good."""
_NO_ELEMENTS: IndexArray = np.zeros(0, np.intp)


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
        costs = _costs(*self._scenes, _NO_ELEMENTS, _NO_ELEMENTS, added)
        if self.guard and guarded:
            self.guard.penalise(costs, added, self.exact_within_db if count > 2 else math.inf)
        return costs.reshape(*self._batch, count)

    def exchanged(self, subarray: IndexArray, dropped: IndexArray, added: IndexArray) -> FloatArray:
        """In one scene, the costs [Q] of `subarray` less `dropped` [Q] plus `added` [Q, 0|1]."""
        costs = _costs(*self._scenes, subarray, dropped, added[None])
        if self.guard and added.shape[1]:
            swapped = np.where(subarray == dropped[:, None], added, subarray)
            self.guard.penalise(costs, swapped[None], 0.0)
        only: FloatArray = costs[0]
        return only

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


@compiled
def _add_row(gram: ComplexArray, columns: ComplexArray, element: int, sign: float) -> None:
    for i in range(len(gram)):
        factor = sign * columns[element, i].conjugate()
        for j in range(len(gram)):
            gram[i, j] += factor * columns[element, j]


@compiled
def _costs(
    columns: ComplexArray,
    snr: FloatArray,
    targets: IndexArray,
    common: IndexArray,
    dropped: IndexArray,
    added: IndexArray,
) -> FloatArray:
    """Costs [B, Q] of the `common` elements, less `dropped` [Q or 0], plus `added` [B or 1, Q, K].

    With `targets` the cost is their bound; with none, the loss of SINR.
    """
    width, sources = columns.shape[2], snr.shape[1]
    gram, scratch = zeros(width, width), zeros(sources, sources)
    costs = np.zeros((len(columns), added.shape[1]))
    for scene in range(len(columns)):
        rows, powers, own = columns[scene], snr[scene], added[scene % len(added)]
        base = zeros(width, width)
        for k in range(len(common)):
            _add_row(base, rows, common[k], 1.0)
        for q in range(len(own)):
            for i in range(width):
                for j in range(width):
                    gram[i, j] = base[i, j]
            if len(dropped):
                _add_row(gram, rows, dropped[q], -1.0)
            for k in range(own.shape[1]):
                _add_row(gram, rows, own[q, k], 1.0)
            if not len(targets):
                costs[scene, q] = -10 * math.log10(optimal_gain(gram))
                continue
            invert_fisher(gram, powers, scratch)
            angles, total = width // sources - 1, 0.0
            for k in range(len(targets) * angles):
                i = sources + targets[k // angles] * angles + k % angles
                total += abs(gram[i, i].real)
            costs[scene, q] = 10 * math.log10(total)
    return costs
