"""The window that both axes are tapered with for detection, and how far its sidelobes reach."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from cogradar.compiling import inlined
from cogradar.types import FloatArray

Taps = tuple[float, float, float]
TAPS = (0.44, 0.25, 0.03)
"""w(x) = Σ TAPS[|j|] cos 2πjx, over j = −2…2. It lies between Hann's and Blackman's: the main lobe
ends 2.4 cells out, and the sidelobes start at −50 dB and fall by 18 dB an octave."""
NO_TAPS = (1.0, 0.0, 0.0)
FEW_CHIRPS = 8
"""With fewer, the window's main lobe would fill the Doppler axis, so that has no window."""
CORRELATION_BINS = 2.3
"""Neighbouring bins of windowed noise are alike: this many count as one sample of its power."""
MEDIAN_EFFICIENCY = 2 / np.pi
"""A median is as exact as the mean of this share of its samples."""
STEPS = 8
"""Of a table of sidelobes, in each bin."""


@inlined
def doppler_taps(chirps: int) -> Taps:
    return NO_TAPS if chirps < FEW_CHIRPS else TAPS


def window(x: FloatArray, taps: Taps = TAPS) -> FloatArray:
    """At `x`, which runs from −½ to ½ across it."""
    taper = taps[0] + 2 * taps[1] * np.cos(2 * np.pi * x) + 2 * taps[2] * np.cos(4 * np.pi * x)
    return np.where(np.abs(x) < 0.5, taper, 0.0)


def centred(count: int) -> FloatArray:
    """The places of `count` samples, from −½ to ½."""
    return (np.arange(count) - (count - 1) / 2) / count


def point_shape(taper: FloatArray) -> tuple[float, float]:
    """(a, b): the bins beside a point's peak are p and q times it, with p + q ≈ a + b (p − q)²."""
    peak, half, one, more = np.abs(np.fft.fft(taper, 2 * len(taper))[:4]).tolist()
    return 2 * one / peak, (1 + more / half - 2 * one / peak) / (1 - more / half) ** 2


def sidelobes(windowed: np.ndarray, smear: float) -> FloatArray:
    """The most amplitude that an echo leaves at each distance from its peak, in `STEPS` of a bin.

    `windowed` [..., N] are echoes whose peak is at bin 0. An echo that moves during the frame is
    wider by `smear` bins either way.
    """
    spectra = np.abs(np.fft.fft(np.atleast_2d(windowed), STEPS * windowed.shape[-1]))
    worst = (spectra / spectra[:, :1]).max(axis=0)
    worst = np.maximum(worst, np.roll(worst[::-1], 1))
    width = 2 * int(STEPS * smear + 2) + 1
    envelope: FloatArray = maximum_filter1d(worst, width, mode="wrap")[: len(worst) // 2 + 1]
    return envelope
