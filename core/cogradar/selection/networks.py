"""The two kinds of network, as selectors."""

from functools import lru_cache

import numpy as np

from cogradar.messages.switch import Switch
from cogradar.selection.cards import ClassifierCard
from cogradar.selection.criteria import Criterion
from cogradar.selection.features import covariance_planes, element_graph
from cogradar.selection.proposal import Proposal, Question, Scrutiny
from cogradar.selection.search import search
from cogradar.selection.store import Network
from cogradar.types import FloatArray, IndexArray

_LIKELIEST_CLASSES = 3
_GUARDED_CLASSES = 12
"""Its classes change with the SNR too, which one scan gives only roughly."""
DRAWS_PER_HEAD = 4


class Classifier:
    """Proposes its likeliest classes."""

    def __init__(self, card: ClassifierCard, network: Network, verify: bool) -> None:
        self.name, self.card, self._network = card.name, card, network
        self._classes = np.sort(card.classes, axis=1)
        self._scrutiny = Scrutiny.SWAPS if verify else Scrutiny.NONE

    def was_trained_for(self, question: Question) -> bool:
        """Whether this is its kind of scene: one target or one interferer, on a whole array."""
        return (
            question.criterion.snr.shape == (1,)
            and len(question.switch.members) == question.switch.elements
            and not (question.look and self.card.look_mismatch(question.look))
        )

    def propose(self, question: Question) -> Proposal:
        scores = self._network(planes=covariance_planes(question.covariance()[None]))[0]
        ranked = self._classes[(-scores).argsort()]
        count = _GUARDED_CLASSES if self.card.criterion == "guarded" else _LIKELIEST_CLASSES
        runnable = ranked[question.switch.allows(ranked)][:count]
        if len(runnable):
            return Proposal(runnable, self.name, self._scrutiny)
        subarray, method = search(question.criterion, question.switch)  # Each holds a dead element.
        return Proposal(subarray[None], method, Scrutiny.HOLD)


class ElementScorer:
    """The any-array network."""

    def __init__(self, name: str, network: Network, verify: bool) -> None:
        self.name, self._network = name, network
        self._scrutiny = Scrutiny.SWAPS if verify else Scrutiny.NONE

    def propose(self, question: Question) -> Proposal:
        subarrays = element_proposals(self._network, question.criterion, question.switch)
        return Proposal(subarrays, self.name, self._scrutiny)


def element_proposals(network: Network, criterion: Criterion, switch: Switch) -> IndexArray:
    """Each head's top K, the surest head first, and then a few draws from each head's odds."""
    inputs = element_graph(criterion, switch, np.random.default_rng(0))
    odds = network(**{name: each[None] for name, each in inputs.items()})[0]
    odds = odds[(-np.abs(odds).sum(axis=1)).argsort()]
    scores = np.zeros((DRAWS_PER_HEAD, len(odds), switch.elements))
    scores[..., switch.members] = odds
    return switch.highest((scores + _jitter(scores.shape)).reshape(-1, switch.elements))


@lru_cache(maxsize=16)
def _jitter(shape: tuple[int, ...]) -> FloatArray:
    """Logistic noise turns log odds into draws. It is fixed, so a scene has one answer."""
    noise = np.random.default_rng(0).logistic(size=shape)
    noise[0] = 0
    return noise
