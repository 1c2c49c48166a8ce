"""Sources that have no eigenvalue to show for themselves: faint ones, and those in a bright field.

A beam is about 3 dB more sensitive than an eigenvalue, since it knows what a plane wave is. It also
needs no noise floor: its power is set against the scatter of the whole covariance, which measures
the effective number of snapshots.
"""

import math

import numpy as np

from cogradar.algebra import add_outer, add_scaled, inner, orthonormalise, squared, zeros
from cogradar.compiling import compilable, compiled
from cogradar.estimation.prior import ANGLES, BEAMWIDTH
from cogradar.estimation.proposals import beam_powers
from cogradar.estimation.subspace import CEILING, NULL, POWER, VARIANCE, WHITE, without_signals
from cogradar.physics.manifold import response
from cogradar.physics.sphere import moved
from cogradar.priors import MAX_SOURCES, OUT_OF_VIEW
from cogradar.types import ComplexArray, FloatArray, GridArray

_PANEL = 32
_HUBER = 2.0
"""In rms. White noise passes it in 2% of the pairs of elements, and loses next to nothing."""


@compiled
def with_beams(
    covariance: ComplexArray,
    vectors: ComplexArray,
    table: FloatArray,
    noise: float,
    snapshots: float,
    crowding: float,
    antennas: FloatArray,
    gains: ComplexArray,
    view: FloatArray,
    directions: FloatArray,
    grid: GridArray,
    in_view: FloatArray,
    least: float,
) -> tuple[ComplexArray, FloatArray]:
    """The signatures, and one more for each beam that has at `least` this evidence.

    With C the covariance outside the signatures so far and Q = C/σ² − I, the beam b has the excess
    power e = bᴴQb, and the signature Qb / e. It is then taken out of C, as in CLEAN.
    `crowding` elements share each independent sample of the background; it is 0 for white noise.
    `directions`, `grid` and `in_view` are the search grid.
    """
    count, elements = vectors.shape
    most = min(count + MAX_SOURCES, elements - 1)
    nulled, found, rows = zeros(most + 1, elements), zeros(most, elements), np.zeros((most, 5))
    for i in range(count):
        add_scaled(nulled[i], 1 + 0j, vectors[i])
        add_scaled(found[i], 1 + 0j, vectors[i])
        for column in range(5):
            rows[i, column] = table[i, column]
    left, nulls = without_signals(covariance, vectors, table, noise), count
    while count < most:
        room, level, excesses = elements - nulls, 1e-300, zeros(elements, elements)
        for m in range(elements):
            level += left[m, m].real / room
        for m in range(elements):
            add_scaled(excesses[m], complex(1 / level), left[m])
            excesses[m, m] -= 1
        for i in range(nulls):
            add_outer(excesses, 1.0, nulled[i])
        total = _winsorise(excesses)
        handicap = math.sqrt(-math.log(OUT_OF_VIEW) / snapshots) / 2
        top, excess, sky = _highest(excesses, nulled[:nulls], grid, in_view, handicap)
        if snapshots * excess**2 < least:  # Even at its very peak it would fall short.
            break
        beam, signature = nulled[nulls], found[count]
        _focus(excesses, nulled[: nulls + 2], signature, antennas, gains, view, directions[top])
        excess = max(min(inner(beam, signature).real, (room - 1) * (1 - 1e-12)), 1e-9)
        power = excess * room / (room - 1)
        effective = min(snapshots, (room**2 - 2) / max(total - excess * power, 1e-30))
        mean = deviation = 0.0
        if crowding:
            mean, deviation = _rest_of(sky, grid, nulled[nulls : nulls + 1], power)
        evidence = _evidence(excess, room, effective, mean, crowding)
        # Over a background with a structure, it must also stand out from the other beams.
        evidence = min(evidence, (max(excess - mean, 0.0) / (deviation + 1e-30)) ** 2 / 2)
        if evidence < least:
            break

        # Off the beam the signature is noise, and is scaled down if it is more than half noise.
        white = (1 - excess / (room - 1)) * (1 + excess) / (snapshots * power**2)
        add_scaled(signature, complex(-excess), beam)
        off_beam = inner(signature, signature).real + 1e-300
        variance = max(white * snapshots / effective, min(off_beam / power**2, 0.5) / (room - 1))
        residual, heard = min(off_beam / power**2, variance * (room - 1)), zeros(1, elements)[0]
        for m in range(elements):
            signature[m] = beam[m] + signature[m] * math.sqrt(residual / off_beam)
            for k in range(elements):
                heard[m] += left[m, k] * beam[k]
        row, count = rows[count], count + 1
        row[POWER], row[VARIANCE], row[WHITE] = power * level, variance, white
        row[NULL] = -(elements - 1) * math.log(variance) - residual / variance - 1 - evidence
        row[CEILING] = evidence
        if excess > 1:  # Its beam is mostly signal, so its waveform can be regressed out.
            add_outer(left, -1 / inner(beam, heard).real, heard)
            nulls += 1
        else:
            add_outer(left, -power * level, beam)
    return found[:count], rows[:count]


@compilable
def _evidence(excess: float, room: int, snapshots: float, sky: float, crowding: float) -> float:
    """The log likelihood ratio of a beam with this `excess`, where the others have `sky`.

    With no source, the beam's share of the power in `room` dimensions has a beta distribution. A
    diffuse field fills fewer of them, and so lifts all beams. The number of `snapshots` was
    measured, which makes this a t-test.
    """
    share, freedom = (1 + excess) / room, room**2 - 2
    cells = max(room / max(min(1 + sky / (1 - share), crowding), 1.0), 2.0)
    ratio = math.log(cells * share) + (cells - 1) * math.log((1 - share) / (1 - 1 / cells))
    ratio *= -snapshots * (cells * share > 1)
    price_of_power = math.log1p(ratio) / 2
    return min(ratio, freedom / 2 * math.log1p(2 * ratio / freedom)) - price_of_power


@compilable
def _highest(
    excesses: ComplexArray,
    nulled: ComplexArray,
    grid: GridArray,
    in_view: FloatArray,
    handicap: float,
) -> tuple[int, float, FloatArray]:
    """The beam with the most excess power, that power, and the sky: every plain beam's."""
    elements, points = grid.shape
    best, highest, sky, nulls = 0, 0.0, np.zeros(points), beam_powers(nulled, grid)
    for first in range(0, elements, _PANEL):  # Q is Hermitian, so its lower half is enough.
        last = min(first + _PANEL, elements)
        panel = np.zeros((last - first, last), np.complex64)
        for m in range(first, last):
            for k in range(last):
                panel[m - first, k] = excesses[m, k] * (1 + (k < first))
        heard = np.dot(panel, grid[:last])
        for m in range(first, last):
            own, other = grid[m], heard[m - first]
            for g in range(points):
                sky[g] += own[g].real * other[g].real + own[g].imag * other[g].imag
    for g in range(points):
        kept = 1.0
        for i in range(len(nulled)):
            kept -= nulls[i, g]
        excess = sky[g] / max(kept, 0.1) - handicap * (1 - in_view[g])
        if excess > highest:
            best, highest = g, excess
    return best, highest, sky


@compilable
def _rest_of(
    sky: FloatArray, grid: GridArray, beam: ComplexArray, power: float
) -> tuple[float, float]:
    """The mean and the standard deviation of `sky` without this source. Other sources count little,
    since the deviation is taken from the mean absolute one."""
    mean, deviation, pattern = 0.0, 0.0, beam_powers(beam, grid)[0]
    for g in range(len(sky)):
        sky[g] -= power * (pattern[g] - 1 / len(grid))
        mean += sky[g] / len(sky)
    for g in range(len(sky)):
        deviation += abs(sky[g] - mean) / len(sky)
    return mean, deviation * math.sqrt(math.pi / 2)


@compilable
def _focus(
    excesses: ComplexArray,
    basis: ComplexArray,
    signature: ComplexArray,
    antennas: FloatArray,
    gains: ComplexArray,
    view: FloatArray,
    start: FloatArray,
) -> None:
    """Climb from `start` to the beam's peak by Newton's method.

    The beam b goes into the last row but one of `basis`, and Qb into `signature`.
    """
    row, direction, reach = len(basis) - 2, np.zeros((1, 2)), view[BEAMWIDTH] / 4
    direction[0, 0], direction[0, 1] = start[0], start[1]
    for _ in range(5):
        vectors, derivatives, _ = response(antennas, gains, direction)
        for m in range(len(gains)):
            basis[row, m] = vectors[0, m]
        length = orthonormalise(basis, row)
        for m in range(len(gains)):
            signature[m] = 0
            for k in range(len(gains)):
                signature[m] += excesses[m, k] * basis[row, k]
        excess, steps = max(inner(basis[row], signature).real, 1e-9), np.zeros(2)
        for axis in range(int(view[ANGLES])):
            for m in range(len(gains)):
                basis[-1, m] = derivatives[axis, m]
            turn = math.sqrt(orthonormalise(basis, row + 1) / max(length, 1e-9)) + 1e-9
            steps[axis] = min(
                max(inner(basis[-1], signature).real / (excess * turn), -reach), reach
            )
        azimuth, elevation = moved(direction[0], steps[0], steps[1])
        direction[0, 0], direction[0, 1] = azimuth, elevation if view[ANGLES] == 2 else start[1]
        reach *= 0.7
    for m in range(len(gains)):
        basis[-1, m] = 0


@compilable
def _winsorise(excesses: ComplexArray) -> float:
    """Limit the correlation of each pair of elements in place (Huber); give the sum of squares.

    A plane wave correlates all pairs equally. Coupling and a diffuse sky favour neighbours.
    """
    elements, limit, total = len(excesses), math.inf, 0.0
    for _ in range(4):
        mean = 0.0
        for m in range(elements):
            for k in range(m):
                square = squared(excesses[m, k])
                mean += square if square < limit else limit
        limit = _HUBER**2 * mean / (elements * (elements - 1) / 2)
    mean = 0.0
    for m in range(elements):
        for k in range(elements):
            if squared(excesses[m, k]) > limit:
                excesses[m, k] *= math.sqrt(limit / squared(excesses[m, k]))
        mean += excesses[m, m].real / elements
    for m in range(elements):
        excesses[m, m] -= mean  # The trace stays 0.
        total += inner(excesses[m], excesses[m]).real
    return total
