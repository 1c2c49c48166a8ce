"""The echoes of moving points, from the delays of their paths from transmitters to receivers.

Nothing here comes from the radar's own processing, so a slip in a sign or a timing cannot cancel.
"""

from dataclasses import dataclass

import numpy as np

from cogradar.messages.arrays import SPEED_OF_LIGHT_M_S
from cogradar.messages.waveforms import Fmcw, Pulse
from cogradar.types import ComplexArray, FloatArray
from cogradar_simulator.cubes.scatterers import Scatterers
from cogradar_simulator.cubes.tones import sum_of_tones
from cogradar_simulator.noise import Samples, phasors

_ECHOES_AT_ONCE = 2**14
"""Scatterers × the chirps of all channels. So many stay in the processor's cache."""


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
        times_s = chirp_times_s(waveform, chirps, len(self.transmitters_m))[..., None, None, None]
        before, delay, after = (
            self._delays(place_m + (times_s + step_s) * velocity_m_s)
            for step_s in (-period_s / 2, 0, period_s / 2)
        )
        drift = (after - before) / period_s  # The point moves on during a chirp.
        t = np.arange(waveform.samples) / waveform.sample_rate_hz
        if isinstance(waveform, Fmcw):
            t -= t.mean()
            return phasors(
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
        echo[..., heard] = phasors(cycles) * ((-width_s / 2 <= within) & (within < width_s / 2))
        return echo

    def add_echoes(self, cube: Samples, scatterers: Scatterers, gains: ComplexArray) -> None:
        """Add many echoes, of the amplitudes `gains` [Kt, K, S], to a whole frame.

        In one chirp an FMCW echo is a tone, with the phase f τ and the beat S τ + f dτ/dt. Each
        chirp and channel has its own τ, so range migration and the turn of a direction are exact.
        Only the beat's change within a chirp is left out.
        """
        waveform, places_m, velocities = self.waveform, scatterers.places_m, scatterers.velocities
        amplitudes = gains.astype(np.complex64)
        if isinstance(waveform, Pulse):
            for at, (place_m, velocity) in enumerate(zip(places_m, velocities, strict=True)):
                cube += amplitudes[..., at, None] * self.echo(place_m, velocity, waveform.chirps)
            return
        times_s = chirp_times_s(waveform, waveform.chirps, len(gains))[..., None, None, None]
        doppler_hz = 2 * scatterers.range_rates / waveform.wavelength_m
        count = max(_ECHOES_AT_ONCE // gains.size, 1)
        for first in range(0, waveform.chirps, count):
            some = slice(first, first + count)
            delays = self._delays(places_m + times_s[some] * velocities)
            beats = (waveform.slope_hz_per_s * delays + doppler_hz) / waveform.sample_rate_hz
            cube[some] += sum_of_tones(
                amplitudes, waveform.carrier_hz * delays, beats, waveform.samples
            )

    def _delays(self, places_m: FloatArray) -> FloatArray:
        """[chirps, Kt, K, S], for points at `places_m` [chirps, Kt, 1, S, 3] during each chirp."""
        transmitters, receivers = self.transmitters_m[:, None, None], self.receivers_m[:, None]
        if self.near_field:
            length = _length(places_m - transmitters) + _length(places_m - receivers)
        else:
            distance = np.maximum(_length(places_m), self.waveform.wavelength_m)
            virtual = (transmitters + receivers)[:, :, 0]
            length = 2 * distance - virtual @ places_m[:, :, 0].mT / distance
        delays: FloatArray = (length + 2 * self.waveform.range_bias_m) / SPEED_OF_LIGHT_M_S
        return delays


def chirp_times_s(waveform: Fmcw | Pulse, chirps: int, turns: int) -> FloatArray:
    """[chirps, turns]: the middle of each chirp, from the middle of the frame."""
    count = chirps * turns
    return ((np.arange(count) - (count - 1) / 2) * waveform.chirp_period_s).reshape(chirps, turns)


def _length(vectors: FloatArray) -> FloatArray:
    lengths: FloatArray = np.sqrt(np.vecdot(vectors, vectors))
    return lengths
