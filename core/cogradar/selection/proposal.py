"""What every selector is asked, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from cogradar.messages.config import Look
from cogradar.messages.switch import Switch
from cogradar.selection.criteria import Criterion
from cogradar.types import ComplexArray, IndexArray


@dataclass(frozen=True)
class Question:
    criterion: Criterion
    switch: Switch
    covariance: Callable[[], ComplexArray]
    """Of the whole array, calibrated. Only a classifier needs it."""
    look: Look | None = None
    sight: Criterion | None = None
    """The bound on all sources' directions, where `criterion` alone would neglect it."""
    sources: Callable[[], list[tuple[float, float, float, bool]]] = list
    """Each one's azimuth, elevation and SNR, and whether it is a target. For a user's function."""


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
    """[C, K], each in rising order, the favourite first. The switch can run them all."""
    selector: str
    scrutiny: Scrutiny


class Selector(Protocol):
    @property
    def name(self) -> str: ...

    def propose(self, question: Question) -> Proposal: ...
