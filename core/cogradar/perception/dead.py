"""Elements that have stopped hearing."""

import numpy as np

from cogradar.perception.fitting import Observation
from cogradar.perception.scene import Scene

SILENT = 1e-8
"""Of the mean power. An element with less is dead, whatever the scene."""
_FAINT = 0.05
"""Of the others' noise. It takes a few snapshots to be sure of that."""
_SURE_SNAPSHOTS = 10
_SIGMAS = 4.5


class DeadElements:
    """A silent element puts out next to nothing. A deaf one puts out noise, but no signal."""

    def __init__(self) -> None:
        self._silent: set[int] = set()
        self._deaf: set[int] = set()
        self.all: frozenset[int] = frozenset()

    def note_silence(self, scan: Observation) -> None:
        """Find the silent elements of a scan before anything is made of it."""
        powers = scan.covariance.diagonal().real
        self._silent.update(scan.aperture.elements[powers < SILENT].tolist())
        self.all = frozenset(self._silent | self._deaf)

    def review(self, scan: Observation, scene: Scene) -> bool:
        """Judge every element of `scan` by the `scene` of the live ones. True on a change."""
        elements, powers = scan.aperture.elements, scan.covariance.diagonal().real
        floor = _FAINT * scene.fit.noise * (scan.snapshots >= _SURE_SNAPSHOTS)
        silent = powers < max(floor, SILENT)
        self._silent.difference_update(scan.aperture.rows)
        self._silent.update(elements[silent].tolist())
        if scene.fit.size and not scene.cluttered:
            self._judge_hearing(scan, scene)
        before, self.all = self.all, frozenset(self._silent | self._deaf)
        return self.all != before

    def _judge_hearing(self, scan: Observation, scene: Scene) -> None:
        """Regress each element on what the sources should put there, for the size of its gain."""
        fit, elements = scene.fit, scan.aperture.elements
        live = [row for row, element in enumerate(scan.aperture.rows) if element not in self.all]
        vectors = scan.aperture.steering(fit.directions)
        due = np.vecdot(vectors, vectors @ fit.outputs).real + 1e-30
        gains = np.abs(np.vecdot(vectors, scan.covariance[:, live] @ fit.beams)) / due
        doubt = np.sqrt(fit.noise / (2 * scan.snapshots * due))
        if self._deaf:
            self._deaf.difference_update(
                elements[gains > np.maximum(0.4, _SIGMAS * doubt)].tolist()
            )
        if gains.min() < 0.5:
            # Echoes make the gains ripple, so an element must also stand apart from the others.
            spread = 1.5 * np.median(np.abs(gains - np.median(gains)))
            deaf = (gains < 0.2 + 2 * doubt) & (1 - gains > _SIGMAS * np.maximum(doubt, spread))
            self._deaf.update(elements[deaf & (scan.covariance.diagonal().real > SILENT)].tolist())
