"""The compiled numerics of a fit: climb the likelihood, then weigh what the sources leave.

Throughout, R is the covariance, A the steering vectors, W = A (AᴴA)⁻¹ the beams that separate the
sources, S = WᴴRW the covariance of those beams' outputs, Π = I − A Wᴴ the projector away from the
sources, and D the derivatives of A along the sphere. Steps and errors are arcs on the sphere, so
the zenith is a direction like any other.
"""

import math

import numpy as np

from cogradar.algebra import adjoint, compiled, inner, inverse, plus, product, trace, zeros
from cogradar.types import ComplexArray, FloatArray

_MOST_STEPS = 60
_SIGNIFICANT_SIGMAS = 4.3
"""One clean scan in 100,000 is called rough, or a poor fit, by chance."""
_MISFIT_GROWTH = 4.0
SPARE_SNAPSHOTS = 4
"""With fewer snapshots than this to spare, array errors cannot be told from noise."""


@compiled
def respond(
    positions: FloatArray, gains: ComplexArray, directions: FloatArray, angles: int
) -> tuple[ComplexArray, ComplexArray]:
    """The elements' response: A [M, N] and D [M, N · angles]."""
    elements, sources = len(positions), len(directions)
    vectors, derivatives = zeros(elements, sources), zeros(elements, sources * angles)
    for n in range(sources):
        cos_az, sin_az = math.cos(directions[n, 0]), math.sin(directions[n, 0])
        cos_el, sin_el = math.cos(directions[n, 1]), math.sin(directions[n, 1])
        for m in range(elements):
            along = 2 * math.pi * (positions[m, 0] * cos_az + positions[m, 1] * sin_az)
            across = 2 * math.pi * (positions[m, 1] * cos_az - positions[m, 0] * sin_az)
            height = 2 * math.pi * positions[m, 2]
            phase = along * cos_el + height * sin_el
            vectors[m, n] = gains[m] * complex(math.cos(phase), math.sin(phase))
            derivatives[m, n * angles] = 1j * across * vectors[m, n]
            if angles == 2:
                derivatives[m, 2 * n + 1] = 1j * (height * cos_el - along * sin_el) * vectors[m, n]
    return vectors, derivatives


@compiled
def _moved(directions: FloatArray, step: ComplexArray, scale: float, angles: int) -> FloatArray:
    """`directions` after the arcs `scale` · `step` [N · angles, 1], across and then upward."""
    result = directions.copy()
    for n in range(len(directions)):
        across = scale * step[n * angles, 0].real
        cos_el, sin_el = math.cos(directions[n, 1]), math.sin(directions[n, 1])
        if angles == 1:
            result[n, 0] += across / cos_el
        else:
            upward = scale * step[2 * n + 1, 0].real
            along, height = cos_el - upward * sin_el, sin_el + upward * cos_el
            result[n, 0] += math.atan2(across, along)
            result[n, 1] = math.atan2(height, math.hypot(across, along))
    return result


@compiled
def _information(
    vectors: ComplexArray, derivatives: ComplexArray, beams: ComplexArray, weighting: ComplexArray
) -> ComplexArray:
    """Re[(DᴴΠD) ⊙ weightingᵀ], the curvature of the fit in the angles."""
    projected = plus(derivatives, -1.0, product(vectors, inner(beams, derivatives)))
    result = inner(projected, projected)
    angles = len(result) // max(len(weighting), 1)
    for i in range(len(result)):
        for j in range(len(result)):
            result[i, j] = (result[i, j] * weighting[j // angles, i // angles]).real
    return result


@compiled
def _separate(
    covariance: ComplexArray, vectors: ComplexArray
) -> tuple[ComplexArray, ComplexArray, ComplexArray, float]:
    """W, RW, S, and tr(ΠR): the power that the sources leave."""
    beams = product(vectors, inverse(inner(vectors, vectors), 1e-13 * len(vectors)))
    heard = inner(covariance, beams)
    left = trace(covariance) - trace(inner(vectors, heard))
    return beams, heard, inner(beams, heard), max(left, 1e-14 * trace(covariance))


@compiled
def climb(
    covariances: ComplexArray,
    snapshots: float,
    positions: FloatArray,
    gains: ComplexArray,
    start: FloatArray,
    angles: int,
    longest_step: float,
) -> FloatArray:
    """The directions near `start` [N, 2] that minimise tr(ΠR), by Levenberg-Marquardt.

    This is the deterministic maximum-likelihood estimate. Short steps keep it on the lobes where
    it starts, and it ends when a step is a small part of the estimate's own scatter. The first
    axis of `covariances`, `positions` and `gains` runs over scans, whose costs are summed.
    """
    best = trial = start
    least, damping = math.inf, 1e-5
    unknowns, elements = len(start) * angles, gains.size
    gradient, curvature, powers = zeros(unknowns, 1), zeros(unknowns, unknowns), zeros(unknowns, 1)
    for _ in range(_MOST_STEPS):
        left, slope, bend, loudness = (
            0.0,
            zeros(unknowns, 1),
            zeros(unknowns, unknowns),
            zeros(unknowns, 1),
        )
        for scan in range(len(covariances)):
            vectors, derivatives = respond(positions[scan], gains[scan], trial, angles)
            beams, heard, outputs, unexplained = _separate(covariances[scan], vectors)
            pull = inner(derivatives, plus(heard, -1.0, product(vectors, outputs)))
            for i in range(unknowns):
                slope[i, 0] += pull[i, i // angles].real
                loudness[i, 0] += abs(outputs[i // angles, i // angles].real) / len(covariances)
            left += unexplained
            bend = plus(bend, 1.0, _information(vectors, derivatives, beams, outputs))
        if left < least:
            best, least, damping = trial, left, damping / 3
            gradient, curvature, powers = slope, bend, loudness
        else:
            damping = max(10 * damping, 1e-3)

        # Each source is damped by its own power, or a strong one would freeze the weak.
        damped = plus(curvature, 0.0, curvature)
        for i in range(unknowns):
            damped[i, i] += damping * powers[i, 0] * 0.1 * elements / longest_step**2
        step = product(inverse(damped, 1e-30), gradient)
        longest = longest_step
        for i in range(unknowns):
            longest = max(longest, abs(step[i, 0].real))
        trial = _moved(best, step, longest_step / longest, angles)
        if trace(inner(step, gradient)) < 0.002 * least / (snapshots * elements):
            return trial if longest == longest_step else best
    return best


@compiled
def _chance_ceiling(freedom: float) -> float:
    """How high chance carries χ²/freedom, by the Wilson-Hilferty cube."""
    spread = 2 / (9 * freedom)
    root = 1 - spread + _SIGNIFICANT_SIGMAS * math.sqrt(spread)
    return root * root * root


@compiled
def _roughness(residual: ComplexArray, span: ComplexArray, room: int) -> float:
    """Mean squared correlation between elements in `residual`: 1/L for white noise.

    `span` is I − Π. The diagonal is left out, since unequal channels are no sign of a source.
    """
    level, found, expected = trace(residual) / room, 0.0, 0.0
    for i in range(len(span)):
        for j in range(i):
            excess = residual[i, j] + level * span[i, j]
            found += excess.real**2 + excess.imag**2
            expected += (1 - span[i, i].real) * (1 - span[j, j].real)
    return found / (expected * level**2) if room > 1 and expected * level > 0 else 0.0


@compiled
def weigh(
    covariance: ComplexArray,
    snapshots: float,
    positions: FloatArray,
    gains: ComplexArray,
    directions: FloatArray,
    angles: int,
    least_misfit: float,
) -> tuple[
    FloatArray, ComplexArray, ComplexArray, ComplexArray, ComplexArray,
    float, float, float, bool, float, bool,
]:  # fmt: skip
    """All that `fitting.Fit` says of sources at `directions`, in the order of its fields.

    The first is a table with a row for each `fitting.Estimate`.
    """
    sources = len(directions)
    room = len(positions) - sources
    vectors, derivatives = respond(positions, gains, directions, angles)
    beams, heard, outputs, left = _separate(covariance, vectors)
    span = product(vectors, adjoint(beams))

    # Array errors and echoes carry a source's own waveform. Regressing the waveforms out (the
    # Schur complement R − RW S⁻¹ WᴴR) takes those away too, and leaves what is independent.
    spare, precision = snapshots - sources, inverse(outputs, 1e-30)
    if spare >= SPARE_SNAPSHOTS:
        regression = product(heard, precision)
        residual = plus(covariance, -1.0, product(regression, adjoint(heard)))
        independent = min(max(trace(residual), 1e-14 * trace(covariance)), left)
        noise = independent / room * snapshots / spare
        coherent = (left - independent) / room
    else:
        outside = plus(covariance, -1.0, product(heard, adjoint(vectors)))
        residual = plus(outside, -1.0, product(span, outside))
        noise = left / max(room - sources * angles / (2 * snapshots), 0.5)
        spare, coherent = snapshots, 0.0

    roughness = _roughness(residual, span, room)
    rough = roughness * spare > _chance_ceiling(max(room * (room - 1.0), 1.0))
    scatter = noise * (max(roughness, 1 / snapshots) if rough else 1 / snapshots)
    misfit, by_chance, worse = 0.0, sources * noise / snapshots, False
    if sources > 0:
        ceiling = _chance_ceiling(2.0 * room * sources) * (1 + 4 / spare)
        if coherent > by_chance * ceiling:
            misfit = (coherent - by_chance) / trace(outputs)
            worse = coherent > by_chance * ceiling + _MISFIT_GROWTH * least_misfit * trace(outputs)

    # The error of a measured steering vector has covariance (σ²/L) U⁻¹ + ε² I. U is S shrunk by
    # each beam's share of signal, which makes this the stochastic bound when ε is 0.
    leakage, purified = inner(beams, beams), product(beams, precision)
    regressed = inner(purified, purified)  # The noise gain of each beam, less the others' parts.
    table, shrunk = np.zeros((sources, 7)), zeros(sources, sources)
    for i in range(sources):
        strength = max(outputs[i, i].real / (noise * leakage[i, i].real), 1e-6)
        table[i, 0], table[i, 1] = directions[i, 0], directions[i, 1]
        table[i, 4], table[i, 5] = max(strength - 1, 1e-6) * leakage[i, i].real, strength
        table[i, 6] = abs(precision[i, i].real / (noise * regressed[i, i].real))
    for i in range(sources):
        for j in range(sources):
            shares = max(1 - 1 / table[i, 5], 1e-6) * max(1 - 1 / table[j, 5], 1e-6)
            shrunk[i, j] = outputs[i, j] * shares
    errors = plus(zeros(sources, sources), max(misfit, least_misfit), shrunk)
    weighting = product(shrunk, inverse(errors, scatter))
    information = _information(vectors, derivatives, beams, weighting)
    _add_second_order(information, weighting, positions, directions)
    variances = inverse(information, 0.15)
    for i in range(sources * angles):
        table[i // angles, 2 + i % angles] = math.sqrt(abs(variances[i, i].real) / 2)
    return table, vectors, beams, outputs, residual, left, noise, misfit, worse, roughness, rough


@compiled
def _add_second_order(
    information: ComplexArray,
    weighting: ComplexArray,
    positions: FloatArray,
    directions: FloatArray,
) -> None:
    """Keep the error bars finite at a line's endfire and on a flat array's horizon.

    The phases stand still there to first order, but a turn by θ still shortens every path along
    the bearing by θ²/2.
    """
    angles = len(information) // max(len(directions), 1)
    for n in range(len(directions)):
        total = squares = 0.0
        azimuth, elevation = directions[n, 0], directions[n, 1]
        for m in range(len(positions)):
            along = positions[m, 0] * math.cos(azimuth) + positions[m, 1] * math.sin(azimuth)
            depth = along * math.cos(elevation) + positions[m, 2] * math.sin(elevation)
            total, squares = total + depth, squares + depth * depth
        spread = 4 * math.pi**2 * (squares - total * total / len(positions))
        for i in range(n * angles, (n + 1) * angles):
            information[i, i] += math.sqrt(abs(2 * weighting[n, n].real * spread)) / 4
