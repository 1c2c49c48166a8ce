"""Elements that have stopped working."""

import numpy as np

from cogradar.perception.fitting import Observation
from cogradar.perception.scene import Scene

SILENT = 1e-8
"""Of the mean power. An element with less is dead, whatever the scene."""
_NOISE_RANGE = 30.0
"""How far an element may lie below the others' noise, or above their median power."""
_SURE_SNAPSHOTS = 10
"""With fewer, it might lie there by chance."""
_SIGMAS = 4.5


class DeadElements:
    """A broken element puts out next to nothing, or nothing but its own roar. A deaf one puts out
    the usual noise, but none of the signal, or the signal upside down."""

    def __init__(self) -> None:
        self._broken: set[int] = set()
        self._deaf: set[int] = set()
        self.all: frozenset[int] = frozenset()

    def note_silence(self, scan: Observation) -> None:
        """Find the silent elements of a scan before anything is made of it."""
        powers = scan.covariance.diagonal().real
        self._broken.update(scan.aperture.elements[powers < SILENT].tolist())
        self.all = frozenset(self._broken | self._deaf)

    def review(self, scan: Observation, scene: Scene) -> bool:
        """Judge every element of `scan` by the `scene` of the live ones. True on a change."""
        powers, sure = scan.covariance.diagonal().real, scan.snapshots >= _SURE_SNAPSHOTS
        heard = np.sort(powers[powers >= SILENT])
        roaring = sure & (powers > _NOISE_RANGE * heard[len(heard) // 2])
        broken = roaring | (powers < SILENT)
        if self.all.issuperset(scan.aperture.elements[roaring].tolist()):  # Or it spoilt the scene.
            broken |= sure & (powers < scene.fit.noise / _NOISE_RANGE)
            if scene.fit.size and not scene.cluttered:
                self._judge_hearing(scan, scene)
        self._broken.difference_update(scan.aperture.rows)
        self._broken.update(scan.aperture.elements[broken].tolist())
        before, self.all = self.all, frozenset(self._broken | self._deaf)
        return self.all != before

    def _judge_hearing(self, scan: Observation, scene: Scene) -> None:
        """Regress each element on what the sources should put there."""
        fit, elements = scene.fit, scan.aperture.elements
        covariance, vectors = scan.covariance, fit.steering
        if self.all:
            live = [row for row, each in enumerate(scan.aperture.rows) if each not in self.all]
            covariance, vectors = covariance[:, live], scan.aperture.steering(fit.directions)
        due = np.vecdot(vectors, vectors @ fit.outputs).real + 1e-30
        gains = np.vecdot(vectors, covariance @ fit.beams) / due
        heard = gains.real
        if self._deaf or heard.min() < 0.5:
            doubt = np.sqrt(fit.noise / (2 * scan.snapshots * due))
            self._deaf -= set(elements[heard > np.maximum(0.4, _SIGMAS * doubt)].tolist())
            # Echoes make the gains ripple, so an element must also stand apart from the others.
            spread = np.maximum(doubt, 0.85 * np.median(np.abs(gains - np.median(heard))))
            deaf = (heard < 0.2 + 2 * doubt) & (1 - heard > _SIGMAS * spread)
            self._deaf.update(elements[deaf & (scan.covariance.diagonal().real > SILENT)].tolist())
