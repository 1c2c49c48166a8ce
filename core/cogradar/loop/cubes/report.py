"""A frame's targets and tracks in the words and units of a decision, as plain data."""

import math
from typing import NamedTuple

from cogradar.estimation.confidence import Source
from cogradar.loop import report
from cogradar.loop.chooser import Row
from cogradar.loop.cubes.observe import Target
from cogradar.loop.report import Fields
from cogradar.messages.decision import Status
from cogradar.physics.sphere import Sector
from cogradar.priors import SURE
from cogradar.range_doppler.frames import MAX_CELLS, Frame
from cogradar.tracking.ranges import CONFIDENCE, RANGE
from cogradar.tracking.tracks import ID


class Roles(NamedTuple):
    status: Status
    targets: list[Target]
    candidates: list[Target]
    others: list[Target]
    """Echoes from directions that the task does not want."""


def roles_of(found: list[tuple[Target, bool]]) -> Roles:
    """The strongest target gives the status, and is listed with the sure ones even if in doubt."""
    wanted = [target for target, is_wanted in found if is_wanted]
    status: Status = (
        "no_target" if not wanted else "ok" if wanted[0].source.is_sure else "ambiguous"
    )
    return Roles(
        status,
        wanted[:1] + [each for each in wanted[1:] if each.source.is_sure],
        [each for each in wanted[1:] if not each.source.is_sure],
        [target for target, is_wanted in found if not is_wanted],
    )


def lists(field: Sector, roles: Roles, jammers: list[Source]) -> Fields:
    listed, count = {}, 0
    for key, targets in zip(("targets", "candidates", "interferers"), roles[1:], strict=True):
        listed[key] = entries = report.sources(field, [each.source for each in targets], count)
        lobes = (
            (motion, confidence, each.echo.over_noise)
            for each in targets
            for motion, confidence in zip(each.motions, each.fold_confidences, strict=True)
        )
        for entry, (motion, confidence, over_noise) in zip(entries, lobes, strict=True):
            entry |= _motion(*motion)
            entry["fold_confidence"] = confidence
            entry["snr_db"] += 10 * math.log10(over_noise)
        count += len(targets)
    listed["interferers"] = report.sources(field, jammers, count) + listed["interferers"]
    return listed


def tracks(field: Sector, echoes: list[Row], jammers: list[Row]) -> list[Fields]:
    entries, rows = report.tracks(field, echoes + jammers), {row[ID]: row for row in echoes}
    for entry in entries:
        if row := rows.get(entry["id"]):
            entry |= _motion(*row[RANGE:CONFIDENCE])
    return entries


def _motion(range_m: float, rate_m_s: float, range_variance: float, rate_variance: float) -> Fields:
    return {
        "range_m": range_m,
        "range_rate_m_s": rate_m_s,
        "range_std_m": math.sqrt(range_variance),
        "range_rate_std_m_s": math.sqrt(rate_variance),
    }


def warnings(frame: Frame, roles: Roles, dead: frozenset[int], clipped: float) -> list[str]:
    found, listed = [], roles.targets + roles.candidates
    doubtful = [each for each in listed if not (each.source.is_sure or each.source.artefact)]
    if clipped:
        found.append(
            f"clipping: {clipped:.1%} of the samples are on the converter's rails, so weak echoes "
            "may be its products; lower the gain"
        )
    elif any(each.source.artefact for each in listed):
        found.append(
            "a cell's sources are in doubt: they share it, or the array needs a calibration"
        )
    if not (listed or frame.power.any()):
        found.append("the cube holds nothing but zeros")
    if dead:
        found.append(f"dead elements are left out: {', '.join(map(str, sorted(dead)))}")
    if folded := [each for each in doubtful if min(each.fold_confidences) < SURE]:
        found.append(
            f"the fold of the speed is in doubt for {len(folded)} of the echoes, the strongest at "
            f"{folded[0].motions[0].range_m:.4g} m; each likely fold is listed, with its direction"
        )
    if lost := [each for each in doubtful if not each.source.is_present and each.snapshot.size > 1]:
        found.append(
            f"{len(lost)} of the echoes have no sure direction: check the calibration, the "
            "positions and the transmitters' order, or expect extended targets"
        )
    if frame.is_full:
        found.append(f"the list is full: there are more than {MAX_CELLS} echoes")
    return found
