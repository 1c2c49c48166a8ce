"""The echo of one moving point, from the delay of its path from each transmitter to each receiver.

Nothing here comes from the radar's own processing, so a slip in a sign or a timing cannot cancel.
"""

from dataclasses import dataclass

import numpy as np

from cogradar.messages.arrays import SPEED_OF_LIGHT_M_S
from cogradar.messages.waveforms import Fmcw, Pulse
from cogradar.types import FloatArray
from cogradar_simulator.noise import Samples, polar


@dataclass(frozen=True)
class Paths:
    """From `transmitters_m` [Kt, 3], in firing order, by way of a point to `receivers_m` [K, 3]."""

    waveform: Fmcw | Pulse
    transmitters_m: FloatArray
    receivers_m: FloatArray
    near_field: bool

    def echo(self, place_m: FloatArray, velocity_m_s: FloatArray, chirps: int) -> Samples:
        """[chirps, Kt, K, samples], of unit amplitude. `place_m` is at the middle of the frame."""
        waveform, period_s = self.waveform, self.waveform.chirp_period_s
        count = chirps * len(self.transmitters_m)
        times_s = ((np.arange(count) - (count - 1) / 2) * period_s).reshape(chirps, -1, 1, 1)
        before, delay, after = (
            self._delays(place_m + (times_s + step_s) * velocity_m_s)[..., None]
            for step_s in (-period_s / 2, 0, period_s / 2)
        )
        drift = (after - before) / period_s  # The point moves on during a chirp.
        t = np.arange(waveform.samples) / waveform.sample_rate_hz
        if isinstance(waveform, Fmcw):
            t -= t.mean()
            return _phasors(
                (waveform.carrier_hz + waveform.slope_hz_per_s * t) * (delay + drift * t)
            )

        width_s, t = waveform.pulse_width_s, t + waveform.first_sample_s
        echo = np.zeros((*delay.shape[:-1], waveform.samples), np.complex64)
        heard = slice(
            *np.searchsorted(t, [delay.min() - width_s / 8, delay.max() + width_s * 9 / 8])
        )
        delay = delay + drift * (t[heard] - delay - width_s / 2)
        within = t[heard] - delay - width_s / 2
        cycles = waveform.bandwidth_hz / (2 * width_s) * within**2 - waveform.carrier_hz * delay
        echo[..., heard] = _phasors(cycles) * ((-width_s / 2 <= within) & (within < width_s / 2))
        return echo

    def _delays(self, places_m: FloatArray) -> FloatArray:
        """[chirps, Kt, K], for the point at `places_m` [chirps, Kt, 1, 3] during each chirp."""
        transmitters = self.transmitters_m[:, None]
        if self.near_field:
            length = _length(places_m - transmitters) + _length(places_m - self.receivers_m)
        else:
            distance = np.maximum(_length(places_m), self.waveform.wavelength_m)
            length = 2 * distance - np.vecdot(transmitters + self.receivers_m, places_m) / distance
        delays: FloatArray = (length + 2 * self.waveform.range_bias_m) / SPEED_OF_LIGHT_M_S
        return delays


def _length(vectors: FloatArray) -> FloatArray:
    lengths: FloatArray = np.sqrt(np.vecdot(vectors, vectors))
    return lengths


def _phasors(cycles: FloatArray) -> Samples:
    """exp(j 2π cycles). Without the whole turns, single precision is enough."""
    return polar(1.0, (cycles - np.rint(cycles)).astype(np.float32) * np.float32(2 * np.pi))
