"""Whether a table of responses samples the manifold well enough to be interpolated.

About its centre, the response of an aperture D wavelengths across turns by up to πD radians for
each radian of direction. So the sampling theorem asks for a direction every 1/D radians. Most of
that turning is the positions' phase, which is known, so smooth patterns on a large array need less.
"""

import math
from typing import NamedTuple

import numpy as np

from cogradar.physics.geometry import diameter
from cogradar.physics.sphere import Sector, nearest, unit_vectors
from cogradar.types import ComplexArray, FloatArray, IndexArray

DIGITS = 7
"""Of an angle in radians. Directions that agree this far are the same."""
_HOLE_STEPS = 3.5
"""A gap of this many usual steps, and of a third of the longest allowed, is a hole."""
_SMOOTH, _SMOOTH_STEP = 0.05, math.radians(15)
"""Patterns whose correlation with their neighbours' is this near to 1 may be this far apart."""
_CLEARLY = 4.0
"""How much smoother another convention must make the table for it to be the table's own."""


class Table(NamedTuple):
    """A measured manifold."""

    directions: FloatArray
    """[G, 2], in any order."""
    response: ComplexArray
    """[M, G], with the phase of each element's position in it."""

    def position_phase(self, positions: FloatArray) -> ComplexArray:
        """[M, G]: the response of isotropic elements."""
        return np.exp(2j * np.pi * positions @ unit_vectors(self.directions).T)

    def neighbours(self) -> IndexArray:
        """[G, n]: the nearest few directions to each."""
        count = min(5 if np.ptp(self.directions[:, 1]) else 3, len(self.directions))
        return nearest(self.directions, self.directions, count)[1][:, 1:]


def coverage(directions: FloatArray) -> Sector:
    """The ranges that `directions` [G, 2] span. The azimuths are a whole turn if they close."""
    given = directions[:, 0]
    azimuths = np.unique(np.round(given % math.tau, DIGITS) % round(math.tau, DIGITS))
    gaps = np.diff(azimuths, append=azimuths[0] + math.tau)
    widest, elevations = int(gaps.argmax()), directions[:, 1]
    start, span = azimuths[(widest + 1) % len(gaps)], math.tau - gaps[widest]
    # The table ends at its widest gap if its own numbering does, or its order, or it is a half.
    ends = [each for each in (given.min(), given[0], given[-1]) if _is_same(each, start)]
    stands_out = len(gaps) < 3 or gaps[widest] > 2.5 * np.median(gaps) or span <= np.pi
    if stands_out and (ends or span <= np.pi):
        start = ends[0] if ends else start
        start -= math.tau * (start + span > math.tau + 1e-6)
    else:
        start, span = (-np.pi if given.min() < -np.pi / 2 else 0.0), math.tau
    return Sector(
        (float(start), float(start + span)), (float(elevations.min()), float(elevations.max()))
    )


def _is_same(first: float, second: float) -> bool:
    return abs(math.remainder(first - second, math.tau)) < 10.0 ** (1 - DIGITS)


def spacing(directions: FloatArray) -> float:
    """About the arc between neighbours, had `directions` been spread evenly over their ranges."""
    (left, right), (low, high) = coverage(directions)
    if low == high:
        return (right - left) / len(directions)
    return math.sqrt((right - left) * (math.sin(high) - math.sin(low)) / len(directions))


def check_table(table: Table, positions: FloatArray) -> None:
    """Raise a ValueError that says why `table` cannot stand for the array at `positions`."""
    lengths = np.linalg.norm(table.response, axis=0)
    if not lengths.all():
        where = _place(table.directions[lengths.argmin()])
        raise ValueError(f"the table has a hole at {where}: every element's response is 0 there")
    phase, neighbours = table.position_phase(positions), table.neighbours()
    units = table.response / lengths

    def roughness(vectors: ComplexArray) -> float:
        alike = [np.abs(np.vecdot(vectors.T, vectors.T[each])) for each in neighbours.T]
        return float(1 - np.average(np.mean(alike, axis=0), weights=lengths**2)) + 1e-12

    own, across = roughness(units / phase), max(diameter(positions), 1.0)
    allowed = max(1 / across, _SMOOTH_STEP * (min(own, roughness(units)) < _SMOOTH))
    _check_gaps(table.directions, across, allowed)
    if _CLEARLY * roughness(units) < own:
        raise ValueError(
            "the response lacks the phase of the elements' positions; multiply it by "
            "exp(+j 2π p·u), or check the positions' units"
        )
    if _CLEARLY * roughness(units * phase) < own:
        raise ValueError(
            "the response's phase turns against the positions: it is conjugated, or its elements "
            "or its azimuths run the other way. An element nearer to the source must lead"
        )


def _check_gaps(directions: FloatArray, across: float, allowed: float) -> None:
    """The gap at a direction is the width of the largest empty cell round it."""
    (left, right), (low, high) = coverage(directions)
    if right - left < 1e-6:
        raise ValueError("the table has one azimuth; it needs a range of them")
    step = spacing(directions) / (8 if low == high else 3)
    azimuths = np.linspace(left, right, min(math.ceil((right - left) / step), 20_000) + 1)
    rows = min(math.ceil((high - low) / step), 200_000 // len(azimuths)) + 1
    probes = np.stack(np.meshgrid(azimuths, np.linspace(low, high, rows)), -1).reshape(-1, 2)
    arcs, closest = nearest(directions, probes, 1)
    gaps = 2 * arcs / (1 if low == high else math.sqrt(2))
    widest = np.zeros(len(directions))
    np.maximum.at(widest, closest, gaps)
    usual = float(np.median(widest[widest > 0]))
    need = f"an aperture of {across:.3g} wavelengths needs one every {math.degrees(allowed):.3g}°"
    if usual > 1.001 * allowed:
        raise ValueError(
            f"the table is too coarse: its directions are about {math.degrees(usual):.0f}° apart, "
            f"and {need} or closer"
        )
    if gaps.max() > min(1.001 * allowed, max(_HOLE_STEPS * usual, allowed / 3)):
        raise ValueError(
            f"the table has a hole about {math.degrees(gaps.max()):.0f}° wide at "
            f"{_place(probes[gaps.argmax()])}, where its usual step is "
            f"{math.degrees(usual):.2g}°; measure there, or end the table before it"
        )


def _place(direction: FloatArray) -> str:
    azimuth, elevation = np.degrees(direction)
    return f"azimuth {azimuth:.0f}°" + (f", elevation {elevation:.0f}°" if elevation else "")
