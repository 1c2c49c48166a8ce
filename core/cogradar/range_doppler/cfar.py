"""Which peaks of the range-Doppler map are echoes, at a constant rate of false alarms.

A peak must stand above the noise, the clutter around it, and the sidelobes of stronger peaks.
Noise is measured by medians over Doppler and then over range, on whichever side it is greater.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betainccinv, gammainccinv, gammaincinv

from cogradar.compiling import compiled
from cogradar.estimation.subspace import median
from cogradar.range_doppler.clutter import clutter_at, margin_over, misfit_of
from cogradar.range_doppler.peaks import (
    DETECTED,
    DOPPLER_BIN,
    LEAKED,
    NOISE,
    OVER_NOISE,
    PEAK,
    RANGE_BIN,
    Map,
    cell_at,
    is_by_product,
    sidelobes_at,
)
from cogradar.range_doppler.window import CORRELATION_BINS, MEDIAN_EFFICIENCY
from cogradar.types import FloatArray

DYNAMIC_RANGE = 1e11
"""Single precision leaves a floor of its own, which is below this."""
_FAINT = 4.0
"""An echo of 15 dB reaches this many times the noise, after the window's losses and bad luck."""
_SECOND_LOOKS = 3.0
"""The most peaks of noise in a frame that are measured in case they are such an echo."""
_NOISE_SAMPLES = 500
"""With as many, the error in the noise level costs under 0.2 dB."""
_CLUTTER_CELLS = 1000
"""About how many cells of a frame are taken to hold clutter."""
_QUARTILE = 4.0
"""Clutter from one direction has a mean of 3.5 times its lower quartile."""
_SIGMAS = 3.0
"""Of the noise that adds to a sidelobe."""


class Thresholds(NamedTuple):
    """For one number of channels."""

    detection: float
    """Times the noise."""
    second_look: float
    confirmation: float
    """For an unwindowed echo's SNR, summed over the channels."""
    clutter: float
    """The probability of a false alarm in a cell of clutter."""
    usual: float
    quartile: float
    """The median and the lower quartile of a cell of noise, over its mean."""
    bins: float
    """How many range bins on either side the noise is measured over."""


def thresholds(per_frame: float, rows: int, ranges: int, channels: int) -> Thresholds:
    """A cell of noise over its measured level is F-distributed. Each test gets half of the rate."""
    in_a_bin = channels * rows * (MEDIAN_EFFICIENCY / CORRELATION_BINS) ** 2
    bins = min(max(math.ceil(_NOISE_SAMPLES / in_a_bin), 9), 33) | 1

    def over_noise(rate: float) -> float:
        share = betainccinv(channels, in_a_bin * bins, min(rate / (rows * ranges), 0.5))
        return float(share / (1 - share) * in_a_bin * bins / channels)

    detection = over_noise(per_frame / 2)
    second_look = min(detection, max(over_noise(_SECOND_LOOKS), _FAINT))
    # A search between the bins has more chances: π/3 times the threshold for each (Rice's formula).
    chances = math.pi / 3 * gammainccinv(channels, min(per_frame / (rows * ranges), 0.5))
    confirmation = channels * over_noise(per_frame / 2 / float(chances))
    usual, quartile = (gammaincinv(channels, [0.5, 0.25]) / channels).tolist()
    clutter = per_frame / _CLUTTER_CELLS
    return Thresholds(detection, second_look, confirmation, clutter, usual, quartile, float(bins))


def noise_levels(power: np.ndarray, limits: Thresholds, least: float) -> FloatArray:
    """[2, ranges]: the mean power of noise at each range, and of all in that range bin alone.

    Separate targets can fill half of a range bin too, but then its lower quartile is far lower.
    """
    ordered = np.ascontiguousarray(power.T)
    ordered.sort()
    return _greater_side(ordered, limits.usual, limits.quartile, int(limits.bins), least)


@compiled
def _greater_side(
    ordered: np.ndarray, usual: float, quartile: float, bins: int, least: float
) -> FloatArray:
    ranges, rows = ordered.shape
    levels, wrapped, ahead = np.zeros((2, ranges)), np.zeros(ranges + bins), np.zeros(ranges)
    for k in range(len(wrapped)):
        middle = ordered[k % ranges, (rows - 1) // 2] + ordered[k % ranges, rows // 2]
        wrapped[k] = middle / (2 * usual)
    for k in range(ranges):
        ahead[k] = median(wrapped[k : k + bins])
    for k in range(ranges):
        levels[0, k] = max(ahead[k], ahead[(k - bins + 1) % ranges], least)
        levels[1, k] = min(
            wrapped[k], levels[0, k] + _QUARTILE * (ordered[k, rows // 4] - quartile * levels[0, k])
        )
    return levels


@compiled
def sift(
    peaks: FloatArray,
    power: np.ndarray,
    spectrum: np.ndarray,
    stills: FloatArray,
    still: np.ndarray,
    range_lobes: FloatArray,
    doppler_lobes: FloatArray,
    point_shape: tuple[float, float],
    levels: FloatArray,
    limits: tuple[float, ...],
    most: int,
) -> FloatArray:
    """The first `most` of `peaks`, which fall in power, that are no clutter or by-product.

    `stills` are the peaks of `still`, which the notch took out.
    `limits` are the fields of `Thresholds`.
    """
    detection, second_look, _, in_clutter, usual, _, _ = limits
    frame, channels = Map(power, spectrum, range_lobes, doppler_lobes), spectrum[0, :, :, 0].size
    kept, count = np.zeros((min(most, len(peaks)), DETECTED + 1)), 0
    for peak in peaks:
        cell, stronger = cell_at(frame, peak[DOPPLER_BIN], peak[RANGE_BIN]), kept[:count]
        noise, lobes = levels[0, cell[1]], sidelobes_at(frame, cell, stronger)
        rest = power[cell] - lobes * (lobes + _SIGMAS * math.sqrt(2 * noise / channels))
        if rest < second_look * noise or count == most:
            continue
        clutter = clutter_at(frame, cell, stronger, noise, levels[1, cell[1]], usual)
        if clutter:
            misfit = misfit_of(frame, cell, noise, point_shape)
            margin, clutter = margin_over(clutter, misfit, in_clutter)
            rest -= margin
        if rest >= second_look * noise and not (
            is_by_product(frame, peak, stronger, spectrum, noise)
            or is_by_product(frame, peak, stills, still, noise)
        ):
            for k in range(NOISE):
                kept[count, k] = peak[k]
            kept[count, NOISE], kept[count, OVER_NOISE] = noise + clutter, 1 + clutter / noise
            kept[count, LEAKED] = ((2 * lobes) ** 2 + _SIGMAS**2 * clutter) / peak[PEAK]
            kept[count, DETECTED] = rest >= detection * noise
            count += 1
    return kept[:count]
