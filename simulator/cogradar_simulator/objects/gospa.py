"""The generalised optimal sub-pattern assignment metric (GOSPA), with p = 2 and α = 2."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from cogradar.types import FloatArray


class Gospa(NamedTuple):
    distance: float
    pairs: list[tuple[int, int]]
    """(truth, estimate), for those that are nearer to each other than the cut-off."""


def gospa(truths: FloatArray, estimates: FloatArray, cutoff: float) -> Gospa:
    """The least √(Σ d² + c² (missed + extra) / 2) over the pairings of [N, D] with [M, D].

    The sum is over the pairs' distances d, and c is the `cutoff`.
    """
    distances = cdist(truths, estimates)
    rows, columns = linear_sum_assignment(np.minimum(distances, cutoff) ** 2)
    assigned = zip(rows.tolist(), columns.tolist(), strict=True)
    pairs = [pair for pair in assigned if distances[pair] < cutoff]
    unpaired = len(truths) + len(estimates) - 2 * len(pairs)
    squares = sum(distances[pair] ** 2 for pair in pairs) + cutoff**2 * unpaired / 2
    return Gospa(math.sqrt(squares), pairs)
