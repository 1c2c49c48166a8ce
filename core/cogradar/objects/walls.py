"""Walls and rails, and the echoes that have come by way of one.

A path that meets the wall both ways gives a body's mirror image. One that meets it on one leg has
the mean range and range rate of the two. It returns from another direction than it left in, so it
is no plane wave, and may be placed on any fold.
"""

import math

from cogradar.compiling import subroutine
from cogradar.linalg import index_vector, squared
from cogradar.objects.body import VELOCITY, variance_along
from cogradar.objects.points import Point, cross, dot, folded, unit
from cogradar.priors import SHORTEST_WALL_M
from cogradar.records import Body
from cogradar.tables import Record, Table
from cogradar.types import IndexVector

MAX_WALLS = 4
_PAIRS = 24
"""Of still echoes, that are tried for each wall."""
_FEWEST = 6
"""Echoes that make a wall."""
_THICKNESS_M = 0.4
_SLACK_M, _SLACK_M_S = 0.5, 0.4
"""How far a ghost may be from where it is expected, beyond the size of its body."""


class Wall(Record):
    start: complex
    along: complex
    """A unit vector."""
    length_m: float


@subroutine
def find_walls(points: Table[Point], walls: Table[Wall]) -> int:
    """Fill `walls` with the lines that most still echoes lie on. Returns how many it found."""
    rows, left = index_vector(len(points)), 0
    for row in range(len(points)):
        if points[row].is_placed and points[row].is_still:
            rows[left] = row
            left += 1
    for count in range(len(walls)):
        most, wall = 0, walls[count]
        for pair in range(_PAIRS if left >= _FEWEST else 0):
            start = points[rows[pair * 7919 % left]].place
            step = points[rows[(pair * 104729 + pair // left + 1) % left]].place - start
            on_line = _on_line(points, rows[:left], start, unit(step))
            if step and len(on_line) > most:
                most, wall.start, wall.along = len(on_line), start, unit(step)
        if most < _FEWEST:
            return count
        on_line = _on_line(points, rows[:left], wall.start, wall.along)
        _fit(points, on_line, wall)
        if wall.length_m < SHORTEST_WALL_M:
            return count
        left = _without(rows[:left], on_line)
    return len(walls)


@subroutine
def _on_line(
    points: Table[Point], rows: IndexVector, start: complex, along: complex
) -> IndexVector:
    near, count = index_vector(len(rows)), 0
    for row in rows:
        if abs(cross(along, points[row].place - start)) < _THICKNESS_M:
            near[count] = row
            count += 1
    return near[:count]


@subroutine
def _fit(points: Table[Point], rows: IndexVector, wall: Wall) -> None:
    """By total least squares."""
    mean = square = 0j
    for row in rows:
        mean += points[row].place / len(rows)
        square += points[row].place ** 2 / len(rows)
    wall.along = unit((square - mean**2) ** 0.5)
    back, front = math.inf, -math.inf
    for row in rows:
        offset = dot(wall.along, points[row].place - mean)
        back, front = min(back, offset), max(front, offset)
    wall.start, wall.length_m = mean + back * wall.along, front - back


@subroutine
def _without(rows: IndexVector, taken: IndexVector) -> int:
    """Close up `rows` over those `taken`, which are in the same order. Gives how many are left."""
    left = gone = 0
    for row in rows:
        if gone < len(taken) and taken[gone] == row:
            gone += 1
        else:
            rows[left] = row
            left += 1
    return left


@subroutine
def lies_on(walls: Table[Wall], place: complex, doubt_m: float) -> bool:
    for wall in walls:
        offset = (place - wall.start) * wall.along.conjugate()
        is_beside = -_SLACK_M < offset.real < wall.length_m + _SLACK_M
        if is_beside and abs(offset.imag) < 2 * _THICKNESS_M + doubt_m:
            return True
    return False


@subroutine
def is_ghost_of(
    body: Body, wall: Wall, point: Point, is_stray: bool, own: complex, fold_m_s: float
) -> bool:
    """Whether `point` is where the wall puts a weaker copy of `body`."""
    inward = -cross(wall.along, wall.start)
    side = cross(wall.along, body.place - wall.start)
    if point.snr > body.snr or side * inward <= 0:
        return False
    mirror = wall.along**2
    image = wall.start + mirror * (body.place - wall.start).conjugate()
    bounce = dot(wall.along, image * (inward / (inward + side)) - wall.start)
    if not -SHORTEST_WALL_M < bounce < wall.length_m + SHORTEST_WALL_M:
        return False

    direct, bent = unit(body.place), unit(image)
    leaving = mirror * bent.conjugate()  # The last leg to the body, whose velocity is along it.
    ground = body.velocity + own
    reach = math.hypot(body.length_m, body.width_m) / 2 + _SLACK_M + point.resolution.range_m
    slack = _SLACK_M_S + abs(cross(bent, mirror * ground.conjugate() - own)) * reach / abs(image)
    doubt = math.sqrt(variance_along(body, VELOCITY, leaving - direct) + point.rate_variance)
    direct_rate, image_rate = dot(direct, body.velocity), dot(leaving, ground) - dot(bent, own)

    miss = point.rate - image_rate
    if abs(miss if point.is_placed else folded(miss, fold_m_s)) < slack + 2 * doubt:
        is_there = squared(point.place - image) < reach**2 + 9 * point.cross_variance
        if is_there or (not point.is_placed and abs(point.range_m - abs(image)) < reach):
            return True
    slack += min(doubt, _SLACK_M_S)
    miss = point.rate - (direct_rate + image_rate) / 2
    is_at_mean = abs(abs(point.place) - (abs(body.place) + abs(image)) / 2) < reach
    if not (is_at_mean and abs(folded(miss, fold_m_s)) < slack):
        return False
    is_behind = cross(wall.along, point.place - wall.start) * inward < 0
    is_in_line = abs(cross(direct, point.outward)) < 1.5 * point.resolution.beamwidth
    if is_behind:
        return abs(miss) < slack or is_stray
    return is_stray and is_in_line
