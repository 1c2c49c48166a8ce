"""One echo's model, and its match to the few Doppler rows that hold it.

In Doppler row l, an echo at range bin f and Doppler bin g is

    a · A(x) · exp(j 2π f x) · K(g + w x − l),    K(δ) = sin πδ / (D sin(πδ/D)).

Its Doppler shift grows across the sweep by w bins, which is also how many range bins it crosses
during the frame. A Doppler sub-band is such rows, as [real and imaginary, rows, channels, samples].
"""

import math
from typing import NamedTuple

import numpy as np

from cogradar.compiling import inlined, subroutine
from cogradar.front_ends.cube.window import doppler_taps
from cogradar.linalg import complex_matrix, complex_vector, real_matrix, squared
from cogradar.types import (
    ComplexMatrix,
    ComplexVector,
    FloatVector,
    SingleCube,
    SingleMatrix,
    SingleStack,
)

_TAPERED_ROWS = 5
"""Either side of an echo that does not migrate. The window leaves under −55 dB beyond."""


class Axes(NamedTuple):
    """What every echo of a radar shares."""

    amplitude: FloatVector
    window: FloatVector
    chirps: int
    notch: bool
    """Whether the row of zero Doppler is left out."""


class Place(NamedTuple):
    range_bin: float
    doppler_bin: float
    migration: float


class Match(NamedTuple):
    place: Place
    """After one Gauss-Newton step."""
    range_variance: float
    doppler_variance: float
    """Both in bins², for noise of power 1 in the sub-band."""
    step: float
    """The size of that step, as the log likelihood that it gains."""
    variance: float
    """Of each of `amplitudes`."""
    energy: float
    """Their power over that, summed."""
    amplitudes: ComplexMatrix
    """[2, channels]: a, and its slope along x. Each channel's path has its own length."""


@subroutine
def gather(rows: SingleMatrix, first: int, subband: SingleCube) -> None:
    """Fill `subband` from the Doppler rows that start at `first`, timed from the frame's middle."""
    _, count, channels, samples = subband.shape
    for k in range(count):
        angle = math.pi * (first + k) * (len(rows) - 1) / len(rows)
        cos, sin = np.float32(math.cos(angle)), np.float32(math.sin(angle))
        for channel in range(channels):
            values = rows[(first + k) % len(rows), 2 * channel * samples :]
            real, imag = subband[0, k, channel], subband[1, k, channel]
            for n in range(samples):
                real[n] = cos * values[2 * n] - sin * values[2 * n + 1]
                imag[n] = sin * values[2 * n] + cos * values[2 * n + 1]


@subroutine
def beam(subband: SingleCube, weights: ComplexVector) -> SingleCube:
    """The sub-band of one channel, wᴴx."""
    _, count, channels, samples = subband.shape
    out = np.zeros((2, count, 1, samples), np.float32)
    for k in range(count):
        real, imag = out[0, k, 0], out[1, k, 0]
        for channel in range(channels):
            cos, sin = np.float32(weights[channel].real), np.float32(weights[channel].imag)
            re, im = subband[0, k, channel], subband[1, k, channel]
            for n in range(samples):
                real[n] += cos * re[n] + sin * im[n]
                imag[n] += cos * im[n] - sin * re[n]
    return out


@subroutine
def subtract(
    subband: SingleCube, first: int, axes: Axes, place: Place, amplitudes: ComplexMatrix
) -> None:
    """Take another echo out of `subband`."""
    _, count, channels, samples = subband.shape
    kernel, tone = _kernel(place, first, count, samples, axes.chirps), _tone(place, samples)
    echo = _zeros(1, 2, samples)[0]
    for channel in range(channels):
        for n in range(samples):
            size = amplitudes[0, channel] + amplitudes[1, channel] * _x(n, samples)
            value = size * axes.amplitude[n] * tone[n]
            echo[0, n], echo[1, n] = value.real, value.imag
        for k in range(2 * count):
            values, shape, part = subband[k % 2, k // 2, channel], kernel[0, k // 2], echo[k % 2]
            for n in range(samples):
                values[n] -= shape[n] * part[n]


@subroutine
def match(subband: SingleCube, first: int, axes: Axes, place: Place, tapered: bool) -> Match:
    """Fit an echo near `place`, with an amplitude of its own in each channel.

    Without the window this is maximum likelihood. With it, other echoes' sidelobes stay out.
    """
    _, count, channels, samples = subband.shape
    start, stop, weights = 0, count, axes.amplitude
    if tapered:
        reach, middle = _TAPERED_ROWS + abs(place.migration) / 2, place.doppler_bin - first
        start, stop = max(math.ceil(middle - reach), 0), min(int(middle + reach) + 1, count)
        weights = axes.window
    filters, sums = _filters(place, first + start, stop - start, axes, tapered)

    gain = leak = slope = shift = noise = doppler_noise = spread = range_noise = 1e-300
    tone, probes = _tone(place, samples), _zeros(1, 4, samples)[0]
    for n in range(samples):
        x, both, twice = _x(n, samples), weights[n] * axes.amplitude[n], weights[n] ** 2
        gain += both * sums[0, n]
        shift += both * sums[1, n]
        leak += both * sums[2, n]
        slope += both * sums[3, n]
        noise += twice * sums[4, n]
        doppler_noise += twice * sums[5, n]
        spread += both * sums[0, n] * x * x
        range_noise += twice * sums[4, n] * x * x
        probes[0, n], probes[1, n] = weights[n] * tone[n].real, -weights[n] * tone[n].imag
        probes[2, n], probes[3, n] = x * probes[0, n], x * probes[1, n]

    amplitudes, power, by_range, by_doppler = complex_matrix(2, channels), 1e-300, 0.0, 0.0
    lines = _zeros(1, 4, samples)[0]
    for channel in range(channels):
        for part in range(2):
            line, sloped = lines[part], lines[2 + part]
            for n in range(samples):
                line[n] = sloped[n] = 0
            for k in range(stop - start):
                values, own, other = subband[part, start + k, channel], filters[0, k], filters[1, k]
                for n in range(samples):
                    line[n] += own[n] * values[n]
                    sloped[n] += other[n] * values[n]
        size, tilt = _dot(lines[:2], probes[:2]) / gain, _dot(lines[:2], probes[2:]) / spread
        amplitudes[0, channel], amplitudes[1, channel] = size, tilt
        power, by_range = power + squared(size), by_range + (size.conjugate() * tilt).imag
        by_doppler += (size.conjugate() * _dot(lines[2:], probes[:2])).real

    variance, slope = noise / gain**2, slope - leak * shift / gain
    across, along = by_range / (math.tau * power), (by_doppler / power - leak) / slope
    range_variance = range_noise / (math.tau * spread) ** 2 / (2 * power)
    doppler_variance = (doppler_noise - leak * leak * variance) / slope**2 / (2 * power)
    if axes.chirps == 1:  # It shows no Doppler shift, so any is as likely.
        along, doppler_variance = 0.0, math.inf
    step = (across**2 / range_variance + along**2 / doppler_variance) / 2
    across, along = min(max(across, -0.4), 0.4), min(max(along, -0.4), 0.4)
    for channel in range(channels):
        amplitudes[1, channel] -= 1j * math.tau * across * amplitudes[0, channel]
    moved = Place(place.range_bin + across, place.doppler_bin + along, place.migration)
    return Match(
        moved, range_variance, doppler_variance, step, variance, power / variance, amplitudes
    )


@subroutine
def _filters(
    place: Place, first: int, count: int, axes: Axes, tapered: bool
) -> tuple[SingleStack, SingleMatrix]:
    """The filter H and its slope H′ [2, rows, samples]: K, with the Doppler window or without.

    Also the sums over the rows of HK, HK′, H′K, H′K′, H² and H′².
    """
    samples, margin = len(axes.amplitude), 2 if tapered else 0
    kernel = filters = _kernel(place, first - margin, count + 2 * margin, samples, axes.chirps)
    if tapered:
        filters = _zeros(2, count, samples)
        for k in range(2 * count):
            for j in range(5):
                tap, out = np.float32(doppler_taps(axes.chirps)[abs(j - 2)]), filters[k % 2, k // 2]
                values = kernel[k % 2, k // 2 + j]
                for n in range(samples):
                    out[n] += tap * values[n]
    sums = _zeros(1, 6, samples)[0]
    for k in range(count):
        if axes.notch and (first + k) % axes.chirps == 0:
            for n in range(samples):
                filters[0, k, n] = filters[1, k, n] = 0
        for j in range(6):
            left, out = filters[j // 2 if j < 4 else j - 4, k], sums[j]
            right = kernel[j % 2, k + margin] if j < 4 else left
            for n in range(samples):
                out[n] += left[n] * right[n]
    return filters, sums


@subroutine
def _kernel(place: Place, first: int, count: int, samples: int, chirps: int) -> SingleStack:
    """K and its slope, [2, rows, samples]."""
    kernel, angles = _zeros(2, count, samples), real_matrix(4, samples)
    start = math.pi * (place.doppler_bin + place.migration * _x(0, samples) - first)
    step = math.pi * place.migration / samples
    fast, slow = _unit(start), _unit(start / chirps)
    fast_turn, slow_turn = _unit(step), _unit(step / chirps)
    for n in range(samples):
        # K is 0/0 on a bin, so keep just clear of that.
        nudge = 1e-4 if abs(fast.imag) < 5e-5 else 0.0
        top, bottom = fast * complex(1, nudge), slow * complex(1, nudge / chirps)
        angles[0, n], angles[1, n] = top.real, top.imag
        angles[2, n], angles[3, n] = bottom.real, bottom.imag
        fast, slow = fast * fast_turn, slow * slow_turn
    cos, sin, slow_cos, slow_sin = angles[0], angles[1], angles[2], angles[3]
    for k in range(count):
        row = _unit(math.pi * k / chirps)
        sign = 1 - k % 2 * 2
        values = kernel[0, k]
        slopes = kernel[1, k]
        for n in range(samples):
            inverse = 1 / (chirps * (slow_sin[n] * row.real - slow_cos[n] * row.imag))
            value, cosine = sign * sin[n] * inverse, slow_cos[n] * row.real + slow_sin[n] * row.imag
            values[n], slopes[n] = value, math.pi * (sign * cos[n] - value * cosine) * inverse
    return kernel


@subroutine
def _tone(place: Place, samples: int) -> ComplexVector:
    tone = complex_vector(samples)
    turn = _unit(math.tau * place.range_bin / samples)
    value = _unit(math.tau * place.range_bin * _x(0, samples))
    for n in range(samples):
        tone[n], value = value, value * turn
    return tone


@subroutine
def _dot(left: SingleMatrix, right: SingleMatrix) -> complex:
    """Of two complex vectors, each as [real and imaginary, samples]."""
    real = imag = np.float32(0)
    for n in range(left.shape[1]):
        real += left[0, n] * right[0, n] - left[1, n] * right[1, n]
        imag += left[0, n] * right[1, n] + left[1, n] * right[0, n]
    return complex(real, imag)


@inlined
def _x(n: int, samples: int) -> float:
    return (n + 0.5) / samples - 0.5


@subroutine
def _unit(angle: float) -> complex:
    return complex(math.cos(angle), math.sin(angle))


@subroutine
def _zeros(parts: int, rows: int, samples: int) -> SingleStack:
    return np.zeros((parts, rows, samples), np.float32)
