"""Which of a frame's echoes are from one body: single linkage, in place and in range rate.

As in DBSCAN, an echo whose direction is in doubt can join a cluster, but cannot link two.
"""

import math

from cogradar.compiling import subroutine
from cogradar.linalg import index_vector, squared
from cogradar.objects.points import NO_CLUSTER, Platform, Point, cross, dot, folded, unit
from cogradar.records import Scatter
from cogradar.tables import Record, Table
from cogradar.types import IndexVector

_BESIDE_M = 1.5
"""The widest gap across one body. Vehicles in neighbouring lanes leave more."""
_LONGEST_GAP_M = 7.0
"""Along one body. Up to there, the gap may grow with its length and with its speed."""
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
_SPECKLE_CELLS = 6.0
"""The widest gap between the peaks of a surface or a volume."""
_LOBE_CELLS = 3.0
"""How far a peak's main lobe reaches."""
_LONG_M = 3.0
"""A cluster that is longer shows an axis, and at twice this overrules the road. If it is still,
nothing that moves belongs to it."""
_STILL_ROUNDS, _ROUNDS = 2, 3
"""Of linking what is still, and then all. Each knows the lengths from the last."""


class Cluster(Record):
    """Its box is that of its placed echoes, if it has any."""

    echoes: int
    placed: int
    centre: complex
    moment: complex
    """The mean square of the offsets from their mean, whose angle is twice that of their axis."""
    axis: complex
    length_m: float
    width_m: float
    range_variance: float
    cross_variance: float
    """Of the mean of their places."""
    strongest: int
    middle: int
    """Rows of the points. The second is the nearest to the centre."""
    is_still: bool
    scatter: Scatter
    """As most of its echoes are."""


@subroutine
def find_clusters(points: Table[Point], platform: Platform, clusters: Table[Cluster]) -> int:
    """Give each point its row of `clusters`, the nearest first. Returns how many there are."""
    order = _by_range(points)
    for n in range(len(points)):
        points[n].cluster = n
    count = _describe_all(points, order, clusters)
    for round_ in range(_STILL_ROUNDS + _ROUNDS):
        is_late = round_ not in (0, _STILL_ROUNDS)
        parents, kin = _singletons(count), index_vector(count)
        for point in points:
            kin[point.cluster] = max(kin[point.cluster], point.kin)
        for i in range(len(order)):
            first = points[order[i]]
            reach = _LONGEST_GAP_M + _SPECKLE_CELLS * first.resolution.range_m
            for j in range(i + 1, len(order) if first.is_placed else 0):
                second = points[order[j]]
                if second.range_m - first.range_m > reach:
                    break
                if not (
                    second.is_placed
                    and (round_ >= _STILL_ROUNDS or (first.is_still and second.is_still))
                ):
                    continue
                own, other = _root(parents, first.cluster), _root(parents, second.cluster)
                if own == other or (kin[own] and kin[other] and kin[own] != kin[other]):
                    continue
                if _are_linked(first, second, clusters, platform, is_late):
                    parents[other], kin[own] = own, max(kin[own], kin[other])
        for point in points:
            point.cluster = _root(parents, point.cluster)
        count = _describe_all(points, order, clusters)
    _attach_the_doubtful(points, order, clusters, platform)
    return _describe_all(points, order, clusters)


@subroutine
def _are_linked(
    first: Point,
    second: Point,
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

    step, turn = _least_step(first, second) / platform.scale, abs(first.outward - second.outward)
    speed = max(abs(first.ground_rate), abs(second.ground_rate))
    sway = _SWAY_M_S * platform.scale + 2 * math.sqrt(first.rate_variance + second.rate_variance)
    if abs(step) < _BESIDE_M:
        return apart_m_s < sway + max(speed, _CROSSING_M_S * platform.scale**2) * turn
    if abs(step) < _CROSSING_GAP_M and _cross_together(first, second, platform):
        return True

    # Further apart, they must lie along an axis, and have the rates of a body that moves along it.
    axis, cone = _axis_of(own if own.length_m > other.length_m else other, platform.road)
    gap = _BESIDE_M + _HEADWAY_S * speed + (own.length_m + other.length_m) / 2
    gap = min(gap, _LONGEST_GAP_M if is_late else _LONG_M)
    if first.scatter != Scatter.POINT or second.scatter != Scatter.POINT:
        gap = max(gap, _SPECKLE_CELLS * first.resolution.range_m / platform.scale)
    if abs(dot(axis, step)) > gap or not _is_in_line(step, axis, cone, 0.0):
        return False
    doubt = math.sqrt(own.cross_variance + other.cross_variance)
    if is_late and not _is_in_line(other.centre - own.centre, axis, cone, doubt):
        return False
    seen, other_seen = dot(axis, first.outward), dot(axis, second.outward)
    miss = (first.ground_rate * other_seen - second.ground_rate * seen) / max(
        abs(seen), abs(other_seen), 1e-9
    )
    sway += _YAW * speed * turn
    return apart_m_s < sway or (
        abs(miss) < sway and apart_m_s < sway + 2 * _FASTEST_CROSSING_M_S * turn
    )


@subroutine
def _least_step(first: Point, second: Point) -> complex:
    """From one to the other, less what the errors of their directions could make up."""
    outward, step = unit(first.place + second.place), second.place - first.place
    doubt = math.sqrt(first.cross_variance + second.cross_variance)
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
    is_near = abs(first.range_m - second.range_m) < 2 * _SPECKLE_CELLS * cell.range_m
    is_beside = abs(first.outward - second.outward) < cell.beamwidth
    return is_near and is_beside and apart_m_s < _SPECKLE_CELLS * cell.speed_m_s


@subroutine
def _cross_together(first: Point, second: Point, platform: Platform) -> bool:
    """Whether their range rates differ as on a body that crosses the line of sight, lengthwise."""
    road = platform.road
    change = folded(second.ground_rate - first.ground_rate, platform.alias_m_s)
    if abs(change) < first.resolution.speed_m_s / 2 or (
        road and (first.is_still or second.is_still)
    ):
        return False
    across = change / (cross(first.outward, second.outward) + 1e-9)
    velocity = complex(first.ground_rate + change / 2, across) * unit(first.place + second.place)
    most = abs(across) * (0.5 if road else 1.5)  # On a road, neighbours' speeds would mimic more.
    is_crossing = (
        abs(first.ground_rate) < most and abs(across) < _FASTEST_CROSSING_M_S * platform.scale**2
    )
    return (
        is_crossing
        and abs(cross(unit(velocity), second.place - first.place)) < _BESIDE_M * platform.scale
    )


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


@subroutine
def _attach_the_doubtful(
    points: Table[Point],
    order: IndexVector,
    clusters: Table[Cluster],
    platform: Platform,
) -> None:
    """Each joins the nearest echo that it is linked to; or else, its direction and its fold aside,
    a peak beside it on the map."""
    for i in range(len(order)):
        own = points[order[i]]
        least, cluster = math.inf, own.cluster
        for j in range(0 if own.is_placed else len(order)):
            other = points[order[j]]
            bins = abs(other.range_m - own.range_m) / own.resolution.range_m
            if bins > 2 * _SPECKLE_CELLS or not (other.is_placed or j < i):
                continue
            rows = abs(folded(other.rate - own.rate, platform.fold_m_s)) / own.resolution.speed_m_s
            is_volume = own.scatter == Scatter.VOLUME and other.scatter == Scatter.VOLUME
            distance = math.inf
            if other.is_placed and _are_linked(own, other, clusters, platform, False):
                distance = bins
            elif is_volume or (
                rows < 2 and (bins < _SPECKLE_CELLS or own.scatter != Scatter.POINT)
            ):
                distance = (2 if other.is_placed else 4) * _SPECKLE_CELLS + bins
            if distance < least:
                least, cluster = distance, other.cluster
        own.cluster = cluster


@subroutine
def _by_range(points: Table[Point]) -> IndexVector:
    order = index_vector(len(points))
    for n in range(len(points)):
        place = n
        while place and points[order[place - 1]].range_m > points[n].range_m:
            order[place] = order[place - 1]
            place -= 1
        order[place] = n
    return order


@subroutine
def _singletons(count: int) -> IndexVector:
    parents = index_vector(count)
    for n in range(count):
        parents[n] = n
    return parents


@subroutine
def _root(parents: IndexVector, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@subroutine
def _describe_all(points: Table[Point], order: IndexVector, clusters: Table[Cluster]) -> int:
    """Number the clusters from 0, in this `order` of their points. Returns how many there are."""
    numbers, count = index_vector(len(points)), 0
    for n in range(len(numbers)):
        numbers[n] = NO_CLUSTER
    for row in order:
        point = points[row]
        if numbers[point.cluster] == NO_CLUSTER:
            numbers[point.cluster] = count
            count += 1
        point.cluster = numbers[point.cluster]
    for number in range(count):
        describe(points, members_of(points, number), 0j, clusters[number])
    return count


@subroutine
def members_of(points: Table[Point], cluster: int) -> IndexVector:
    rows, count = index_vector(len(points)), 0
    for row in range(len(points)):
        if points[row].cluster == cluster:
            rows[count] = row
            count += 1
    return rows[:count]


@subroutine
def describe(points: Table[Point], rows: IndexVector, moment: complex, cluster: Cluster) -> None:
    """Of these points. `moment` is added to their own, for the axis of the box."""
    cluster.echoes, cluster.placed = len(rows), 0
    for row in rows:
        cluster.placed += points[row].is_placed
    count, mean, square = 0, 0j, 0j
    still = spread = volume = 0
    cluster.range_variance = cluster.cross_variance = 0.0
    for row in rows:
        point = points[row]
        if counts_in(point, cluster):
            if not count or point.snr > points[cluster.strongest].snr:
                cluster.strongest = row
            count += 1
            mean += point.place
            square += point.place**2
            cluster.range_variance += point.range_variance
            cluster.cross_variance += point.cross_variance
            still += point.is_still
            spread += point.scatter != Scatter.POINT
            volume += point.scatter == Scatter.VOLUME
    mean /= count
    cluster.range_variance /= count**2
    cluster.cross_variance /= count**2
    cluster.is_still = 3 * still > 2 * count
    cluster.scatter = Scatter.POINT if 2 * spread <= count else Scatter.SURFACE
    if 2 * volume > count:
        cluster.scatter = Scatter.VOLUME

    cluster.moment = square / count - mean**2 if count > 1 else 0j
    cluster.axis = (cluster.moment + moment + 1e-12 * mean**2) ** 0.5
    cluster.axis = unit(cluster.axis)
    back = right = math.inf
    front = left = -math.inf
    for row in rows:
        if counts_in(points[row], cluster):
            offset = (points[row].place - mean) * cluster.axis.conjugate()
            back, front = min(back, offset.real), max(front, offset.real)
            right, left = min(right, offset.imag), max(left, offset.imag)
    cluster.centre = mean + cluster.axis * complex(back + front, left + right) / 2
    cluster.length_m, cluster.width_m = front - back, left - right
    cluster.middle = cluster.strongest
    for row in rows:
        nearest = squared(points[cluster.middle].place - cluster.centre)
        if (
            counts_in(points[row], cluster)
            and squared(points[row].place - cluster.centre) < nearest
        ):
            cluster.middle = row


@subroutine
def counts_in(point: Point, cluster: Cluster) -> bool:
    """Whether a member is one of those that the cluster's box is around."""
    return point.is_placed or not cluster.placed
