"""Sample covariances, drawn without their snapshots."""

import numpy as np

from cogradar.physics.signals import complex_normal
from cogradar.types import ComplexArray, FloatArray

_VALUES_AT_ONCE = 20_000
"""So that the temporaries stay in the cache."""


def sample_covariances(
    steering: ComplexArray, powers: FloatArray, snapshots: int, rng: np.random.Generator
) -> ComplexArray:
    """X Xᴴ / L, [B, M, M], for Gaussian sources at `steering` [B, M, N] in unit noise.

    X = [A √P, I] Z, where Z is (N + M) × L and white. By Bartlett's decomposition Z Zᴴ is
    distributed as T Tᴴ, with T lower triangular: normal below the diagonal, and |Tᵢᵢ|² ~ Γ(L − i).
    That is exact, and takes about M² / 2 draws whatever L is.
    """
    count, elements, sources = steering.shape
    rows, rank = sources + elements, min(sources + elements, snapshots)
    below, diagonal = np.tril_indices(rows, -1, rank), np.arange(rank)
    mixing = steering * np.sqrt(powers)[:, None]
    covariances = np.empty((count, elements, elements), np.complex128)
    for start in range(0, count, step := max(_VALUES_AT_ONCE // (rows * rank), 1)):
        piece = mixing[start : start + step]
        factor = np.zeros((len(piece), rows, rank), np.complex128)
        factor[:, *below] = complex_normal(rng, (len(piece), len(below[0])))
        factor[:, diagonal, diagonal] = np.sqrt(
            rng.gamma(snapshots - diagonal, size=factor.shape[::2])
        )
        root = factor[:, sources:] + piece @ factor[:, :sources]
        np.matmul(root, root.conj().mT * (1 / snapshots), out=covariances[start : start + step])
    return covariances
