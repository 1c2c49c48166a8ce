"""The radar's chooser, asked about transmitters and receivers for a scene that is known."""

import math
from typing import NamedTuple

from cogradar.antennas import Antennas, Subarray
from cogradar.budget import Budget
from cogradar.messages.config import Look
from cogradar.selection.check import Choice
from cogradar.selection.chooser import Chooser
from cogradar.selection.store import shipped_models


class Pair(NamedTuple):
    transmitters: list[int]
    elements: list[int]
    selector: str


class PairChooser:
    """A `look` is an azimuth and an elevation in radians."""

    def __init__(self, config, function=None):
        self.antennas = Antennas(config)
        self._chooser = Chooser(config, self.antennas, shipped_models(), function)
        self.scorer = self._chooser.scorer

    def joined(self, pair):
        return self.antennas.joined(Subarray(pair.elements, pair.transmitters))

    def choose(self, scene, in_use=None, dead=frozenset(), look=None):
        if look:
            look = Look(azimuth_deg=math.degrees(look[0]), elevation_deg=math.degrees(look[1]))
        running = in_use and Choice(self.joined(in_use), in_use.selector)
        problem = self._chooser.problem(scene, dead, look)
        choice = self._chooser.choose(problem, running, Budget(math.inf, False))
        elements, transmitters = self._chooser.subarray_of(choice)
        return Pair(transmitters, elements, choice.selector)

    def cost_db(self, scene, pair, look=None):
        """With no penalty for false lobes."""
        return float(self.scorer.criterion(scene, look)(self.joined(pair)[None])[0])

    def evidence(self, scene, pair):
        """The expected log likelihood ratio against the worst lobe in angle or fold."""
        return self.scorer.guard(scene, None, 1).evidence(pair.elements, pair.transmitters)
