"""A scan, reduced to the few vectors that plane waves must explain."""

import math
from typing import NamedTuple

import numpy as np

from cogradar.estimation.beams import with_beams
from cogradar.estimation.subspace import POWER, split
from cogradar.physics.view import Aperture
from cogradar.priors import LISTED, NEW_SOURCE, RETURNS
from cogradar.types import ComplexArray, FloatArray

_WHITENINGS = 4


class Signatures(NamedTuple):
    """The signal eigenvectors, and then one vector for each beam that stands out from the rest."""

    aperture: Aperture
    """With the gains that the elements have once their noise is equal."""
    covariance: ComplexArray
    """[K, K], with equal noise."""
    snapshots: float
    scales: FloatArray | None
    """[K]: what each row was multiplied by to make its noise equal, if it was not."""
    vectors: ComplexArray
    """[r, K], each with a signal of length about 1."""
    table: FloatArray
    """[r, 5]: the signal's POWER; the VARIANCE that the background adds to each entry of the
    vector, and the part of that from WHITE noise; and for a beam, the NULL hypothesis's log
    likelihood and the CEILING on its evidence."""
    rank: int
    """How many are eigenvectors."""
    detected: bool
    """Whether any eigenvalue stands out from the noise."""
    noise: float
    """Per element; 0 if the scan has too few snapshots to show it."""
    threshold: float
    """About the least power that an eigenvalue would have shown; infinite with no noise floor."""
    effective_share: float
    """The share of the snapshots that are independent, going by the noise."""


def signatures_of(
    aperture: Aperture, covariance: ComplexArray, snapshots: float, tracks: int, followed: int
) -> Signatures:
    """Of the `tracks`, `followed` were seen in the last scan.

    If each of those has an eigenvector, faint newcomers can wait for the next full scan. A track
    that has none lowers the bar for a beam.
    """
    even = aperture.dominance < 1
    vectors, table, rank, noise, effective, levels = split(covariance, snapshots, followed, even)
    scales = None
    for _ in range(_WHITENINGS):
        if not len(levels):
            break
        step = levels**-0.5
        scales = step if scales is None else scales * step
        covariance = covariance * step * step[:, None]
        vectors, table, rank, noise, effective, levels = split(
            covariance, snapshots, followed, even
        )
    if scales is not None and not _signals_are_level(aperture, vectors, table, scales):
        aperture = aperture.scaled(scales)

    detected = bool(noise and len(vectors))
    if noise and len(covariance) - rank > 1 and not 0 < followed <= rank == len(vectors):
        view = aperture.view
        odds = NEW_SOURCE / view.beams
        least = max(math.log(LISTED / (RETURNS if tracks > rank else odds)), 2.0)
        vectors, table = with_beams(
            covariance, vectors[:rank], table[:rank], noise, snapshots - rank,
            aperture.crowding if effective < snapshots else 0.0, aperture.elements, aperture.gains,
            view.packed, view.grid.directions, aperture.grid, view.grid.in_view, least,
        )  # fmt: skip
    elif rank < len(vectors):
        rank = len(vectors)
    shows = noise and len(covariance) - rank > 2
    threshold = 2 * noise * math.sqrt(len(covariance) / effective) if shows else math.inf
    return Signatures(
        aperture, covariance, snapshots, scales, vectors, table,
        rank, detected, noise, threshold, effective / snapshots,
    )  # fmt: skip


def _signals_are_level(
    aperture: Aperture, vectors: ComplexArray, table: FloatArray, scales: FloatArray
) -> bool:
    """Whether unequal noise came with unequal gains, so that equalising one equalised both."""
    if not len(vectors) or not aperture.view.manifold.isotropic:
        return False
    heard = np.log(table[:, POWER] @ np.abs(vectors / aperture.gains) ** 2 + 1e-30)
    return bool(heard.var() < (heard - 2 * np.log(scales)).var())
