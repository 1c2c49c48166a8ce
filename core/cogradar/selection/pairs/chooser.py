"""Asking the selector for a pair, and checking its answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from cogradar.messages.config import RadarConfig
from cogradar.physics.sphere import Direction
from cogradar.selection.check import Choice, check
from cogradar.selection.functions import Choose
from cogradar.selection.pairs.criterion import Echoes
from cogradar.selection.pairs.functions import PairFunction
from cogradar.selection.pairs.selectors import pair_selector_for
from cogradar.selection.pairs.sides import Sides
from cogradar.selection.proposal import Question, Selector
from cogradar.selection.store import ModelStore
from cogradar.types import ComplexArray, FloatArray


@dataclass(frozen=True)
class Pair:
    transmitters: list[int]
    """In firing order."""
    elements: list[int]
    """The receivers, rising."""
    selector: str
    """What really chose it."""
    gain_db: float | None = None
    """On the pair that it replaced."""


class PairChooser:
    """`function` is the user's selector; `gains` [M] are the receivers', over their noise."""

    def __init__(
        self,
        config: RadarConfig,
        models: ModelStore,
        function: Choose | None = None,
        gains: ComplexArray | None = None,
    ) -> None:
        self._config, self.sides = config, Sides(config, gains)
        self.selector: Selector = (
            pair_selector_for(config, self.sides, models)
            if function is None
            else PairFunction(function, self.sides, config.verify)
        )

    def choose(
        self,
        scene: Echoes,
        in_use: Pair | None = None,
        dead: frozenset[int] = frozenset(),
        look: Direction | None = None,
    ) -> Pair:
        """The pair to run next. This is `in_use` itself when nothing changes.

        It has the best SINR towards `look`; without one, the least bound on the scene's targets.
        """
        config, sides, switch = self._config, self.sides, self.sides.switch(dead)
        running = None
        if in_use:
            joined = sides.joined(in_use.transmitters, in_use.elements)
            if switch.allows(joined[None])[0]:
                running = Choice(joined, in_use.selector)
        if in_use and running and switch.count == 1:
            return in_use
        criterion = sides.criterion(scene, look)
        question = Question(
            criterion, switch, partial(sides.covariance, scene), sources=scene.sources
        )
        proposal = self.selector.propose(question)
        choice = check(proposal, question, running, config.hold_within_db, config.search_margin_db)
        if in_use and choice is running:
            return in_use
        gain_db = None
        if running:
            gain_db = float(np.subtract(*criterion(np.array([running.subarray, choice.subarray]))))
        transmitters, elements = sides.split(choice.subarray)
        fixed = (
            config.transmit.fixed_elements
            if config.transmit and choice.selector == "fixed"
            else None
        )
        return Pair(fixed or self.firing_order(transmitters), elements, choice.selector, gain_db)

    def firing_order(self, transmitters: Iterable[int]) -> list[int]:
        """The order in which a wrong fold of the speed looks least like another angle."""
        return self.sides.grid.firing_order(transmitters)

    def cost_db(self, scene: Echoes, pair: Pair, look: Direction | None = None) -> float:
        """The sum of the targets' bounds in dB of rad², or the loss of SINR; with no penalty."""
        joined = self.sides.joined(pair.transmitters, pair.elements)
        return float(self.sides.criterion(scene, look)(joined[None], guarded=False)[0])

    def evidence(self, scene: Echoes, pair: Pair) -> FloatArray:
        """[targets]: the expected log likelihood ratio against the worst lobe in angle or fold."""
        guard = self.sides.guard(scene, list(scene.targets))
        return guard.evidence(pair.transmitters, pair.elements)
