"""What a radar with a waveform remembers between frames, and what a frame changes in its tracks."""

from dataclasses import dataclass, field

import numpy as np

from cogradar.loop.clock import Clock
from cogradar.loop.cubes.observe import Target
from cogradar.loop.planner import Schedule
from cogradar.range_doppler.background import Background
from cogradar.range_doppler.frames import Motion
from cogradar.tracking import ranges
from cogradar.tracking.tracks import Tracks
from cogradar.types import FloatArray


@dataclass(slots=True)
class CubeState:
    clock: Clock
    schedule: Schedule
    heading_deg: float | None = None
    dead: frozenset[int] = frozenset()
    tracks: Tracks = field(default_factory=ranges.no_tracks)
    jammers: Tracks = field(default_factory=Tracks.none)
    """They have directions alone. Both tables draw on one series of ids."""
    full_background: tuple[list[int], Background] | None = None
    """The last full frame's, and its elements."""


def remember_targets(
    tracks: Tracks,
    targets: list[tuple[Target, bool]],
    cells: FloatArray,
    centre_m: FloatArray,
    ranges_m: tuple[float, float],
    beamwidth: float,
    coast_scans: int,
) -> Tracks:
    """The tracks after `targets`, each of which comes with whether the task wants it.

    A target on a track gets the range rate that the origin sees, in place of that from `centre_m`.
    """
    values: list[float] = []
    places: list[tuple[list[Motion], int]] = []
    for target, is_wanted in sorted(targets, key=lambda pair: not pair[0].source.is_sure):
        source = target.source
        for place, lobe in enumerate(source.lobes if source.is_present else ()):
            azimuth, elevation, across, upward, share, snr, confidence = lobe
            values += azimuth, elevation, across * across, upward * upward, share, snr
            values += not place, is_wanted, source.is_sure, *target.motions[place], confidence, 0.0
            places.append((target.motions, place))
    table, filters, weights, size, last_id = tracks
    measurements = np.array(values, float).reshape(-1, 15)
    size, last_id = ranges.update(
        table, filters, weights, size, last_id,
        measurements, cells, centre_m, ranges_m, beamwidth, coast_scans,
    )  # fmt: skip
    referred = measurements[:, ranges.RANGE : ranges.CONFIDENCE].tolist()
    for (motions, place), motion in zip(places, referred, strict=True):
        motions[place] = Motion(*motion)
    return Tracks(table, filters, weights, size, last_id)
