"""What dropping or swapping one element does to the cost, by rank-one updates.

Both criteria regress some wanted columns D on some nuisance columns A, over the subarray's rows,
and ask for large residuals H = DᴴΠD. With Z = (AᴴA)⁻¹, the leverages L = A Z Aᴴ and the residuals
E = D − A Z AᴴD of all M rows, the deletion formulas of least squares give

    dropping row i:   H −= eᵢᴴeᵢ / (1 − Lᵢᵢ),   eⱼ += Lⱼᵢ eᵢ / (1 − Lᵢᵢ)
    adding row j:     H += eⱼᴴeⱼ / (1 + Lⱼⱼ).

So a swap costs O(N), where a new bound costs O(N³). The SINR is H itself. A target's bound is taken
to change as the inverse of its own block of H, which is exact at a high SNR.
"""

import math

import numpy as np

from cogradar.algebra import FIRST, add_scaled, eliminate, squared, zeros
from cogradar.compiling import compilable, compiled
from cogradar.selection.costs import add_row, cost_of
from cogradar.types import ComplexArray, FloatArray, IndexArray

_FIRST, _SECOND, _CROSS, _WEIGHT = range(4)
"""The columns of a table of blocks: H₁₁, H₂₂, Re H₁₂, and the factor from tr H⁻¹ to the cost."""
_LEAST = 1e-12
_MOST_CHECKED = 32


@compiled
def thin(
    columns: ComplexArray,
    snr: FloatArray,
    targets: IndexArray,
    pool_of: IndexArray,
    surplus: IndexArray,
    members: IndexArray,
) -> IndexArray:
    """`members`, less the least useful again and again, until no pool has a `surplus`."""
    _, rows, blocks, angles = _regress(columns, snr, targets, members)
    link, size, sources = zeros(1, len(columns))[0], len(members), len(snr)
    while True:
        least, place = math.inf, -1
        for k in range(size):
            if surplus[pool_of[members[k]]]:
                i, cost = members[k], 0.0
                scale = -1 / max(1 - _leverage(columns, rows, sources, i), _LEAST)
                for t in range(len(blocks)):
                    first, second = rows[sources + 2 * t, i], rows[sources + 2 * t + 1, i]
                    cost += _cost(_updated(blocks[t], first, second, scale), angles)
                if place < 0 or cost < least * (1 - 1e-7):
                    least, place = cost, k
        if place < 0:
            return members[:size]
        i, size = members[place], size - 1
        scale = _link(columns, rows, sources, i, link)
        for t in range(len(blocks)):
            first, second = rows[sources + 2 * t, i], rows[sources + 2 * t + 1, i]
            block = blocks[t]
            block[0], block[1], block[2], _ = _updated(block, first, second, -scale)
        for row in rows:
            add_scaled(row, row[i] * scale, link)
        surplus[pool_of[i]] -= 1
        for k in range(place, size):
            members[k] = members[k + 1]


@compiled
def swap_costs(
    columns: ComplexArray,
    snr: FloatArray,
    targets: IndexArray,
    pool_of: IndexArray,
    subarray: IndexArray,
) -> FloatArray:
    """[K, M]: the cost in dB with `subarray`[k] replaced by m; infinite if the switch cannot.

    The lowest is exact: estimates are replaced, from the lowest on, until those that are left are
    further behind than any has been wrong.
    """
    gram, rows, blocks, angles = _regress(columns, snr, targets, subarray)
    elements, sources = len(columns), len(snr)
    costs, link = np.zeros((len(subarray), elements)), zeros(1, elements)[0]
    leverages, scales = np.zeros(elements), np.zeros(elements)
    for j in range(elements):
        leverages[j] = _leverage(columns, rows, sources, j)
    for k, i in enumerate(subarray):
        scale, cost = _link(columns, rows, sources, i, link), costs[k]
        for j in range(elements):
            scales[j] = 1 / (1 + leverages[j] + squared(link[j]) * scale)
        for t in range(len(blocks)):
            first, second = rows[sources + 2 * t], rows[sources + 2 * t + 1]
            block = _updated(blocks[t], first[i], second[i], -scale)
            one, other = first[i] * scale, second[i] * scale
            for j in range(elements):
                moved = first[j] + link[j] * one, second[j] + link[j] * other
                cost[j] += _cost(_updated(block, moved[0], moved[1], scales[j]), angles)
        for j in range(elements):
            cost[j] = 10 * math.log10(cost[j]) if pool_of[j] == pool_of[i] else math.inf
        for j in subarray:
            cost[j] = math.inf

    exact, work = np.zeros(costs.shape), zeros(len(gram), len(gram))
    best, error, scratch = math.inf, 0.0, zeros(sources, sources)
    for _ in range(_MOST_CHECKED):
        estimate, k, j = math.inf, 0, 0
        for place in range(len(subarray)):
            for m in range(elements):
                if costs[place, m] < estimate and not exact[place, m]:
                    estimate, k, j = costs[place, m], place, m
        if not estimate < best + 2 * error - 1e-9:
            break
        _copy(gram, work)
        add_row(work, columns, subarray[k], -1.0)
        add_row(work, columns, j, 1.0)
        costs[k, j], exact[k, j] = cost_of(work, snr, targets, scratch), 1.0
        best, error = min(best, costs[k, j]), max(error, abs(costs[k, j] - estimate))
    for k in range(len(subarray)):
        for j in range(elements):
            costs[k, j] = max(costs[k, j], best + 1e-9 * (1 - exact[k, j]))
    return costs


@compiled
def _regress(
    columns: ComplexArray, snr: FloatArray, targets: IndexArray, subarray: IndexArray
) -> tuple[ComplexArray, ComplexArray, FloatArray, int]:
    """The subarray's Gram matrix; the transposes of A Z and then of E, which has two rows for each
    block; the table of blocks; and how many rows of a block count."""
    (elements, width), sources = columns.shape, len(snr)
    angles = width // sources - 1 if len(targets) else 1
    gram, work, bound = zeros(width, width), zeros(width, width), zeros(width, width)
    for element in subarray:
        add_row(gram, columns, element, 1.0)
    _copy(gram, work)
    _copy(gram, bound)
    cost_of(bound, snr, targets, zeros(sources, sources))
    for n in range(sources):
        work[n, n] += 1e-9 if len(targets) else 1.0
    eliminate(work, FIRST, sources, width, _LEAST)

    blocks, by_source = np.zeros((max(len(targets), 1), 4)), zeros(sources, elements)
    rows = zeros(sources + 2 * len(blocks), elements)
    for n in range(sources):
        for j in range(elements):
            by_source[n, j] = columns[j, n]
        for k in range(sources):
            add_scaled(rows[k], work[n, k], by_source[n])
    for t in range(len(blocks)):
        start, block, total = sources + (targets[t] * angles if len(targets) else 0), blocks[t], 0.0
        for axis in range(angles):
            row, k = rows[sources + 2 * t + axis], start + axis
            for j in range(elements):
                row[j] = columns[j, k]
            for n in range(sources):
                add_scaled(row, -work[n, k], by_source[n])
            block[axis], total = work[k, k].real, total + abs(bound[k, k].real)
        block[_CROSS], block[_WEIGHT] = work[start, start + angles - 1].real, 1.0
        if len(targets):
            block[_WEIGHT] = total / _cost((block[0], block[1], block[2], 1.0), angles)
    return gram, rows, blocks, angles


Block = tuple[float, float, float, float]


@compilable
def _updated(block: Block | FloatArray, first: complex, second: complex, scale: float) -> Block:
    """H + `scale` eᴴe, for e = [`first`, `second`]."""
    return (
        block[_FIRST] + scale * squared(first),
        block[_SECOND] + scale * squared(second),
        block[_CROSS] + scale * (first.real * second.real + first.imag * second.imag),
        block[_WEIGHT],
    )


@compilable
def _cost(block: Block, angles: int) -> float:
    first, second, cross, weight = block
    if angles == 1:
        return weight / max(first, _LEAST)
    return weight * max(first + second, _LEAST) / max(first * second - cross * cross, _LEAST**2)


@compilable
def _leverage(columns: ComplexArray, rows: ComplexArray, sources: int, i: int) -> float:
    total = 0.0
    for n in range(sources):
        total += rows[n, i].real * columns[i, n].real + rows[n, i].imag * columns[i, n].imag
    return total


@compilable
def _link(
    columns: ComplexArray, rows: ComplexArray, sources: int, i: int, link: ComplexArray
) -> float:
    """Put column i of L into `link`, and give 1 / (1 − Lᵢᵢ)."""
    for j in range(len(link)):
        link[j] = 0
    for n in range(sources):
        add_scaled(link, columns[i, n].conjugate(), rows[n])
    return float(1 / max(1 - link[i].real, _LEAST))


@compilable
def _copy(source: ComplexArray, target: ComplexArray) -> None:
    for i in range(len(source)):
        for j in range(len(source)):
            target[i, j] = source[i, j]
