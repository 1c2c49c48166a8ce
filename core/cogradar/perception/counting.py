"""How many sources a scan holds: add them one at a time, then drop those that do not stand.

Every test compares a beam's power with the power that is left, so none depends on the receiver's
gain or on equal channels. In white noise that share has a beta distribution, which sets the
thresholds.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import betainccinv

from cogradar.perception.echoes import (
    ARRAY_ERROR_LEVEL,
    collapse_snr,
    is_faint_copy,
    strength_beyond_skew,
)
from cogradar.perception.fitting import Fit, Observation
from cogradar.perception.likelihood import SPARE_SNAPSHOTS
from cogradar.types import ComplexArray, FloatArray

FALSE_ALARM_RATE = 1e-3
"""Per scan, over the whole search grid."""
MAX_SOURCES = 16
_PATIENCE = 3
"""How many doubtful sources in a row are tried. Equal sources mask each other until all are in."""
_DOMINANT = 4.0
"""Array errors never put this many times more power in one beam than in all others."""


@lru_cache(maxsize=4096)
def threshold(snapshots: float, room: float, chance: float) -> float:
    """The power, over that of `room` other dimensions, which a beam on noise passes by `chance`."""
    share = float(betainccinv(snapshots, snapshots * room, chance))
    return share / max(1 - share, 1e-12)


def count_sources(scan: Observation, known: FloatArray, faint_echoes: bool = False) -> Fit:
    """Fit every source that the scan supports, starting from the `known` directions [N, 2].

    `faint_echoes` adds those that are too faint to report, since array errors could mimic them.
    """
    fit, doubts = scan.assess(known), 0
    most = min(len(scan) - 1, MAX_SOURCES)
    if len(known):
        # Refining first would let a strong newcomer drag the known sources off their lobes.
        newcomer = _next_source(scan, fit, doubts) if fit.size < most else None
        fit = scan.refine(known if newcomer is None else np.vstack([known, newcomer]))
    while fit.size < most and (newcomer := _next_source(scan, fit, doubts)) is not None:
        fit = scan.refine(np.concatenate([fit.directions, newcomer[None]]))
        doubts = doubts + 1 if standing_of(scan, fit, faint_echoes)[-1] < 1 else 0
    while fit.size and min(standing := standing_of(scan, fit, faint_echoes)) < 1:
        # A pair that has collapsed goes first, as it takes the others' waveforms with it.
        ranks = np.where(np.less(standing, 1), fit.strengths * np.sign(standing), np.inf)
        weakest = ranks.argmin()
        fit = scan.refine(np.delete(fit.directions, weakest, axis=0))
    return fit


def matches_array(scan: Observation, fit: Fit) -> bool:
    """Whether the sources look more like plane waves than random phases across the array would."""
    room = len(scan) - fit.size
    if not fit.misfit:
        return True
    by_chance = threshold(1.0, room, 0.03 / len(scan.view.grid.directions))
    return len(scan) / (fit.misfit * room) > min(by_chance, 3.0)


def beams_outside(scan: Observation, fit: Fit) -> Callable[[ComplexArray], FloatArray]:
    """From a covariance to its power [G] in the grid's unit beams, with nulls on `fit`."""
    outside = scan.aperture.grid
    if fit.size:
        outside = outside - fit.steering @ (fit.beams.conj().T @ outside)
    norms = np.vecdot(outside.T, outside.T).real
    norms[norms < 0.01 * len(scan)] = np.inf
    return lambda covariance: np.vecdot(outside.T, (covariance @ outside).T).real / norms


def _next_source(scan: Observation, fit: Fit, doubts: int) -> FloatArray | None:
    """The most promising direction to add, if there is one."""
    beams = beams_outside(scan, fit)
    room, chance = len(scan) - fit.size - 1, FALSE_ALARM_RATE / len(scan.view.grid.directions)

    def peak(covariance: ComplexArray, total: float) -> tuple[FloatArray, float]:
        powers = beams(covariance)
        best = powers.argmax()
        rest = max(total - powers[best], 1e-14 * len(scan))
        return scan.view.grid.directions[best], powers[best] / rest

    # Array errors around a strong source can outshine a weak one. They share the strong one's
    # waveform, so look first in the residual, which is free of them.
    loudest, loudness = peak(scan.covariance, fit.left)
    spare = scan.snapshots - fit.size
    if spare >= SPARE_SNAPSHOTS and fit.size:
        independent, ratio = peak(fit.residual, fit.residual.trace().real)
        if ratio > threshold(spare, room, chance):
            return loudest if loudness > _DOMINANT else independent
    masked = scan.snapshots < 2 * SPARE_SNAPSHOTS and 3 * fit.size < len(scan)
    loud = loudness > threshold(scan.snapshots, room, chance) and 2 * fit.size < len(scan)
    return loudest if (masked or loud) and doubts < _PATIENCE and loudness > 0 else None


def standing_of(scan: Observation, fit: Fit, faint_echoes: bool = False) -> list[float]:
    """Each source's evidence over what it needs: it stands if this is at least 1.

    A source stands on a waveform of its own. Failing that it is an echo of the others, or there
    are too few snapshots to tell, and then it must also rise above what array errors could make.
    A rough residual counts as fewer snapshots, which raises the thresholds to match.
    """
    room, fitted = len(scan) - fit.size, fit.size * scan.view.angles / 2
    chance = FALSE_ALARM_RATE / len(scan.view.grid.directions)
    snapshots = max(min(scan.snapshots, round(1 / max(fit.roughness, 1e-12))), 1.0)
    if few := scan.snapshots - fit.size < SPARE_SNAPSHOTS:
        errors = fit.left / fit.noise
        echo_floor = errors * threshold(snapshots, max(room - fitted / snapshots, 0.25), chance)
    else:
        errors = room / scan.snapshots
        if fit.misfit:
            errors += room * fit.misfit * fit.outputs.trace().real / fit.noise
        floor = room * threshold(snapshots, room, chance)
        echo_floor = max(floor, errors * threshold(1.0, max(room - fitted, 0.25), chance))

    faint = 0 if faint_echoes else ARRAY_ERROR_LEVEL * max(source.snr for source in fit.sources)
    standing, collapsed = [], collapse_snr(scan, fit)
    for index, source in enumerate(fit.sources):
        evidence = 0.0 if few else source.own / floor
        if evidence < 1 and (faint_echoes or not is_faint_copy(scan, fit, index)):
            skewed = few or fit.misfit
            strength = strength_beyond_skew(scan, fit, index) if skewed else source.strength
            evidence = max(evidence, strength / max(echo_floor, errors * (source.snr < faint)))
        standing.append(0.0 if source.snr > collapsed else evidence)
    return standing
