"""The any-array network on each side, and the product of its best proposals."""

import numpy as np

from cogradar.messages.switch import Pool, Switch, all_subarrays
from cogradar.selection.cards import AnyArrayCard
from cogradar.selection.criteria import Criterion, costs_in
from cogradar.selection.networks import element_proposals, scoring_operations
from cogradar.selection.problem import Problem, Proposal, Verification
from cogradar.selection.store import Network
from cogradar.types import ComplexArray, FloatArray, IndexArray

_FINALISTS = 16
"""Of each side."""


class SideScorer:
    """The network sees one side at a time, in the cell whose bound is highest.

    What it cannot see, the other side and the other cells, counts when the product is ranked.
    """

    def __init__(self, card: AnyArrayCard, network: Network, verify: bool) -> None:
        self.name, self._network, self._least = card.name, network, card.elements[0]
        self._verification = Verification.of(verify)

    def propose(self, problem: Problem) -> Proposal:
        criterion, switch = problem.criterion, problem.switch
        criterion.budget.left -= 2 * scoring_operations(switch)
        sent, heard, snr, targets = _hardest_cell(criterion, switch)
        (jamming, heard), receivers = np.hsplit(heard, [-sent.shape[1]]), len(heard)
        inward = self._side(_views(heard, snr, targets, jamming), _part(switch, 0, receivers))
        outward = receivers + self._side(
            _views(sent, snr, targets, sent[:, :0]),
            _part(switch, receivers, switch.elements),
        )
        if self._verification is not Verification.NONE:
            inward = _leading(criterion, inward, switch.members[None, switch.members >= receivers])
            outward = _leading(criterion, outward, inward[:1])
        return Proposal(_product(inward, outward), self.name, self._verification)

    def _side(self, views: list[Criterion], switch: Switch) -> IndexArray:
        """Proposals, the favourite first. A side too small for the network gives all it has."""
        if len(switch.members) < self._least or switch.count == 1:
            subarrays = all_subarrays(switch).astype(np.intp)
            return subarrays[views[0](subarrays).argsort(kind="stable")]
        proposals = np.vstack([element_proposals(self._network, each, switch) for each in views])
        return proposals[np.sort(np.unique(proposals, axis=0, return_index=True)[1])]


def _hardest_cell(
    criterion: Criterion, switch: Switch
) -> tuple[ComplexArray, ComplexArray, FloatArray, list[int]]:
    """Its transmit and receive columns, its SNRs and its targets."""
    costs = [costs_in(group, switch.members[None, None])[:, 0] for group in criterion.groups]
    number = int(np.argmax([each.max() for each in costs]))
    group, cell = criterion.groups[number], costs[number].argmax()
    return group.transmit[cell], group.receive[cell], group.snr[cell], group.targets.tolist()


def _views(
    columns: ComplexArray, snr: FloatArray, targets: list[int], jamming: ComplexArray
) -> list[Criterion]:
    """One side's problem if it must part the cell's echoes itself, and if the other side does."""
    snr = snr if targets else np.append(snr, 1.0)  # For SINR, the look counts as an echo.
    views, echoes = [_alone(columns, snr, targets, jamming)], len(snr)
    if echoes > 1:
        own = min(targets, key=snr.item, default=echoes - 1)
        derivatives = np.arange(echoes, columns.shape[1]).reshape(echoes, -1)[own]
        views.append(
            _alone(columns[:, [own, *derivatives]], snr[[own]], [0] if targets else [], jamming)
        )
    return views


def _alone(
    columns: ComplexArray, snr: FloatArray, targets: list[int], jamming: ComplexArray
) -> Criterion:
    """One side as a receive array, to which the jammers are further sources."""
    jammers = jamming.shape[1]
    if not targets:
        return Criterion(np.hstack([jamming, columns]), np.ones(jammers + len(snr) - 1), [])
    jnr = np.mean(np.abs(jamming) ** 2, axis=0)
    vectors, derivatives = np.hsplit(columns, [len(snr)])
    known = np.zeros((len(columns), jammers * derivatives.shape[1] // len(snr)))
    both = np.hstack([vectors, jamming / np.sqrt(jnr), derivatives, known])
    return Criterion(both, np.append(snr, jnr), targets)


def _part(switch: Switch, start: int, stop: int) -> Switch:
    """The wiring of one side."""
    own = [pool for pool in switch.pools if start <= pool.members[0] < stop]
    return Switch(
        stop - start, tuple(Pool(tuple(m - start for m in p.members), p.take) for p in own)
    )


def _product(inward: IndexArray, outward: IndexArray) -> IndexArray:
    return np.hstack([inward.repeat(len(outward), axis=0), np.tile(outward, (len(inward), 1))])


def _leading(criterion: Criterion, own: IndexArray, other: IndexArray) -> IndexArray:
    """The best of one side's proposals, beside the one row of `other`."""
    costs = criterion(_product(own, other), guarded=False)
    return own[costs.argsort(kind="stable")[:_FINALISTS]]
