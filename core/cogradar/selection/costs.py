"""A subarray's cost, from the Gram matrix of its rows of one tall matrix.

With transmitters, an echo reaches the virtual array as a = aₜ ⊗ aᵣ, with the derivative
dₜ ⊗ aᵣ + aₜ ⊗ dᵣ. A noise jammer is independent from one transmitter's slot to the next, so noise
and jamming have the covariance I ⊗ Q, with Q that of the receivers. Every inner product factors,

    (x ⊗ y)ᴴ (I ⊗ Q)⁻¹ (x′ ⊗ y′) = (xᴴx′) (yᴴQ⁻¹y′),

and the virtual array's Gram matrix follows from Kt + K rows, not Kt · K.
"""

from typing import NamedTuple

from cogradar.beamforming.mvdr import optimal_gain
from cogradar.compiling import compiled, subroutine
from cogradar.linalg import complex_matrix, copy_into, eliminate
from cogradar.physics.bounds import invert_fisher
from cogradar.types import (
    ComplexMatrix,
    ComplexStack,
    FloatMatrix,
    FloatVector,
    IndexStack,
    IndexVector,
)

_AFRESH_EVERY = 32
"""So that rounding does not build up in a Gram matrix that is updated."""


class Scenes(NamedTuple):
    """B scenes or cells of N sources each. Their columns are [A D], or [B a] for SINR."""

    receive: ComplexStack
    """[B, M, jammers + columns]. A jammer's column is its steering vector times its amplitude."""
    transmit: ComplexStack
    """[B, Mt, columns], with no rows for an array that only receives."""
    snr: FloatMatrix
    targets: IndexVector
    """Of the N sources; none for SINR."""


@subroutine
def add_row(gram: ComplexMatrix, columns: ComplexMatrix, element: int, sign: float) -> None:
    for i in range(len(gram)):
        factor = sign * columns[element, i].conjugate()
        for j in range(len(gram)):
            gram[i, j] += factor * columns[element, j]


@subroutine
def cost_of(
    gram: ComplexMatrix, snr: FloatVector, targets: IndexVector, scratch: ComplexMatrix
) -> float:
    """With `targets`, the sum of their bounds; with none, 1 / SINR. It overwrites `gram`."""
    if not len(targets):
        return 1 / optimal_gain(gram)
    invert_fisher(gram, snr, scratch)
    angles, total = len(gram) // len(snr) - 1, 0.0
    for target in targets:
        for i in range(len(snr) + target * angles, len(snr) + (target + 1) * angles):
            total += abs(gram[i, i].real)
    return total


@compiled
def subarray_costs(scenes: Scenes, subarrays: IndexStack, costs: FloatMatrix) -> None:
    """Fill `costs` [B, Q], for `subarrays` [B or 1, Q, K]. Transmitter t is the antenna M + t."""
    _, receivers, end = scenes.receive.shape
    _, transmitters, width = scenes.transmit.shape
    sources, jammers = scenes.snr.shape[1], end - width
    heard, sent = complex_matrix(end, end), complex_matrix(width, width)
    gram, virtual = complex_matrix(end, end), complex_matrix(width, width)
    scratch = complex_matrix(sources, sources)
    for scene in range(len(costs)):
        receive = scenes.receive[scene]
        transmit = scenes.transmit[scene]
        own = subarrays[scene % len(subarrays)]
        for q in range(len(own)):
            changes = 0  # Neighbours in a list of swaps, or of all subarrays, differ in few places.
            for k in range(own.shape[1]):
                changes += own[q, k] != own[q - 1, k]
            is_afresh = q % _AFRESH_EVERY == 0 or 2 * changes >= own.shape[1]
            if is_afresh:
                _clear(heard)
                _clear(sent)
            for k in range(own.shape[1]):
                if is_afresh or own[q, k] != own[q - 1, k]:
                    for back in range(1 if is_afresh else 2):
                        antenna, sign = own[q - back, k], -1.0 if back else 1.0
                        if antenna < receivers:
                            add_row(heard, receive, antenna, sign)
                        else:
                            add_row(sent, transmit, antenna - receivers, sign)
            copy_into(gram, heard)
            if transmitters:
                for j in range(jammers):
                    gram[j, j] += 1.0
                eliminate(gram, 0, jammers, end, 1.0)  # This leaves [A D]ᴴ Q⁻¹ [A D].
                _by_product_rule(sent, gram, sources if len(scenes.targets) else width, virtual)
            whole = virtual if transmitters else gram
            costs[scene, q] = cost_of(whole, scenes.snr[scene], scenes.targets, scratch)


@subroutine
def _clear(gram: ComplexMatrix) -> None:
    for i in range(len(gram)):
        for j in range(len(gram)):
            gram[i, j] = 0


@subroutine
def _by_product_rule(
    sent: ComplexMatrix, heard: ComplexMatrix, sources: int, gram: ComplexMatrix
) -> None:
    """The virtual array's Gram matrix of [A D], from `sent` and the last block of `heard`."""
    width = len(gram)
    angles, skip = max(width // sources - 1, 1), len(heard) - width
    for i in range(width):
        a = i if i < sources else (i - sources) // angles  # The steering vector that i belongs to.
        for j in range(width):
            b = j if j < sources else (j - sources) // angles
            entry = sent[i, j] * heard[skip + a, skip + b]
            if i != a:
                entry += sent[a, j] * heard[skip + i, skip + b]
            if j != b:
                entry += sent[i, b] * heard[skip + a, skip + j]
            if i != a and j != b:
                entry += sent[a, b] * heard[skip + i, skip + j]
            gram[i, j] = entry
