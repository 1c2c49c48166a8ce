"""A scene in the words and units of a decision, as plain data."""

import math
from typing import Any

from cogradar.loop.senses import Senses
from cogradar.loop.tasks import DOUBT_SIGMAS, Roles, Task
from cogradar.messages.decision import Status
from cogradar.perception.gains import Gains
from cogradar.perception.scene import Direction, Scene

Fields = dict[str, Any]
_NOTABLE_ERROR = 0.02**2


def status(scene: Scene, roles: Roles) -> Status:
    for target in roles.targets:
        if scene.rivals[target]:
            return "ambiguous"
    return "ok" if roles.targets else "no_target"


def sources(scene: Scene, indices: list[int], first_number: int, gains: Gains) -> list[Fields]:
    """An entry for each direction that each of these sources might be in."""
    entries = []
    for number, index in enumerate(indices, first_number):
        source = scene.fit.sources[index]
        for direction in (source[:2], *scene.rivals[index]):
            entry = _place(direction, source.across, source.upward, source.snr, gains)
            entry["source"] = number
            entries.append(entry)
    return entries


def tracks(senses: Senses) -> list[Fields]:
    entries = []
    for track in senses.tracker.tracks:
        if track.number is not None:
            up, level = track.upward, max(math.cos(track.direction[1]), 1e-9)
            across, upward = math.sqrt(track.across.xx), math.sqrt(up.xx) if up else 0.0
            entry = _place(track.direction, across, upward, track.snr, senses.gains)
            entry["id"] = track.number
            entry["role"] = "target" if track.is_target else "interferer"
            entry["state"] = "coasting" if track.missed else "tracking"
            entry["azimuth_rate_deg_s"] = math.degrees(track.across.rate) / level
            entry["elevation_rate_deg_s"] = math.degrees(up.rate) if up else 0.0
            entries.append(entry)
    return sorted(entries, key=lambda entry: entry["id"]) if len(entries) > 1 else entries


def _place(direction: Direction, across: float, upward: float, snr: float, gains: Gains) -> Fields:
    view, (azimuth, elevation) = gains.manifold.view, direction
    if gains.error:
        across, upward = map(math.hypot, (across, upward), gains.bias(direction))
    field = view.field
    (left, right), (low, high) = field.azimuth, field.elevation
    if not (left <= azimuth < right and low <= elevation <= high):
        if field.holds(azimuth, elevation, DOUBT_SIGMAS * max(across, upward)):
            azimuth, elevation = field.clamp(azimuth, elevation)
        azimuth = field.wrap(azimuth)
    return {
        "azimuth_deg": math.degrees(azimuth),
        "elevation_deg": math.degrees(elevation),
        "azimuth_std_deg": min(math.degrees(across) / math.cos(elevation), 180.0),
        "elevation_std_deg": math.degrees(upward) if view.angles == 2 else None,
        "snr_db": 10 * math.log10(snr),
    }


def warnings(scene: Scene, roles: Roles, task: Task, senses: Senses) -> list[str]:
    found = task.warnings(scene, roles)
    if senses.fault:
        found.append(senses.fault)
    if senses.dead.all:
        found.append(f"dead elements are left out: {', '.join(map(str, sorted(senses.dead.all)))}")
    if scene.fit.misfit > _NOTABLE_ERROR or senses.gains.error > _NOTABLE_ERROR:
        found.append(
            f"the array model fits poorly ({math.sqrt(scene.fit.misfit + senses.gains.error):.0%} "
            "rms), so the standard deviations are wider: check the calibration and the "
            "positions, or expect multipath"
        )
    if scene.fit.rough:
        found.append(
            "power is left that is neither plane waves nor white noise"
            + (", so the directions are plain beam peaks" if scene.cluttered else "")
            + ": check the calibration, noise_power and oversampling, or expect clutter"
        )
    return found
