"""Minimum-variance distortionless response (MVDR) weights, and the SINR that weights reach.

Interference and unit noise have the covariance Q = BBᴴ + I. By the matrix inversion lemma,
Q⁻¹a = a − B (BᴴB + I)⁻¹ Bᴴa, so all that follows needs only the Gram matrix of [B a].
"""

import numpy as np

from cogradar.algebra import FIRST, add_scaled, eliminate, gram_of, zeros
from cogradar.compiling import compiled
from cogradar.types import ComplexArray, FloatArray


@compiled
def optimal_gain(gram: ComplexArray) -> float:
    """aᴴQ⁻¹a: the best SINR for a target of unit power.

    `gram` is [B a]ᴴ[B a]. It is overwritten, and its last column gets (BᴴB + I)⁻¹ Bᴴa.
    """
    interferers = len(gram) - 1
    for i in range(interferers):
        gram[i, i] += 1.0
    eliminate(gram, FIRST, interferers, interferers + 1, 1.0)
    return float(max(gram[interferers, interferers].real, 1e-15))


@compiled
def mvdr_weights(vectors: ComplexArray, inr: FloatArray) -> tuple[ComplexArray, float]:
    """Weights with unit gain on a and the least output power, w = Q⁻¹a / (aᴴQ⁻¹a); and that power.

    The last row of `vectors` [N + 1, K] is a. The others are the interferers, with the powers
    `inr` [N] over noise. They must leave the target out, or the weights cancel it.
    """
    columns = zeros(len(vectors), vectors.shape[1])
    for n in range(len(vectors)):
        add_scaled(columns[n], complex(inr[n] ** 0.5 if n < len(inr) else 1.0), vectors[n])
    gram = gram_of(columns)
    gain, weights = optimal_gain(gram), zeros(1, vectors.shape[1])[0]
    for n in range(len(vectors)):
        add_scaled(weights, (-gram[n, -1] if n < len(inr) else 1.0) / gain, columns[n])
    return weights, 1 / gain


def sinr_gain(
    weights: ComplexArray, interference: ComplexArray, steering: ComplexArray
) -> FloatArray:
    """|wᴴa|² / (wᴴQw) for any `weights` [..., K], with Q the `interference` [..., K, K]."""
    disturbance = np.vecdot(weights, (interference @ weights[..., None])[..., 0]).real
    gain: FloatArray = np.abs(np.vecdot(weights, steering)) ** 2 / disturbance
    return gain
