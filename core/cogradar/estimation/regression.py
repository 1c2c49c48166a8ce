"""One signature, as a Bayesian regression on the sources' columns B:

    u = B c + e,    c ~ CN(0, Γ),    e ~ CN(0, v I).

v is what noise explains, or else more: the white part of the array's errors.
"""

import math

from cogradar.algebra import FIRST, add_scaled, eliminate, inner, squared
from cogradar.compiling import compilable
from cogradar.estimation.subspace import CEILING, NULL, POWER, VARIANCE
from cogradar.priors import MISMATCH, NO_DIRECTION
from cogradar.types import ComplexArray, FloatArray

ERROR, RESIDUAL, FREEDOM, EVIDENCE, HEADROOM, WORSE, CAUTIOUS, OCCAM = range(8)
"""The columns of a table of fits, which has a row for each signature.

ERROR is v, RESIDUAL is ‖e‖², and FREEDOM its degrees of freedom. EVIDENCE is against the signature
having no direction, and HEADROOM is what a perfect fit would add. WORSE is 1 if v is more than
expected. CAUTIOUS is v for the error bars, which also allows for errors too small to prove.
OCCAM is the log likelihood but for its terms in the residual: the price of the amplitudes.
"""
LEAST_ERROR = 1e-13
"""What double precision can resolve of a unit vector's residual."""


@compilable
def regress(
    columns: ComplexArray,
    gram: ComplexArray,
    signature: ComplexArray,
    variances: FloatArray,
    work: ComplexArray,
    residual: ComplexArray,
    fit: FloatArray,
) -> None:
    """Ridge regression for the prior `variances` Γ and the fit's ERROR. `columns` is [B D].

    `work` gets H⁻¹ for H = BᴴB + v Γ⁻¹, then DᴴΠD, and in its last column c = H⁻¹Bᴴu.
    """
    width, size, error = len(variances), len(gram), fit[ERROR]
    for k in range(size):
        for j in range(size):
            work[k, j] = gram[k, j]
        work[k, size] = inner(columns[k], signature)
    for k in range(width):
        work[k, k] += error / variances[k]
    likelihood, fitted = -eliminate(work, FIRST, width, size + 1, 1e-16), 0.0
    for m in range(len(signature)):
        residual[m] = signature[m]
    for k in range(width):
        add_scaled(residual, -work[k, size], columns[k])
        fitted += 1 - error * work[k, k].real / variances[k]
        likelihood += math.log(error / variances[k]) - squared(work[k, size]) / variances[k]
    fit[RESIDUAL] = inner(residual, residual).real
    fit[FREEDOM] = max(len(signature) - fitted, 1e-9)  # Rounding can take an exact fit past 0.
    fit[OCCAM] = likelihood - fitted * math.log(error)


@compilable
def pooled_evidence(fits: FloatArray, table: FloatArray, size: int, spent: float) -> float:
    """The evidence if all residuals are one white noise, for a scan that shows no noise floor.

    This is deterministic maximum likelihood. It needs `fits` after `weigh`.
    """
    evidence = residual = freedom = power = 0.0
    for i in range(len(fits)):
        residual += table[i, POWER] * fits[i, RESIDUAL]
        freedom, power = freedom + fits[i, FREEDOM], power + table[i, POWER]
    noise, null = residual / max(freedom - spent, 0.25) + LEAST_ERROR, power / (len(fits) * size)
    for i in range(len(fits)):
        evidence += fits[i, OCCAM] - fits[i, FREEDOM] * math.log(noise / table[i, POWER])
        evidence += size * (math.log(null / table[i, POWER]) + 1)
    return evidence - residual / noise


@compilable
def weigh(
    fit: FloatArray, table: FloatArray, index: int, size: int, spent: float, known: float
) -> None:
    """Finish `fit` with the likelier of two errors: as expected, or as the residual shows it.

    The expected one is noise and the `known` mismatch. Directions took `spent` degrees of freedom.
    """
    signature, undirected = table[index], math.log(NO_DIRECTION[min(index, 1)])
    freedom, noise = max(fit[FREEDOM], 0.25), max(signature[VARIANCE], LEAST_ERROR)
    expected = noise + known / size
    seen = max(fit[RESIDUAL] / max(freedom - spent, 0.25), expected)
    as_expected = -freedom * math.log(expected) - fit[RESIDUAL] / expected
    as_seen = -freedom * math.log(seen) - fit[RESIDUAL] / seen + math.log(MISMATCH)
    null = size * math.log(size) - size + math.log(MISMATCH)  # Any unit vector is as likely.
    if signature[CEILING]:
        null = signature[NULL]
    elif signature[VARIANCE]:  # The eigenvalue is a detection, so a direction is likely.
        null += undirected
        as_seen += undirected * min((seen - noise) * size, 1.0)
    likelihood = max(as_expected, as_seen)
    fit[ERROR] = seen if as_seen > as_expected else expected
    doubt = -math.expm1(as_expected - max(as_seen - math.log(MISMATCH), as_expected))
    few = 1 + 1 / max(freedom - spent, 1.0)  # Student's widening, for a variance that is measured.
    fit[CAUTIOUS] = max(fit[ERROR], expected + doubt * (seen - expected)) * few**doubt
    fit[WORSE] = as_seen > as_expected and not signature[CEILING]
    fit[EVIDENCE] = max(fit[OCCAM] + likelihood - null, 0.0)
    fit[HEADROOM] = -freedom * math.log(expected) - likelihood
    if signature[CEILING]:  # A beam has this much to give, however many sources share it.
        fit[EVIDENCE] = min(fit[EVIDENCE], signature[CEILING])
        fit[HEADROOM] = signature[CEILING] - fit[EVIDENCE]
