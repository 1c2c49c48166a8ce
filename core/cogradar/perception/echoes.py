"""Telling an echo from the array's own errors, since both carry their source's waveform."""

import numpy as np

from cogradar.perception.fitting import Fit, Observation
from cogradar.perception.likelihood import SPARE_SNAPSHOTS, respond

ARRAY_ERROR_LEVEL = 10 ** (-15 / 10)
"""A real array's errors can mimic an echo this far below its source."""
CHANCE_COHERENCE = 12.0
"""Times 1/L. Chance seldom carries a squared correlation higher."""
_COLLAPSE = 10.0
_NEAR = 0.05
"""The squared correlation of two steering vectors from which one can skew the other's lobe."""
_TAKEN_FOR_COPY = 0.05
"""How often a few snapshots of a faint, independent source look like an echo."""


def collapse_snr(scan: Observation, fit: Fit) -> float:
    """Two sources that have run together cancel each other, with more power than the scan holds."""
    return _COLLAPSE * scan.power / fit.noise


def strength_beyond_skew(scan: Observation, fit: Fit, source: int) -> float:
    """The strength of `source`, less what a skew of a louder one's lobe would explain.

    Coupling tilts a wave's amplitude across a ring, and two close sources fit that tilt well. A
    source keeps its whole strength if it adds more than such errors could.
    """
    overlaps = np.abs(fit.steering[:, source].conj() @ fit.steering / len(scan)) ** 2
    overlaps[fit.snr <= fit.sources[source].snr] = 0
    neighbour, aperture, angles = overlaps.argmax(), scan.aperture, scan.view.angles
    if overlaps[neighbour] < _NEAR or fit.size + angles >= len(scan):
        return fit.sources[source].strength
    _, skews = respond(aperture.positions, aperture.gains, fit.directions[[neighbour]], angles)
    beam = np.linalg.pinv(np.hstack([fit.steering, skews]))[source]
    strength = float((beam @ scan.covariance @ beam.conj() / (beam @ beam.conj())).real) / fit.noise
    slight = strength < ARRAY_ERROR_LEVEL * len(scan) * fit.sources[neighbour].snr
    return strength if slight else fit.sources[source].strength


def is_faint_copy(scan: Observation, fit: Fit, source: int) -> bool:
    """Whether `source` adds little beside one whose waveform it shares.

    Its SNR alone does not say: two that lie close and cancel can fit an error with any SNR.
    """
    powers = fit.outputs.diagonal().real
    coherence = (np.abs(fit.signals[source]) ** 2 / (powers * powers[source] + 1e-300)).clip(0, 1)
    coherence[source] = 0
    least = min(CHANCE_COHERENCE / scan.snapshots, coherence.max() / 2)
    if scan.snapshots - fit.size < SPARE_SNAPSHOTS:  # Then any two waveforms may well look alike.
        least = 1 - _TAKEN_FOR_COPY ** (1 / max(scan.snapshots - 1, 1e-9))
    if fit.misfit or fit.rough:
        added = (strength_beyond_skew(scan, fit, source) - 1) / len(scan)
    else:
        added = min(fit.sources[source].snr, _COLLAPSE * fit.sources[source].strength / len(scan))
    return bool((added < ARRAY_ERROR_LEVEL * fit.snr[coherence > least]).any())
