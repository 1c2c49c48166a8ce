"""Which peaks of the range-Doppler map are echoes, at a constant rate of false alarms.

A peak must stand above the noise and the sidelobes of stronger peaks. The clutter around it only
labels it, unless it is faint. Noise is measured by medians over Doppler and then over range, on
whichever side it is greater.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betainccinv, gammainccinv, gammaincinv

from cogradar.compiling import compiled, subroutine
from cogradar.front_ends.cube.clutter import clutter_at, margin_over, misfit_of, ridge_at
from cogradar.front_ends.cube.leakage import add_leakage, hidden_leakage
from cogradar.front_ends.cube.peaks import (
    Bin,
    Map,
    Peak,
    apart,
    bin_at,
    is_by_product,
    is_image,
)
from cogradar.front_ends.cube.window import CORRELATION_BINS, MEDIAN_EFFICIENCY
from cogradar.linalg import median, real_vector
from cogradar.records import Scatter
from cogradar.tables import Table
from cogradar.types import FloatArray, FloatMatrix, FloatVector, SingleComplexCube, SingleMatrix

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
WELL_ABOVE = 2.0
_OVER_SIDELOBES = 3.0
"""A peak of so many times the threshold, and the sidelobes' bound, is listed in any clutter."""
_FALSE_POINT = 3e-4
"""The probability that such a peak of a surface is labelled a point. That takes about 11 dB."""
SPECKLE = 0.01
"""The share of its power by which a surface's peak differs from a few points: it blends
scatterers at other speeds and in other directions."""
_NEAR_BINS, _NEAR_ROWS = 11, 2
"""Peaks of a surface that are nearer than this add little to each other."""
_NEAR_POINTS = 1
"""A point with more such neighbours that are stronger is likely to be on a body too."""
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
    lesser: float
    """Over the mean of a cell of noise: its median, its lower quartile, and the median of the
    lesser of two."""
    bins: int
    """How many range bins on either side the noise is measured over."""


@lru_cache(32)
def thresholds(per_frame: float, rows: int, ranges: int, channels: int) -> Thresholds:
    """A cell of noise over its measured level is F-distributed. Each test gets half of the rate."""
    in_a_bin = channels * rows * (MEDIAN_EFFICIENCY / CORRELATION_BINS) ** 2
    bins = min(max(math.ceil(_NOISE_SAMPLES / in_a_bin), 9), max(256 // rows, 33)) | 1

    def over_noise(rate: float) -> float:
        share = betainccinv(channels, in_a_bin * bins, min(rate / (rows * ranges), 0.5))
        return float(share / (1 - share) * in_a_bin * bins / channels)

    detection = over_noise(per_frame / 2)
    second_look = min(detection, max(over_noise(_SECOND_LOOKS), _FAINT))
    # A search between the bins has more chances: π/3 times the threshold for each (Rice's formula).
    chances = math.pi / 3 * gammainccinv(channels, min(per_frame / (rows * ranges), 0.5))
    confirmation = channels * over_noise(per_frame / 2 / float(chances))
    usual, quartile, lesser = (gammaincinv(channels, [0.5, 0.25, 1 - 0.5**0.5]) / channels).tolist()
    clutter = per_frame / _CLUTTER_CELLS
    return Thresholds(detection, second_look, confirmation, clutter, usual, quartile, lesser, bins)


def noise_levels(power: np.ndarray, limits: Thresholds, least: float) -> FloatArray:
    """[2, ranges]: the mean power of noise at each range, and of all in that range bin alone.

    Separate targets can fill half of a range bin too, but then its lower quartile is far lower.
    """
    ordered, levels = np.array(power.T, order="C"), np.empty((2, power.shape[1]))
    ordered.sort()
    _greater_side(ordered, limits, least, levels[0], levels[1])
    return levels


@compiled
def _greater_side(
    ordered: SingleMatrix, limits: Thresholds, least: float, noise: FloatVector, in_bin: FloatVector
) -> None:
    (ranges, rows), bins = ordered.shape, limits.bins
    wrapped, ahead = real_vector(ranges + bins), real_vector(ranges)
    for k in range(len(wrapped)):
        middle = ordered[k % ranges, (rows - 1) // 2] + ordered[k % ranges, rows // 2]
        wrapped[k] = middle / (2 * limits.usual)
        if rows == 2:  # One of them holds all that is still.
            wrapped[k] = ordered[k % ranges, 0] / limits.lesser
    for k in range(ranges):
        ahead[k] = median(wrapped[k : k + bins])
    for k in range(ranges):
        noise[k] = max(ahead[k], ahead[(k - bins + 1) % ranges], least)
        excess = ordered[k, rows // 4] - limits.quartile * noise[k]
        in_bin[k] = min(wrapped[k], noise[k] + _QUARTILE * excess)


@compiled
def sift(
    frame: Map,
    peaks: Table[Peak],
    stills: Table[Peak],
    still: SingleComplexCube,
    point_shape: tuple[float, float],
    levels: FloatMatrix,
    limits: Thresholds,
    most: int,
    allowance: float,
) -> tuple[int, int, float]:
    """Move to the front of `peaks`, which fall in power, those that are echoes, and label them.

    `stills` are the peaks of `still`, which the notch took out. It stops at `most`, or when the
    `allowance` is spent. Returns how many it kept, how many it looked at, and the operations.
    """
    channels, count, spent = frame.spectrum.shape[1] * frame.spectrum.shape[2], 0, 0.0
    for p in range(len(peaks)):
        if count == most or spent > allowance:
            return count, p, spent
        peak = peaks[p]
        own = bin_at(frame.power, peak.doppler_bin, peak.range_bin)
        noise, lobes = levels[0, own[1]], frame.leakage[own]
        margin = _SIGMAS * math.sqrt(2 * noise / channels)
        if frame.power[own] - lobes * (lobes + margin) < limits.second_look * noise:
            continue
        lobes += hidden_leakage(frame, own)
        rest = frame.power[own] - lobes * (lobes + margin)
        spent += 20 * (frame.power.shape[0] + frame.power.shape[1])
        if rest < limits.second_look * noise:
            continue
        spent += 5000 + 500 * channels + 20 * (count + len(stills))
        if is_image(frame, own, noise) or is_by_product(frame, peak, stills, still, noise):
            continue
        if is_by_product(frame, peak, peaks[:count], frame.spectrum, noise):
            continue
        if _label(frame, peak, own, rest, (noise, levels[1, own[1]]), point_shape, limits):
            peak.leaked += (2 * lobes) ** 2 / peak.power
            peak.rank = _rank(frame, peak, peaks[:count])
            add_leakage(frame, peak, len(still) > 0)
            peaks[count] = peak
            count += 1
            spent += 0.7 * frame.power.size
    return count, len(peaks), spent


@subroutine
def _label(
    frame: Map,
    peak: Peak,
    cell: Bin,
    power: float,
    levels: tuple[float, float],
    point_shape: tuple[float, float],
    limits: Thresholds,
) -> bool:
    """Say how a peak with this `power` beyond all sidelobes stands to its surroundings.

    `levels` are those of `noise_levels`. Returns whether it is an echo at all.
    """
    noise, misfit = levels[0], misfit_of(frame, cell, levels[0], point_shape)
    ridge = ridge_at(frame, noise, levels[1])
    over_ridge = power - margin_over(ridge, misfit, limits.clutter)[0]
    sidelobes = (frame.leakage[cell] - frame.speckle[cell]) ** 2
    is_loud = over_ridge >= max(WELL_ABOVE * limits.detection * noise, _OVER_SIDELOBES * sidelobes)

    clutter, scatter = clutter_at(frame, cell, noise, limits.usual)
    is_on_surface = is_loud and scatter == Scatter.SURFACE
    margin, clutter = margin_over(
        max(clutter, ridge), misfit, _FALSE_POINT if is_on_surface else limits.clutter
    )
    excess = min(power - margin, over_ridge)
    stands_out = excess >= limits.second_look * noise
    peak.is_detected = is_loud or excess >= limits.detection * noise
    peak.scatter = Scatter.POINT if stands_out else scatter
    if stands_out:
        peak.noise, peak.leaked = noise + clutter, _SIGMAS**2 * clutter / peak.power
    else:
        peak.noise, peak.leaked = noise + ridge + SPECKLE * peak.power, 0.0
    peak.over_noise = peak.noise / noise
    return stands_out or is_loud


@subroutine
def _rank(frame: Map, peak: Peak, stronger: Table[Peak]) -> int:
    """It also marks the peak and the `stronger` ones beside it as neighbours."""
    rank = 0
    for other in stronger:
        rows = apart(other.doppler_bin, peak.doppler_bin, len(frame.power))
        if abs(other.range_bin - peak.range_bin) < _NEAR_BINS and abs(rows) < _NEAR_ROWS:
            peak.has_neighbours = other.has_neighbours = True
            rank += 1
    return max(rank - _NEAR_POINTS, 0) if peak.scatter == Scatter.POINT else rank
