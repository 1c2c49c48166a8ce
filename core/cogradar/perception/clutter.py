"""Scenes that are not a few plane waves in white noise: a diffuse sky, a room full of echoes.

There a joint fit spends its sources on the clutter, and splits or drags the real ones. The peaks
of a plain beam resolve less, but stay where the power is.
"""

import numpy as np
from scipy.special import chdtri, ndtri

from cogradar.perception.counting import FALSE_ALARM_RATE, MAX_SOURCES
from cogradar.perception.echoes import is_faint_copy
from cogradar.perception.fitting import NO_DIRECTIONS, Fit, Observation
from cogradar.types import ComplexArray, FloatArray

_SAME_LOBE = 0.25
"""Steering vectors with a higher squared correlation share a lobe."""
_LOUDEST_PAIR = 3.0
"""Times the median. A plane wave is equally strong on every pair of elements; coupling is not."""
_OUTSHINE = 1.25
_CANCELLING = 2.0


def is_cluttered(scan: Observation, fit: Fit) -> bool:
    """Whether what `fit` leaves is so far from white noise that the fit cannot be trusted.

    Enough sources leave nothing to judge by. Those that only fit clutter then cancel each other.
    """
    if 2 * fit.size > len(scan) and fit.snr.sum() * fit.noise > _CANCELLING * scan.power:
        return True
    if not fit.rough or _unequal_channels_explain(scan, fit):
        return False
    if not fit.size:
        return True
    no_flat_floor = fit.roughness * (len(scan) - fit.size) > 1
    no_clear_gap = fit.strengths.max() < 2
    crowded = np.triu(_overlap(fit.steering, fit.steering), 1).max() > _SAME_LOBE
    return bool(no_flat_floor or no_clear_gap or (fit.misfit and crowded))


def beam_peaks(scan: Observation, known: FloatArray) -> Fit:
    """The peaks, from the `known` directions [N, 2] on unless they shut out a higher one."""
    fit = _clean(scan, known)
    afresh = _clean(scan, NO_DIRECTIONS) if len(known) else fit
    highest, highest_afresh = (each.snr.max(initial=0) * each.noise for each in (fit, afresh))
    return afresh if highest_afresh > _OUTSHINE * highest else fit


def _clean(scan: Observation, known: FloatArray) -> Fit:
    """Take the highest beam peak, subtract its pattern, and repeat (Högbom's CLEAN).

    The `known` directions [N, 2] are tried first. A peak counts if it stands out from the scatter
    of what is left. Autocorrelations are ignored, since they hold the noise.
    """
    size, grid = len(scan), scan.aperture.grid
    pairs = ~np.eye(size, dtype=bool)
    left = scan.covariance * pairs
    ceiling = _LOUDEST_PAIR * np.median(np.abs(left[pairs]))
    left *= np.minimum(1, ceiling / np.maximum(np.abs(left), 1e-300))

    directions: list[FloatArray] = []
    powers: list[float] = []
    vectors = np.zeros((size, 0), np.complex128)
    for turn in range(min(size - 1, MAX_SOURCES)):
        if searching := turn >= len(known):
            beam = np.vecdot(grid.T, (left @ grid).T).real
            start = scan.view.grid.directions[beam.argmax()]
        else:
            start = known[turn]
        # Any constant diagonal leaves the peak in place; this one keeps the fit's cost positive.
        direction = scan.climb(left + np.linalg.norm(left) * np.eye(size), start[None])
        vector = scan.aperture.steering(direction)
        pattern = vector * vector.conj().T * pairs
        norm = np.linalg.norm(pattern)
        power = np.vdot(pattern, left).real / norm**2
        rest = left - power * pattern
        needed = -ndtri(FALSE_ALARM_RATE / (grid.shape[1] if searching else 1))
        stands = power * norm > needed * np.linalg.norm(rest) / np.sqrt(pairs.sum())
        if stands and not (_overlap(vectors, vector) > _SAME_LOBE).any():
            directions.append(direction[0])
            powers.append(power)
            vectors, left = np.hstack([vectors, vector]), rest
        elif searching:
            break
    fit = scan.assess(np.reshape(directions, (-1, 2)))
    # An array's errors change its sidelobes, so subtracting the ideal pattern leaves peaks there.
    real = [
        n
        for n, each in enumerate(fit.sources)
        if each.own > each.strength / 2 or not is_faint_copy(scan, fit, n)
    ]
    if len(real) < fit.size:
        fit, powers = scan.assess(fit.directions[real]), [powers[n] for n in real]
    levels = zip(fit.sources, powers, strict=True)
    return fit._replace(sources=[each._replace(snr=float(p) / fit.noise) for each, p in levels])


def _overlap(first: ComplexArray, second: ComplexArray) -> FloatArray:
    """Squared correlations between two sets of steering vectors."""
    overlap: FloatArray = np.abs(first.conj().T @ second / np.vdot(second[:, 0], second[:, 0])) ** 2
    return overlap


def _unequal_channels_explain(scan: Observation, fit: Fit) -> bool:
    """Whether the residual is Π diag(d) Π but for chance, for some noise powers d."""
    projector = np.eye(len(scan)) - fit.steering @ fit.beams.conj().T
    diagonal = fit.residual.diagonal().real
    noise, _, fitted, _ = np.linalg.lstsq(np.abs(projector) ** 2, diagonal, rcond=1e-6)
    excess = np.linalg.norm(fit.residual - (projector * noise) @ projector) ** 2
    room = len(scan) - fit.size
    freedom = max(room**2 - int(fitted), 1)
    scatter = (diagonal.sum() / room) ** 2 / max(scan.snapshots - fit.size, 1)
    return bool(excess < scatter * chdtri(freedom, 1e-5))
