"""The Cramér-Rao bound on one reflector's range, range rate and direction, and the best antennas.

The echo is α · aᵣ ⊗ aₜ ⊗ (chirp to chirp) ⊗ (within a chirp), with α unknown. For such a product
the Fisher matrix is 2 · SNR · Σ Re[DᴴΠD] / ‖a‖², summed over the factors a, with D a factor's
derivatives and Π the projection away from it. For a factor that is a pure phase, the term is the
covariance of the phase's derivatives. Jammers whiten aᵣ. Other echoes are taken to be resolved.
"""

import math
from dataclasses import dataclass

import numpy as np

from cogradar.messages.switch import Switch, all_subarrays
from cogradar.messages.waveforms import Fmcw, Pulse
from cogradar.types import ComplexArray, FloatArray, IndexArray

_MOST_ENUMERATED = 200_000
"""Pairs times targets, in one frame."""
_TINY = 1e-12


@dataclass(frozen=True)
class Side:
    """The transmitters or the receivers, for N targets and J jammers."""

    columns: ComplexArray
    """[N, M, 1 + P]: each target's steering vector, and its derivatives by P unknowns."""
    jamming: ComplexArray
    """[M, J]: steering vectors times amplitudes."""

    def terms(self, subarrays: IndexArray) -> tuple[FloatArray, FloatArray]:
        """‖a‖² [N, Q] and Re[DᴴΠD] / ‖a‖² [N, Q, P, P], for `subarrays` [Q, K]."""
        rows, jamming = self.columns[:, subarrays], self.jamming[subarrays]
        gram = rows.conj().mT @ rows
        if jammers := jamming.shape[-1]:
            shared = jamming.conj().mT @ rows
            inverse = np.linalg.inv(jamming.conj().mT @ jamming + np.eye(jammers))
            gram -= shared.conj().mT @ inverse @ shared
        energy = gram[..., :1, :1].real.clip(_TINY)
        spread = gram[..., 1:, 1:] - gram[..., 1:, :1] * gram[..., :1, 1:] / energy
        return energy[..., 0, 0], spread.real / energy


def bounds(
    waveform: Fmcw | Pulse,
    sides: tuple[Side, Side],
    snr: FloatArray,
    transmitters: IndexArray,
    elements: IndexArray,
) -> FloatArray:
    """[N, 3]: the least rms error of range (m), range rate (m/s) and direction (rad).

    `snr` [N] is after integration, and `transmitters` are in firing order.
    """
    (transmit, receive), turns = sides, len(transmitters)
    doppler = -4 * math.pi / waveform.wavelength_m  # The baseband phase for each metre of range.
    rows = transmit.columns[:, transmitters]
    by_rate = 1j * doppler * waveform.chirp_period_s * np.arange(turns)[:, None] * rows[..., :1]
    timed = Side(
        np.concatenate([rows[..., :1], by_rate, rows[..., 1:]], -1), np.zeros((turns, 0), complex)
    )
    sent, by_turn = timed.terms(np.arange(turns)[None])
    heard, by_element = receive.terms(elements[None])

    fisher = np.zeros((len(snr), rows.shape[2] + 1, rows.shape[2] + 1))
    fisher[:, 1:, 1:] += by_turn[:, 0]
    fisher[:, 2:, 2:] += by_element[:, 0]
    fisher[:, 1, 1] += np.var(
        doppler * turns * waveform.chirp_period_s * np.arange(waveform.chirps)
    )
    chirp_s = waveform.samples / waveform.sample_rate_hz
    chirp_s = chirp_s if isinstance(waveform, Fmcw) else waveform.pulse_width_s
    across_chirp = doppler * np.array([waveform.bandwidth_hz / waveform.carrier_hz, chirp_s])
    fisher[:, :2, :2] += np.outer(across_chirp, across_chirp) / 12
    variances = _inverse_diagonal(fisher) / (2 * snr[:, None] * sent * heard)
    roots: FloatArray = np.sqrt(np.c_[variances[:, :2], variances[:, 2:].sum(axis=1)])
    return roots


def best_pair(
    sides: tuple[Side, Side], switches: tuple[Switch, Switch], snr: FloatArray, for_sinr: bool
) -> tuple[IndexArray, IndexArray, str]:
    """The transmitters and receivers with the least summed bound on direction, or the best SINR.

    Where there are too many pairs, it takes the best swap on each side until none helps.
    """

    def best_of(candidates: list[IndexArray]) -> tuple[float, list[IndexArray]]:
        (sent, outward), (heard, back) = map(Side.terms, sides, candidates)
        costs = 1 / (snr[:, None, None] * sent[:, :, None] * heard[:, None])
        if not for_sinr:
            costs *= _inverse_diagonal(outward[:, :, None] + back[:, None]).sum(axis=-1)
        place = np.unravel_index((total := costs.sum(axis=0)).argmin(), total.shape)
        return float(total[place]), [each[at] for each, at in zip(candidates, place, strict=True)]

    if switches[0].count * switches[1].count * len(snr) <= _MOST_ENUMERATED:
        transmitters, elements = best_of([all_subarrays(each) for each in switches])[1]
        return transmitters, elements, "exhaustive"
    pair = [  # The outermost antennas are a good start.
        switch.highest(np.abs(side.columns[:, :, -1]).sum(axis=0)[None])[0]
        for side, switch in zip(sides, switches, strict=True)
    ]
    cost, before = best_of([each[None] for each in pair])[0], math.inf
    while cost < before * (1 - 1e-9):
        before = cost
        pair = best_of([_swaps(pair[0], switches[0]), pair[1][None]])[1]
        cost, pair = best_of([pair[0][None], _swaps(pair[1], switches[1])])
    return pair[0], pair[1], "greedy"


def _swaps(subarray: IndexArray, switch: Switch) -> IndexArray:
    """`subarray`, and each that differs from it in one element."""
    allowed = switch.pool_of[subarray, None] == switch.pool_of
    allowed[:, subarray] = False
    places, added = allowed.nonzero()
    swapped = np.tile(subarray, (1 + len(added), 1))
    swapped[1 + np.arange(len(added)), places] = added
    return swapped


def _inverse_diagonal(fisher: FloatArray) -> FloatArray:
    """What cannot be seen at all, such as endfire, comes out huge and finite."""
    if (size := fisher.shape[-1]) == 1:
        return 1 / (np.abs(fisher[..., 0]) + _TINY)
    inverse = np.linalg.inv(fisher * (1 + _TINY * np.eye(size)) + _TINY * np.eye(size))
    return np.abs(np.diagonal(inverse, axis1=-2, axis2=-1))
