"""Both sides' patterns, finely enough to give any lobe's height, and the transmitters' order.

Kt transmitters that take turns sample each target's Doppler phase Kt times more slowly. A speed
that is wrong by k folds fits every single channel, and differs only by the phase 2π k n / Kt in
slot n. Across the transmitters that ramp can pass for another angle.
"""

import itertools
import math
from collections.abc import Iterable
from functools import cache

import numpy as np

from cogradar.lazy import lazy
from cogradar.physics.geometry import principal_axes
from cogradar.physics.manifold import Manifold
from cogradar.physics.sphere import Sector
from cogradar.types import ComplexArray, FloatArray, IndexArray

_POINTS_PER_BEAM = 12
"""A parabola through three then gives a lobe's height to a thousandth."""
_MAX_VALUES = 3_000_000
"""Past this many steering values, the grid gets fewer rows of elevation, and then fewer columns."""
_ORDERS = 12
"""The most firing orders that are tried. With more transmitters than this, any shuffle is good."""


class LobeGrid:
    """Over the field of view, in rows of one elevation."""

    def __init__(self, transmit: Manifold, receive: Manifold, field: Sector) -> None:
        self.transmit, self.receive = transmit, receive
        sides = transmit.positions, receive.positions
        length, width = np.sum([principal_axes(each[:, :2])[1] for each in sides], axis=0)
        height = sum(np.ptp(each[:, 2]) for each in sides)
        (left, right), (low, high) = field
        most = _MAX_VALUES // sum(map(len, sides))
        self.columns = min(_points(right - left, length), most)
        rows = min(_points(high - low, max(width, height)), most // self.columns)
        across = np.linspace(left, right, self.columns)
        upward = np.linspace(low, high, rows) if rows > 1 else [(low + high) / 2]
        self.directions = np.stack(np.meshgrid(across, upward), axis=-1).reshape(-1, 2)
        self._middle = np.array([[(left + right) / 2, (low + high) / 2]])
        self._orders: dict[tuple[int, ...], list[int]] = {}

    @lazy
    def sent(self) -> ComplexArray:
        """[Mt, G]."""
        return np.ascontiguousarray(self.transmit.steering(self.directions))

    @lazy
    def heard(self) -> ComplexArray:
        """[M, G]."""
        return np.ascontiguousarray(self.receive.steering(self.directions))

    def firing_order(self, transmitters: Iterable[int]) -> list[int]:
        """The order in which a wrong fold looks least like another angle, in mid view."""
        if (key := tuple(sorted(transmitters))) not in self._orders:
            orders, lobes = np.array(key)[_orders(len(key))], [0.0]
            if len(orders) > 1:
                outward = self.transmit.steering(self._middle)
                inward = patterns(self.receive.steering(self._middle), self.heard, 1)[0, 0]
                lobes = [
                    (patterns(outward[o], self.sent[o], 2)[0, 1] * inward).max() for o in orders
                ]
            self._orders[key] = orders[np.round(lobes, 6).argmin()].tolist()
        return list(self._orders[key])


def _points(arc: float, extent: float) -> int:
    return math.ceil(arc * max(extent, 1.0) * _POINTS_PER_BEAM) + 1


@cache
def _orders(count: int) -> IndexArray:
    """Firing orders [orders, `count`] that differ in their lobes.

    Moving the slots by n → c n + d (mod `count`), with c coprime to it, only renumbers the folds.
    So up to three transmitters all orders are alike; four have 3 kinds, and five have 6.
    """
    slots, rng = np.arange(count), np.random.default_rng(0)
    if count > _ORDERS:
        return rng.permutation(count)[None]
    if count > 5:
        return np.array([slots, *(rng.permutation(count) for _ in range(_ORDERS - 1))])
    steps = [c for c in range(1, count + 1) if math.gcd(c, count) == 1]
    alike = np.array([(c * slots + d) % count for c in steps for d in range(count)])
    orders = np.array(list(itertools.permutations(slots)))
    return np.array(sorted({min(map(tuple, order[alike].tolist())) for order in orders}))


def patterns(vectors: ComplexArray, grid: ComplexArray, folds: int) -> FloatArray:
    """ρ² [T, `folds`, G] between `vectors` [K, T] and `grid` [K, G], whose rows take turns.

    The first pattern is at the right fold, and the second is the highest at any wrong one.
    """
    slots = np.arange(len(vectors))
    ramps = np.exp(-2j * np.pi / len(slots) * np.outer(slots if folds > 1 else 0, slots))
    beams = (vectors.T.conj()[:, None] * ramps) @ grid
    lengths = np.outer(np.vecdot(vectors.T, vectors.T).real, np.vecdot(grid.T, grid.T).real)
    power = (beams.real**2 + beams.imag**2) / (lengths[:, None] + 1e-30)
    return np.stack([power[:, 0], power[:, 1:].max(axis=1, initial=0)][:folds], axis=1)
