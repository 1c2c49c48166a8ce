"""Either waveform's samples as one model: an echo is a tone across the band that was swept.

    s(x) = A(x) · exp(+j 2π (carrier + band · x) τ),    −½ < x < ½

An FMCW chirp's samples are that already, with A = 1. A pulse's are the conjugate of that once they
have been through its matched filter in the frequency domain, with A the size of its spectrum.
"""

import numpy as np
import scipy.fft

from cogradar.front_ends.cube.window import centred, window
from cogradar.messages.arrays import SPEED_OF_LIGHT_M_S
from cogradar.messages.waveforms import Fmcw, Pulse, coupling_s
from cogradar.types import ComplexArray, FloatArray

_KEPT_BAND = 1.25
"""Of a pulse's bandwidth. Its spectrum has skirts, which hold a little of its energy."""
_OVERSAMPLING = 16
"""A pulse is made on a finer grid, since its sharp edges alias."""


class FastTime:
    """For FMCW."""

    model_error = 1e-4
    """The share of an echo's energy that differs from the model, even from a point."""
    bias_variance = 0.0
    """What that adds to a range's variance, in bins²."""

    def __init__(self, waveform: Fmcw | Pulse) -> None:
        self.waveform, self.bins, self.band_hz = waveform, waveform.samples, waveform.bandwidth_hz
        self.amplitude: FloatArray = np.ones(self.bins)
        """A."""
        self.window = window(centred(self.bins))
        """What slots A into the detection window."""
        self.first_m = -waveform.range_bias_m
        """The range of bin 0."""
        self.point_echoes: ComplexArray = np.ones(self.bins, complex)
        """[..., bins]: the shapes that one point's echo can take, moved to bin 0."""

    @property
    def bin_m(self) -> float:
        return SPEED_OF_LIGHT_M_S / (2 * self.band_hz)

    def range_m(self, range_bin: float, range_rate_m_s: float) -> float:
        return self.first_m + range_bin * self.bin_m - range_rate_m_s * coupling_s(self.waveform)

    def load(self, cube: np.ndarray, scale: float, tones: np.ndarray) -> None:
        """Write `scale` times `cube`, in any of a scan's forms, into the complex64 `tones`."""
        _copy_scaled(cube, scale, tones)


class PulseCompression(FastTime):
    waveform: Pulse

    def __init__(self, waveform: Pulse) -> None:
        super().__init__(waveform)
        samples, step_hz = waveform.samples, waveform.sample_rate_hz / waveform.samples
        wanted = int(np.ceil(_KEPT_BAND * waveform.bandwidth_hz / step_hz))
        self.bins = min(scipy.fft.next_fast_len(max(wanted, 16)), samples)
        self.band_hz, self._kept = self.bins * step_hz, np.arange(self.bins) - self.bins // 2
        self.first_m += SPEED_OF_LIGHT_M_S / 2 * waveform.first_sample_s
        fine = (np.arange(_OVERSAMPLING * samples) + 0.5) / _OVERSAMPLING
        spectrum = np.fft.fft(self._pulse(fine))[self._kept] / _OVERSAMPLING
        spectrum *= np.exp(-1j * np.pi * self._kept / (_OVERSAMPLING * samples))
        self.amplitude = np.abs(spectrum)
        self._phases = np.exp(-1j * np.angle(spectrum)).astype(np.complex64)
        # Dividing by A takes out the spectrum's ripple, which would make sidelobes of its own.
        self.window = window(self._kept * step_hz / waveform.bandwidth_hz) / self.amplitude
        self.point_echoes = echoes = self._point_echoes()
        sizes, slope = echoes @ self.amplitude, 2 * np.pi * centred(self.bins) * self.amplitude
        energy = float(self.amplitude @ self.amplitude)
        matched = np.abs(sizes) ** 2 / energy / np.vecdot(echoes, echoes).real
        self.model_error += 1 - float(matched.mean())
        shifts = (echoes @ slope / sizes).imag * energy / (slope @ slope)
        self.bias_variance = float(np.mean(shifts**2))

    def load(self, cube: np.ndarray, scale: float, tones: np.ndarray) -> None:
        echoes = np.empty(cube.shape[:4], np.complex64)
        _copy_scaled(cube, scale, echoes)
        self._compress(echoes, tones)

    def _point_echoes(self) -> ComplexArray:
        """A pulse's edges alias, by how they fall between samples, and Doppler shifts its band."""
        waveform, time = self.waveform, np.arange(self.waveform.samples)
        delays = np.linspace(0.001, 0.999, 16)[:, None, None]
        shifts_hz = np.array([[-0.5], [0.0], [0.5]]) / waveform.chirp_period_s
        doppler = np.exp(2j * np.pi * shifts_hz * time / waveform.sample_rate_hz)
        tones = np.empty((16, 3, self.bins), complex)
        self._compress(self._pulse(time - delays) * doppler, tones)
        apparent = delays - shifts_hz / waveform.slope_hz_per_s * waveform.sample_rate_hz
        tones *= np.exp(-2j * np.pi * apparent * self._kept / waveform.samples)
        return tones.reshape(-1, self.bins)

    def _pulse(self, samples: FloatArray) -> ComplexArray:
        """At these times after it starts, in samples."""
        waveform = self.waveform
        time = samples / waveform.sample_rate_hz - waveform.pulse_width_s / 2
        chirp = np.exp(1j * np.pi * waveform.slope_hz_per_s * time**2)
        return np.where(np.abs(time) < waveform.pulse_width_s / 2, chirp, 0)

    def _compress(self, echoes: np.ndarray, tones: np.ndarray) -> None:
        spectra, below = scipy.fft.fft(echoes, overwrite_x=True), self.bins // 2
        np.multiply(spectra[..., -below:], self._phases[:below], out=tones[..., :below])
        np.multiply(spectra[..., : self.bins - below], self._phases[below:], out=tones[..., below:])
        np.conjugate(tones, out=tones)


def fast_time_of(waveform: Fmcw | Pulse) -> FastTime:
    return PulseCompression(waveform) if isinstance(waveform, Pulse) else FastTime(waveform)


def _copy_scaled(cube: np.ndarray, scale: float, out: np.ndarray) -> None:
    if cube.ndim == 5:
        out = out.view(np.float32).reshape(cube.shape)
    if scale == 1:
        np.copyto(out, cube, casting="same_kind")
    else:
        np.multiply(cube, np.float64(scale), out=out, casting="same_kind")
