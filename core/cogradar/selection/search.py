"""Finding a good subarray for one scene without a network."""

import math

import numpy as np

from cogradar.messages.switch import Switch, all_subarrays
from cogradar.selection.criteria import TIE_DB, Criterion, first_best
from cogradar.types import FloatArray, IndexArray

MAX_SUBARRAYS = 2_000_000
"""The most subarrays that an exhaustive search enumerates."""
_MAX_ENTRIES = 20_000_000
"""Subarrays times K, which is what the list of them takes in memory."""
QUICK_SUBARRAYS = 5_000
"""Up to here, enumerating takes a few milliseconds at most."""
_AT_ONCE = 50_000


def costs_of(criterion: Criterion, subarrays: IndexArray) -> FloatArray:
    """`criterion(subarrays)`, in pieces that keep memory flat."""
    pieces = [criterion(subarrays[i : i + _AT_ONCE]) for i in range(0, len(subarrays), _AT_ONCE)]
    return np.concatenate(pieces, axis=-1)


def exhaustive(criterion: Criterion, switch: Switch) -> IndexArray:
    """A best subarray, [K]."""
    subarrays = shortlist(criterion, switch)
    if subarrays is None:
        subarrays = all_subarrays(switch)
    best: IndexArray = subarrays[first_best(costs_of(criterion, subarrays))].astype(np.intp)
    return best


def greedy(criterion: Criterion, switch: Switch) -> IndexArray:
    """Drop the least useful element until K remain, then swap while that helps."""
    subarray = switch.members
    surplus = np.bincount(switch.pool_of[subarray]) - switch.quota
    while len(subarray) > switch.size:
        spare = subarray[surplus[switch.pool_of[subarray]] > 0]
        costs = criterion.exchanged(subarray, spare, np.zeros((len(spare), 0), np.intp))
        dropped = spare[first_best(costs)]
        subarray = subarray[subarray != dropped]
        surplus[switch.pool_of[dropped]] -= 1
    return polish(criterion, switch, subarray)


def polish(
    criterion: Criterion, switch: Switch, subarray: IndexArray, rounds: int = 10**6
) -> IndexArray:
    """Take the best swap until none helps, or for at most `rounds`."""
    cost = float(criterion(subarray[None])[0])
    for _ in range(rounds):
        swapped, swapped_cost = best_swap(criterion, switch, subarray)
        if not swapped_cost < cost - 100 * TIE_DB:
            break
        subarray, cost = swapped, swapped_cost
    return subarray


def best_swap(
    criterion: Criterion, switch: Switch, subarray: IndexArray
) -> tuple[IndexArray, float]:
    """The best subarray that differs from `subarray` in one element, and its cost."""
    swaps = switch.pool_of[subarray, None] == switch.pool_of
    swaps[:, subarray] = False
    places, added = swaps.nonzero()
    if not len(added):
        return subarray, math.inf
    costs = criterion.exchanged(subarray, subarray[places], added.copy().reshape(-1, 1))
    best, swapped = costs.argmin(), subarray.copy()
    swapped[places[best]] = added[best]
    swapped.sort()
    return swapped, float(costs[best])


def most_enumerated(switch: Switch) -> int:
    return min(MAX_SUBARRAYS, _MAX_ENTRIES // switch.size)


def is_enumerable(criterion: Criterion, switch: Switch, most: int = QUICK_SUBARRAYS) -> bool:
    """Whether `exhaustive` would score at most `most` subarrays."""
    return (
        switch.count <= min(most, most_enumerated(switch))
        or shortlist(criterion, switch) is not None
    )


def search(
    criterion: Criterion, switch: Switch, most: int = QUICK_SUBARRAYS
) -> tuple[IndexArray, str]:
    """The exact optimum where that is cheap, else the greedy one, and the name of the method."""
    if is_enumerable(criterion, switch, most):
        return exhaustive(criterion, switch), "exhaustive"
    return greedy(criterion, switch), "greedy"


def shortlist(criterion: Criterion, switch: Switch) -> IndexArray | None:
    """A few subarrays that surely include a best one, where theory gives them."""
    found = criterion.shortlist(switch.members, switch.size) if len(switch.pools) == 1 else None
    if found is None or criterion.guard is None:
        return found
    return found if criterion(found).min() <= criterion(found, False).min() + TIE_DB else None
