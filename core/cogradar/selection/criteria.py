"""What makes a subarray good. Costs are in dB, and lower is better.

Both criteria see a subarray only through the Gram matrix of its rows of one tall matrix. A Gram
matrix is a sum over elements, so adding, dropping or swapping one is a single addition.
"""

from abc import ABC, abstractmethod

import numpy as np

from cogradar.physics.beamforming import optimal_gain_from_gram
from cogradar.physics.bounds import crb_from_gram, with_derivatives
from cogradar.types import ComplexArray, FloatArray, IndexArray

TIE_DB = 1e-6
"""Subarrays whose costs differ by less are equally good."""


class Criterion(ABC):
    """The cost of any subarray in one scene, or in a batch of scenes [...]."""

    def __init__(self, columns: ComplexArray) -> None:
        self.elements = columns.shape[-2]
        self.shares = columns.conj()[..., :, None] * columns[..., None, :]
        """[..., M, d, d]: each element's share of the Gram matrix."""

    def __call__(self, subarrays: IndexArray) -> FloatArray:
        """The costs [..., Q] of `subarrays` [Q, K]."""
        gram = self.shares.take(subarrays[:, 0], axis=-3)
        for elements in subarrays.T[1:]:
            gram += self.shares.take(elements, axis=-3)
        return self.cost(gram)

    @abstractmethod
    def cost(self, gram: ComplexArray) -> FloatArray:
        """The costs [..., Q] of Gram matrices [..., Q, d, d]."""

    def shortlist(self, size: int) -> IndexArray | None:
        """A few subarrays that are sure to include a best one, where theory gives them."""
        return None


class DirectionCriterion(Criterion):
    """The trace of the targets' Cramér-Rao bound, with the other sources as nuisance.

    `vectors` is [..., M, N], `slopes` [..., M, N, angles], `snr` [..., N]; `targets` indexes N.
    """

    def __init__(
        self, vectors: ComplexArray, slopes: FloatArray, snr: FloatArray, targets: list[int]
    ) -> None:
        super().__init__(with_derivatives(vectors, slopes))
        self._vectors, self._slopes, self._snr, self._targets = vectors, slopes, snr, targets

    def cost(self, gram: ComplexArray) -> FloatArray:
        variances = crb_from_gram(gram, self._snr[..., None, :])
        cost: FloatArray = 10 * np.log10(variances[..., self._targets, :].sum(axis=(-2, -1)))
        return cost

    def shortlist(self, size: int) -> IndexArray | None:
        """For one angle of one source, the bound falls as the phase slopes spread.

        The widest spread of K numbers out of M takes the i lowest and the K − i highest.
        """
        if self._slopes.shape[1:] != (1, 1) or np.ptp(np.abs(self._vectors)) > 1e-9:
            return None
        order = np.argsort(self._slopes[:, 0, 0].round(9), kind="stable")
        return np.sort([np.roll(order, high)[:size] for high in range(size + 1)], axis=1)


class SinrCriterion(Criterion):
    """The loss of output SINR towards `look` [..., M], with the best weights.

    `interferers` is [..., M, N], and `inr` [..., N] is their power over noise.
    """

    def __init__(self, look: ComplexArray, interferers: ComplexArray, inr: FloatArray) -> None:
        scaled = interferers * np.sqrt(inr)[..., None, :]
        super().__init__(np.concatenate([look[..., None], scaled], axis=-1))

    def cost(self, gram: ComplexArray) -> FloatArray:
        cost: FloatArray = -10 * np.log10(optimal_gain_from_gram(gram))
        return cost


def first_best(costs: FloatArray) -> IndexArray:
    """The index of the lowest of `costs` [..., Q]. Ties go to the first, whatever the rounding."""
    best: IndexArray = np.argmax(costs <= costs.min(axis=-1, keepdims=True) + TIE_DB, axis=-1)
    return best
