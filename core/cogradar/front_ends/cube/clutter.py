"""How much clutter lies around a peak of the map, and how far the peak must stand above it."""

import math

from cogradar.compiling import subroutine
from cogradar.front_ends.cube.peaks import Bin, Map, power_along
from cogradar.front_ends.cube.window import CORRELATION_BINS, FEW_CHIRPS, MEDIAN_EFFICIENCY
from cogradar.linalg import median, real_matrix, squared
from cogradar.priors import chi_square_quantile
from cogradar.records import Scatter

_GUARD, _REFERENCE = 3, 17
"""In range bins, on each side of a peak."""
_CELLS = 2 * _REFERENCE / CORRELATION_BINS
"""The independent ones among those."""
_RANK = 0.6 * _CELLS
"""The greater of two medians is about the value that this many independent cells lie below."""
_SIGMAS = 3.0
"""By which a median of noise may be too high."""
_ROWS = (0, -3, 3)
"""The Doppler rows of the reference cells. No main lobe reaches from one to another."""
_SPREAD_IN_SPEED = 0.1
"""Clutter is a volume if all those rows together show this share of it."""
_ROW_BY_CHANCE, _ROWS_BY_CHANCE = 2.5, 1.8
"""Noise alone makes one beam's reference cells seem this much louder for 1 peak in 50: those in its
own row, and all."""
_MISFIT = 0.03
"""Clutter leaves more than this share of its power in a point's fit, but once in 100 times."""


@subroutine
def ridge_at(frame: Map, noise: float, in_its_bin: float) -> float:
    """The mean power in a whole range bin, beyond what noise would reach by chance.

    It is at every speed alike, as a strong echo's phase noise is.
    """
    rows, slots, elements, _ = frame.spectrum.shape
    if rows < FEW_CHIRPS:  # Any echo is in all of them.
        return 0.0
    return max(in_its_bin - _by_chance(noise, slots * elements * rows), 0.0)


@subroutine
def _by_chance(noise: float, cells: int) -> float:
    """How high the median of so many cells may put the noise."""
    return noise * math.exp(_SIGMAS * math.sqrt(CORRELATION_BINS / (MEDIAN_EFFICIENCY * cells)))


@subroutine
def clutter_at(frame: Map, cell: Bin, noise: float, usual: float) -> tuple[float, Scatter]:
    """The mean power around `cell`, beyond sidelobes and what noise would reach; and its kind.

    It is the greatest of the medians before and after the cell in range. Those are taken over all
    channels, and in the cell's own beam, where faint clutter shows best. If it is spread in
    Doppler, several rows measure it more closely than one. A median of noise is `usual` times its
    mean.
    """
    (rows, ranges), cells = frame.power.shape, real_matrix(2, len(_ROWS) * _REFERENCE)
    channels = frame.spectrum.shape[1] * frame.spectrum.shape[2]
    clutter = in_volume = 0.0
    for side in (-1, 1):
        for k in range(cells.shape[1]):
            row, away = cell[0] + _ROWS[k // _REFERENCE], _GUARD + k % _REFERENCE
            other = row % rows, (cell[1] + side * away) % ranges
            lobes = (frame.leakage[other] - frame.speckle[other]) ** 2
            cells[0, k] = frame.power[other] - lobes
            cells[1, k] = power_along(frame.spectrum, other, frame.spectrum, cell, False) - lobes
        overall = median(cells[0, :_REFERENCE]) / usual - _by_chance(noise, channels * _REFERENCE)
        in_row = median(cells[1, :_REFERENCE]) / math.log(2) - _ROW_BY_CHANCE * noise / channels
        in_rows = median(cells[1]) / math.log(2) - _ROWS_BY_CHANCE * noise / channels
        clutter = max(max(clutter, overall), max(in_row, in_rows))
        in_volume = max(in_volume, in_rows)
    if rows >= FEW_CHIRPS and in_volume > _SPREAD_IN_SPEED * clutter:
        return clutter, Scatter.VOLUME
    return clutter, Scatter.SURFACE


@subroutine
def margin_over(clutter: float, misfit: float, probability: float) -> tuple[float, float]:
    """The power that a cell of clutter exceeds with this `probability`, and the clutter to expect.

    Clutter from one direction varies as one channel does, so this is Rohling's (1983) ordered
    statistic. A peak that has the very shape of a point needs less margin, as clutter seldom does:
    the chance of its `misfit` has three real dimensions. That parts a row of posts from a hedge.
    """
    if not clutter:
        return 0.0, 0.0
    pointlike = min(0.01 * (misfit / (_MISFIT * clutter)) ** 1.5, 1.0)
    factor = (_CELLS - _RANK / 2) * ((pointlike / probability) ** (1 / _RANK) - 1)
    return max(factor, 0.0) * clutter, min(clutter, misfit / _MISFIT)


@subroutine
def misfit_of(frame: Map, cell: Bin, noise: float, shape: tuple[float, float]) -> float:
    """The mean power by which `cell` and its two neighbours in range differ from one point's lobe.

    A point's neighbours are real multiples p and q of the cell, with p + q = a + b (p − q)² for
    `shape` = (a, b). Noise counts in the cell's own beam, and in the others only what exceeds it.
    """
    _, slots, elements, ranges = frame.spectrum.shape
    values, channels = frame.spectrum[cell[0]], slots * elements
    turn = complex(-math.cos(math.pi / ranges), math.sin(math.pi / ranges))
    before = after = 0j
    own = beside = 1e-300
    for k in range(channels):
        row = values[k // elements, k % elements]
        middle, left, right = row[cell[1]], row[cell[1] - 1], row[(cell[1] + 1) % ranges]
        before += middle.conjugate() * left * turn.conjugate()
        after += middle.conjugate() * right * turn
        own, beside = own + squared(middle), beside + squared(left) + squared(right)
    p, q = before * (1 / own), after * (1 / own)
    bend = p.real + q.real - shape[0] - shape[1] * (p.real - q.real) ** 2
    others = beside - own * (squared(p) + squared(q))
    others -= noise * channels * chi_square_quantile(2.0 * channels)
    return float((own * (p.imag**2 + q.imag**2 + bend**2) + max(others, 0.0)) / channels)
