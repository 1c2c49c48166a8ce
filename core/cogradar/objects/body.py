"""One object's constant-velocity Kalman filter on the plane, with the box around its echoes.

The state is (x, y, vx, vy), relative to the radar. The box's centre measures the first two. Each
echo's range rate measures the velocity along its own direction, so a wide body shows both parts.
"""

import math

from cogradar.compiling import subroutine
from cogradar.linalg import real_vector
from cogradar.objects.clusters import Cluster, counts_in
from cogradar.objects.points import Point, cross, dot, rate_variance_at, unit
from cogradar.priors import CROSSING_SHARE, SHORTEST_WALL_M
from cogradar.records import Body
from cogradar.tables import Table
from cogradar.types import IndexVector

PLACE, VELOCITY = 0, 2
"""Where each starts in the state."""
SURPRISE = 16.0
"""The χ² of an innovation that the filter's model does not explain."""
_YAW_RATE = 0.03
"""In radians a second: how fast a radar that drives may turn without saying so."""
_GROWS, _SHRINKS = 0.5, 0.1
"""The part of a change in size that is taken in. A frame's echoes seldom reach the very ends."""
_AXIS_MEMORY = 0.8
"""From one frame to the next."""
_WIDE_M = 1.2
"""The rms distance across the line of sight of a car's echoes, when it crosses."""
_STILL_M_S = 0.1
"""The standard deviation of a wall's velocity over the ground."""
_GLINT = 0.1
"""The standard deviation of a box's centre, as a share of its size."""


@subroutine
def variance_along(body: Body, part: int, direction: complex) -> float:
    """Of the place or the velocity, times the square of the length of `direction`."""
    x, y, own = direction.real, direction.imag, body.covariance[5 * part :]
    return float(x * x * own[0] + 2 * x * y * own[1] + y * y * own[5])


@subroutine
def widen(body: Body, part: int, deviation: complex) -> None:
    """Add the outer product of `deviation` to the covariance of the place or the velocity."""
    x, y, at = deviation.real, deviation.imag, 5 * part
    body.covariance[at] += x * x
    body.covariance[at + 1] += x * y
    body.covariance[at + 4] += x * y
    body.covariance[at + 5] += y * y


@subroutine
def widen_evenly(body: Body, part: int, deviation: float) -> None:
    widen(body, part, deviation + 0j)
    widen(body, part, deviation * 1j)


@subroutine
def start(
    body: Body, cluster: Cluster, point: Point, own: complex, road: complex, greatest_m_s: float
) -> None:
    """At about the range rate of `point`, for `correct`. Most that moves follows the `road`."""
    body.place, body.velocity = cluster.centre, -own
    body.moment, body.length_m, body.width_m = 0j, cluster.length_m, cluster.width_m
    for k in range(16):
        body.covariance[k] = 0.0
    widen_evenly(body, PLACE, 1e3 * math.sqrt(cluster.range_variance + cluster.cross_variance))
    widen_evenly(body, PLACE, 1e2 * cluster.length_m)
    widen_evenly(body, VELOCITY, CROSSING_SHARE * greatest_m_s / (2 if road else 1))
    widen(body, VELOCITY, greatest_m_s * (road if road else unit(cluster.centre)))
    roughly = (greatest_m_s / 16) ** 2 + point.rate_variance
    _measure(body, VELOCITY, point.outward, point.rate, roughly)


@subroutine
def predict(
    body: Body, gap_s: float, growth: float, turn: float, own_change: complex, is_driving: bool
) -> None:
    """For a radar that has turned by `turn`, and whose velocity has changed.

    White acceleration adds the variance `growth` to each part of the velocity in a second.
    """
    rotation, own = complex(math.cos(turn), -math.sin(turn)), body.covariance[:]
    body.place = (body.place + gap_s * body.velocity) * rotation - gap_s * own_change / 2
    body.velocity = body.velocity * rotation - own_change
    body.moment *= rotation**2
    body.axis *= rotation
    for k in range(4):
        _advance(body, k, 4, gap_s, rotation)
    for k in range(4):
        _advance(body, 4 * k, 1, gap_s, rotation)
    widen_evenly(body, VELOCITY, math.sqrt(growth * gap_s))
    widen_evenly(body, PLACE, math.sqrt(growth * gap_s**3 / 3))
    for k in (2, 7, 8, 13):
        own[k] += growth * gap_s**2 / 2
    if is_driving:
        widen(body, PLACE, 1j * body.place * _YAW_RATE * gap_s)


@subroutine
def _advance(body: Body, first: int, step: int, gap_s: float, rotation: complex) -> None:
    """Multiply a row or a column of the covariance by the transition matrix."""
    values = body.covariance[:]
    place = complex(values[first], values[first + step])
    velocity = complex(values[first + 2 * step], values[first + 3 * step])
    place, velocity = (place + gap_s * velocity) * rotation, velocity * rotation
    values[first], values[first + step] = place.real, place.imag
    values[first + 2 * step], values[first + 3 * step] = velocity.real, velocity.imag


@subroutine
def _measure(body: Body, part: int, direction: complex, value: float, variance: float) -> None:
    """Take in the dot product of `direction` with the place or the velocity."""
    own, gains = body.covariance[:], real_vector(4)
    for k in range(4):
        gains[k] = own[4 * k + part] * direction.real + own[4 * k + part + 1] * direction.imag
    total = variance_along(body, part, direction) + variance
    innovation = value - dot(direction, body.place if part == PLACE else body.velocity)
    body.place += complex(gains[0], gains[1]) * (innovation / total)
    body.velocity += complex(gains[2], gains[3]) * (innovation / total)
    for k in range(16):
        own[k] -= gains[k // 4] * gains[k % 4] / total


@subroutine
def correct(
    body: Body, cluster: Cluster, points: Table[Point], rows: IndexVector, climb: float
) -> None:
    """Take in a cluster, whose members are these `rows`, from a radar that rises at `climb`."""
    _correct_place(body, cluster)
    _correct_velocity(body, cluster, points, rows, climb)
    body.moment = _AXIS_MEMORY * body.moment + cluster.moment
    body.axis = cluster.axis
    body.length_m = _resized(body.length_m, cluster.length_m)
    body.width_m = _resized(body.width_m, cluster.width_m)


@subroutine
def hold_still(body: Body, own: complex) -> None:
    """Take in that it is a part of the ground, which passes the radar at the velocity `own`."""
    for direction in (1 + 0j, 1j):
        _measure(body, VELOCITY, direction, -dot(direction, own), _STILL_M_S**2)


@subroutine
def _resized(before: float, seen: float) -> float:
    return before + (seen - before) * (_GROWS if seen > before else _SHRINKS)


@subroutine
def _correct_place(body: Body, cluster: Cluster) -> None:
    # What is seen of a wall slides along it, so its centre says nothing of its velocity.
    if cluster.is_still and max(cluster.length_m, body.length_m) > SHORTEST_WALL_M:
        widen(body, PLACE, cluster.axis * (cluster.length_m + body.length_m))
        body.length_m = cluster.length_m
    outward = unit(cluster.centre)
    # A box that is shorter than the body can lie anywhere in it.
    along = abs(body.length_m - cluster.length_m) / 2 + _GLINT * cluster.length_m
    across = abs(body.width_m - cluster.width_m) / 2 + _GLINT * cluster.width_m
    first = cluster.axis if along > math.sqrt(cluster.cross_variance) else outward
    for direction in (first, 1j * first):
        variance = cluster.range_variance * dot(outward, direction) ** 2
        variance += cluster.cross_variance * cross(outward, direction) ** 2
        variance += (along * dot(cluster.axis, direction)) ** 2
        variance += (across * cross(cluster.axis, direction)) ** 2
        innovation = dot(direction, cluster.centre - body.place)
        if innovation**2 > SURPRISE * (variance + variance_along(body, PLACE, direction)):
            widen(body, PLACE, innovation * direction)
        _measure(body, PLACE, direction, dot(direction, cluster.centre), variance)


@subroutine
def _correct_velocity(
    body: Body, cluster: Cluster, points: Table[Point], rows: IndexVector, climb: float
) -> None:
    """Whatever the echoes differ by, as limbs do, adds to the variance of each.

    On a wide body, the part that grows with the direction is its velocity across the line of sight.
    """
    count, mean, square = 0, 0.0, 0.0
    side, side_square, product = 0.0, 0.0, 0.0
    for row in rows:
        point = points[row]
        if counts_in(point, cluster):
            miss = point.rate + point.upward * climb - dot(point.outward, body.velocity)
            aside = cross(unit(cluster.centre), point.place)
            count, mean, square = count + 1, mean + miss, square + miss**2
            side, side_square, product = (
                side + aside,
                side_square + aside**2,
                product + aside * miss,
            )
    mean, side = mean / count, side / count
    square, side_square = square - count * mean**2, side_square - count * side**2
    freedom = count - 1
    if freedom > 2 and side_square > count * _WIDE_M**2:
        square -= (product - count * side * mean) ** 2 / side_square
        freedom -= 1
    spread = max(square, 0.0) / max(freedom, 1)
    outward, noise = unit(cluster.centre), points[cluster.strongest].rate_variance
    if mean**2 > SURPRISE * (variance_along(body, VELOCITY, outward) + spread / count + noise):
        widen(body, VELOCITY, mean * outward)
    for row in rows:
        point = points[row]
        if counts_in(point, cluster):
            variance = spread + rate_variance_at(point, body.velocity)
            turning = variance_along(body, VELOCITY, 1j * point.outward) / point.range_m**2
            variance += turning * point.cross_variance
            _measure(body, VELOCITY, point.outward, point.rate + point.upward * climb, variance)


@subroutine
def gap_to(body: Body, place: complex, margin: complex) -> complex:
    """From its box to `place`, less a `margin` along and across it."""
    offset = (place - body.place) * body.axis.conjugate()
    along = max(abs(offset.real) - body.length_m / 2 - margin.real, 0.0)
    across = max(abs(offset.imag) - body.width_m / 2 - margin.imag, 0.0)
    return body.axis * complex(
        math.copysign(along, offset.real), math.copysign(across, offset.imag)
    )
