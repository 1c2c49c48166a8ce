"""A scene in the words and units of a decision, as plain data."""

import math
from typing import Any, NamedTuple

from cogradar.estimation.confidence import Source
from cogradar.estimation.scene import Scene
from cogradar.estimation.shapes import SPREAD, WIDEBAND
from cogradar.estimation.subspace import VARIANCE
from cogradar.loop.observe import Observation
from cogradar.loop.tasks import DOUBT_SIGMAS, Task
from cogradar.messages.decision import Status
from cogradar.physics.sphere import Sector
from cogradar.priors import LISTED, MAX_SOURCES
from cogradar.tracking.tracks import ID, IS_TARGET, MISSED, RATES, SNR

Fields = dict[str, Any]
_NOTABLE_MISMATCH = 0.02**2
_NOTABLE_CLIPPING = 0.003


class Roles(NamedTuple):
    """A scene's sources as a decision lists them, strongest first."""

    status: Status
    targets: list[Source]
    candidates: list[Source]
    interferers: list[Source]
    wanted: list[bool]
    """For each of the scene's sources, whether it is a target."""


def roles_in(scene: Scene, task: Task) -> Roles:
    """The strongest target gives the status, and is listed with the sure ones even if in doubt."""
    targets: list[Source]
    interferers: list[Source]
    targets, candidates, interferers = [], [], []
    status: Status = "ambiguous" if scene.undirected else "no_target"
    wanted = [task.is_target(source) for source in scene.sources]
    for source, is_target in zip(scene.sources, wanted, strict=True):
        likely = source.is_likely
        if not is_target:
            interferers += [source] * likely
        elif source.is_sure or (not (targets or source.artefact) and (likely or scene.undirected)):
            status = status if targets else "ok" if source.is_sure else "ambiguous"
            targets.append(source)
        elif source.presence >= LISTED:
            status = "ambiguous" if source.artefact and status == "no_target" else status
            candidates.append(source)
    return Roles(status, targets, candidates if status != "no_target" else [], interferers, wanted)


def sources(field: Sector, listed: list[Source], first_number: int) -> list[Fields]:
    """An entry for each direction that each of these sources might be in."""
    entries = []
    for number, source in enumerate(listed, first_number):
        for lobe in source.lobes:
            entry = _place(field, *lobe[:4], lobe.snr)
            entry["confidence"], entry["source"] = lobe.confidence, number
            entries.append(entry)
    return entries


def tracks(field: Sector, rows: list[list[float]]) -> list[Fields]:
    entries = []
    for row in rows:
        if row[ID]:
            entry = _place(field, row[0], row[1], math.sqrt(row[2]), math.sqrt(row[3]), row[SNR])
            entry["id"] = int(row[ID])
            entry["role"] = "target" if row[IS_TARGET] else "interferer"
            entry["state"] = "coasting" if row[MISSED] else "tracking"
            entry["azimuth_rate_deg_s"] = math.degrees(row[RATES]) / max(math.cos(row[1]), 1e-9)
            entry["elevation_rate_deg_s"] = math.degrees(row[RATES + 1])
            entries.append(entry)
    return sorted(entries, key=lambda entry: entry["id"]) if len(entries) > 1 else entries


def _place(
    field: Sector, azimuth: float, elevation: float, across: float, upward: float, snr: float
) -> Fields:
    (left, right), (low, high) = field
    if not (left <= azimuth < right and low <= elevation <= high):
        if low < high and field.holds(azimuth, elevation, DOUBT_SIGMAS * max(across, upward)):
            azimuth, elevation = field.clamp(azimuth, elevation)
        elif field.holds(azimuth, low, DOUBT_SIGMAS * across) and low == high:
            azimuth = field.clamp(azimuth, low)[0]
        azimuth = field.wrap(azimuth)
    return {
        "azimuth_deg": math.degrees(azimuth),
        "elevation_deg": math.degrees(elevation),
        "azimuth_std_deg": min(math.degrees(across) / math.cos(elevation), 180.0),
        "elevation_std_deg": math.degrees(upward) if upward else None,
        "snr_db": 10 * math.log10(snr),
    }


def warnings(seen: Observation, clipped: float) -> list[str]:
    scene, scan, found = seen.scene, seen.scene.signatures, [seen.fault] if seen.fault else []
    if seen.dead:
        found.append(f"dead elements are left out: {', '.join(map(str, sorted(seen.dead)))}")
    if clipped > _NOTABLE_CLIPPING:
        found.append(
            f"clipping: {clipped:.1%} of the samples are on the converter's rails, so weak sources "
            "may be its products; lower the gain"
        )
    if scene.offset:
        found.append(
            "a constant source at broadside may be an offset in the samples, or a still reflector; "
            "if it is an offset, set remove_dc"
        )
    # Noise alone leaves K times a signature's variance, give or take.
    notable = scene.mismatch > _NOTABLE_MISMATCH and scan.noise
    if notable and scene.mismatch > 3 * len(scan.covariance) * scan.table[0, VARIANCE]:
        found.append(
            f"the array model fits poorly ({math.sqrt(scene.mismatch):.0%} rms), so the standard "
            "deviations are wider: check the calibration and the positions, or expect multipath"
        )
    if scene.fit.model.shape in (SPREAD, WIDEBAND):
        found.append("a source is spread in angle or frequency, and its error bars cover that")
    if scene.undirected:
        found.append(
            "there is power with no sure direction: check the calibration and the positions, and "
            "for offsets set remove_dc"
        )
    if len(scene.fit.sources) == MAX_SOURCES:
        found.append(f"the list is full: there may be more than {MAX_SOURCES} sources")
    elif scan.effective_share < 1:
        found.append(
            "the background is not white noise: the array may be full, with as many sources as "
            "elements; or check oversampling, or expect clutter"
        )
    elif scan.noise and 1 < scan.rank == len(scan.covariance) - 1:
        found.append(f"the array is full: {len(scan.covariance)} elements cannot show more sources")
    return found
