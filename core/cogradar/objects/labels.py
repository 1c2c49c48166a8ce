"""What the objects say of each echo: whose it is, its alias, and whether it speaks for its body."""

from typing import NamedTuple

from cogradar.compiling import subroutine
from cogradar.linalg import index_vector
from cogradar.objects.bodies import GHOST
from cogradar.objects.clusters import Cluster
from cogradar.objects.points import Platform, Point, cross, unit
from cogradar.priors import CROSSING_SHARE, SURE
from cogradar.records import NO_TRACK, Body, Detection, Scatter
from cogradar.tables import Table
from cogradar.types import IndexVector

_STILL_CROSSING_M_S = 0.5
"""How fast an echo that has the ground's range rate may yet cross the line of sight."""


class Grouping(NamedTuple):
    points: Table[Point]
    clusters: Table[Cluster]
    owners: IndexVector
    """Each cluster's row of the bodies, if it has one."""
    bodies: Table[Body]


@subroutine
def label(
    detections: Table[Detection],
    grouping: Grouping,
    platform: Platform,
    drops_still: bool,
    labelled: Table[Detection],
) -> int:
    """Fill `labelled`, with one more entry for each alias in doubt. Returns how many it has."""
    points, clusters, owners, bodies = grouping
    speakers, count = _speakers(points, clusters), 0
    for each in detections[: points[0].row if len(points) else len(detections)]:  # The jammers.
        labelled[count] = each
        count += 1
    for n in range(len(points)):
        point, row = points[n], owners[points[n].cluster]
        if drops_still and (not bodies[row].is_moving if row >= 0 else point.is_still):
            continue
        if row != GHOST and _shares_a_ghosts_path(detections, grouping, point):
            row = GHOST
        first, speaker = count, speakers[point.cluster]
        is_minor = speaker != n + 1 and (speaker > 0 or point.scatter != Scatter.POINT)
        is_speckle, likeliest = is_minor and point.scatter != Scatter.POINT, detections[point.row]
        last = points[n + 1].row if n + 1 < len(points) else len(detections)
        for each in detections[point.row : point.row + 1 if is_speckle else last]:
            labelled[count] = each
            own = labelled[count]
            count += 1
            own.is_minor, own.is_multipath = is_minor, row == GHOST
            own.object_id = bodies[row].id if row >= 0 else 0
            if is_speckle:
                own.confidence, own.presence = own.confidence / 2, own.presence / 2
            if own.fold == likeliest.fold:
                _shift(own, point.rate - likeliest.range.rate, platform.coupling_s)
            if row == NO_TRACK and own.confidence >= SURE:  # It may be a stray echo of the ground.
                own.confidence, own.fold_confidence, own.is_minor = 0.5, 0.5, True
            _expect_turn(own, point, platform)
        if row >= 0 and bodies[row].alias_odds > 1 - SURE and not is_speckle:
            _add_alias(labelled[first : count + 1], bodies[row], platform.coupling_s)
            count += 1
    return count


@subroutine
def _shares_a_ghosts_path(detections: Table[Detection], grouping: Grouping, point: Point) -> bool:
    """A path that meets a wall on one leg is run both ways. The two are equal echoes in one cell,
    of which one comes from the body's own direction."""
    for other in grouping.points[: 0 if point.is_plane_wave else len(grouping.points)]:
        if grouping.owners[other.cluster] == GHOST and 0.5 < other.snr / point.snr < 2:
            own, ghost = detections[point.row], detections[other.row]
            if own.cell == ghost.cell and own.fold == ghost.fold:
                return True
    return False


@subroutine
def _speakers(points: Table[Point], clusters: Table[Cluster]) -> IndexVector:
    """For each cluster, one more than the row of its strongest sure point, or 0.

    The peaks of a surface stand in if it has no such point, and those of a volume never do.
    """
    speakers = index_vector(len(clusters))
    for scatter in (Scatter.POINT.value, Scatter.SURFACE.value):
        for n in range(len(points)):
            point, is_volume = points[n], clusters[points[n].cluster].scatter == Scatter.VOLUME
            may_speak = point.scatter == scatter and (scatter == Scatter.POINT or not is_volume)
            if may_speak and point.confidence >= SURE and not speakers[point.cluster]:
                speakers[point.cluster] = n + 1
    return speakers


@subroutine
def _shift(detection: Detection, step_m_s: float, coupling_s: float) -> None:
    detection.range.rate += step_m_s
    detection.range.value -= step_m_s * coupling_s


@subroutine
def _add_alias(lobes: Table[Detection], body: Body, coupling_s: float) -> None:
    """Fill the last of a source's `lobes` with the first, on the body's other alias."""
    lobes[len(lobes) - 1] = lobes[0]
    first, other, share = lobes[0], lobes[len(lobes) - 1], body.alias_odds / (1 + body.alias_odds)
    _shift(other, body.other_alias_m_s, coupling_s)
    other.is_likeliest = False
    other.confidence *= share
    other.fold_confidence *= share
    first.confidence *= 1 - share
    first.fold_confidence *= 1 - share


@subroutine
def _expect_turn(detection: Detection, point: Point, platform: Platform) -> None:
    """Until it has a track, it is taken to cross the line of sight as the ground does."""
    deviation_m_s = CROSSING_SHARE * platform.alias_m_s / 2
    if platform.is_known and point.is_still:
        deviation_m_s = _STILL_CROSSING_M_S
    detection.across_rate = -cross(unit(point.place), platform.velocity) / point.range_m
    detection.across_rate_variance = (deviation_m_s / point.range_m) ** 2
