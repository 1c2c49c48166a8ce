"""A subarray's cost in dB, from the Gram matrix of its rows of one tall matrix."""

import math

import numpy as np

from cogradar.algebra import zeros
from cogradar.beamforming.mvdr import optimal_gain
from cogradar.compiling import compilable, compiled
from cogradar.physics.bounds import invert_fisher
from cogradar.types import ComplexArray, FloatArray, IndexArray


@compilable
def add_row(gram: ComplexArray, columns: ComplexArray, element: int, sign: float) -> None:
    for i in range(len(gram)):
        factor = sign * columns[element, i].conjugate()
        for j in range(len(gram)):
            gram[i, j] += factor * columns[element, j]


@compilable
def cost_of(
    gram: ComplexArray, snr: FloatArray, targets: IndexArray, scratch: ComplexArray
) -> float:
    """With `targets`, their bound; with none, the loss of SINR. It overwrites `gram`."""
    if not len(targets):
        return -10 * math.log10(optimal_gain(gram))
    invert_fisher(gram, snr, scratch)
    angles, total = len(gram) // len(snr) - 1, 0.0
    for k in range(len(targets) * angles):
        i = len(snr) + targets[k // angles] * angles + k % angles
        total += abs(gram[i, i].real)
    return 10 * math.log10(total)


@compiled
def subarray_costs(
    columns: ComplexArray, snr: FloatArray, targets: IndexArray, subarrays: IndexArray
) -> FloatArray:
    """[B, Q], for `columns` [B, M, W] and `subarrays` [B or 1, Q, K]."""
    width, sources = columns.shape[2], snr.shape[1]
    gram, scratch = zeros(width, width), zeros(sources, sources)
    costs = np.zeros((len(columns), subarrays.shape[1]))
    for scene in range(len(columns)):
        rows, powers, own = columns[scene], snr[scene], subarrays[scene % len(subarrays)]
        for q in range(len(own)):
            for i in range(width):
                for j in range(width):
                    gram[i, j] = 0
            for k in range(own.shape[1]):
                add_row(gram, rows, own[q, k], 1.0)
            costs[scene, q] = cost_of(gram, powers, targets, scratch)
    return costs
