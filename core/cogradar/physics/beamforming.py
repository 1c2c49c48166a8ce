"""Weights for y = wᴴx, and the signal to interference and noise ratio (SINR) that they reach."""

import math

import numpy as np

from cogradar.algebra import FIRST, compiled, eliminate, inner, inverse, plus, product, zeros
from cogradar.types import ComplexArray, FloatArray


def mvdr_weights(interference: ComplexArray, steering: ComplexArray) -> ComplexArray:
    """Weights with unit gain on `steering` and the least output power: w = Q⁻¹a / (aᴴQ⁻¹a).

    `interference` [..., K, K] must leave the target out, or the weights cancel it.
    `steering` and the result are [..., K].
    """
    solved = np.linalg.solve(interference, steering[..., None])[..., 0]
    weights: ComplexArray = solved / np.vecdot(steering, solved)[..., None]
    return weights


def sinr_gain(
    weights: ComplexArray, interference: ComplexArray, steering: ComplexArray
) -> FloatArray:
    """|wᴴa|² / (wᴴQw): the output SINR for a target of unit power. Shapes as in `mvdr_weights`."""
    disturbance = np.vecdot(weights, (interference @ weights[..., None])[..., 0]).real
    gain: FloatArray = np.abs(np.vecdot(weights, steering)) ** 2 / disturbance
    return gain


@compiled
def optimal_gain(gram: ComplexArray) -> float:
    """aᴴQ⁻¹a, the `sinr_gain` of the MVDR weights, for Q = BBᴴ + I. It overwrites `gram`.

    `gram` is [B a]ᴴ[B a], where B holds the interferers' steering vectors, scaled by amplitude.
    By the matrix inversion lemma the gain is the Schur complement aᴴa − aᴴB (BᴴB + I)⁻¹ Bᴴa.
    """
    interferers = len(gram) - 1
    for i in range(interferers):
        gram[i, i] += 1.0
    eliminate(gram, FIRST, interferers, interferers + 1, 1.0)
    return float(max(gram[interferers, interferers].real, 1e-15))


@compiled
def null_steering(
    vectors: ComplexArray, inr: FloatArray, look: ComplexArray, target: int
) -> tuple[ComplexArray, float, float]:
    """`mvdr_weights` for Q = A diag(`inr`) Aᴴ + I, with no K × K inverse.

    `vectors` is A, [K, N], and `look` is [K, 1]. The other two results are the weights' power gain
    on column `target`, and their output power wᴴQw.
    """
    elements, sources = vectors.shape
    scaled = zeros(elements, sources)
    for k in range(elements):
        for n in range(sources):
            scaled[k, n] = vectors[k, n] * math.sqrt(inr[n])
    shares = product(inverse(inner(scaled, scaled), 1.0), inner(scaled, look))
    solved = plus(look, -1.0, product(scaled, shares))
    gain, passed, weights = 0.0, 0j, np.zeros(elements, np.complex128)
    for k in range(elements):
        gain += (look[k, 0].conjugate() * solved[k, 0]).real
    for k in range(elements):
        weights[k] = solved[k, 0] * (1 / max(gain, 1e-15))
        passed += weights[k].conjugate() * vectors[k, target] if sources else 0j
    return weights, passed.real**2 + passed.imag**2, 1 / max(gain, 1e-15)
