"""What dropping or swapping one element does to a receive array's cost, by rank-one updates.

Both criteria regress some wanted columns D on some nuisance columns A, over the subarray's rows,
and ask for large residuals H = DᴴΠD. With Z = (AᴴA)⁻¹, the leverages L = A Z Aᴴ and the residuals
E = D − A Z AᴴD of all M rows, the deletion formulas of least squares give

    dropping row i:   H −= eᵢᴴeᵢ / (1 − Lᵢᵢ),   eⱼ += Lⱼᵢ eᵢ / (1 − Lᵢᵢ)
    adding row j:     H += eⱼᴴeⱼ / (1 + Lⱼⱼ).

So a swap costs O(N), where a new bound costs O(N³). The SINR is H itself. A target's bound is taken
to change as the inverse of its own block of H, which is exact at a high SNR.
"""

import math
from typing import NamedTuple

from cogradar.budget import CALL
from cogradar.compiling import compiled, inlined, subroutine
from cogradar.linalg import (
    add_scaled,
    complex_matrix,
    complex_vector,
    copy_into,
    eliminate,
    real_matrix,
    real_vector,
    squared,
)
from cogradar.selection.costs import add_row, cost_of
from cogradar.types import (
    ComplexMatrix,
    ComplexVector,
    FloatMatrix,
    FloatVector,
    IndexMatrix,
    IndexVector,
)

LEAST_GAIN_DB = 1e-4
"""Of a swap that is worth taking."""
_LEAST_GAIN = 10 ** (-LEAST_GAIN_DB / 10)
_LEAST = 1e-12
"""Keeps singular cases finite."""
_MOST_CHECKED = 32
"""Of the swaps' estimated costs, before the lowest is taken."""

Block = tuple[float, float, float]
"""One target's part of H: across, upward, and the real part of their product."""


class _Regression(NamedTuple):
    gram: ComplexMatrix
    leverages: ComplexMatrix
    """[N, M]: the transpose of A Z."""
    residuals: ComplexMatrix
    """[2 T, M]: the transpose of E, with two rows for each block."""
    blocks: FloatMatrix
    weights: FloatVector
    """From each block's tr H⁻¹ to its cost."""
    angles: int
    """How many rows of a block count."""


@compiled
def thin(
    columns: ComplexMatrix,
    snr: FloatVector,
    targets: IndexVector,
    pool_of: IndexVector,
    surplus: IndexVector,
    members: IndexVector,
) -> int:
    """Drop the least useful of `members` until no pool has a `surplus`. Gives how many are left."""
    _, leverages, residuals, blocks, weights, angles = _regress(columns, snr, targets, members)
    size = len(members)
    while True:
        least, place = math.inf, -1
        for k in range(size):
            if surplus[pool_of[members[k]]]:
                i, cost = members[k], 0.0
                scale = -1 / max(1 - _leverage(columns, leverages, i), _LEAST)
                for t in range(len(blocks)):
                    block = blocks[t, 0], blocks[t, 1], blocks[t, 2]
                    block = _updated(block, residuals[2 * t, i], residuals[2 * t + 1, i], scale)
                    cost += weights[t] * _trace_of_inverse(block, angles)
                if place < 0 or cost < least * (1 - 1e-7):
                    least, place = cost, k
        if place < 0:
            return size
        i, size = members[place], size - 1
        link, scale = _link(columns, leverages, i)
        for t in range(len(blocks)):
            block = blocks[t, 0], blocks[t, 1], blocks[t, 2]
            block = _updated(block, residuals[2 * t, i], residuals[2 * t + 1, i], -scale)
            blocks[t, 0], blocks[t, 1], blocks[t, 2] = block
        for rows in (leverages, residuals):
            for r in range(len(rows)):
                add_scaled(rows[r], rows[r, i] * scale, link)
        surplus[pool_of[i]] -= 1
        for k in range(place, size):
            members[k] = members[k + 1]


@compiled
def descend(
    columns: ComplexMatrix,
    snr: FloatVector,
    targets: IndexVector,
    pool_of: IndexVector,
    subarrays: IndexMatrix,
    allowance: float,
) -> tuple[int, float, float]:
    """Swap in each of `subarrays` while that helps. Gives the best, its cost and the operations."""
    best, least, spent = 0, math.inf, 0.0
    for q in range(len(subarrays)):
        cost, more = _descend(columns, snr, targets, pool_of, subarrays[q], allowance - spent)
        spent += more
        if cost < least * _LEAST_GAIN:
            best, least = q, cost
    return best, least, spent


@subroutine
def _descend(
    columns: ComplexMatrix,
    snr: FloatVector,
    targets: IndexVector,
    pool_of: IndexVector,
    subarray: IndexVector,
    allowance: float,
) -> tuple[float, float]:
    gram = complex_matrix(columns.shape[1], columns.shape[1])
    for element in subarray:
        add_row(gram, columns, element, 1.0)
    cost = cost_of(gram, snr, targets, complex_matrix(len(snr), len(snr)))
    costs, spent = real_matrix(len(subarray), len(columns)), 0.0
    while spent < allowance:
        spent += swap_costs(columns, snr, targets, pool_of, subarray, costs)
        least, place, element = math.inf, 0, 0
        for k in range(len(subarray)):
            for m in range(len(columns)):
                if costs[k, m] < least:
                    least, place, element = costs[k, m], k, m
        if not least < cost * _LEAST_GAIN:
            break
        subarray[place] = element
        cost = least
    return cost, spent


@inlined
def exchange_operations(columns: ComplexMatrix, size: int, exchanges: int) -> float:
    """For so many rank-one updates of a subarray of this `size`."""
    elements, width = columns.shape
    regression = width**2 * (2 * width + size + elements)
    return float(CALL + regression + exchanges * elements * (4 * width + 10))


@compiled
def swap_costs(
    columns: ComplexMatrix,
    snr: FloatVector,
    targets: IndexVector,
    pool_of: IndexVector,
    subarray: IndexVector,
    costs: FloatMatrix,
) -> float:
    """Fill `costs` [K, M] with that of `subarray`[k] replaced by m; infinite if the switch cannot.

    The lowest is exact: estimates are replaced, from the lowest on, until those that are left are
    further behind than any has been wrong. Gives the operations.
    """
    regression = _regress(columns, snr, targets, subarray)
    _estimate_swaps(columns, regression, pool_of, subarray, costs)
    gram, is_exact = regression.gram, real_matrix(len(subarray), len(columns))
    work, scratch = complex_matrix(len(gram), len(gram)), complex_matrix(len(snr), len(snr))
    best, error, checked = math.inf, 1.0, 0
    while checked < _MOST_CHECKED:
        estimate, k, j = math.inf, 0, 0
        for place in range(len(subarray)):
            for m in range(len(columns)):
                if costs[place, m] < estimate and not is_exact[place, m]:
                    estimate, k, j = costs[place, m], place, m
        if not estimate < best * error**2 * (1 - 1e-10):
            break
        copy_into(work, gram)
        add_row(work, columns, subarray[k], -1.0)
        add_row(work, columns, j, 1.0)
        costs[k, j], is_exact[k, j] = cost_of(work, snr, targets, scratch), True
        best = min(best, costs[k, j])
        error = max(error, costs[k, j] / estimate, estimate / costs[k, j])
        checked += 1
    for k in range(len(subarray)):
        for j in range(len(columns)):
            if not is_exact[k, j]:
                costs[k, j] = max(costs[k, j], best * (1 + 1e-10))
    estimating = exchange_operations(columns, len(subarray), len(subarray))
    return estimating + checked * (len(gram) ** 3 + 2 * costs.size)


@subroutine
def _estimate_swaps(
    columns: ComplexMatrix,
    regression: _Regression,
    pool_of: IndexVector,
    subarray: IndexVector,
    costs: FloatMatrix,
) -> None:
    _, leverages, residuals, blocks, weights, angles = regression
    own, scales = real_vector(len(columns)), real_vector(len(columns))
    for j in range(len(columns)):
        own[j] = _leverage(columns, leverages, j)
    for k in range(len(subarray)):
        i, cost = subarray[k], costs[k]
        link, scale = _link(columns, leverages, i)
        for j in range(len(columns)):
            scales[j] = 1 / (1 + own[j] + squared(link[j]) * scale)
            cost[j] = 0.0 if pool_of[j] == pool_of[i] else math.inf
        for t in range(len(blocks)):
            first, second = residuals[2 * t], residuals[2 * t + 1]
            dropped = _updated(
                (blocks[t, 0], blocks[t, 1], blocks[t, 2]), first[i], second[i], -scale
            )
            one, other = first[i] * scale, second[i] * scale
            for j in range(len(columns)):
                added = _updated(
                    dropped, first[j] + link[j] * one, second[j] + link[j] * other, scales[j]
                )
                cost[j] += weights[t] * _trace_of_inverse(added, angles)
        for j in subarray:
            cost[j] = math.inf


@subroutine
def _regress(
    columns: ComplexMatrix, snr: FloatVector, targets: IndexVector, subarray: IndexVector
) -> _Regression:
    (elements, width), sources, count = columns.shape, len(snr), max(len(targets), 1)
    angles = width // sources - 1 if len(targets) else 1
    gram, work = complex_matrix(width, width), complex_matrix(width, width)
    bound = complex_matrix(width, width)
    for element in subarray:
        add_row(gram, columns, element, 1.0)
    copy_into(work, gram)
    copy_into(bound, gram)
    cost_of(bound, snr, targets, complex_matrix(sources, sources))
    for n in range(sources):
        work[n, n] += 1e-9 if len(targets) else 1.0
    eliminate(work, 0, sources, width, _LEAST)

    nuisance, leverages = complex_matrix(sources, elements), complex_matrix(sources, elements)
    for n in range(sources):
        for j in range(elements):
            nuisance[n, j] = columns[j, n]
        for k in range(sources):
            add_scaled(leverages[k], work[n, k], nuisance[n])
    residuals = complex_matrix(2 * count, elements)
    blocks = real_matrix(count, 3)
    weights = real_vector(count)
    for t in range(count):
        start, total = sources + (targets[t] * angles if len(targets) else 0), 0.0
        for axis in range(angles):
            row, k = residuals[2 * t + axis], start + axis
            for j in range(elements):
                row[j] = columns[j, k]
            for n in range(sources):
                add_scaled(row, -work[n, k], nuisance[n])
            blocks[t, axis] = work[k, k].real
            total += abs(bound[k, k].real)
        blocks[t, 2], weights[t] = work[start, start + angles - 1].real, 1.0
        if len(targets):
            weights[t] = total / _trace_of_inverse(
                (blocks[t, 0], blocks[t, 1], blocks[t, 2]), angles
            )
    return _Regression(gram, leverages, residuals, blocks, weights, angles)


@inlined
def _updated(block: Block, first: complex, second: complex, scale: float) -> Block:
    """H + `scale` eᴴe, for e = [`first`, `second`]."""
    across, upward, cross = block
    cross += scale * (first.real * second.real + first.imag * second.imag)
    return across + scale * squared(first), upward + scale * squared(second), cross


@inlined
def _trace_of_inverse(block: Block, angles: int) -> float:
    across, upward, cross = block
    if angles == 1:
        return 1 / max(across, _LEAST)
    return max(across + upward, _LEAST) / max(across * upward - cross * cross, _LEAST**2)


@subroutine
def _leverage(columns: ComplexMatrix, leverages: ComplexMatrix, i: int) -> float:
    """Lᵢᵢ."""
    total = 0.0
    for n in range(len(leverages)):
        total += (
            leverages[n, i].real * columns[i, n].real + leverages[n, i].imag * columns[i, n].imag
        )
    return total


@subroutine
def _link(columns: ComplexMatrix, leverages: ComplexMatrix, i: int) -> tuple[ComplexVector, float]:
    """Column i of L, and 1 / (1 − Lᵢᵢ)."""
    link = complex_vector(len(columns))
    for n in range(len(leverages)):
        add_scaled(link, columns[i, n].conjugate(), leverages[n])
    return link, 1 / max(1 - link[i].real, _LEAST)
