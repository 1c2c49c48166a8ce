"""Elements whose noise differs from the others', so that R must be whitened before it is split."""

import math

from cogradar.budget import Budget
from cogradar.compiling import subroutine
from cogradar.estimation.subspace import NoiseModel, Subspace, split
from cogradar.linalg import (
    add_outer,
    complex_matrix,
    copy_into,
    eliminate,
    median,
    real_vector,
    squared,
)
from cogradar.priors import chi_square_quantile
from cogradar.types import ComplexMatrix, ComplexVector, FloatVector

_WHITENINGS = 4
"""Each measures the levels more closely, as the signal subspace gets truer."""
_GROSS = 4.0
"""An element with this many times another's noise would pass for an eigenvalue of its own."""


@subroutine
def split_evenly(
    covariance: ComplexMatrix,
    tracked: int,
    is_evenly_lit: bool,
    subspace: Subspace,
    vectors: ComplexMatrix,
    scales: FloatVector,
    budget: Budget,
) -> bool:
    """`split`, after scaling the rows of `covariance` in place until their noise is equal.

    `scales` gets the factors, and the result is whether any were needed. If the array
    `is_evenly_lit`, no plane wave lies mostly on one element, so what does is that element's noise.
    """
    elements = len(covariance)
    for m in range(elements):
        scales[m] = 1.0
    for whitenings in range(_WHITENINGS + 1):
        split(covariance, tracked, subspace, vectors, budget)
        if whitenings == _WHITENINGS:
            break
        levels = real_vector(0)
        if is_evenly_lit and subspace.snapshots >= 2 * elements:
            levels = _gross_levels(covariance, budget)
        has_floor = subspace.noise_model != NoiseModel.UNKNOWN and elements - subspace.count > 2
        if has_floor and not len(levels):
            is_unexpected = is_evenly_lit and subspace.count > tracked
            levels = _fine_levels(covariance, subspace, vectors[: subspace.count], is_unexpected)
        if not len(levels):
            return whitenings > 0
        for m in range(elements):
            levels[m] = 1 / math.sqrt(levels[m])
            scales[m] *= levels[m]
        for m in range(elements):
            for k in range(elements):
                covariance[m, k] *= levels[m] * levels[k]
    return True


@subroutine
def without_signals(
    covariance: ComplexMatrix, subspace: Subspace, vectors: ComplexMatrix, more: float
) -> ComplexMatrix:
    """R − Σ (powerᵢ + `more`) uᵢuᵢᴴ."""
    rest = complex_matrix(len(covariance), len(covariance))
    copy_into(rest, covariance)
    for i in range(len(vectors)):
        add_outer(rest, -subspace.signatures[i].power - more, vectors[i])
    return rest


@subroutine
def _powers(covariance: ComplexMatrix) -> FloatVector:
    powers = real_vector(len(covariance))
    for m in range(len(covariance)):
        powers[m] = covariance[m, m].real
    return powers


@subroutine
def _gross_levels(covariance: ComplexMatrix, budget: Budget) -> FloatVector:
    """The levels, if any element is far louder or quieter than the others, noise and all.

    1/(R⁻¹)ₘₘ is the part of its power that the other elements cannot predict, so it measures the
    noise without knowing the rank. A level counts as far as that and the power agree on it.
    """
    elements, powers = len(covariance), _powers(covariance)
    faintest, loudest = math.inf, 0.0
    for power in powers:
        faintest, loudest = min(faintest, power), max(loudest, power)
    if loudest <= _GROSS * faintest:
        return powers[:0]
    inverse = complex_matrix(elements, elements)
    copy_into(inverse, covariance)
    eliminate(inverse, 0, elements, elements, 1e-14)
    budget.left -= elements**3
    levels = _powers(inverse)
    for m in range(elements):
        levels[m] = 1 / levels[m]
    usual_power, usual_noise, is_gross = median(powers), median(levels), False
    for m in range(elements):
        power, noise = powers[m] / usual_power, levels[m] / usual_noise
        levels[m] = max(min(power, noise), 1.0) * min(max(power, noise), 1.0)
        is_gross |= not 1 / _GROSS <= levels[m] <= _GROSS
    return levels if is_gross else levels[:0]


@subroutine
def _fine_levels(
    covariance: ComplexMatrix, subspace: Subspace, vectors: ComplexMatrix, is_unexpected: bool
) -> FloatVector:
    """Each element's noise over the mean, if a likelihood-ratio test says that they differ.

    If there `is_unexpected` power, there are more eigenvectors than tracks.
    """
    elements, noise, levels = len(covariance), subspace.noise, _powers(covariance)
    rest = without_signals(covariance, subspace, vectors, 0.0)
    usual = median(levels) if is_unexpected and elements > 5 else math.inf
    for m in range(elements):
        excess, noise_share = rest[m, m].real / noise - 1, 1.0
        for i in range(len(vectors)):
            share, power = squared(vectors[i, m]), subspace.signatures[i].power
            # An eigenvector that lies on one element, and makes it louder, is that element's noise.
            if share > 0.5 and 2 * (covariance[m, m].real - usual) > share * power:
                excess += share * power / noise
            else:
                noise_share -= share
        levels[m] = max(1 + excess / max(noise_share, 0.1), 1e-3)
    scatter, mean, statistic = 1e-30, 0.0, 0.0
    for m in range(elements):
        mean += levels[m] / elements
        for k in range(m):
            scatter += squared(rest[m, k]) / (levels[m] * levels[k] * noise**2)
    pairs = (elements - len(vectors)) * (elements - len(vectors) - 1) / 2
    snapshots = min(subspace.snapshots - len(vectors), pairs / scatter)
    for m in range(elements):
        levels[m] /= mean
        statistic += 2 * snapshots * (levels[m] - 1 - math.log(levels[m]))
    return levels if statistic > elements * chi_square_quantile(elements) else levels[:0]


@subroutine
def are_signals_level(
    subspace: Subspace, vectors: ComplexMatrix, gains: ComplexVector, scales: FloatVector
) -> bool:
    """Whether unequal noise came with unequal gains, so that equalising one equalised both.

    That is so if the signal's log power varies less over the elements with `scales` than without.
    """
    elements, both, heard_sum, scale_sum, scale_square = len(gains), 0.0, 0.0, 0.0, 0.0
    for m in range(elements):
        power = 1e-30
        for i in range(subspace.count):
            power += subspace.signatures[i].power * squared(vectors[i, m]) / squared(gains[m])
        heard, scale = math.log(power), 2 * math.log(scales[m])
        both += heard * scale
        heard_sum += heard
        scale_sum += scale
        scale_square += scale * scale
    covariance = both - heard_sum * scale_sum / elements
    return subspace.count > 0 and 2 * covariance < scale_square - scale_sum**2 / elements
