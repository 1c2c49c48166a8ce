"""A pair that can tell a target from its false lobes, in angle and in speed.

Kt transmitters that take turns sample each target's Doppler phase Kt times more slowly. A speed
that is wrong by k folds fits every single channel, and differs only by the phase 2π k n / Kt on
the n-th turn. Across the transmitters that ramp can pass for another angle θ′. The squared
correlation with the true echo is a product of the two sides' patterns,

    ρ²(θ′, k) ∝ |Σₙ aₙ(θ)* aₙ(θ′) exp(−j 2π k n / Kt)|² · |aᵣ(θ)ᴴ Q⁻¹ aᵣ(θ′)|²,

and an echo with the total SNR g has the expected log likelihood ratio g² / (1 + g) · (1 − ρ²)
against it. A pair's penalty is the number of dB by which that falls short of `NEEDED_EVIDENCE` at
its worst lobe. It must have no ceiling, since pairs differ far more in aperture than a receive
array's subarrays do, and the widest can be wholly ambiguous.
"""

import itertools
import math
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np

from cogradar.algebra import add_scaled, inner, orthonormalise, squared, zeros
from cogradar.compiling import compilable, compiled
from cogradar.lazy import lazy
from cogradar.physics.geometry import principal_axes
from cogradar.physics.manifold import Manifold
from cogradar.physics.sphere import Sector
from cogradar.selection.criteria import TIE_DB
from cogradar.selection.lobes import NEEDED_EVIDENCE
from cogradar.types import BoolArray, ComplexArray, FloatArray, IndexArray

_POINTS_PER_BEAM = 12
_MAX_GRID_VALUES = 3_000_000
"""Past this many steering values, the grid gets fewer rows of elevation, and then fewer columns."""
_FINEST = 1e-3
"""The least 1 − ρ² that the grid resolves."""
_ORDERS = 12
"""The most firing orders that are tried. With more transmitters than this, any shuffle is good."""
_MOST_PRODUCTS = 20_000_000
"""For one target and one list of pairs. It bounds the time that a large radar takes."""
_FEWEST_PAIRS = 4


class LobeGrid:
    """Both sides' steering vectors over the field of view, in rows of one elevation."""

    def __init__(self, transmit: Manifold, receive: Manifold, field: Sector) -> None:
        self.transmit, self.receive = transmit, receive
        sides = transmit.positions, receive.positions
        length, width = np.sum([principal_axes(each[:, :2])[1] for each in sides], axis=0)
        height = sum(np.ptp(each[:, 2]) for each in sides)
        (left, right), (low, high) = field
        most = _MAX_GRID_VALUES // sum(map(len, sides))
        self.columns = min(_points(right - left, length), most)
        rows = min(_points(high - low, max(width, height)), most // self.columns)
        across = np.linspace(left, right, self.columns)
        upward = np.linspace(low, high, rows) if rows > 1 else [(low + high) / 2]
        self._directions = np.stack(np.meshgrid(across, upward), axis=-1).reshape(-1, 2)
        self._middle = np.array([[(left + right) / 2, (low + high) / 2]])
        self._order = lru_cache(4096)(self._best_order)

    @lazy
    def sent(self) -> ComplexArray:
        """[Mt, G]."""
        return np.ascontiguousarray(self.transmit.steering(self._directions))

    @lazy
    def heard(self) -> ComplexArray:
        """[M, G]."""
        return np.ascontiguousarray(self.receive.steering(self._directions))

    def affordable(self, transmitters: int, receivers: int) -> int:
        """How many pairs of these sizes can have their lobes examined in real time."""
        products = len(self._directions) * (transmitters**2 + receivers)
        return max(_MOST_PRODUCTS // products, _FEWEST_PAIRS)

    def firing_order(self, transmitters: Iterable[int]) -> list[int]:
        """The order with the lowest lobe at a wrong fold, for a target in mid view."""
        return list(self._order(tuple(sorted(transmitters))))

    def _best_order(self, transmitters: tuple[int, ...]) -> tuple[int, ...]:
        orders = np.array(transmitters)[_turns(len(transmitters))]
        if len(orders) == 1:
            return tuple(orders[0].tolist())
        outward = self.transmit.steering(self._middle)
        inward = _patterns(self.receive.steering(self._middle), self.heard)[0, 0]
        lobes = [(_patterns(outward[o], self.sent[o])[0, 1] * inward).max() for o in orders]
        return tuple(orders[np.round(lobes, 6).argmin()].tolist())


class FoldGuard:
    """For targets at `directions` [T, 2] with `snr` [T], beside `jamming` [M, J].

    The penalties are multiplied by `weight`. Of one list, it examines the `most` best pairs.
    """

    def __init__(
        self,
        grid: LobeGrid,
        directions: FloatArray,
        snr: FloatArray,
        jamming: ComplexArray,
        weight: float,
        most: int,
    ) -> None:
        self._grid, self._snr, self._jamming, self._weight = grid, snr, jamming, weight
        self._most = most
        self._outward = grid.transmit.steering(directions)
        inward = grid.receive.steering(directions)
        self._inward = np.ascontiguousarray(inward.T)
        # The main lobe is no false one, nor is a lobe that the whole array has too.
        whole = _patterns(self._outward, grid.sent, 1) * _patterns(inward, grid.heard, 1)
        self._false = whole[:, 0] < 0.5
        self._sent: dict[tuple[int, ...], tuple[FloatArray, FloatArray]] = {}

    def penalise(self, costs: FloatArray, pairs: IndexArray, margin_db: float) -> None:
        """Add the penalties to `costs` [Q] of `pairs` [Q, K + Kt], in place.

        A pair gets only as much of its penalty as puts it over `margin_db` behind the best.
        """
        best, receivers = math.inf, len(self._jamming)
        order = costs.argsort(kind="stable")
        for q in order[: self._most]:
            if costs[q] > best + margin_db:
                break
            pair = pairs[q].tolist()
            turns = self._grid.firing_order(m - receivers for m in pair if m >= receivers)
            hopeless = NEEDED_EVIDENCE * 10 ** ((costs[q] - best - margin_db) / (10 * self._weight))
            least = self.evidence(turns, [m for m in pair if m < receivers], hopeless).min()
            costs[q] += 10 * self._weight * math.log10(max(NEEDED_EVIDENCE / least, 1))
            best = min(best, costs[q])
        unseen = order[self._most :]
        costs[unseen] = np.maximum(costs[unseen], best + margin_db + 2 * TIE_DB)

    def evidence(
        self, transmitters: list[int], receivers: list[int], hopeless: float = 0.0
    ) -> FloatArray:
        """[T], against each target's worst lobe. It stops at the first that is below `hopeless`."""
        if (key := tuple(transmitters)) not in self._sent:
            vectors = self._outward[transmitters]
            gains = self._snr * _lengths(vectors)
            self._sent[key] = _patterns(vectors, self._grid.sent[transmitters]), gains
        return _evidence(
            *self._sent[key], self._inward, self._grid.heard, self._jamming,
            np.array(receivers, np.intp), self._false, self._grid.columns, hopeless,
        )  # fmt: skip


def _points(arc: float, extent: float) -> int:
    return math.ceil(arc * max(extent, 1.0) * _POINTS_PER_BEAM) + 1


@cache
def _turns(count: int) -> IndexArray:
    """Firing orders [orders, `count`] that differ in their lobes.

    Moving the turns by n → c n + d (mod `count`), with c coprime to it, only renumbers the folds.
    So up to three transmitters all orders are alike; four have 3 kinds, and five have 6.
    """
    turns, rng = np.arange(count), np.random.default_rng(0)
    if count > _ORDERS:
        return rng.permutation(count)[None]
    if count > 5:
        return np.array([turns, *(rng.permutation(count) for _ in range(_ORDERS - 1))])
    steps = [c for c in range(1, count + 1) if math.gcd(c, count) == 1]
    alike = np.array([(c * turns + d) % count for c in steps for d in range(count)])
    orders = np.array(list(itertools.permutations(turns)))
    return np.array(sorted({min(map(tuple, order[alike].tolist())) for order in orders}))


def _lengths(vectors: ComplexArray) -> FloatArray:
    """Of the columns, squared."""
    lengths: FloatArray = np.vecdot(vectors.T, vectors.T).real
    return lengths


def _patterns(vectors: ComplexArray, grid: ComplexArray, folds: int = 2) -> FloatArray:
    """ρ² [T, `folds`, G] between `vectors` [K, T] and `grid` [K, G], whose rows take turns.

    The first pattern is at the right fold, and the second is the highest at any wrong one.
    """
    turns = len(vectors)
    ramps = np.exp(-2j * np.pi / turns * np.outer(range(turns if folds > 1 else 1), range(turns)))
    beams = (vectors.T.conj()[:, None] * ramps) @ grid
    lengths = np.outer(_lengths(vectors), _lengths(grid))
    power = (beams.real**2 + beams.imag**2) / (lengths[:, None] + 1e-30)
    return np.stack([power[:, 0], power[:, 1:].max(axis=1, initial=0)][:folds], axis=1)


@compiled
def _evidence(
    sent: FloatArray,
    gains: FloatArray,
    vectors: ComplexArray,
    grid: ComplexArray,
    jamming: ComplexArray,
    receivers: IndexArray,
    false: BoolArray,
    columns: int,
    hopeless: float,
) -> FloatArray:
    """Q⁻¹ = I − UUᴴ, where U is the first K rows of an orthonormal basis of [B; I]."""
    size, jammers, points = len(receivers), jamming.shape[1], grid.shape[1]
    basis, lengths, beam = zeros(jammers, size + jammers), np.zeros(points), zeros(1, points)[0]
    for m in receivers:
        for g in range(points):
            lengths[g] += squared(grid[m, g])
    for j in range(jammers):
        for k in range(size):
            basis[j, k] = jamming[receivers[k], j]
        basis[j, size + j] = 1.0
        orthonormalise(basis, j)
        _steer(basis[j], grid, receivers, beam)
        for g in range(points):
            lengths[g] -= squared(beam[g])

    evidence, power, lobes = np.zeros(len(gains)), np.zeros(points), np.zeros(points)
    for t in range(len(gains)):
        own, weights = zeros(1, size + jammers)[0], zeros(1, size + jammers)[0]
        for k in range(size):
            own[k] = weights[k] = vectors[t, receivers[k]]
        for j in range(jammers):
            add_scaled(weights, -inner(basis[j], own), basis[j])
        _steer(weights, grid, receivers, beam)
        length = max(inner(own, weights).real, 1e-30)
        for g in range(points):
            power[g] = squared(beam[g]) / (length * max(lengths[g], 1e-30))
        gain, highest = max(gains[t] * length, 1e-30), 0.0
        for fold in range(2):
            for g in range(points):
                lobes[g] = power[g] * sent[t, fold, g]
            highest = _highest(lobes, false[t], fold > 0, columns, highest)
        evidence[t] = gain**2 / (1 + gain) * max(1 - highest, _FINEST)
        if evidence[t] < hopeless:
            return evidence[: t + 1]
    return evidence


@compilable
def _steer(
    weights: ComplexArray, grid: ComplexArray, receivers: IndexArray, beam: ComplexArray
) -> None:
    beam.fill(0)
    for k in range(len(receivers)):
        add_scaled(beam, weights[k].conjugate(), grid[receivers[k]])


@compilable
def _highest(
    lobes: FloatArray, false: BoolArray, all_false: bool, columns: int, highest: float
) -> float:
    """The highest false peak of `lobes`, which lie in rows of `columns`, if it tops `highest`."""
    for g in range(len(lobes)):
        top = lobes[g]
        if top > 0.9 * highest and (all_false or false[g]):
            column = g % columns
            left, right = lobes[g - (column > 0)], lobes[g + (column < columns - 1)]
            below = lobes[g - columns] if g >= columns else 0.0
            above = lobes[g + columns] if g + columns < len(lobes) else 0.0
            if top >= max(left, right, below, above):  # The vertex of a parabola through three.
                rise = (right - left) ** 2 / (8 * (2 * top - left - right) + 1e-30)
                highest = max(highest, top + rise * (0 < column < columns - 1))
    return highest
