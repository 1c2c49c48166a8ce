"""The best K elements for each scan of a run, which the radar's choice is measured against."""

from functools import cached_property

import numpy as np

from cogradar.messages.switch import all_subarrays
from cogradar.selection.criteria import Criterion, DirectionCriterion
from cogradar.selection.search import search, shortlist
from cogradar.types import ComplexArray, FloatArray, IndexArray
from cogradar_simulator.scenario import Scenario

_ENUMERATED_PER_RUN = 20_000_000
"""A run whose scans could need more subarrays scored in all is judged against greedy search."""
_MOST_MEMBERSHIPS = 4_000_000
_FIRST_TRIED = 64
_RIDGE = 1e-6
"""It keeps a floor finite, and below the bound, where a subarray sees nothing."""
_SAME_STEERING = 0.997
"""The least power correlation between a source's steering vectors in two scans of one scene."""
_SAME_LEVEL = 10**0.1


class BestSubarrays:
    """It searches whenever the scene has changed. Scans between take the better neighbour's."""

    def __init__(self, scenario: Scenario) -> None:
        self._switch, self._most = scenario.radar.wiring(), _ENUMERATED_PER_RUN // scenario.scans
        self.methods: set[str] = set()

    def __call__(
        self, criterion: Criterion, vectors: ComplexArray, snr: FloatArray
    ) -> tuple[IndexArray, FloatArray]:
        """The subarrays [S, K] and their costs [S], for S scenes with steering `vectors`."""
        keys = _key_scans(vectors, snr)
        found = [self._search(criterion[key]) for key in keys]
        self.methods.update(method for _, method in found)
        scans = np.arange(len(vectors))
        after = np.searchsorted(keys, scans)
        candidates = np.array([subarray for subarray, _ in found])[np.c_[after - 1, after].clip(0)]
        costs = criterion(candidates)
        return candidates[scans, costs.argmin(axis=1)], costs.min(axis=1)

    def _search(self, scene: Criterion) -> tuple[IndexArray, str]:
        switch = self._switch
        if not scene.targets:
            return search(scene, switch, self._most)
        scene = DirectionCriterion(scene.columns, scene.snr, scene.targets)
        if (subarrays := shortlist(scene, switch)) is None:
            if switch.count > self._most or switch.count * switch.elements > _MOST_MEMBERSHIPS:
                return search(scene, switch, self._most)
            floors, subarrays = _floors(scene, self._membership), all_subarrays(switch)
            likely = subarrays[
                floors.argpartition(min(_FIRST_TRIED, len(floors) - 1))[:_FIRST_TRIED]
            ]
            subarrays = np.vstack([likely, subarrays[floors < 10 ** (scene(likely).min() / 10)]])
        return subarrays[scene(subarrays).argmin()], "exhaustive"

    @cached_property
    def _membership(self) -> FloatArray:
        """[M, Q]: 1 where an element is in a subarray."""
        subarrays = all_subarrays(self._switch)
        membership = np.zeros((self._switch.elements, len(subarrays)))
        membership[subarrays.T, np.arange(len(subarrays))] = 1
        return membership


def _floors(scene: Criterion, membership: FloatArray) -> FloatArray:
    """[Q]: the targets' bounds if each were alone, which other sources can only raise.

    For one source and angle it is (1 + 1 / (p‖a‖²)) / (2 p ‖Πd‖²). That needs just three sums over
    the elements, so that a search can pass over most subarrays at little cost.
    """
    sources, floors = len(scene.snr), np.zeros(membership.shape[1])
    derivatives = scene.columns[:, sources:].reshape(scene.elements, sources, -1)
    for target in scene.targets:
        a, p = scene.columns[:, target], scene.snr[target]
        for d in derivatives[:, target].T:
            terms = [np.abs(a) ** 2, np.abs(d) ** 2, (a.conj() * d).real, (a.conj() * d).imag]
            energy, slope, real, imaginary = np.array(terms) @ membership
            spread = np.abs(slope * energy - real**2 - imaginary**2) + _RIDGE * (1 + slope * energy)
            floors += (energy + 1 / p) / (2 * p * spread)
    return floors


def _key_scans(vectors: ComplexArray, snr: FloatArray) -> list[int]:
    """The first scan, the last, and enough others that each lies between two of its own scene."""
    units = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-300)).mT
    keys = [0]
    while (key := keys[-1]) < len(units) - 1:
        alike = np.abs(np.vecdot(units[key], units[key + 1 :])) ** 2 > _SAME_STEERING
        ratios = snr[key + 1 :] / snr[key]
        same = alike.all(axis=1) & (np.maximum(ratios, 1 / ratios) < _SAME_LEVEL).all(axis=1)
        keys.append(len(units) - 1 if same.all() else key + max(int(same.argmin()), 1))
    return keys
