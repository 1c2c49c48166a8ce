"""A user's own function as a selector."""

import math
import reprlib
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cogradar.errors import ModelError
from cogradar.selection.proposal import Proposal, Question, Scrutiny
from cogradar.types import ComplexArray, FloatArray, IndexArray


class Expected(NamedTuple):
    """A source that a subarray is chosen for, where its track says that it will be."""

    azimuth_deg: float
    elevation_deg: float
    snr_db: float
    role: Literal["target", "interferer"]


class Problem:
    """What a selector function is asked: which `size` elements should run next?

    Attributes:
        positions: [M, 3], in wavelengths.
        size: K. It is smaller than the config's if too few elements are alive.
        available: The elements that are neither dead nor switched off.
        sources: Each has `azimuth_deg`, `elevation_deg`, `snr_db` and `role`.
        covariance: [M, M], of the calibrated array. After a full scan it is the measured one, and
            between full scans the one that `sources` would give.
    """

    def __init__(self, question: Question, positions: FloatArray) -> None:
        self._question, self.positions, self.size = question, positions.copy(), question.switch.size
        self.available: list[int] = question.switch.members.tolist()
        self.sources = [
            Expected(
                math.degrees(azimuth),
                math.degrees(elevation),
                10 * math.log10(snr),
                "target" if is_target else "interferer",
            )
            for azimuth, elevation, snr, is_target in question.sources()
        ]

    @property
    def covariance(self) -> ComplexArray:
        return self._question.covariance()

    def score(self, elements: ArrayLike) -> Any:
        """The cost in dB of a subarray, or of each in a list of them. Lower is better.

        For `doa` it is the targets' Cramér-Rao bound in rad² for one snapshot, plus up to 3 dB for
        false lobes that the SNR is too low to rule out. For `beamform` it is the SNR less the SINR.
        The subarrays may be of any one size.
        """
        elements = _listed(elements)
        costs = self._question.criterion(
            as_subarrays(elements, len(self.positions), "score: given")
        )
        return costs if np.ndim(elements) == 2 else float(costs[0])


Choose = Callable[[Problem], ArrayLike]


class Function:
    """Its proposals face the same check as a network's."""

    def __init__(self, choose: Choose, positions: FloatArray, verify: bool) -> None:
        if not callable(choose):
            raise ModelError(
                f"selector: expected a function, not {reprlib.repr(choose)}; a name such as "
                '"greedy" goes in the config'
            )
        self.name: str = getattr(choose, "__name__", type(choose).__name__).strip("<>")
        self._choose, self._positions = choose, positions
        self._scrutiny = Scrutiny.SWAPS if verify else Scrutiny.NONE

    def propose(self, question: Question) -> Proposal:
        switch, who = question.switch, f"selector: {self.name} returned"
        answer = self._choose(Problem(question, self._positions))
        subarrays = np.sort(as_subarrays(answer, switch.elements, who))
        if subarrays.shape[1] != switch.size:
            raise ModelError(f"{who} {subarrays.shape[1]} elements, not {switch.size}")
        if len(runnable := subarrays[switch.allows(subarrays)]):
            return Proposal(runnable, self.name, self._scrutiny)
        raise ModelError(
            f"{who} {subarrays[0].tolist()}, which the switch cannot run; "
            "choose from problem.available, and one of each of the switch's groups"
        )


def _listed(given: Any) -> Any:
    return (
        list(given) if isinstance(given, set | frozenset) or hasattr(given, "__next__") else given
    )


def as_subarrays(given: Any, elements: int, who: str) -> IndexArray:
    """[Q, K], from one subarray or several."""
    try:
        numbers = np.atleast_2d(np.asarray(_listed(given)))
    except ValueError:
        raise ModelError(f"{who} subarrays of different sizes") from None
    if numbers.dtype.kind not in "iu" or numbers.ndim != 2 or not numbers.size:
        raise ModelError(f"{who} {reprlib.repr(given)}, which is no list of element numbers")
    if len(unknown := numbers[(numbers < 0) | (numbers >= elements)]):
        raise ModelError(f"{who} element {unknown[0]}; they run from 0 to {elements - 1}")
    if not np.diff(np.sort(numbers)).all():
        raise ModelError(f"{who} a subarray that names an element twice")
    return numbers.astype(np.intp)
