"""The radar's own velocity v, from the still echoes. Each has the range rate −u · v.

Pairs of echoes propose a velocity, and the one that most of the scene agrees with wins (RANSAC).
The echoes of one vehicle agree too, so they count by the ground that they cover, and must cover
more than a vehicle could.
"""

import math

from cogradar.compiling import subroutine
from cogradar.linalg import complex_vector, index_vector, squared
from cogradar.objects.points import Point, cross, dot, folded, rate_variance_at, unit
from cogradar.priors import LONGEST_BODY_M, WIDEST_BODY_M
from cogradar.tables import Table
from cogradar.types import ComplexVector, IndexVector

_PAIRS = 96
"""If a third of the echoes are still, one such pair is far apart in 99% of frames."""
_LEAST_TURN = 0.15
"""In radians, between the two of a pair."""
_PATCH_M = 5.0
"""Echoes within this count as one patch, so a car is about one."""
_ONE_BODY_M_S = 1.0
"""Within a patch, echoes whose range rates differ by less are taken for one body's."""
_LEAST_SHARE = 0.25
"""Of all patches."""
_FALSE_GROUND = 0.01
"""The most often that movers may agree as well by chance. Few of those pass the other tests."""
_BEYOND_A_BODY = 3
"""The patches that must be left when the best-placed vehicle is taken out. Two fit any velocity."""
_FEWEST = 3
"""Echoes that confirm a velocity which was expected."""
_MOST_ERROR_M_S, _MOST_ERROR_SHARE = 0.05, 0.01
"""The standard deviation of an estimate that is given, in its worst direction, and what the speed
adds to that. A small array knows which way it moves less well than how fast."""
_PROPOSAL_M_S = 0.25
"""How far the still echoes may be from a velocity that has yet to be refined."""
_GLINT_CELLS = 0.1
"""In speed cells: how far a real echo's range rate is from that of its direction."""


@subroutine
def own_velocity(
    points: Table[Point], expected: complex, alias_m_s: float, scale: float, removed: int
) -> tuple[complex, bool]:
    """The velocity, and whether the echoes show one. If not, it is zero.

    `expected` is the last, or else zero. The notch has `removed` so many echoes, which say zero.
    """
    placed = index_vector(len(points))
    count = 0
    for n in range(len(points)):
        if points[n].is_placed:
            placed[count] = n
            count += 1
    placed = placed[:count]
    if count < _FEWEST:
        return 0j, False

    everywhere = len(_patches(points, placed, scale))
    best, agreed = _refined(points, placed, expected, alias_m_s)
    most = len(_patches(points, agreed, scale))
    for attempt in range(0 if 2 * most > everywhere else 3 * _PAIRS):
        pair, alias = attempt // 3, (attempt + 1) % 3 - 1
        first = points[placed[pair * 7919 % count]]
        second = points[placed[(pair * 104729 + pair // count + 1) % count]]
        if abs(cross(first.outward, second.outward)) < _LEAST_TURN:
            continue
        proposal = _through(first, second, alias * alias_m_s)
        if abs(proposal) > 1.5 * alias_m_s:
            continue
        rough = _agreeing(points, placed, proposal, alias_m_s, _PROPOSAL_M_S)
        if len(rough) > max(most, removed) and len(_patches(points, rough, scale)) > most:
            velocity, inliers = _refined(points, placed, proposal, alias_m_s)
            patches = _patches(points, inliers, scale)
            is_more = len(patches) > most and len(inliers) > removed
            if not (is_more and _is_more_than_a_body(patches)):
                continue
            if _is_no_chance(points, _one_of_each(points, placed, scale), velocity, alias_m_s):
                best, agreed, most = velocity, inliers, len(patches)
    if len(agreed) < _FEWEST or most < _LEAST_SHARE * everywhere:
        return 0j, False
    _, variance = _least_squares(points, agreed, best, alias_m_s)
    most_error = _MOST_ERROR_M_S + _MOST_ERROR_SHARE * abs(best)
    return (best, True) if math.sqrt(variance) < most_error else (0j, False)


@subroutine
def _through(first: Point, second: Point, alias_m_s: float) -> complex:
    """The velocity at which both are still, if their range rates are more by `alias_m_s`."""
    own, other = first.rate + alias_m_s, second.rate + alias_m_s
    turn = cross(first.outward, second.outward)
    return 1j * (own * second.outward - other * first.outward) / turn


@subroutine
def _variance(point: Point, velocity: complex) -> float:
    return rate_variance_at(point, velocity) + (_GLINT_CELLS * point.resolution.speed_m_s) ** 2


@subroutine
def _agreeing(
    points: Table[Point], rows: IndexVector, velocity: complex, alias_m_s: float, slack: float
) -> IndexVector:
    inliers, count = index_vector(len(rows)), 0
    for row in rows:
        point = points[row]
        miss = abs(folded(point.rate + dot(point.outward, velocity), alias_m_s)) - slack
        if miss < 0 or miss**2 < 9 * _variance(point, velocity):
            inliers[count] = row
            count += 1
    return inliers[:count]


@subroutine
def _refined(
    points: Table[Point], rows: IndexVector, velocity: complex, alias_m_s: float
) -> tuple[complex, IndexVector]:
    """With the echoes that agree on it."""
    for slack in (_PROPOSAL_M_S, _PROPOSAL_M_S / 3, 0.0):
        inliers = _agreeing(points, rows, velocity, alias_m_s, slack)
        velocity, _ = _least_squares(points, inliers, velocity, alias_m_s)
    return velocity, _agreeing(points, rows, velocity, alias_m_s, 0.0)


@subroutine
def _least_squares(
    points: Table[Point], rows: IndexVector, start: complex, alias_m_s: float
) -> tuple[complex, float]:
    """The velocity, and its greatest variance. What the echoes cannot show stays as in `start`."""
    total, skew, pull = 2 / _PROPOSAL_M_S**2, 0j, 0j
    for row in rows:
        point = points[row]
        weight = 1 / _variance(point, start)
        total += weight * squared(point.outward)
        skew += weight * point.outward**2
        pull -= weight * point.outward * folded(point.rate + dot(point.outward, start), alias_m_s)
    # The normal equations are (total v + skew v̄) / 2 = pull.
    step = 2 * (total * pull - skew * pull.conjugate()) / (total**2 - squared(skew))
    return start + step, 2 / (total - abs(skew))


@subroutine
def _patches(points: Table[Point], rows: IndexVector, scale: float) -> ComplexVector:
    """Places far apart, with each of these points near one. They are divided by `scale`."""
    places, count = complex_vector(len(rows)), 0
    for row in rows:
        is_new = True
        for other in places[:count]:
            is_new &= squared(points[row].place / scale - other) > _PATCH_M**2
        if is_new:
            places[count] = points[row].place / scale
            count += 1
    return places[:count]


@subroutine
def _is_no_chance(
    points: Table[Point], rows: IndexVector, velocity: complex, alias_m_s: float
) -> bool:
    """Whether so many agree that movers at random speeds would not, on any pair's velocity.

    Beyond the pair, their number would be Poisson's, whose tail Chernoff's bound gives.
    """
    expected, beyond = 0.0, len(_agreeing(points, rows, velocity, alias_m_s, 0.0)) - 2
    for row in rows:
        expected += min(6 * math.sqrt(_variance(points[row], velocity)) / alias_m_s, 1.0)
    if beyond <= expected:
        return False
    surprise = beyond * math.log(beyond / expected) - beyond + expected
    return surprise > math.log(1.5 * len(rows) ** 2 / _FALSE_GROUND)


@subroutine
def _one_of_each(points: Table[Point], rows: IndexVector, scale: float) -> IndexVector:
    """Without those that repeat an earlier one's patch and speed, and so are no new trial."""
    kept, count = index_vector(len(rows)), 0
    for row in rows:
        point, is_new = points[row], True
        for other in kept[:count]:
            is_near = squared(point.place - points[other].place) < (scale * _PATCH_M) ** 2
            is_new &= not (is_near and abs(point.rate - points[other].rate) < _ONE_BODY_M_S)
        if is_new:
            kept[count] = row
            count += 1
    return kept[:count]


@subroutine
def _is_more_than_a_body(patches: ComplexVector) -> bool:
    """One rail or row of posts is hardly longer than a lorry, so it need not leave as many."""
    covered = _on_one_body(patches)
    is_long = covered > _BEYOND_A_BODY
    return len(patches) - covered >= (_BEYOND_A_BODY - 1 if is_long else _BEYOND_A_BODY)


@subroutine
def _on_one_body(places: ComplexVector) -> int:
    """The most of them that one vehicle could cover."""
    most = 1
    for end in places:
        for other in places:
            if 0 < squared(other - end) < LONGEST_BODY_M**2:
                axis, count = unit(other - end), 0
                for place in places:
                    is_along = -_PATCH_M / 2 < dot(axis, place - end) < LONGEST_BODY_M
                    count += is_along and abs(cross(axis, place - end)) < WIDEST_BODY_M
                most = max(most, count)
    return most
