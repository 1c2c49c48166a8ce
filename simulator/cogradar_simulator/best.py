"""The best K elements for each scan of a run, which the radar's choice is measured against."""

import numpy as np

from cogradar.selection.criteria import Criterion
from cogradar.selection.search import search
from cogradar.types import ComplexArray, FloatArray, IndexArray
from cogradar_simulator.scenario import Scenario

_ENUMERATED_PER_RUN = 20_000_000
"""A run whose scans could need more subarrays scored in all is judged against greedy search."""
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
        found = [search(criterion[key], self._switch, self._most) for key in keys]
        self.methods.update(method for _, method in found)
        scans = np.arange(len(vectors))
        after = np.searchsorted(keys, scans)
        candidates = np.array([subarray for subarray, _ in found])[np.c_[after - 1, after].clip(0)]
        costs = criterion(candidates)
        return candidates[scans, costs.argmin(axis=1)], costs.min(axis=1)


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
