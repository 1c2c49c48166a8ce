"""The bound and the SINR of a pair, whose virtual elements are the product of its two sides.

An echo reaches the virtual array as a = aₜ ⊗ aᵣ, with the derivative dₜ ⊗ aᵣ + aₜ ⊗ dᵣ. A noise
jammer is independent from one transmitter's turn to the next, so noise and jamming have the
covariance I ⊗ Q, with Q that of the receivers. Every inner product then factors,

    (x ⊗ y)ᴴ (I ⊗ Q)⁻¹ (x′ ⊗ y′) = (xᴴx′) (yᴴQ⁻¹y′),

and the virtual array's Gram matrix follows from Kt + K rows, not Kt · K.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cogradar.algebra import FIRST, add_outer, eliminate, zeros
from cogradar.beamforming.mvdr import optimal_gain
from cogradar.compiling import compilable, compiled
from cogradar.messages.switch import Switch
from cogradar.physics.bounds import invert_fisher
from cogradar.selection.criteria import Criterion, first_best
from cogradar.selection.pairs.lobes import FoldGuard
from cogradar.types import BoolArray, ComplexArray, FloatArray, IndexArray

_AFRESH_EVERY = 32
"""So that rounding does not build up in a Gram matrix that is updated."""


@dataclass(frozen=True)
class Echoes:
    """The scene that a pair is chosen for."""

    directions: FloatArray
    """[N, 2]."""
    snr: FloatArray
    """[N], on one virtual element, after integration in range and Doppler."""
    targets: Sequence[int]
    """Indices into N. The other echoes are nuisance for the bound, and interference for SINR."""
    cells: Sequence[int] | IndexArray | None = None
    """[N]: echoes with the same number share a range-Doppler cell. By default none do."""
    jammers: FloatArray | None = None
    """[J, 2]."""
    jnr: FloatArray | None = None
    """[J], on one receiver."""

    def sources(self) -> list[tuple[float, float, float, bool]]:
        """The echoes and then the jammers: azimuth, elevation, power, and whether a target."""
        rows = np.column_stack([self.directions, self.snr]).tolist()
        if self.jammers is not None and self.jnr is not None:
            rows += np.column_stack([self.jammers, self.jnr]).tolist()
        return [(az, el, power, n in self.targets) for n, (az, el, power) in enumerate(rows)]


class Cells(NamedTuple):
    """C range-Doppler cells with n echoes each. The columns are [A D], or [B a] for SINR."""

    transmit: ComplexArray  # [C, Mt, columns]
    receive: ComplexArray  # [C, M, columns]
    snr: FloatArray  # [C, n]
    wanted: BoolArray  # [C, n]: the targets; none for SINR


class PairCriterion(Criterion):
    """The targets' bounds summed over the cells, or the loss of SINR, in dB.

    `jamming` [M, J] is the jammers' steering vectors times their amplitudes.
    """

    def __init__(
        self, groups: list[Cells], jamming: ComplexArray, folds: FoldGuard | None = None
    ) -> None:
        self.groups, self.jamming, self.folds = groups, jamming, folds
        self.elements = len(jamming) + groups[0].transmit.shape[1]

    def __call__(self, subarrays: IndexArray, guarded: bool = True) -> FloatArray:
        margin_db = self.exact_within_db if len(subarrays) > 2 else math.inf
        pairs = np.array(subarrays, np.intp, order="C")
        costs: FloatArray = 10 * np.log10(self.by_cell(pairs).sum(axis=0))
        if self.folds and guarded:
            self.folds.penalise(costs, pairs, margin_db)
        return costs

    def thinned(self, switch: Switch) -> IndexArray:
        pair, surplus = switch.members, switch.surplus.copy()
        while len(spare := pair[surplus[switch.pool_of[pair]] > 0]):
            dropped = spare[first_best(self(self._without(pair, spare), guarded=False))]
            pair = pair[pair != dropped]
            surplus[switch.pool_of[dropped]] -= 1
        return pair

    def best_swap(
        self, switch: Switch, subarray: IndexArray, guarded: bool = True
    ) -> tuple[IndexArray, float]:
        allowed = switch.pool_of[subarray, None] == switch.pool_of
        allowed[:, subarray] = False
        places, added = allowed.nonzero()
        if not len(added):
            return subarray, math.inf
        swapped = np.column_stack([self._without(subarray, subarray[places]), added])
        costs = self(swapped, guarded)
        return np.sort(swapped[costs.argmin()]), float(costs.min())

    @staticmethod
    def _without(subarray: IndexArray, dropped: IndexArray) -> IndexArray:
        kept = subarray != dropped[:, None]
        rest: IndexArray = np.broadcast_to(subarray, kept.shape)[kept]
        return rest.reshape(len(dropped), -1)

    def by_cell(self, pairs: IndexArray) -> FloatArray:
        """The linear costs [cells, Q] of `pairs` [Q, K + Kt], without penalties."""
        return np.concatenate([_costs(*cells, self.jamming, pairs) for cells in self.groups])


@compiled
def _costs(
    transmit: ComplexArray,
    receive: ComplexArray,
    snr: FloatArray,
    wanted: BoolArray,
    jamming: ComplexArray,
    pairs: IndexArray,
) -> FloatArray:
    (receivers, jammers), width, echoes = jamming.shape, receive.shape[2], snr.shape[1]
    angles, end = width // echoes - 1, jammers + width
    sent, gram = zeros(width, width), zeros(width, width)
    summed, heard = zeros(end, end), zeros(end, end)
    outward, inward = zeros(transmit.shape[1], width), zeros(receivers, end)
    costs, scratch = np.zeros((len(snr), len(pairs))), zeros(echoes, echoes)
    for cell in range(len(snr)):
        for t, i in np.ndindex(outward.shape):
            outward[t, i] = transmit[cell, t, i].conjugate()
        for m, i in np.ndindex(inward.shape):
            entry = jamming[m, i] if i < jammers else receive[cell, m, i - jammers]
            inward[m, i] = entry.conjugate()
        for q in range(len(pairs)):
            # Neighbours in a list of swaps, or of all pairs, differ in few places.
            afresh = q % _AFRESH_EVERY == 0
            if afresh:
                sent.fill(0)
                summed.fill(0)
            for k in range(pairs.shape[1]):
                if afresh or pairs[q, k] != pairs[q - 1, k]:
                    for back in range(1 if afresh else 2):
                        m, sign = pairs[q - back, k], 1.0 - 2 * back
                        if m < receivers:
                            add_outer(summed, sign, inward[m])
                        else:
                            add_outer(sent, sign, outward[m - receivers])
            for i, j in np.ndindex(heard.shape):
                heard[i, j] = summed[i, j]
            for j in range(jammers):
                heard[j, j] += 1.0
            eliminate(heard, FIRST, jammers, end, 1.0)  # This leaves [A D]ᴴ Q⁻¹ [A D].
            _virtual_gram(sent, heard, echoes, gram)
            if not angles:
                costs[cell, q] = 1 / optimal_gain(gram)
                continue
            invert_fisher(gram, snr[cell], scratch)
            for i in range(echoes, width):
                costs[cell, q] += wanted[cell, (i - echoes) // angles] * abs(gram[i, i].real)
    return costs


@compilable
def _virtual_gram(sent: ComplexArray, heard: ComplexArray, echoes: int, gram: ComplexArray) -> None:
    """From each side's Gram matrix of [A D], the last block of `heard`, by the product rule."""
    width = len(gram)
    angles, skip = max(width // echoes - 1, 1), len(heard) - width
    for i in range(width):
        a = i if i < echoes else (i - echoes) // angles  # The steering vector that i belongs to.
        for j in range(width):
            b = j if j < echoes else (j - echoes) // angles
            entry = sent[i, j] * heard[skip + a, skip + b]
            if i != a:
                entry += sent[a, j] * heard[skip + i, skip + b]
            if j != b:
                entry += sent[i, b] * heard[skip + a, skip + j]
            if i != a and j != b:
                entry += sent[a, b] * heard[skip + i, skip + j]
            gram[i, j] = entry
