"""The evidence for one hypothesis: the directions of N sources, and one kind of shape.

Each signature is regressed on the sources' steering vectors and shape columns. The amplitudes are
integrated out, their prior variances are estimated, and the directions are refined by Fisher
scoring and integrated out by Laplace's method. With no errors this is weighted subspace fitting
(Viberg and Ottersten, 1991), which attains the stochastic Cramér-Rao bound.
"""

import math

import numpy as np

from cogradar.algebra import FIRST, eliminate, gram_of, inner, sort_order, squared, zeros
from cogradar.compiling import compilable, compiled
from cogradar.estimation.prior import ACROSS_VARIANCE, ANGLES, BEAMWIDTH, associate, into_view
from cogradar.estimation.regression import (
    CAUTIOUS,
    ERROR,
    EVIDENCE,
    FREEDOM,
    LEAST_ERROR,
    pooled_evidence,
    regress,
    weigh,
)
from cogradar.estimation.shapes import ORDER, POINT, SMOOTH, SOURCE, WEIGHT, all_columns
from cogradar.estimation.subspace import CEILING, POWER, VARIANCE, WHITE
from cogradar.physics.bounds import to_fisher
from cogradar.physics.sphere import moved
from cogradar.priors import ECHO, SHAPE, UNANNOUNCED
from cogradar.types import ComplexArray, FloatArray

SOURCE_POWER, SHAPE_POWER, GAIN, NOISE_SHARE, SUPPORT, TRACK, OVERLAP, COHERENCE = range(4, 12)
MIMIC = 12
"""The columns of a table of sources, after the direction and its two variances.

The powers are summed over the elements, and GAIN is that sum for a source of unit power: ‖a‖².
NOISE_SHARE is the part of the variances that averages out.
SUPPORT is about what the evidence would lose without the source. TRACK is its row of the prior, or
−1. OVERLAP and COHERENCE are the highest squared correlation with a stronger source's steering
vector and with its waveform. MIMIC is the power of the shapes that share that waveform.
"""
_POINT, _SHAPE, _SUPPORT, _SNR, _HONEST_SNR, _WHITE_SNR, _SEEN, _FITTED, _BY_ORDER = range(9)
"""A source's sums over the signatures. The SNRs are Σ |c|²/v, for v as fitted, as it counts for the
error bars, and as white noise alone would make it. The last three update its extent."""
_MOST_STEPS = 25
_FIRST_EXTENT, _LEAST_EXTENT, _MOST_EXTENT = 0.05, 1e-9, 0.7


@compiled
def evaluate(
    rows: FloatArray,
    gains: ComplexArray,
    whitening: ComplexArray,
    coupling: ComplexArray,
    crowding: float,
    view: FloatArray,
    signatures: ComplexArray,
    table: FloatArray,
    threshold: float,
    known_mismatch: float,
    prior: FloatArray,
    start: FloatArray,
    shape: int,
) -> tuple[float, FloatArray, FloatArray, ComplexArray, ComplexArray]:
    """The log evidence near `start` [N, 2], the tables of sources and of fits, the sources'
    amplitudes [r, N] in the signatures, and the residuals [r, K].

    The arguments are fields of an `Aperture`, then of `Signatures`, then what is expected.
    """
    count, rank, elements, angles = len(start), len(signatures), len(rows), int(view[ANGLES])
    unknowns = count * angles
    sources, directions, extents = np.zeros((count, 13)), np.zeros((count, 2)), np.zeros(count)
    fits, amplitudes, residuals = np.zeros((rank, 8)), zeros(rank, count), zeros(rank, elements)
    shares, steps = np.zeros((rank, count)), np.zeros((unknowns, 2))
    for n in range(count):
        directions[n, 0], directions[n, 1], extents[n] = start[n, 0], start[n, 1], _FIRST_EXTENT
        for i in range(rank):
            shares[i, n], amplitudes[i, n] = 1 / count, count**-0.5
            sources[n, SOURCE_POWER] += table[i, POWER] / count
    for i in range(rank):
        fits[i, ERROR] = max(table[i, VARIANCE], LEAST_ERROR, (shape != POINT) * 1e-3 / elements)

    evidence, log_det = -math.inf, 0.0
    for step in range(_MOST_STEPS):
        columns, terms, curvatures, lengths = all_columns(
            rows, gains, whitening, coupling, directions, angles, shape
        )
        width, gram, signal = len(terms), gram_of(columns), zeros(count, count)
        work, system = zeros(len(gram) + 1, len(gram) + 1), zeros(unknowns + 1, unknowns + 1)
        variances, sums = np.zeros(width), np.zeros((count, 9))
        before, evidence, cancelling, stale = evidence, 0.0, False, False
        for i in range(rank):
            fit, amplitude, ridge = fits[i], amplitudes[i], fits[i, ERROR]
            for k in range(width):
                n, scale = int(terms[k, SOURCE]), shares[i, int(terms[k, SOURCE])]
                if terms[k, ORDER]:  # A shape goes with its source, or has eigenvalues of its own.
                    own = sources[n, SOURCE_POWER] / table[i, POWER]
                    scale = own if shape < SMOOTH else squared(amplitude[n])
                scale *= terms[k, WEIGHT] * extents[n] ** terms[k, ORDER]
                # Close sources all but cancel in a weak eigenvector, so they may be large in it.
                most = 1.0 if terms[k, ORDER] else max(table[0, POWER] / table[i, POWER], 1.0)
                variances[k] = min(scale, most) + 1e-30
            regress(columns, gram, signatures[i], variances, work, residuals[i], fit)
            weigh(fit, table, i, elements, unknowns / (2 * rank), known_mismatch)
            _add_sums(sums, terms, variances, work, ridge, fit, table[i], crowding)
            evidence += fit[EVIDENCE]
            # The last step's error shrinks the amplitudes, and leaves its own square behind.
            stale = stale or ridge * ridge > 0.1 * fit[ERROR]
            for n in range(count):
                # A source may be in any eigenvector that is weaker than its own.
                earlier = shares[i - 1, n] if i and not table[i, CEILING] else 0.0
                amplitude[n], cancelling = work[n, -1], cancelling or squared(work[n, -1]) > 2
                shares[i, n] = squared(amplitude[n]) + ridge * work[n, n].real + earlier
                for other in range(count):
                    signal[n, other] = work[n, -1] * work[other, -1].conjugate() / fit[ERROR]
            to_fisher(work, width, width + unknowns, signal)
            for k in range(unknowns):
                for j in range(unknowns):
                    system[k, j] += work[width + k, width + j]
                slope = amplitude[k // angles].conjugate() * inner(columns[width + k], residuals[i])
                system[k, -1] += 2 * slope.real / fit[ERROR]

        # At a line's endfire the phases stand still to first order, so add the second order.
        for k in range(unknowns):
            second_order = math.sqrt(sums[k // angles, _SNR] * curvatures[k // angles] / 2)
            system[k, k] += second_order + 1 / view[BEAMWIDTH] ** 2
        log_det, gain = _score(system, directions, steps, view[BEAMWIDTH] / 4)
        for n in range(count):
            source, own = sources[n], sums[n]
            source[SOURCE_POWER], source[SHAPE_POWER] = own[_POINT] + 1e-30, own[_SHAPE]
            source[SUPPORT], source[GAIN] = own[_SUPPORT], lengths[n]
            source[NOISE_SHARE] = own[_HONEST_SNR] / (own[_WHITE_SNR] + 1e-30)
            for axis in range(angles):
                variance = abs(system[n * angles + axis, n * angles + axis].real)
                widening = (own[_SNR] + 1e-30) / (own[_HONEST_SNR] + 1e-30)
                source[ACROSS_VARIANCE + axis] = variance * widening
            if own[_FITTED] > 1e-9:  # MacKay's fixed point.
                extent = extents[n] * (own[_SEEN] / own[_FITTED]) ** (own[_FITTED] / own[_BY_ORDER])
                extents[n] = min(max(extent, _LEAST_EXTENT), _MOST_EXTENT)
        settled = abs(evidence - before) < 0.1 or (
            shape == POINT and step > 0 and not (cancelling or stale)
        )
        if not count or (settled and gain < 0.01):
            break

    for n in range(count):
        sources[n, 0], sources[n, 1] = into_view(view, (directions[n, 0], directions[n, 1]))
    _compare(sources, columns, amplitudes, table)
    floorless = rank > 0 and not table[0, VARIANCE]
    if floorless and count:
        evidence = max(evidence, pooled_evidence(fits, table, elements, unknowns / 2))
    evidence += (unknowns * math.log(math.tau) - log_det) / 2 + _log_prior(
        sources, view, prior, -1 if floorless else rank
    )
    if shape != POINT:
        evidence += math.log(SHAPE)
    if POINT < shape < SMOOTH and len(terms) > rank:
        # Each column would have an eigenvalue of its own. The first that has none counts against.
        for k in range(len(terms)):
            n = int(terms[k, SOURCE])
            variances[k] = (
                sources[n, SOURCE_POWER] * terms[k, WEIGHT] * extents[n] ** terms[k, ORDER]
            )
        evidence -= 6 * math.log1p((variances[sort_order(variances)[rank]] / (2 * threshold)) ** 2)
    return evidence, sources, fits, amplitudes, residuals


@compilable
def _add_sums(
    sums: FloatArray,
    terms: FloatArray,
    variances: FloatArray,
    work: ComplexArray,
    ridge: float,
    fit: FloatArray,
    signature: FloatArray,
    crowding: float,
) -> None:
    """Add what one signature's regression says of each source.

    For the error bars, any error beyond white noise counts as errors of phase that close elements
    share. Those move a direction most for the residual that they leave.
    """
    error, white, freedom = fit[ERROR], max(signature[WHITE], LEAST_ERROR), fit[FREEDOM]
    for k in range(len(terms)):
        own, order, size = sums[int(terms[k, SOURCE])], terms[k, ORDER], squared(work[k, -1])
        posterior = ridge * work[k, k].real / variances[k]  # Over the prior variance.
        own[_SHAPE if order else _POINT] += signature[POWER] * size
        if not order:
            loss = freedom * math.log1p(size / (work[k, k].real * freedom * error))
            own[_SUPPORT] += min(loss + math.log(posterior), fit[EVIDENCE])
            own[_SNR] += size / error
            own[_HONEST_SNR] += size / (white + 2 * crowding * (fit[CAUTIOUS] - white))
            own[_WHITE_SNR] += size / white
        elif variances[k] < 1:
            own[_SEEN] += order * size / variances[k]
            own[_FITTED] += order * (1 - posterior)
            own[_BY_ORDER] += order * order * (1 - posterior)


@compilable
def _score(
    system: ComplexArray, directions: FloatArray, steps: FloatArray, reach: float
) -> tuple[float, float]:
    """One step of Fisher scoring, which keeps each source on its lobe.

    `system` is the Fisher matrix with the gradient beside it, and gets its inverse. `steps` keeps
    each angle's last step, and how far its `reach` is cut after overshooting. The results are the
    Fisher matrix's log determinant and the expected gain.
    """
    unknowns, gain = len(steps), 0.0
    log_det = eliminate(system, FIRST, unknowns, unknowns + 1, 1e-30)
    for k in range(unknowns):
        wanted, last, radius = system[k, -1].real, steps[k, 0], reach - steps[k, 1]
        if wanted * last < 0 and abs(wanted) > abs(last) / 2:
            radius = abs(last) / 2
        steps[k, 0], steps[k, 1] = min(max(wanted, -radius), radius), max(reach - 1.2 * radius, 0.0)
        gain += abs(steps[k, 0] * wanted / system[k, k].real) / 2
    for n in range(len(directions)):
        if unknowns == len(directions):
            directions[n, 0] += steps[n, 0] / math.cos(directions[n, 1])
        else:
            turned = moved(directions[n], steps[2 * n, 0], steps[2 * n + 1, 0])
            directions[n, 0], directions[n, 1] = turned
    return log_det, gain


@compilable
def _log_prior(sources: FloatArray, view: FloatArray, prior: FloatArray, rank: int) -> float:
    """The prior density of these sources. It also fills in TRACK, and finishes SUPPORT.

    `rank` is −1 if the eigenvalues can say nothing of how many sources there are.
    """
    tracks, intensities = associate(view, prior, sources)
    total, new = 0.0, 0
    for n in range(len(sources)):
        total, new = total + intensities[n], new + (tracks[n] < 0)
        sources[n, TRACK] = tracks[n]
        sources[n, SUPPORT] += intensities[n]
        for axis in range(int(view[ANGLES])):
            sources[n, SUPPORT] += math.log(math.tau * sources[n, ACROSS_VARIANCE + axis]) / 2
    total += math.lgamma(new + 1)  # The more new sources there are, the likelier is another.
    if rank < 0:
        return total + new * math.log(UNANNOUNCED)
    return total + math.log(ECHO) * min(max(len(sources) - rank, 0), new)


@compilable
def _compare(
    sources: FloatArray, vectors: ComplexArray, amplitudes: ComplexArray, table: FloatArray
) -> None:
    """Fill in OVERLAP, COHERENCE and MIMIC."""
    for n in range(len(sources)):
        for m in range(len(sources)):
            own, other, shared = sources[n], sources[m], 0j
            if other[SOURCE_POWER] > own[SOURCE_POWER]:
                for i in range(len(table)):
                    shared += table[i, POWER] * amplitudes[i, n] * amplitudes[i, m].conjugate()
                coherence = squared(shared) / (own[SOURCE_POWER] * other[SOURCE_POWER])
                own[OVERLAP] = max(own[OVERLAP], squared(inner(vectors[n], vectors[m])))
                own[COHERENCE] = max(own[COHERENCE], coherence)
                own[MIMIC] += (other[SHAPE_POWER] + own[SHAPE_POWER]) * (coherence > 0.5)
