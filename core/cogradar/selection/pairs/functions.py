"""A user's own function as a selector of pairs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cogradar.errors import ModelError
from cogradar.messages.switch import Pool, Switch
from cogradar.selection.functions import Choose, Function, Problem, as_subarrays
from cogradar.selection.pairs.sides import Sides
from cogradar.selection.proposal import Proposal, Question
from cogradar.selection.search import search
from cogradar.types import IndexArray


class PairProblem(Problem):
    """What a selector function is asked on a radar with a waveform.

    It may answer with receivers alone, and search then adds the best transmitters for them. Or it
    answers with both, as `{"transmitters": [...], "elements": [...]}`. A list gives several
    proposals. The radar decides the firing order.

    Attributes:
        positions, size, available: Of the receivers.
        transmit_positions, transmit_size, transmit_available: Of the transmitters.
        sources: The echoes, with their SNR on one virtual element after integration, and then the
            jammers, as interferers.
        covariance: [M, M], which those sources would give on the receivers.
    """

    def __init__(self, question: Question, sides: Sides) -> None:
        super().__init__(question, sides.receive.positions)
        self._sides, switch = sides, question.switch
        self._sending = [pool for pool in switch.pools if pool.members[0] >= sides.receivers]
        self.transmit_positions = sides.transmit.positions.copy()
        self.transmit_available, self.available = sides.split(switch.members)
        self.transmit_size = sum(pool.take for pool in self._sending)
        self.size -= self.transmit_size

    def score(self, elements: ArrayLike, transmitters: ArrayLike | None = None) -> Any:
        """The cost in dB of these receivers, or of each set in a list of them. Lower is better.

        It is taken with these `transmitters`; by default, with the best. For `doa` it is the sum
        of the targets' bounds in rad², plus the dB by which the evidence against the worst false
        lobe falls short. For `beamform` it is the SNR less the SINR.
        """
        pairs = self.pairs(elements, transmitters, "score: given")
        costs = np.concatenate([self._question.criterion(pair[None]) for pair in pairs])
        return costs if len(costs) > 1 or np.ndim(elements) == 2 else float(costs[0])

    def pairs(self, elements: Any, transmitters: Any, who: str) -> IndexArray:
        """[Q, K + Kt], from one set of receivers or several, and one of transmitters or none."""
        inward = np.sort(as_subarrays(elements, len(self.positions), who))
        if transmitters is None:
            return np.array([self._completed(each) for each in inward.tolist()])
        outward = as_subarrays(transmitters, len(self.transmit_positions), f"{who}, to transmit,")
        return np.array([self._sides.joined(t, r) for r in inward for t in outward])

    def _completed(self, receivers: list[int]) -> IndexArray:
        pools = Pool(tuple(receivers), len(receivers)), *self._sending
        return search(self._question.criterion, Switch(self._question.switch.elements, pools))[0]


class PairFunction(Function):
    def __init__(self, choose: Choose, sides: Sides, verify: bool) -> None:
        super().__init__(choose, sides.receive.positions, verify)
        self._sides = sides

    def propose(self, question: Question) -> Proposal:
        problem, who = PairProblem(question, self._sides), f"selector: {self.name} returned"
        answer: Any = self._choose(problem)
        several = isinstance(answer, list | tuple) and answer and isinstance(answer[0], Mapping)
        if isinstance(answer, tuple) and len(answer) == 2 and not several and np.ndim(answer[0]):
            raise ModelError(
                f'{who} two lists; name them, as {{"transmitters": [...], "elements": [...]}}'
            )
        pairs = []
        for each in answer if several else [answer]:
            keys = dict(each) if isinstance(each, Mapping) else {"elements": each}
            if not {"elements"} <= set(keys) <= {"elements", "transmitters"}:
                raise ModelError(f'{who} the keys {list(keys)}, not "transmitters" and "elements"')
            pairs += list(problem.pairs(keys["elements"], keys.get("transmitters"), who))
        for pair in pairs:
            sizes = tuple(map(len, self._sides.split(pair)))
            if sizes != (wanted := (problem.transmit_size, problem.size)):
                raise ModelError(
                    "{} {} transmitters and {} receivers, not {} and {}".format(
                        who, *sizes, *wanted
                    )
                )
        proposals = np.array(pairs)
        if len(runnable := proposals[question.switch.allows(proposals)]):
            return Proposal(runnable, self.name, self._scrutiny)
        transmitters, receivers = self._sides.split(proposals[0])
        raise ModelError(
            f"{who} the transmitters {transmitters} and the receivers {receivers}, which the "
            "switches cannot run; choose from problem.transmit_available and problem.available, "
            "and one of each of a switch's groups"
        )
