"""A radar's two sides as one switch, and the criterion for a scene."""

import math
from functools import lru_cache

import numpy as np

from cogradar.antennas import manifold_of
from cogradar.messages.config import RadarConfig
from cogradar.messages.switch import Pool, Switch
from cogradar.physics.manifold import Manifold
from cogradar.physics.signals import model_covariance
from cogradar.physics.sphere import Direction
from cogradar.selection.lobes import needs_guard
from cogradar.selection.pairs.criterion import Cells, Echoes, PairCriterion
from cogradar.selection.pairs.lobes import FoldGuard, LobeGrid
from cogradar.selection.search import MAX_SUBARRAYS
from cogradar.types import ComplexArray, IndexArray

_GUARDED_TARGETS = 4
"""The faintest. False lobes differ little between targets, and a stronger one sees them better."""
_BEAM_WEIGHT = 0.1
"""A beam is asked for SINR, so false lobes only decide between pairs that are nearly as good."""
_OFF_HORIZON = math.radians(0.01)
"""In a flat array's own plane every pair's bound on elevation is infinite."""


class Sides:
    """`gains` [M] are the receivers', over their noise."""

    def __init__(self, config: RadarConfig, gains: ComplexArray | None = None) -> None:
        transmit, field = config.transmit, config.field_of_view
        self.receive = manifold_of(config.array)
        self.transmit = manifold_of(transmit.array) if transmit else Manifold(np.zeros((1, 3)))
        self.receivers = len(self.receive.positions)
        self.grid = LobeGrid(self.transmit, self.receive, field.sector)
        self._angles, self._channels = field.angles, config.subarray_size * config.transmit_size
        self._examined = (
            MAX_SUBARRAYS
            if config.selector == "exhaustive"
            else self.grid.affordable(config.transmit_size, config.subarray_size)
        )
        self._gains = np.ones((self.receivers, 1)) if gains is None else gains[:, None]
        sending = transmit.wiring() if transmit else Switch.wired(1, 1)
        pools = [Pool(tuple(self.receivers + t for t in p.members), p.take) for p in sending.pools]
        whole = Switch(self.receivers + sending.elements, (*config.wiring().pools, *pools))
        self.switch = lru_cache(1)(whole.without)
        """The wiring of both sides, around these dead receivers."""

    def joined(self, transmitters: list[int], elements: list[int]) -> IndexArray:
        return np.array([*sorted(elements), *(self.receivers + t for t in sorted(transmitters))])

    def split(self, pair: IndexArray) -> tuple[list[int], list[int]]:
        """The transmitters and the receivers, both rising."""
        sends = pair >= self.receivers
        return (pair[sends] - self.receivers).tolist(), pair[~sends].tolist()

    def criterion(self, scene: Echoes, look: Direction | None = None) -> PairCriterion:
        """The loss of SINR towards `look`; without one, the targets' bound."""
        groups = self._cells(scene) if look is None else [self._beam(scene, look)]
        faintest = sorted(scene.targets, key=scene.snr.item)[:_GUARDED_TARGETS]
        guarded = faintest and needs_guard(self._channels, scene.snr[faintest], 1)
        weight = 1.0 if look is None else _BEAM_WEIGHT
        guard = self.guard(scene, faintest, weight) if guarded else None
        return PairCriterion(groups, self._jamming(scene), guard)

    def guard(self, scene: Echoes, echoes: list[int], weight: float = 1.0) -> FoldGuard:
        directions, snr = scene.directions[echoes], scene.snr[echoes]
        return FoldGuard(self.grid, directions, snr, self._jamming(scene), weight, self._examined)

    def covariance(self, scene: Echoes) -> ComplexArray:
        """[M, M]: what the scene would give on the receivers."""
        sources = np.reshape(scene.sources(), (-1, 4))
        return model_covariance(self._gains * self.receive.steering(sources[:, :2]), sources[:, 2])

    def _jamming(self, scene: Echoes) -> ComplexArray:
        if scene.jammers is None or scene.jnr is None or not len(scene.jnr):
            return np.zeros((self.receivers, 0), complex)
        vectors = self._gains * self.receive.steering(scene.jammers)
        return np.ascontiguousarray(vectors * np.sqrt(scene.jnr))

    def _beam(self, scene: Echoes, look: Direction) -> Cells:
        others = [n for n in range(len(scene.snr)) if n not in scene.targets]
        directions = np.vstack([scene.directions[others].reshape(-1, 2), look])[None]
        powers = np.append(scene.snr[others], 1.0)[None]
        heard = self._gains * self.receive.steering(directions) * np.sqrt(powers)
        sent = self.transmit.steering(directions)
        return Cells(sent.copy(), heard.copy(), powers, np.zeros(powers.shape, bool))

    def _cells(self, scene: Echoes) -> list[Cells]:
        """The cells that hold a target, grouped by their number of echoes."""
        count = len(scene.snr)
        numbers = list(range(count) if scene.cells is None else scene.cells)
        by_size: dict[int, list[list[int]]] = {}
        for number in sorted({numbers[n] for n in scene.targets}):
            echoes = [n for n in range(count) if numbers[n] == number]
            by_size.setdefault(len(echoes), []).append(echoes)
        wanted, directions = np.zeros(count, bool), np.array(scene.directions, float)
        wanted[list(scene.targets)] = True
        if self._angles == 2:
            directions[np.abs(directions[:, 1]) < _OFF_HORIZON, 1] = _OFF_HORIZON
        groups = []
        for cells in map(np.array, by_size.values()):
            sent = self.transmit.columns(directions[cells], self._angles)
            heard = self._gains * self.receive.columns(directions[cells], self._angles)
            snr = scene.snr[cells].astype(float)
            groups.append(Cells(sent.copy(), heard.copy(), snr, wanted[cells]))
        return groups
