"""The way from a config to its selector of pairs."""

import numpy as np

from cogradar.errors import ConfigError, ModelError
from cogradar.messages.config import RadarConfig
from cogradar.selection import search
from cogradar.selection.cards import AnyArrayCard, Card
from cogradar.selection.pairs.network import PairScorer
from cogradar.selection.pairs.sides import Sides
from cogradar.selection.proposal import Selector
from cogradar.selection.selectors import Fixed, Random, Search, spread
from cogradar.selection.store import ModelStore


def pair_selector_for(config: RadarConfig, sides: Sides, models: ModelStore) -> Selector:
    switch = sides.switch(frozenset())
    match name := config.selector:
        case "auto":
            fitting = (card for card in models.cards.values() if not _mismatch(card, sides))
            card = next(fitting, None) if switch.count > search.QUICK_SUBARRAYS else None
            if card is None:
                return Search("search")
            name = card.name
        case "exhaustive" if switch.count > search.most_enumerated(switch):
            raise ConfigError(
                f"selector: there are {switch.count:.2e} pairs of transmitters and receivers, and "
                f'exhaustive search stops at {search.most_enumerated(switch):,}; use "auto"'
            )
        case "exhaustive" | "greedy":
            return Search(name)
        case "random":
            return Random(np.random.default_rng(config.seed))
        case "fixed":
            first = config.transmit.fixed_elements if config.transmit else None
            inward = spread(sides.receive.positions, config.fixed_elements or [0])
            return Fixed(np.append(inward, spread(sides.transmit.positions, first or [0])))
    card = models.card(name)
    if reason := _mismatch(card, sides):
        raise ModelError(f"selector: model {name} does not fit this radar: {reason}")
    assert isinstance(card, AnyArrayCard)
    return PairScorer(card, models.network(name), config.verify)


def _mismatch(card: Card, sides: Sides) -> str | None:
    if not isinstance(card, AnyArrayCard):
        return 'it classifies covariance matrices, and a cube has none; use "any-array" or "auto"'
    most, size = card.elements[1], max(sides.receivers, len(sides.transmit.positions))
    return None if size <= most else f"it is for up to {most} elements on a side, not {size}"
