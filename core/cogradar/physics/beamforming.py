"""Weights for y = wᴴx, and the signal to interference and noise ratio (SINR) that they reach."""

import numpy as np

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


def optimal_gain_from_gram(gram: ComplexArray) -> FloatArray:
    """aᴴQ⁻¹a, the `sinr_gain` of the MVDR weights, for Q = BBᴴ + I.

    `gram` is [a B]ᴴ[a B], where B holds the interferers' steering vectors, scaled by amplitude.
    By the matrix inversion lemma the gain is aᴴa − aᴴB (BᴴB + I)⁻¹ Bᴴa.
    """
    aa, ba, bb = gram[..., 0, 0], gram[..., 1:, :1], gram[..., 1:, 1:]
    lost = np.vecdot(ba[..., 0], np.linalg.solve(bb + np.eye(bb.shape[-1]), ba)[..., 0])
    gain: FloatArray = np.maximum((aa - lost).real, 1e-15)
    return gain
