"""A scene in the words and units of a decision."""

import math

from cogradar.loop.tasks import Roles, Task
from cogradar.messages.decision import Source, Status
from cogradar.perception.scene import Scene


def status(scene: Scene, roles: Roles) -> Status:
    if not roles.targets:
        return "no_target"
    return "ambiguous" if any(len(scene.rivals[each]) for each in roles.targets) else "ok"


def sources(scene: Scene, indices: list[int], first_number: int) -> list[Source]:
    """An entry for each direction that each of these sources might be in."""
    view, entries = scene.scan.view, []
    for number, source in enumerate(indices, first_number):
        across, upward = scene.fit.deviations[source].tolist()
        for azimuth, elevation in scene.candidates(source):
            if view.field.holds(azimuth, elevation, 3 * max(across, upward)):
                azimuth, elevation = view.field.clamp(azimuth, elevation)
            entries.append(
                Source(
                    azimuth_deg=math.degrees(view.field.wrap(azimuth)),
                    elevation_deg=math.degrees(elevation),
                    azimuth_std_deg=min(math.degrees(across) / math.cos(elevation), 180.0),
                    elevation_std_deg=math.degrees(upward) if view.angles == 2 else None,
                    snr_db=10 * math.log10(scene.fit.snr[source]),
                    source=number,
                )
            )
    return entries


def warnings(scene: Scene, roles: Roles, task: Task) -> list[str]:
    found = task.warnings(scene, roles)
    if scene.fit.misfit:
        found.append(
            f"the array model fits poorly ({math.sqrt(scene.fit.misfit):.0%} rms), so the standard "
            "deviations are wider: check the calibration and the positions, or expect multipath"
        )
    if scene.fit.rough:
        found.append(
            "power is left that is neither plane waves nor white noise"
            + (", so the directions are plain beam peaks" if scene.cluttered else "")
            + ": check the calibration, noise_power and oversampling, or expect clutter"
        )
    return found
