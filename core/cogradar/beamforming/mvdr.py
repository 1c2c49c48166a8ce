"""Minimum-variance distortionless response (MVDR) weights.

Interference and unit noise have the covariance Q = BBᴴ + I. By the matrix inversion lemma,
Q⁻¹a = a − B (BᴴB + I)⁻¹ Bᴴa, so all that follows needs only the Gram matrix of [B a].
"""

from cogradar.compiling import compiled, subroutine
from cogradar.linalg import add_scaled, eliminate, gram_of, set_scaled
from cogradar.types import ComplexMatrix, ComplexVector


@subroutine
def optimal_gain(gram: ComplexMatrix) -> float:
    """aᴴQ⁻¹a: the best SINR for a target of unit power.

    `gram` is [B a]ᴴ[B a]. It is overwritten, and its last column gets (BᴴB + I)⁻¹ Bᴴa.
    """
    interferers = len(gram) - 1
    for i in range(interferers):
        gram[i, i] += 1.0
    eliminate(gram, 0, interferers, interferers + 1, 1.0)
    return float(max(gram[interferers, interferers].real, 1e-15))


@compiled
def mvdr_weights(vectors: ComplexMatrix, weights: ComplexVector) -> float:
    """Fill `weights` with w = Q⁻¹a / (aᴴQ⁻¹a), which has unit gain on a and the least output power.

    The last row of `vectors` [N + 1, K] is a. The others are B: the interferers' steering vectors
    times their amplitudes. They must leave the target out, or the weights cancel it. Returns the
    output power.
    """
    gram = gram_of(vectors)
    gain = optimal_gain(gram)
    set_scaled(weights, 1 / gain, vectors[-1])
    for n in range(len(vectors) - 1):
        add_scaled(weights, -gram[n, -1] * (1 / gain), vectors[n])
    return 1 / gain
