"""Echoes that make no peak of their own, since they lie on the flank of a stronger body.

A walker beside a rail has nearly the rail's range rate, and so has a cyclist whose speed folds onto
a car's. Their directions differ. So the snapshots of the peaks around each bin are projected out of
it, and what is left is searched for peaks in its turn.
"""

import math

import numpy as np

from cogradar.compiling import compiled, subroutine
from cogradar.front_ends.cube.echoes import Echoes
from cogradar.front_ends.cube.peaks import IMAGE, Bin, Map, Peak, apart, bin_at, local_maxima
from cogradar.linalg import (
    add_scaled,
    complex_matrix,
    index_vector,
    inner,
    orthonormalise,
    real_vector,
    set_scaled,
)
from cogradar.tables import Table
from cogradar.types import ComplexArray, ComplexMatrix, ComplexVector, FloatVector, IndexVector

_BINS, _ROWS = 7, 3
"""How far from a bin the peaks lie that may mask it."""
_MOST = 3
"""Of those."""
_PLACE_BINS = 0.4
"""The error of a peak in what is left, which the neighbours' own snapshots bend."""
_MASK_LEFT, _MISFIT = 10.0, 0.03
"""Over the power of an echo's rest: what stays of its mask, and what is taken for errors."""
_LEAST_SHARE, _LEAST_OF_PEAK = 0.02, 3e-4
"""Of a bin's power, and of the nearest peaks'. Less may be left by their own width."""


@compiled
def find_masked(
    frame: Map, peaks: Table[Peak], lowest: FloatVector, found: Table[Peak], rests: ComplexMatrix
) -> tuple[int, float]:
    """Fill `found` with the peaks above `lowest` [ranges] that `peaks` leave, and `rests` with what
    is left of their snapshots. Returns how many there are, and the operations."""
    (rows, ranges), channels = frame.power.shape, rests.shape[1]
    left, vectors = np.zeros((rows, ranges), np.float32), complex_matrix(_MOST + 1, channels)
    spent = 2.0 * frame.power.size
    for column in range(ranges):
        near = _near_in_range(peaks, column)
        for row in range(rows if len(near) else 0):
            if frame.power[row, column] > lowest[column]:
                rest = _rest_at(frame, peaks, near, (row, column), vectors)
                left[row, column] = inner(rest, rest).real / channels
                spent += 300 + 40 * channels
        spent += len(peaks)

    count = 0
    for peak in found[: local_maxima(left, lowest, found)]:
        cell = bin_at(frame.power, peak.doppler_bin, peak.range_bin)
        is_new = peak.power > _LEAST_SHARE * frame.power[cell]
        for other in peaks:
            along = apart(other.doppler_bin, peak.doppler_bin, rows)
            is_new &= max(abs(other.range_bin - peak.range_bin), abs(along)) > 1
        if is_new and not _may_be_an_image(frame, peak, cell):
            near = _near_in_range(peaks, cell[1])
            set_scaled(rests[count], 1.0, _rest_at(frame, peaks, near, cell, vectors))
            found[count] = peak
            found[count].power, found[count].is_masked = frame.power[cell], True
            count += 1
    return count, spent


def weaken_the_masks(echoes: Echoes, rests: ComplexArray) -> None:
    """In the snapshots of the last echoes, make what masks each at most 10 dB stronger than it.

    The estimator then need not model a body of some width to find a faint echo beside it. Taking
    all of it out would bend the echo's own snapshot.
    """
    last = slice(-len(rests), None)
    peaks, snapshots = echoes.peaks[last], echoes.amplitudes[last, 0]
    masks, own = snapshots - rests, np.vecdot(rests, rests).real
    shares = np.minimum(_MASK_LEFT * own / (np.vecdot(masks, masks).real + 1e-300), 1)
    snapshots[:] = rests + np.sqrt(shares)[:, None] * masks
    noise = peaks["noise"] + _MISFIT * own / rests.shape[1]
    echoes.fits["energy"][last] = np.vecdot(snapshots, snapshots).real / noise
    for name in ("range_variance", "doppler_variance"):
        echoes.fits[name][last] += _PLACE_BINS**2
    peaks["over_noise"] = noise / peaks["noise"]


@subroutine
def _may_be_an_image(frame: Map, peak: Peak, cell: Bin) -> bool:
    rows, ranges = frame.power.shape
    return bool(peak.power < IMAGE * frame.power[-cell[0] % rows, -cell[1] % ranges])


@subroutine
def _near_in_range(peaks: Table[Peak], column: int) -> IndexVector:
    near, count = index_vector(len(peaks)), 0
    for p in range(len(peaks)):
        if abs(peaks[p].range_bin - column) < _BINS:
            near[count] = p
            count += 1
    return near[:count]


@subroutine
def _rest_at(
    frame: Map, peaks: Table[Peak], near: IndexVector, cell: Bin, vectors: ComplexMatrix
) -> ComplexVector:
    """The snapshot of `cell`, less its parts along the nearest peaks; zeros if nothing masks it."""
    distances, used = real_vector(len(near)), 0
    rest: ComplexVector = vectors[_MOST]
    for n in range(len(near)):
        along = abs(apart(peaks[near[n]].doppler_bin, cell[0], len(frame.power)))
        distances[n] = math.hypot(peaks[near[n]].range_bin - cell[1], along)
        if along > _ROWS:
            distances[n] = math.inf
    _copy_snapshot(frame, cell, rest)
    loudest = 0.0
    while used < min(_MOST, len(rest) // 2):
        nearest = 0
        for n in range(len(near)):
            nearest = n if distances[n] < distances[nearest] else nearest
        if distances[nearest] == math.inf:
            break
        peak, distances[nearest] = peaks[near[nearest]], math.inf
        _copy_snapshot(frame, bin_at(frame.power, peak.doppler_bin, peak.range_bin), vectors[used])
        orthonormalise(vectors, used)
        add_scaled(rest, -inner(vectors[used], rest), vectors[used])
        used, loudest = used + 1, max(loudest, peak.power)
    is_masked = frame.leakage[cell] ** 2 > _LEAST_SHARE * frame.power[cell]
    if not (used and is_masked) or inner(rest, rest).real < _LEAST_OF_PEAK * loudest * len(rest):
        set_scaled(rest, 0.0, rest)
    return rest


@subroutine
def _copy_snapshot(frame: Map, cell: Bin, snapshot: ComplexVector) -> None:
    _, slots, elements, _ = frame.spectrum.shape
    for slot in range(slots):
        for element in range(elements):
            snapshot[slot * elements + element] = frame.spectrum[cell[0], slot, element, cell[1]]
