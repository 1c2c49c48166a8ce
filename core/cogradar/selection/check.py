"""The network proposes, the physics checks."""

from dataclasses import dataclass

import numpy as np

from cogradar.selection.criteria import TIE_DB, Criterion, first_best
from cogradar.selection.search import best_swap, polish, search
from cogradar.selection.proposal import Proposal, Scrutiny
from cogradar.selection.switch import Switch
from cogradar.types import IndexArray


@dataclass(frozen=True)
class Choice:
    subarray: IndexArray
    selector: str
    """What really chose it."""


def check(
    proposal: Proposal,
    criterion: Criterion,
    switch: Switch,
    in_use: Choice | None,
    hold_within_db: float,
    search_margin_db: float,
) -> Choice:
    """The subarray to run next. This is `in_use` itself when nothing changes."""
    choice = Choice(proposal.subarrays[0], proposal.selector)
    if proposal.scrutiny is not Scrutiny.NONE:
        costs = criterion(proposal.subarrays)
        choice, cost = Choice(proposal.subarrays[first_best(costs)], choice.selector), costs.min()
        if proposal.scrutiny is Scrutiny.SWAPS:
            swapped, swapped_cost = best_swap(criterion, switch, choice.subarray)
            if swapped_cost < cost - search_margin_db - TIE_DB:
                found, method = search(criterion, switch)
                finalists = np.array([found, polish(criterion, switch, swapped)])
                costs = criterion(finalists)
                choice, cost = Choice(finalists[first_best(costs)], method), costs.min()
        if in_use and criterion(in_use.subarray[None])[0] <= cost + hold_within_db + TIE_DB:
            return in_use
    if in_use and np.array_equal(in_use.subarray, choice.subarray):
        return in_use
    return choice
