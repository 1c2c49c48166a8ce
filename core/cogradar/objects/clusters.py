"""A frame's echoes from one body, and the box around them."""

import math

from cogradar.compiling import subroutine
from cogradar.linalg import index_vector, squared
from cogradar.objects.points import Point, cross, unit
from cogradar.records import Scatter
from cogradar.tables import Record, Table
from cogradar.types import IndexVector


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
    """Both as most of its echoes are."""
    is_on_wall: bool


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
    # With nothing else to go by, it lies along the line of sight.
    cluster.axis = unit((cluster.moment + moment + 1e-12 * mean**2) ** 0.5)
    _enclose(points, rows, mean, cluster)


@subroutine
def _enclose(points: Table[Point], rows: IndexVector, mean: complex, cluster: Cluster) -> None:
    """Fill in the box along the cluster's axis, and the point in its middle.

    Along it the ends show the centre best. Across it they are the echoes with the greatest errors,
    so there the `mean` of the places does.
    """
    back = right = nearest = math.inf
    front = left = -math.inf
    for row in rows:
        if counts_in(points[row], cluster):
            place = points[row].place * cluster.axis.conjugate()
            back, front = min(back, place.real), max(front, place.real)
            right, left = min(right, place.imag), max(left, place.imag)
    cluster.centre = cluster.axis * complex((back + front) / 2, cross(cluster.axis, mean))
    cluster.length_m, cluster.width_m = front - back, left - right
    for row in rows:
        distance = squared(points[row].place - cluster.centre)
        if counts_in(points[row], cluster) and distance < nearest:
            cluster.middle, nearest = row, distance


@subroutine
def counts_in(point: Point, cluster: Cluster) -> bool:
    """Whether a member is one of those that the cluster's box is around."""
    return point.is_placed or not cluster.placed
