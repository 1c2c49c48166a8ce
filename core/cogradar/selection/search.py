"""Finding a good subarray for one scene without a network."""

import itertools
import math
from functools import lru_cache

import numpy as np

from cogradar.selection.criteria import TIE_DB, Criterion, first_best
from cogradar.types import FloatArray, IndexArray

MAX_SUBARRAYS = 2_000_000
"""The most subarrays that an exhaustive search enumerates."""
QUICK_SUBARRAYS = 5_000
"""Up to here, enumerating takes a few milliseconds at most."""
_VALUES_AT_ONCE = 500_000


@lru_cache(maxsize=4)
def all_subarrays(elements: int, size: int) -> IndexArray:
    """Every choice of `size` from `elements`, in lexicographic order: [C(M, K), K]."""
    choices = itertools.chain.from_iterable(itertools.combinations(range(elements), size))
    return np.fromiter(choices, np.int16).reshape(-1, size)  # type: ignore[return-value]


def costs_of(criterion: Criterion, subarrays: IndexArray) -> FloatArray:
    """`criterion(subarrays)`, in pieces that keep memory flat."""
    step = max(_VALUES_AT_ONCE * criterion.elements // criterion.shares.size, 1)
    pieces = [criterion(subarrays[i : i + step]) for i in range(0, len(subarrays), step)]
    return np.concatenate(pieces, axis=-1)


def exhaustive(criterion: Criterion, size: int) -> IndexArray:
    """A best subarray, [K]."""
    subarrays = criterion.shortlist(size)
    if subarrays is None:
        subarrays = all_subarrays(criterion.elements, size)
    best: IndexArray = subarrays[first_best(costs_of(criterion, subarrays))].astype(np.intp)
    return best


def greedy(criterion: Criterion, size: int) -> IndexArray:
    """Drop the least useful element until `size` remain, then swap while that helps."""
    subarray = np.arange(criterion.elements)
    while len(subarray) > size:
        shares = criterion.shares[subarray]
        subarray = np.delete(subarray, first_best(criterion.cost(shares.sum(axis=0) - shares)))
    return polish(criterion, subarray)


def polish(criterion: Criterion, subarray: IndexArray) -> IndexArray:
    """Take the best swap until none helps."""
    cost = float(criterion(subarray[None])[0])
    while True:
        swapped, swapped_cost = best_swap(criterion, subarray)
        if not swapped_cost < cost - 100 * TIE_DB:
            return subarray
        subarray, cost = swapped, swapped_cost


def best_swap(criterion: Criterion, subarray: IndexArray) -> tuple[IndexArray, float]:
    """The best subarray that differs from `subarray` in one element, and its cost."""
    spare = np.delete(np.arange(criterion.elements), subarray)
    if not len(spare):
        return subarray, math.inf
    used, unused = criterion.shares[subarray], criterion.shares[spare]
    without = used.sum(axis=0) - used
    pieces = np.array_split(without, min(len(used) * unused.size // _VALUES_AT_ONCE + 1, len(used)))
    costs = np.concatenate([criterion.cost(piece[:, None] + unused).ravel() for piece in pieces])
    out, into = divmod(best := int(first_best(costs)), len(spare))
    return np.sort(np.append(np.delete(subarray, out), spare[into])), float(costs[best])


def is_enumerable(criterion: Criterion, size: int, most: int = QUICK_SUBARRAYS) -> bool:
    """Whether `exhaustive` would score at most `most` subarrays."""
    return math.comb(criterion.elements, size) <= most or criterion.shortlist(size) is not None


def search(criterion: Criterion, size: int, most: int = QUICK_SUBARRAYS) -> tuple[IndexArray, str]:
    """The exact optimum where that is cheap, else the greedy one, and the name of the method."""
    if is_enumerable(criterion, size, most):
        return exhaustive(criterion, size), "exhaustive"
    return greedy(criterion, size), "greedy"
