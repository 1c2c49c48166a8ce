"""The evidence for one hypothesis: the directions of N sources, and one kind of shape.

Each signature is a Bayesian regression on the sources' columns B, which are their steering vectors
and any shape columns:

    uᵢ = B cᵢ + eᵢ,    cᵢ ~ CN(0, Γᵢ),    eᵢ ~ CN(0, vᵢ I).

vᵢ is what noise explains, or else more: the white part of the array's errors. cᵢ is integrated out,
Γᵢ and vᵢ are estimated, and the directions are refined by Fisher scoring and integrated out by
Laplace's method. With no errors this is weighted subspace fitting (Viberg and Ottersten, 1991),
which attains the stochastic Cramér-Rao bound.
"""

import math

import numpy as np

from cogradar.algebra import (
    FIRST,
    add_scaled,
    eliminate,
    gram_of,
    inner,
    sort_order,
    squared,
    zeros,
)
from cogradar.compiling import compilable, compiled
from cogradar.estimation.prior import (
    ACROSS_VARIANCE,
    ANGLES,
    BEAMWIDTH,
    associate,
    into_view,
)
from cogradar.estimation.shapes import POINT, SHAPE_COLUMNS, SHAPED_SOURCES, SMOOTH, shape_columns
from cogradar.estimation.subspace import CEILING, NULL, POWER, VARIANCE, WHITE
from cogradar.physics.bounds import to_fisher
from cogradar.physics.manifold import RADIAL, response
from cogradar.physics.sphere import moved
from cogradar.priors import ECHO, MISMATCH, NO_DIRECTION, PHASE_SHARE, SHAPE
from cogradar.types import ComplexArray, FloatArray

SOURCE_POWER, NOISE_SHARE, SUPPORT, INTENSITY, TRACK, OVERLAP, COHERENCE, SHAPE_POWER, MIMIC = (
    range(4, 13)
)
"""The columns of a table of sources, after the direction and its two variances.

SOURCE_POWER is summed over the elements. NOISE_SHARE is the part of the variances that is due to
noise, and so averages out. SUPPORT is about what the evidence would lose without the source.
INTENSITY and TRACK are from `associate`. OVERLAP and COHERENCE are the highest squared correlation
with a stronger source's steering vector and with its waveform.
"""
ERROR, RESIDUAL, FREEDOM, EVIDENCE, HEADROOM, WORSE = range(6)
"""The columns of a table of fits, which has a row for each signature.

ERROR is vᵢ, RESIDUAL is ‖eᵢ‖², and FREEDOM its degrees of freedom. EVIDENCE is against the
signature having no direction, and HEADROOM is what a perfect fit would add to it. WORSE is 1 if
vᵢ is more than expected.
"""
_LEAST_ERROR = 1e-13
"""What double precision can resolve of a unit vector's residual."""
_MOST_STEPS = 25
_FIRST_EXTENT, _LEAST_EXTENT, _MOST_EXTENT = 0.05, 1e-9, 0.7


@compiled
def evaluate(
    positions: FloatArray,
    gains: ComplexArray,
    view: FloatArray,
    signatures: ComplexArray,
    table: FloatArray,
    threshold: float,
    crowding: float,
    known_mismatch: float,
    prior: FloatArray,
    start: FloatArray,
    shape: int,
    coupling: ComplexArray,
) -> tuple[float, FloatArray, FloatArray, ComplexArray, ComplexArray]:
    """The log evidence near `start` [N, 2], and the tables of sources and of fits.

    The last two results are the sources' amplitudes [r, N] in the signatures, and the residuals
    [r, K]. `known_mismatch` is the mean squared error that earlier scans showed of the array.
    """
    count, rank, elements = len(start), len(signatures), len(positions)
    angles, beamwidth = int(view[ANGLES]), view[BEAMWIDTH]
    unknowns = count * angles
    sources, directions = np.zeros((count, 13)), np.zeros((count, 2))
    fits, amplitudes, residuals = np.zeros((rank, 6)), zeros(rank, count), zeros(rank, elements)
    shares, extents = np.zeros((rank, count)), np.zeros(count)
    steps, radii = np.zeros(unknowns), np.zeros(unknowns)
    for n in range(count):
        directions[n, 0], directions[n, 1], extents[n] = start[n, 0], start[n, 1], _FIRST_EXTENT
        for i in range(rank):
            shares[i, n] = 1 / count
            sources[n, SOURCE_POWER] += table[i, POWER] / count
    for k in range(unknowns):
        radii[k] = beamwidth / 4
    for i in range(rank):
        fits[i, ERROR] = max(table[i, VARIANCE], _LEAST_ERROR, (shape != POINT) * 1e-3 / elements)

    evidence, log_det, settled = -math.inf, 0.0, False
    for step in range(_MOST_STEPS):
        columns, terms, curvatures = _columns(positions, gains, directions, angles, shape, coupling)
        width = len(terms)
        gram, system = gram_of(columns), zeros(unknowns + 1, unknowns + 1)
        work = zeros(width + unknowns + 1, width + unknowns + 1)
        variances, signal = np.zeros(width), zeros(count, count)
        sums = np.zeros((count, 9))
        before, evidence = evidence, 0.0
        for i in range(rank):
            # The prior variance of each column in this signature.
            for k in range(width):
                n, weight, order = int(terms[k, 0]), terms[k, 1], terms[k, 2]
                random = order and shape < SMOOTH  # It then has eigenvalues of its own.
                scale = sources[n, SOURCE_POWER] / table[i, POWER] if random else shares[i, n]
                if order and not random and step:
                    scale = squared(amplitudes[i, n])
                variances[k] = min(scale * weight * extents[n] ** order, 1.0) + 1e-30
            used = _regress(
                columns, gram, signatures[i], variances, fits[i, ERROR], work, residuals[i], fits[i]
            )
            error, floor = _weigh(
                fits[i], table[i], used, elements, unknowns / (2 * rank), known_mismatch
            )
            evidence += fits[i, EVIDENCE]

            # What this signature says of the powers, the extents and the directions.
            for k in range(width):
                n, order, size = int(terms[k, 0]), terms[k, 2], squared(work[k, -1])
                doubt = used * work[k, k].real
                sums[n, 8] += table[i, POWER] * size * (order > 0)
                if order and variances[k] < 1:
                    sums[n, 1] += order * size / variances[k]
                    sums[n, 2] += order * (1 - doubt / variances[k])
                    sums[n, 3] += order * order * (1 - doubt / variances[k])
                elif not order:
                    amplitudes[i, n] = work[k, -1]
                    # A source may be in any eigenvector that is weaker than its own.
                    earlier = shares[i - 1, n] if i and not table[i, NULL] else 0.0
                    shares[i, n] = size + doubt + earlier
                    sums[n, 0] += table[i, POWER] * size
                    lost = size / work[k, k].real
                    support = fits[i, FREEDOM] * math.log1p(lost / (fits[i, FREEDOM] * error))
                    sums[n, 4] += min(support - math.log(variances[k] / doubt), fits[i, EVIDENCE])
                    sums[n, 5] += size / error
                    sums[n, 6] += size / (floor + 2 * PHASE_SHARE * crowding * (error - floor))
                    sums[n, 7] += size / floor
            for n in range(count):
                for other in range(count):
                    signal[n, other] = amplitudes[i, n] * amplitudes[i, other].conjugate() / error
            if count:
                to_fisher(work, width, width + unknowns, signal)
            for k in range(unknowns):
                for j in range(unknowns):
                    system[k, j] += work[width + k, width + j]
                slope = inner(columns[width + k], residuals[i])
                system[k, -1] += 2 * (amplitudes[i, k // angles].conjugate() * slope).real / error

        # At a line's endfire the phases stand still to first order, so add the second order.
        gradient = np.zeros(unknowns)
        for k in range(unknowns):
            gradient[k] = system[k, -1].real
            second_order = math.sqrt(2 * sums[k // angles, 5] * curvatures[k // angles]) / 2
            system[k, k] += second_order + 1 / beamwidth**2
        log_det = eliminate(system, FIRST, unknowns, unknowns + 1, 1e-30)
        gain = 0.0
        for k in range(unknowns):
            wanted = system[k, -1].real
            if wanted * steps[k] < 0 and abs(wanted) > abs(steps[k]) / 2:  # It overshot.
                radii[k] = abs(steps[k]) / 2
            steps[k] = min(max(wanted, -radii[k]), radii[k])
            radii[k] = min(1.2 * radii[k], beamwidth / 4)
            gain += abs(steps[k] * gradient[k]) / 2
        for n in range(count):
            if angles == 1:
                turned = directions[n, 0] + steps[n] / math.cos(directions[n, 1]), directions[n, 1]
            else:
                turned = moved(directions[n], steps[2 * n], steps[2 * n + 1])
            directions[n, 0], directions[n, 1] = turned
            source = sources[n]
            source[SOURCE_POWER], source[SUPPORT] = sums[n, 0] + 1e-30, sums[n, 4]
            source[SHAPE_POWER] = sums[n, 8]
            widening = (sums[n, 5] + 1e-30) / (sums[n, 6] + 1e-30)
            source[NOISE_SHARE] = sums[n, 6] / (sums[n, 7] + 1e-30)
            for axis in range(angles):
                variance = abs(system[n * angles + axis, n * angles + axis].real)
                source[ACROSS_VARIANCE + axis] = variance * widening
            if sums[n, 2] > 1e-9:  # MacKay's fixed point.
                extent = extents[n] * (sums[n, 1] / sums[n, 2]) ** (sums[n, 2] / sums[n, 3])
                extents[n] = min(max(extent, _LEAST_EXTENT), _MOST_EXTENT)
        settled = abs(evidence - before) < 0.1 or (shape == POINT and step > 0)
        if not count or (settled and gain < 0.01):
            break

    for n in range(count):
        sources[n, 0], sources[n, 1] = into_view(view, (directions[n, 0], directions[n, 1]))
    _compare(sources, columns, amplitudes, table)
    tracks, intensities = associate(view, prior, sources)
    evidence += (unknowns * math.log(math.tau) - log_det) / 2 + math.log(SHAPE) * (shape != POINT)
    if POINT < shape < SMOOTH and len(terms) > rank:
        # Each column would have an eigenvalue of its own. The first that has none counts against.
        powers = np.zeros(len(terms))
        for k in range(len(terms)):
            n = int(terms[k, 0])
            powers[k] = sources[n, SOURCE_POWER] * terms[k, 1] * extents[n] ** terms[k, 2]
        evidence -= 6 * math.log1p((powers[sort_order(powers)[rank]] / (2 * threshold)) ** 2)
    untracked = 0
    for n in range(count):
        sources[n, INTENSITY], sources[n, TRACK] = intensities[n], tracks[n]
        evidence += intensities[n]
        untracked += tracks[n] < 0
        for axis in range(angles):
            volume = math.log(math.tau * sources[n, ACROSS_VARIANCE + axis]) / 2
            sources[n, SUPPORT] += volume + intensities[n] / angles
    evidence += math.lgamma(untracked + 1)  # The more that are found, the likelier is another.
    evidence += math.log(ECHO) * min(max(count - rank, 0), untracked)
    return evidence, sources, fits, amplitudes, residuals


@compilable
def _columns(
    positions: FloatArray,
    gains: ComplexArray,
    directions: FloatArray,
    angles: int,
    shape: int,
    coupling: ComplexArray,
) -> tuple[ComplexArray, FloatArray, FloatArray]:
    """[B D], with unit steering vectors first; the source, weight and order of each column of B;
    and the variance of each source's phases across the array."""
    count, elements = len(directions), len(positions)
    vectors, slopes = response(positions, gains, directions)
    shaped = min(count, SHAPED_SOURCES) * (shape != POINT)
    most = count + shaped * SHAPE_COLUMNS
    columns, terms = zeros(most + count * angles, elements), np.zeros((most, 3))
    curvatures, width = np.zeros(count), count
    for n in range(count):
        add_scaled(columns[n], complex(inner(gains, gains).real ** -0.5), vectors[n])
        terms[n, 0], terms[n, 1] = n, 1.0
        if n < shaped:
            more, priors = shape_columns(shape, columns[n], slopes[n], angles, coupling)
            for k in range(1, len(more)):
                add_scaled(columns[width], 1 + 0j, more[k])
                terms[width, 0], terms[width, 1], terms[width, 2] = n, priors[k, 0], priors[k, 1]
                width += 1
    for n in range(count):
        for m in range(elements):
            curvatures[n] += squared(columns[n, m]) * slopes[n, RADIAL, m] ** 2
            for axis in range(angles):
                columns[width + n * angles + axis, m] = 1j * slopes[n, axis, m] * columns[n, m]
    return columns[: width + count * angles], terms[:width], curvatures


@compilable
def _regress(
    columns: ComplexArray,
    gram: ComplexArray,
    signature: ComplexArray,
    variances: FloatArray,
    error: float,
    work: ComplexArray,
    residual: ComplexArray,
    fit: FloatArray,
) -> float:
    """Ridge regression of `signature` on B, for the prior `variances` Γ and the `error` v.

    `work` gets H⁻¹ for H = BᴴB + v Γ⁻¹, then DᴴΠD, and in its last column the amplitudes H⁻¹Bᴴu.
    `fit` gets the log likelihood, but for its terms in the residual.
    """
    width, size = len(variances), len(gram)
    for k in range(size):
        for j in range(size):
            work[k, j] = gram[k, j]
        work[k, size] = inner(columns[k], signature)
    for k in range(width):
        work[k, k] += error / variances[k]
    likelihood = -eliminate(work, FIRST, width, size + 1, 1e-16)
    for m in range(len(signature)):
        residual[m] = signature[m]
    fit[FREEDOM] = len(signature)
    for k in range(width):
        add_scaled(residual, -work[k, size], columns[k])
        fit[FREEDOM] -= 1 - error * work[k, k].real / variances[k]
        likelihood += math.log(error / variances[k]) - squared(work[k, size]) / variances[k]
    fit[RESIDUAL] = inner(residual, residual).real
    fit[EVIDENCE] = likelihood - (len(signature) - fit[FREEDOM]) * math.log(error)
    return error


@compilable
def _weigh(
    fit: FloatArray, signature: FloatArray, used: float, elements: int, spent: float, known: float
) -> tuple[float, float]:
    """Finish `fit` with the likelier of two errors: as expected, or as large as the residual says.

    `spent` is the degrees of freedom that went into directions. Returns that error, and noise's part.
    """
    freedom, residual, noise = (
        max(fit[FREEDOM], 0.25),
        fit[RESIDUAL],
        max(signature[VARIANCE], _LEAST_ERROR),
    )
    expected = noise + known / elements
    seen = max(residual / max(freedom - spent, 0.25), expected)
    as_expected = -freedom * math.log(expected) - residual / expected
    as_seen = -freedom * math.log(seen) - residual / seen + math.log(MISMATCH)
    isotropic = elements * math.log(elements) - elements + math.log(MISMATCH)
    if signature[NULL]:
        null = signature[NULL]
    elif signature[VARIANCE]:  # The eigenvalue is a detection, so a direction is likely.
        null = isotropic + math.log(NO_DIRECTION)
        as_seen += math.log(NO_DIRECTION) * min((seen - noise) * elements, 1.0)
    else:
        null = isotropic
    likelihood = max(as_expected, as_seen)
    fit[WORSE] = as_seen > as_expected and not signature[CEILING]
    fit[ERROR] = expected if as_expected >= as_seen else seen
    fit[EVIDENCE] = max(fit[EVIDENCE] + likelihood - null, 0.0)
    fit[HEADROOM] = -freedom * math.log(expected) - likelihood
    if signature[CEILING]:  # A beam has this much to give, however many sources share it.
        fit[EVIDENCE] = min(fit[EVIDENCE], signature[CEILING])
        fit[HEADROOM] = signature[CEILING] - fit[EVIDENCE]
    return fit[ERROR], max(signature[WHITE], _LEAST_ERROR)


@compilable
def _compare(
    sources: FloatArray, vectors: ComplexArray, amplitudes: ComplexArray, table: FloatArray
) -> None:
    """Fill in OVERLAP and COHERENCE."""
    for n in range(len(sources)):
        for other in range(len(sources)):
            own, theirs = sources[n, SOURCE_POWER], sources[other, SOURCE_POWER]
            if theirs > own:
                shared = 0j
                for i in range(len(table)):
                    shared += table[i, POWER] * amplitudes[i, n] * amplitudes[i, other].conjugate()
                overlap = squared(inner(vectors[n], vectors[other]))
                sources[n, OVERLAP] = max(sources[n, OVERLAP], overlap)
                coherence = squared(shared) / (own * theirs)
                sources[n, COHERENCE] = max(sources[n, COHERENCE], coherence)
                errors = sources[other, SHAPE_POWER] + sources[n, SHAPE_POWER]
                sources[n, MIMIC] += errors * (coherence > 0.5)
