"""The two Fourier transforms, in single precision and in memory that is kept between frames.

Doppler comes first and has no window, so that nothing is lost for the estimates. The window is
then applied to it as a convolution, on the way to the range transform.
"""

import numpy as np
import scipy.fft

from cogradar.compiling import compiled
from cogradar.front_ends.cube.columns import transform_columns
from cogradar.front_ends.cube.window import doppler_taps
from cogradar.types import FloatArray, SingleMatrix, SingleStack, SingleVector

_PADDING = 8
"""Rows that are a power of two apart would fight for the same lines of the processor's cache."""


class Workspace:
    """For frames of up to `channels` channels."""

    def __init__(self, chirps: int, channels: int, window: FloatArray) -> None:
        self._chirps, self._bins = chirps, len(window)
        self._memory = np.empty((2, chirps * (channels * self._bins + _PADDING)), np.complex64)
        self._window = window.astype(np.float32).repeat(2)
        self._subband: np.ndarray = np.empty(0, np.float32)
        self.shape_for(1, channels)

    def shape_for(self, transmitters: int, elements: int) -> np.ndarray:
        """Where the next frame's tones go: [chirps, transmitters, elements, bins]."""
        chirps, width = self._chirps, transmitters * elements * self._bins
        shape = chirps, transmitters, elements, self._bins
        self.rows = self._memory[0, : chirps * (width + _PADDING)].reshape(chirps, -1)
        """[Doppler bins, channels × bins and padding], unwindowed and still in fast time."""
        self._tones = self.rows[:, :width].reshape(shape)
        self.spectrum = self._memory[1, : chirps * width].reshape(shape)
        """[Doppler bins, transmitters, elements, range bins], windowed."""
        self.still = self.spectrum[:0]
        """The row that the notch took out of `spectrum`, if it did."""
        return self._tones

    def transform(self, notch: bool) -> None:
        """With `notch`, what is still is taken out: the windowed mean over the chirps."""
        transform_columns(self.rows, self.spectrum[0].size)
        self._to_range(notch)

    def through(self, beams: np.ndarray) -> np.ndarray:
        """The Doppler transform of the `beams` [B, elements], as it was before any notch."""
        rows: np.ndarray = beams @ self._tones
        if len(self.still):
            rows[0] = beams @ self._notched
        return rows

    def add(self, beams: np.ndarray, change: np.ndarray) -> None:
        """Add `change` to what `through` gives for orthonormal `beams`, and transform again."""
        notch = bool(len(self.still))
        if notch:
            self._tones[0] = self._notched
        for row, own in zip(self._tones, change, strict=True):
            row += beams.conj().T @ own
        self._to_range(notch)

    def _to_range(self, notch: bool) -> None:
        if notch:
            self._remove_still()
        _taper(self.rows.view(np.float32), self._window, self._floats())
        scipy.fft.fft(self.spectrum, overwrite_x=True)  # Which for complex values is in place.

    def _remove_still(self) -> None:
        """The windowed mean. The plain one holds every mover's sidelobe, and leaves its ghost."""
        tones, (own, near, far) = self._tones, doppler_taps(self._chirps)
        beside = tones.take([1, -1, 2, -2], axis=0, mode="wrap")
        moving = (near * (beside[0] + beside[1]) - far * (beside[2] + beside[3])) / own
        self.still = scipy.fft.fft((tones[:1] - moving) * (own * self._window[::2]))
        self._notched, tones[0] = tones[0].copy(), moving

    def subband(self, rows: int) -> np.ndarray:
        """Room for some rows of this frame, as `subbands` lays them out."""
        shape = 2, rows, self.spectrum[0].size // self._bins, self._bins
        if self._subband.shape != shape:
            self._subband = np.empty(shape, np.float32)
        return self._subband

    def whiten(self, matrix: np.ndarray) -> None:
        """Mix the elements of both transforms."""
        single = matrix.astype(np.complex64)
        for values in (self._tones, self.spectrum, self.still):
            for row in values:
                row[:] = single @ row

    def power(self) -> np.ndarray:
        """[Doppler bins, range bins]: the mean over the channels."""
        return _mean_power(self._floats())

    def still_power(self) -> np.ndarray:
        """The same for `still`."""
        channels = self.spectrum[0].size // self._bins
        return _mean_power(self.still.view(np.float32).reshape(-1, channels, 2 * self._bins))

    def _floats(self) -> np.ndarray:
        return self.spectrum.view(np.float32).reshape(self._chirps, -1, 2 * self._bins)


@compiled
def _taper(rows: SingleMatrix, window: SingleVector, out: SingleStack) -> None:
    """Window both axes of `rows` into `out` [Doppler bins, channels, 2 × bins].

    The taps alternate in sign, since the window's middle is half a frame after the first chirp.
    """
    count, channels, width = out.shape
    taps = doppler_taps(count)
    own, near, far = np.float32(taps[0]), np.float32(-taps[1]), np.float32(taps[2])
    for row in range(count):
        for channel in range(channels):
            part, tapered = slice(channel * width, (channel + 1) * width), out[row, channel]
            a, b, c = rows[(row - 2) % count, part], rows[row - 1, part], rows[row, part]
            d, e = rows[(row + 1) % count, part], rows[(row + 2) % count, part]
            for k in range(width):
                tapered[k] = window[k] * (own * c[k] + near * (b[k] + d[k]) + far * (a[k] + e[k]))


def _mean_power(spectrum: SingleStack) -> SingleMatrix:
    power = np.empty((len(spectrum), spectrum.shape[2] // 2), np.float32)
    _fill_power(spectrum, power)
    return power


@compiled
def _fill_power(spectrum: SingleStack, power: SingleMatrix) -> None:
    count, channels, width = spectrum.shape
    sums = np.zeros(width, np.float32)
    for row in range(count):
        for channel in range(channels):
            values = spectrum[row, channel]
            for k in range(width):
                sums[k] += values[k] * values[k]
        for n in range(width // 2):
            power[row, n] = (sums[2 * n] + sums[2 * n + 1]) * np.float32(1 / channels)
        for k in range(width):
            sums[k] = 0
