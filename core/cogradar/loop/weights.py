"""A scan's beam, and its weights for the samples as a front end sends them."""

import math
from typing import NamedTuple

import numpy as np

from cogradar.antennas import Antennas, Subarray
from cogradar.beamforming.beam import Beam, Ray, form
from cogradar.beamforming.gains import Gains
from cogradar.beamforming.interference import LOADING, on_covariance, on_real_array
from cogradar.budget import Budget
from cogradar.loop.conclusion import Outcome
from cogradar.loop.perception import Perception
from cogradar.physics.sphere import Direction
from cogradar.tables import Table
from cogradar.types import ComplexArray


class Weights(NamedTuple):
    receive: ComplexArray | None = None
    transmit: ComplexArray | None = None
    gain_db: float | None = None
    """The SINR over one channel's SNR, if there is a target."""


def beam_of(
    aim: Direction | None,
    outcome: Outcome,
    rays: Table[Ray],
    seen: Perception,
    gains: Gains | None,
    beamformer: str,
    budget: Budget,
) -> Beam | None:
    """None if there is nothing to point at."""
    target = (outcome.target_azimuth, outcome.target_elevation) if outcome.target_snr else aim
    if target is None:
        return None
    beam, scene = Beam(aim or target, rays, target, outcome.target_snr), seen.scene
    if seen.jamming:  # The background holds no target, so it can be nulled as it was measured.
        return on_covariance(beam, seen.jamming, 0.0, holds_target=False)
    if scene is None or scene.cells.are_echoes:
        return beam
    if gains or scene.summary.is_poor or scene.summary.mismatch_share or scene.summary.mismatch:
        beam = on_real_array(beam, scene, outcome.target_column, bool(aim), gains, budget)
    if beamformer in LOADING:
        return on_covariance(beam, scene, LOADING[beamformer], holds_target=True)
    return beam


def weights_of(
    beam: Beam | None,
    antennas: Antennas,
    subarray: Subarray,
    seen: Perception,
    learnt: Gains | None,
) -> Weights:
    """With zeros for the dead. A jammer comes through the receivers alone, so the transmitters'
    slots are just added in phase."""
    if beam is None:
        return Weights()
    (elements, transmitters), unused = subarray, seen.health.dead | antennas.off
    gains, factors, scene = antennas.receive_gains, antennas.factors, seen.jamming or seen.scene
    if scene and scene.summary.is_rescaled:  # Its elements have noise levels of their own.
        rows, gains, factors = scene.cells.aperture.rows, gains.copy(), factors.copy()
        gains[rows] = scene.aperture.gains
        factors[rows] *= scene.scales
    live = [each for each in elements if each not in unused] or elements if unused else elements
    receive, gain = form(beam, antennas.receive, gains * learnt.factors if learnt else gains, live)
    if factors is not antennas.factors or not antennas.is_calibrated:
        receive *= factors[live].conj()
    if len(live) < len(elements):
        formed, receive = receive, np.zeros(len(elements), np.complex128)
        receive[[elements.index(each) for each in live]] = formed
    transmit = None
    if transmitters:
        plain = Beam(beam.look, beam.rays[:0], beam.target, beam.snr)
        transmit, more = form(plain, antennas.transmit, antennas.transmit_gains, transmitters)
        receive, transmit, gain = antennas.as_sent(receive), antennas.as_sent(transmit), gain * more
    return Weights(receive, transmit, 10 * math.log10(max(gain, 1e-30)) if beam.snr else None)
