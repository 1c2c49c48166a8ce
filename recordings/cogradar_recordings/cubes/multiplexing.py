"""From phase-coded or unevenly spaced chirps to transmitters that take even turns.

In loop m, slot k is sent at m T + k δ, and holds x_k = Σ_j C_kj s_j, where s_j is transmitter j's
echo. A scan needs s_j at m T + j T / K. So every slot is resampled to that time, and C is inverted.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cogradar.messages.arrays import SPEED_OF_LIGHT_M_S
from cogradar.types import FloatArray

_DOPPLER_BAND = 0.9
"""The share of the unaliased Doppler band that is resampled. The rest is the filter's edge."""
_INVERSE_SNR = 1e-4
"""It bounds the noise that the first and last chirps gain."""


class Multiplexing(NamedTuple):
    code: tuple[tuple[int, ...], ...]
    """C [slots, transmitters], with the transmitters in firing order: 1, −1, or 0 for off."""
    slot_s: float
    """δ."""
    loop_s: float
    """T."""

    @property
    def is_coded(self) -> bool:
        """Whether the transmitters fire together, so that a folded speed swaps them."""
        return sum(map(abs, self.code[0])) > 1

    def fastest_m_s(self, carrier_hz: float) -> float:
        return _DOPPLER_BAND * SPEED_OF_LIGHT_M_S / (4 * carrier_hz * self.loop_s)

    def describe(self, carrier_hz: float) -> str:
        fastest = self.fastest_m_s(carrier_hz)
        sent = "phase-coded (BPM)" if np.min(self.code) < 0 else "unevenly spaced"
        return (
            f"the chirps are {sent}, and are resampled to even turns, which holds up to "
            f"±{fastest:.3g} m/s. A service must be sent the resampled cubes"
        )

    def decode(self, cube: np.ndarray) -> np.ndarray:
        """`cube` and the result are [loops, slots, receivers, samples], complex64 or float32."""
        loops, slots = cube.shape[:2]
        inverse, turns = np.linalg.inv(self.code), np.zeros_like(cube)
        for turn, slot in zip(*np.nonzero(inverse), strict=True):
            later = float(turn / slots - slot * self.slot_s / self.loop_s)
            weights = (inverse[turn, slot] * _interpolator(loops, later)).astype(np.float32)
            turns[:, turn] += np.tensordot(weights, cube[:, slot], 1)
        return turns


@lru_cache(maxsize=16)
def _interpolator(count: int, later: float) -> FloatArray:
    """[count, count]: the Wiener estimate of a band-limited series, `later` samples on.

    The mean passes as it is, since still clutter is far stronger than all that moves.
    """
    if abs(later) < 1e-9:
        return np.eye(count)
    lags = np.subtract.outer(np.arange(count), np.arange(count))
    covariance = np.sinc(_DOPPLER_BAND * lags) + _INVERSE_SNR * np.eye(count)
    wiener = np.linalg.solve(covariance, np.sinc(_DOPPLER_BAND * (lags + later)).T).T
    weights: FloatArray = wiener + (1 - wiener.sum(axis=1, keepdims=True)) / count
    return weights
