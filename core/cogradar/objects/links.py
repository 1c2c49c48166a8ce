"""Whether two echoes are from one body, by their places and their range rates."""

import math

from cogradar.compiling import subroutine
from cogradar.objects.clusters import Cluster
from cogradar.objects.points import Platform, Point, cross, dot, folded, unit
from cogradar.records import Scatter
from cogradar.tables import Table

_BESIDE_M = 1.5
"""The widest gap across one body. Vehicles in neighbouring lanes leave more."""
_VAGUE_M = 0.25
"""The error across the line of sight from which an echo could bridge that."""
LONGEST_GAP_M = 7.0
"""Along one body. Up to there, the gap may grow with its length and with its speed."""
_CAR_GAP_M = 4.0
"""Between the two ends of a car that stands. Points so far apart, such as posts, stay apart."""
_HEADWAY_S = 0.3
"""No vehicle follows another this closely."""
_LIMB_M, _LIMB_M_S = 1.0, 3.0
"""A limb is this near to the rest of its body, in place and in range rate."""
_SWAY_M_S = 0.5
"""How far the range rates of a rigid body's echoes may be from what their directions give."""
_CROSSING_M_S = 10.0
"""A usual speed across the line of sight, which no one echo shows."""
_CROSSING_GAP_M, _FASTEST_CROSSING_M_S = 5.0, 20.0
"""Along a body that crosses, whose echoes only their speeds and their directions part."""
_YAW, _CONE = 0.1, 0.3
"""In radians: how far a body may lie from the axis that its echoes show, and from the line of
sight, which stands in where there is neither such an axis nor a road."""
SPECKLE_CELLS = 6.0
"""The widest gap between the peaks of a surface or a volume."""
_LOBE_CELLS = 3.0
"""How far a peak's main lobe reaches."""
_LONG_M = 3.0
"""A cluster that is longer shows an axis, and at twice this overrules the road. If it is still,
nothing that moves belongs to it."""


@subroutine
def are_linked(
    first: Point,
    second: Point,
    points: Table[Point],
    clusters: Table[Cluster],
    platform: Platform,
    is_late: bool,
) -> bool:
    """A long gap is bridged only in a late round, between clusters that lie in line."""
    own, other = clusters[first.cluster], clusters[second.cluster]
    apart_m_s = abs(folded(first.ground_rate - second.ground_rate, platform.alias_m_s))
    if _share_a_volume(first, second, apart_m_s):
        return True
    if _is_ground(own) and not other.is_still:
        return _is_glint_of(own, first, other, second)
    if _is_ground(other) and not own.is_still:
        return _is_glint_of(other, second, own, first)
    if abs(second.place - first.place) < _LIMB_M * platform.scale and apart_m_s < _LIMB_M_S:
        return True

    turn = abs(first.outward - second.outward)
    speed = max(abs(first.ground_rate), abs(second.ground_rate))
    sway = _SWAY_M_S * platform.scale + 2 * math.sqrt(first.rate_variance + second.rate_variance)
    step = _least_step(first, second, apart_m_s < sway) / platform.scale
    if (
        platform.road
        and apart_m_s < sway
        and not _share_a_lane(first, second, clusters, platform.road, is_late)
    ):
        return False
    if abs(step) < _BESIDE_M:
        return apart_m_s < sway + max(speed, _CROSSING_M_S * platform.scale**2) * turn
    if is_late and abs(step) < _CROSSING_GAP_M and _cross_together(first, second, platform):
        return _cross_together(points[own.strongest], points[other.strongest], platform)

    # Further apart, they must lie along an axis, and have the rates of a body that moves along it.
    axis, cone = _axis_of(own if own.length_m > other.length_m else other, platform.road)
    gap = _BESIDE_M + _HEADWAY_S * speed + (own.length_m + other.length_m) / 2
    gap = min(gap, LONGEST_GAP_M if is_late else _LONG_M)
    if first.scatter != Scatter.POINT or second.scatter != Scatter.POINT:
        gap = max(gap, SPECKLE_CELLS * first.resolution.range_m / platform.scale)
    if is_late and first.is_extended and second.is_extended:
        gap = max(gap, _CAR_GAP_M)
    if abs(dot(axis, step)) > gap or not _is_in_line(step, axis, cone, 0.0):
        return False
    doubt = math.sqrt(own.cross_variance + other.cross_variance)
    if is_late and not _is_in_line(other.centre - own.centre, axis, cone, doubt):
        return False
    sway += _YAW * speed * turn
    is_possible = apart_m_s < sway + 2 * _FASTEST_CROSSING_M_S * turn
    return apart_m_s < sway or (is_possible and _miss_along(axis, first, second) < sway)


@subroutine
def _share_a_lane(
    first: Point, second: Point, clusters: Table[Cluster], road: complex, is_late: bool
) -> bool:
    """Only their places part two vehicles that drive abreast. So an echo whose place is vague waits
    for a late round, and then the clusters' centres decide."""
    if first.is_still and second.is_still:
        return True
    if not is_late:
        return max(first.cross_variance, second.cross_variance) < _VAGUE_M**2
    own, other = clusters[first.cluster], clusters[second.cluster]
    doubt = math.sqrt(own.cross_variance + other.cross_variance)
    return _is_in_line(other.centre - own.centre, road, _YAW, doubt + _VAGUE_M)


@subroutine
def _miss_along(axis: complex, first: Point, second: Point) -> float:
    """How far their range rates are from those of one velocity along `axis`."""
    seen, other_seen = dot(axis, first.outward), dot(axis, second.outward)
    miss = first.ground_rate * other_seen - second.ground_rate * seen
    return abs(miss) / max(abs(seen), abs(other_seen), 1e-9)


@subroutine
def _least_step(first: Point, second: Point, have_one_speed: bool) -> complex:
    """From one to the other, less what the errors of their directions could make up.

    If their speeds differ, the smaller error counts for both. Or one vague echo would link all that
    lies around it.
    """
    outward, step = unit(first.place + second.place), second.place - first.place
    variance = 2 * min(first.cross_variance, second.cross_variance)
    doubt = math.sqrt(first.cross_variance + second.cross_variance if have_one_speed else variance)
    return step - 1j * outward * min(max(cross(outward, step), -doubt), doubt)


@subroutine
def _axis_of(cluster: Cluster, road: complex) -> tuple[complex, float]:
    """The unit vector that its body lies along, and the angle by which that may be off."""
    if cluster.length_m > (2 * _LONG_M if road else _LONG_M):
        return cluster.axis, _YAW
    return (road, 0.0) if road else (unit(cluster.centre), _CONE)


@subroutine
def _is_in_line(step: complex, axis: complex, cone: float, doubt: float) -> bool:
    return abs(cross(axis, step)) < _BESIDE_M + doubt + cone * abs(dot(axis, step))


@subroutine
def _share_a_volume(first: Point, second: Point, apart_m_s: float) -> bool:
    if first.scatter != Scatter.VOLUME or second.scatter != Scatter.VOLUME:
        return False
    cell = first.resolution
    is_near = abs(first.range_m - second.range_m) < 2 * SPECKLE_CELLS * cell.range_m
    is_beside = abs(first.outward - second.outward) < cell.beamwidth
    return is_near and is_beside and apart_m_s < SPECKLE_CELLS * cell.speed_m_s


@subroutine
def _cross_together(first: Point, second: Point, platform: Platform) -> bool:
    """Whether their range rates differ as on a body that crosses the line of sight, lengthwise."""
    change = folded(second.ground_rate - first.ground_rate, platform.alias_m_s)
    if abs(change) < first.resolution.speed_m_s / 2 or first.is_still or second.is_still:
        return False
    across = change / (cross(first.outward, second.outward) + 1e-9)
    if not _LIMB_M_S / 2 < abs(across) < _FASTEST_CROSSING_M_S * platform.scale**2:
        return False
    most_along = abs(across) * (0.5 if platform.road else 1.5)  # Traffic in lanes could mimic it.
    velocity = complex(first.ground_rate + change / 2, across) * unit(first.place + second.place)
    aside = cross(unit(velocity), second.place - first.place)
    return abs(first.ground_rate) < most_along and abs(aside) < _BESIDE_M * platform.scale


@subroutine
def _is_ground(cluster: Cluster) -> bool:
    return cluster.is_still and cluster.length_m > _LONG_M


@subroutine
def _is_glint_of(ground: Cluster, near: Point, cluster: Cluster, point: Point) -> bool:
    """A peak on a wall may take its direction from one scatterer and its speed from another."""
    step = (point.place - near.place) * ground.axis.conjugate()
    is_on = abs(step.real) < _LONG_M and abs(step.imag) < _LIMB_M + math.sqrt(point.cross_variance)
    is_slow = abs(point.ground_rate) < _LOBE_CELLS * point.resolution.speed_m_s
    return is_on and is_slow and cluster.echoes <= 2
