"""Is something there? The eigenvalues of a covariance R, split into signal and noise."""

import math

import numpy as np

from cogradar.algebra import add_outer, add_scaled, squared, zeros
from cogradar.compiling import compilable, compiled
from cogradar.estimation.eigen import eigenvalues, eigenvectors, reduced
from cogradar.priors import (
    CHANCE_SIGMAS,
    CLEAR_GAP,
    COLOURED_NOISE,
    MAX_SOURCES,
    SIGNAL_EIGENVALUE,
    TRACKED_EIGENVALUE,
)
from cogradar.types import ComplexArray, FloatArray

POWER, VARIANCE, WHITE, NULL, CEILING = range(5)
"""The columns of a table of signatures. `signatures.Signatures` explains them."""
_SNAPSHOT_STEP = math.sqrt(2)
_SPARE_SNAPSHOTS = 12
"""With fewer beyond its size, coloured noise could mimic any set of signal eigenvalues."""
_FLOOR_SNAPSHOTS = 6
"""With fewer, a few equal sources could pass for the noise floor."""
_GROSS = 4.0
Split = tuple[ComplexArray, FloatArray, int, float, float, FloatArray]


@compilable
def signal_rank(
    values: FloatArray, elements: int, snapshots: float, tracked: int
) -> tuple[int, float]:
    """The likeliest number r of signal eigenvalues, and the noise's effective snapshots.

    `values` fall, and are the P = min(M, L) that can differ from 0. The last p = P − r are those of
    a complex Wishart matrix with q = max(M, L) − r degrees of freedom. Their shares t of the total
    have the density Γ(pq) Π tᵢ^(q−p) Π (tᵢ − tⱼ)² / Π Γ(q − i) Γ(p − i) (James, 1964). Noise that
    is oversampled or coloured spreads them as fewer snapshots would, so smaller q are tried too.
    """
    count, longer = len(values), max(float(elements), snapshots)
    # For each r: the sum of the values from r on, of their logarithms, and of those of their gaps.
    sums = np.zeros((count + 1, 3))
    for r in range(count - 1, -1, -1):
        gaps, product = (count - r - 1) * math.log(values[r]), 1.0
        for j in range(r + 1, count):
            product *= max(1 - values[j] / values[r], 1e-9)
            if product < 1e-290 or j == count - 1:  # Logarithms are slow, so take few.
                gaps, product = gaps + math.log(product), 1.0
        sums[r, 0] = sums[r + 1, 0] + values[r]
        sums[r, 1] = sums[r + 1, 1] + math.log(values[r])
        sums[r, 2] = sums[r + 1, 2] + 2 * gaps - math.lgamma(count - r)

    best, rank, effective, freedom = -math.inf, 0, snapshots, longer
    while freedom == longer or freedom >= count + _SPARE_SNAPSHOTS:
        gammas = 0.0
        for r in range(count - 1, -1, -1):
            gammas += math.lgamma(freedom - r)
            p, q, total = count - r, freedom - r, sums[r, 0]
            if r > 2 * MAX_SOURCES or (freedom < longer and p < 3):
                continue
            # Below the Marchenko-Pastur edge an eigenvalue says nothing of its eigenvector.
            if r and values[r - 1] < total / p * (1 + math.sqrt(p / q)) ** 2:
                continue
            evidence = math.lgamma(p * q) - gammas + sums[r, 2] - p * q * math.log(total)
            evidence += (q - p + 1) * sums[r, 1] + min(r, tracked) * math.log(TRACKED_EIGENVALUE)
            evidence += max(r - tracked, 0) * math.log(SIGNAL_EIGENVALUE)
            evidence += math.log(COLOURED_NOISE) * (freedom < longer)
            if evidence > best:
                best, rank, effective = evidence, r, snapshots * freedom / longer
        freedom /= _SNAPSHOT_STEP
    return rank, effective


def split(covariance: ComplexArray, snapshots: float, tracked: int, even: bool) -> Split:
    """The signal eigenvectors [r, M], their table, how many stand clear, and the noise.

    Over white noise all stand clear; over any other background, those above a gap. The noise is its
    power, its effective snapshots, and each element's level [M] if they differ (else empty). With
    too few snapshots to show a noise floor, the power is 0 and every eigenvector is kept.
    With `even`, no plane wave lies mostly on one element, so what does is that element's noise.
    """
    matrix, factor = reduced(covariance, snapshots)
    found, uneven = _split(covariance, matrix, factor, snapshots, tracked, even)
    suspect = even and uneven and snapshots >= 2 * len(covariance)
    return (*found[:5], levels) if suspect and len(levels := _gross_levels(covariance)) else found


@compiled
def _split(
    covariance: ComplexArray,
    matrix: ComplexArray,
    factor: ComplexArray,
    snapshots: float,
    tracked: int,
    even: bool,
) -> tuple[Split, bool]:
    """Also whether some elements are far louder than others."""
    elements = len(covariance)
    values, reflectors, tridiagonal = eigenvalues(matrix, elements)
    count = min(elements, int(snapshots + 0.5))
    rank, effective = signal_rank(values[:count], elements, snapshots, tracked)
    coloured = effective < snapshots
    clear = rank
    while coloured and clear and values[clear - 1] < CLEAR_GAP * values[clear]:
        clear -= 1
    noise = 0.0
    if count < elements and (count - rank < 3 or count < _FLOOR_SNAPSHOTS):
        rank = clear = count
    else:
        for i in range(rank, elements):
            noise += values[i] / (elements - rank) * snapshots / (snapshots - rank)

    vectors, table = eigenvectors(reflectors, tridiagonal, factor, rank), np.zeros((rank, 5))
    for i in range(rank):
        table[i, POWER] = max(values[i] - noise, noise / 100)
        if noise:
            # The spiked model (Paul, 2007): λ/σ² = (1 + e)(1 + c/e) for a signal of power e σ².
            c = (elements - rank) / effective
            x = values[i] / noise - 1 - c
            e = max((x + math.sqrt(max(x * x - 4 * c, 0.0))) / 2, math.sqrt(c))
            table[i, VARIANCE] = (1 + e) / (effective * e * (e + c))
            if elements - rank == 1 and rank > 1:  # One eigenvalue may as well be one more source.
                table[i, VARIANCE] += 1 / e**2
            table[i, WHITE] = table[i, VARIANCE] * effective / snapshots
    levels, faintest, loudest = np.zeros(0), math.inf, 0.0
    if noise and elements - rank > 2:
        unexpected = even and rank > tracked
        levels = _noise_levels(covariance, vectors, table, noise, snapshots - rank, unexpected)
    for m in range(elements):
        power = covariance[m, m].real
        faintest, loudest = min(faintest, power), max(loudest, power)
    return (vectors, table, clear, noise, effective, levels), loudest > _GROSS * faintest


@compilable
def without_signals(
    covariance: ComplexArray, vectors: ComplexArray, table: FloatArray, more: float
) -> ComplexArray:
    """R − Σ (POWERᵢ + `more`) uᵢuᵢᴴ."""
    rest = zeros(len(covariance), len(covariance))
    for m in range(len(covariance)):
        add_scaled(rest[m], 1 + 0j, covariance[m])
    for i in range(len(vectors)):
        add_outer(rest, -table[i, POWER] - more, vectors[i])
    return rest


def _gross_levels(covariance: ComplexArray) -> FloatArray:
    """The levels of any elements that are far louder or quieter than the others, noise and all.

    Such an element would pass for an eigenvalue of its own. 1/(R⁻¹)ₘₘ is the part of its power
    that the other elements cannot predict, so it measures the noise without knowing the rank.
    """
    values, axes = np.linalg.eigh(covariance)
    precisions = np.abs(axes) ** 2 @ (1 / np.maximum(values, 1e-14))
    logs = np.log([covariance.diagonal().real, 1 / precisions])
    logs -= np.sort(logs)[:, len(values) // 2, None]
    agreed = logs.min(axis=0).clip(min=0) + logs.max(axis=0).clip(max=0)
    return np.exp(agreed) if np.abs(agreed).max() > math.log(_GROSS) else np.zeros(0)


@compilable
def _noise_levels(
    covariance: ComplexArray,
    vectors: ComplexArray,
    table: FloatArray,
    noise: float,
    snapshots: float,
    unexpected: bool,
) -> FloatArray:
    """Each element's noise over the mean, if a likelihood-ratio test says that they differ.

    With `unexpected`, there are more eigenvectors than tracks.
    """
    elements, rest = len(covariance), without_signals(covariance, vectors, table, 0.0)
    levels = np.zeros(elements)
    for m in range(elements):
        levels[m] = covariance[m, m].real
    usual = median(levels) if unexpected and elements > 5 else math.inf
    for m in range(elements):
        levels[m], room = rest[m, m].real / noise - 1, 1.0
        for i in range(len(vectors)):
            share = squared(vectors[i, m])
            # An eigenvector that lies on one element, and makes it louder, is that element's noise.
            if share > 0.5 and 2 * (covariance[m, m].real - usual) > share * table[i, POWER]:
                levels[m] += share * table[i, POWER] / noise
            else:
                room -= share
        levels[m] = max(1 + levels[m] / max(room, 0.1), 1e-3)
    scatter, mean, statistic = 1e-30, 0.0, 0.0
    for m in range(elements):
        mean += levels[m] / elements
        for k in range(m):
            scatter += squared(rest[m, k]) / (levels[m] * levels[k] * noise**2)
    pairs = (elements - len(vectors)) * (elements - len(vectors) - 1) / 2
    for m in range(elements):
        levels[m] /= mean
        statistic += 2 * min(snapshots, pairs / scatter) * (levels[m] - 1 - math.log(levels[m]))
    return levels if statistic > elements * by_chance(elements) else np.zeros(0)


@compilable
def by_chance(freedom: float) -> float:
    """How high chance carries χ² over its degrees of `freedom`, by the Wilson-Hilferty cube."""
    spread = 2 / (9 * freedom)
    return (1 - spread + CHANCE_SIGMAS * math.sqrt(spread)) ** 3


@compilable
def median(values: FloatArray) -> float:
    """By counting, which for a few hundred values is as quick as sorting."""
    for value in values:
        below = same = 0
        for other in values:
            below, same = below + (other < value), same + (other == value)
        if below <= len(values) // 2 < below + same:
            return float(value)
    return 0.0
