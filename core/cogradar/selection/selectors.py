"""The selectors. Each proposes subarrays for the scene of a full scan, its favourite first."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

import numpy as np

from cogradar.errors import ConfigError, ModelError
from cogradar.messages.config import RadarConfig
from cogradar.selection import search
from cogradar.selection.cards import Card
from cogradar.selection.criteria import Criterion
from cogradar.selection.store import ModelStore, Network
from cogradar.types import ComplexArray, IndexArray

_PROPOSALS = 3


class Scrutiny(Enum):
    """How a selector's proposals are treated."""

    NONE = auto()
    """The first is taken as it is."""
    HOLD = auto()
    """The best is taken, unless the subarray in use is nearly as good."""
    SWAPS = auto()
    """The same, but search takes over if one swap clearly beats the best."""


@dataclass(frozen=True)
class Proposal:
    subarrays: IndexArray
    """[C, K], each in rising order."""
    selector: str
    scrutiny: Scrutiny


class Selector(Protocol):
    @property
    def name(self) -> str: ...

    def propose(self, criterion: Criterion, covariance: ComplexArray) -> Proposal: ...


@dataclass(frozen=True)
class SearchSelector:
    """`exhaustive`, `greedy`, or `search`, which picks one of the two for each scene."""

    name: str
    size: int

    def propose(self, criterion: Criterion, covariance: ComplexArray) -> Proposal:
        if self.name == "search":
            subarray, method = search.search(criterion, self.size)
        else:
            find = search.greedy if self.name == "greedy" else search.exhaustive
            subarray, method = find(criterion, self.size), self.name
        return Proposal(subarray[None], method, Scrutiny.HOLD)


@dataclass(frozen=True)
class RandomSelector:
    """A baseline: a new draw at every full scan."""

    size: int
    rng: np.random.Generator
    name = "random"

    def propose(self, criterion: Criterion, covariance: ComplexArray) -> Proposal:
        subarray = np.sort(self.rng.choice(criterion.elements, self.size, replace=False))
        return Proposal(subarray[None], self.name, Scrutiny.NONE)


@dataclass(frozen=True)
class FixedSelector:
    """A baseline: always the same elements."""

    subarray: IndexArray
    name = "fixed"

    def propose(self, criterion: Criterion, covariance: ComplexArray) -> Proposal:
        return Proposal(self.subarray[None], self.name, Scrutiny.NONE)


class NetworkSelector:
    """A classifier's likeliest classes."""

    def __init__(self, card: Card, network: Network, verify: bool) -> None:
        self.name, self.card, self._network = card.name, card, network
        self._classes = np.sort(card.classes, axis=1)
        self._scrutiny = Scrutiny.SWAPS if verify else Scrutiny.NONE

    def propose(self, criterion: Criterion, covariance: ComplexArray) -> Proposal:
        likeliest = np.argsort(-self._network(covariance[None])[0])[:_PROPOSALS]
        return Proposal(self._classes[likeliest], self.name, self._scrutiny)


def selectors_for(config: RadarConfig, models: ModelStore) -> list[Selector]:
    """The selectors that `config` asks for, best first. Only `auto` gives more than one."""
    name, size, elements = config.selector, config.subarray_size, len(config.array.positions())

    def network(card: Card) -> NetworkSelector:
        return NetworkSelector(card, models.network(card.name), config.verify)

    match name:
        case "auto":
            fitting = [card for card in models.cards.values() if card.mismatch(config) is None]
            return [*map(network, fitting), SearchSelector("search", size)]
        case "exhaustive" if math.comb(elements, size) > search.MAX_SUBARRAYS:
            raise ConfigError(
                f"selector: {size} of {elements} elements make {math.comb(elements, size):.2e} "
                f"subarrays, and exhaustive search stops at {search.MAX_SUBARRAYS:,}; "
                'use "greedy" or "auto"'
            )
        case "exhaustive" | "greedy":
            return [SearchSelector(name, size)]
        case "random":
            return [RandomSelector(size, np.random.default_rng(config.seed))]
        case "fixed":
            return [FixedSelector(np.sort(config.fixed_elements or _spread(config)))]
    card = models.card(name)
    if reason := card.mismatch(config):
        raise ModelError(f"selector: model {name} does not fit this radar: {reason}")
    return [network(card)]


def _spread(config: RadarConfig) -> list[int]:
    """Start at element 0, and keep adding the element furthest from those already taken."""
    positions = config.array.positions()
    distances = np.linalg.norm(positions[:, None] - positions, axis=-1).round(9)
    np.fill_diagonal(distances, -1)
    taken = [0]
    while len(taken) < config.subarray_size:
        taken.append(int(distances[taken].min(axis=0).argmax()))
    return taken
