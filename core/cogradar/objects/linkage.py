"""Which of a frame's echoes are from one body: single linkage, in rounds.

As in DBSCAN, an echo whose direction is in doubt can join a cluster, but cannot link two.
"""

import math

from cogradar.compiling import subroutine
from cogradar.linalg import falling_order, index_vector, real_vector
from cogradar.objects.clusters import Cluster, describe, members_of
from cogradar.objects.links import LONGEST_GAP_M, SPECKLE_CELLS, are_linked
from cogradar.objects.points import NO_CLUSTER, Platform, Point, folded
from cogradar.records import Scatter
from cogradar.tables import Table
from cogradar.types import IndexVector

_STILL_ROUNDS, _ROUNDS = 2, 4
"""Of linking what is still, and then all. Each knows the lengths from the last."""


@subroutine
def find_clusters(points: Table[Point], platform: Platform, clusters: Table[Cluster]) -> int:
    """Give each point its row of `clusters`, the nearest first. Returns how many there are."""
    order = _by_range(points)
    for n in range(len(points)):
        points[n].cluster = n
    count = _describe_all(points, order, clusters)
    for round_ in range(_STILL_ROUNDS + _ROUNDS):
        is_late = round_ not in (0, _STILL_ROUNDS)
        _link(points, order, clusters[:count], platform, round_ < _STILL_ROUNDS, is_late)
        count = _describe_all(points, order, clusters)
    _attach_the_doubtful(points, order, clusters, platform)
    return _describe_all(points, order, clusters)


@subroutine
def _link(
    points: Table[Point],
    order: IndexVector,
    clusters: Table[Cluster],
    platform: Platform,
    only_still: bool,
    is_late: bool,
) -> None:
    """Join the clusters that some pair of their points links, by union and find."""
    parents, kin = _singletons(len(clusters)), index_vector(len(clusters))
    rows, count = index_vector(len(order)), 0
    for row in order:
        point = points[row]
        kin[point.cluster] = max(kin[point.cluster], point.kin)
        if point.is_placed and (point.is_still or not only_still):
            rows[count] = row
            count += 1
    for i in range(count):
        first = points[rows[i]]
        reach = LONGEST_GAP_M + SPECKLE_CELLS * first.resolution.range_m
        for row in rows[i + 1 : count]:
            second = points[row]
            if second.range_m - first.range_m > reach:
                break
            own, other = _root(parents, first.cluster), _root(parents, second.cluster)
            if own == other or (kin[own] and kin[other] and kin[own] != kin[other]):
                continue
            if are_linked(first, second, points, clusters, platform, is_late):
                parents[other], kin[own] = own, max(kin[own], kin[other])
    for point in points:
        point.cluster = _root(parents, point.cluster)


@subroutine
def _attach_the_doubtful(
    points: Table[Point], order: IndexVector, clusters: Table[Cluster], platform: Platform
) -> None:
    """Each joins the nearest echo that it is linked to, or else a peak beside it on the map.

    Of those, one that is placed comes before one that is in doubt too.
    """
    reach = 2 * SPECKLE_CELLS
    for i in range(len(order)):
        own = points[order[i]]
        least, cluster = math.inf, own.cluster
        for j in range(0 if own.is_placed else len(order)):
            other = points[order[j]]
            bins = abs(other.range_m - own.range_m) / own.resolution.range_m
            if bins > reach or not (other.is_placed or j < i):
                continue
            distance = math.inf
            if other.is_placed and are_linked(own, other, points, clusters, platform, False):
                distance = bins
            elif _are_beside(own, other, bins, platform.fold_m_s):
                distance = bins + (reach if other.is_placed else 2 * reach)
            if distance < least:
                least, cluster = distance, other.cluster
        own.cluster = cluster


@subroutine
def _are_beside(own: Point, other: Point, bins: float, fold_m_s: float) -> bool:
    """Whether peaks so many range `bins` apart share a patch of the map, whatever their folds."""
    if own.scatter == Scatter.VOLUME and other.scatter == Scatter.VOLUME:
        return True
    rows = abs(folded(other.rate - own.rate, fold_m_s)) / own.resolution.speed_m_s
    return rows < 2 and (bins < SPECKLE_CELLS or own.scatter != Scatter.POINT)


@subroutine
def _by_range(points: Table[Point]) -> IndexVector:
    nearness = real_vector(len(points))
    for n in range(len(points)):
        nearness[n] = -points[n].range_m
    return falling_order(nearness)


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
