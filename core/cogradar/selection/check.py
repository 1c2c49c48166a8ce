"""The network proposes, the physics checks."""

import math
from dataclasses import dataclass

import numpy as np

from cogradar.messages.switch import Switch
from cogradar.selection.criteria import TIE_DB, Criterion, first_best
from cogradar.selection.proposal import Proposal, Question, Scrutiny
from cogradar.selection.search import polish, search
from cogradar.types import BoolArray, IndexArray

_BLIND_DB = 10.0
"""How far a subarray's bound may exceed its share of the whole array's before it is blind."""


@dataclass(frozen=True)
class Choice:
    subarray: IndexArray
    selector: str
    """What really chose it."""


def check(
    proposal: Proposal,
    question: Question,
    in_use: Choice | None,
    hold_within_db: float,
    search_margin_db: float,
) -> Choice:
    """The subarray to run next. This is `in_use` itself when nothing changes."""
    choice, criterion = Choice(proposal.subarrays[0], proposal.selector), question.criterion
    alone = len(proposal.subarrays) == 1 and not (in_use or question.sight)
    if proposal.scrutiny is Scrutiny.SWAPS or (proposal.scrutiny is Scrutiny.HOLD and not alone):
        costs = criterion(proposal.subarrays)
        choice, cost = Choice(proposal.subarrays[first_best(costs)], choice.selector), costs.min()
        if proposal.scrutiny is Scrutiny.SWAPS:
            swapped, swapped_cost = criterion.best_swap(question.switch, choice.subarray)
            if swapped_cost < cost - search_margin_db - TIE_DB:
                choice, cost = _take_over(question, swapped)
        tolerated = cost + hold_within_db + TIE_DB
        if in_use and criterion(in_use.subarray[None])[0] <= tolerated:
            choice = in_use
        if question.sight and not sees(question.sight, choice.subarray[None])[0]:
            order = costs.argsort()
            near = proposal.subarrays[order[costs[order] <= tolerated]]
            if len(near) and len(seeing := near[sees(question.sight, near)]):
                choice = Choice(seeing[0], proposal.selector)
    return in_use if in_use and in_use.subarray.tolist() == choice.subarray.tolist() else choice


def surely_holds(
    in_use: Choice, criterion: Criterion, switch: Switch, hold_within_db: float
) -> bool:
    """Whether theory shows that no proposal could displace `in_use`, which saves asking for any."""
    best = criterion.shortlist(switch.members, switch.size) if len(switch.pools) == 1 else None
    if best is None:
        return False
    return bool(
        criterion(in_use.subarray[None])[0] <= criterion(best, False).min() + hold_within_db
    )


def _take_over(question: Question, swapped: IndexArray) -> tuple[Choice, float]:
    found, method = search(question.criterion, question.switch)
    finalists = np.array([found, polish(question.criterion, question.switch, swapped)])
    costs = question.criterion(finalists)
    return Choice(finalists[first_best(costs)], method), costs.min()


def sees(sight: Criterion, subarrays: IndexArray) -> BoolArray:
    """The best SINR likes interferers to look alike, but then the radar cannot follow them."""
    whole = sight(np.arange(sight.elements)[None])[0]
    sees: BoolArray = (
        sight(subarrays) < whole + 10 * math.log10(sight.elements / subarrays.shape[1]) + _BLIND_DB
    )
    return sees
