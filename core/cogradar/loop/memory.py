"""Between the estimator and the tracker: the prior for a scan, and what the scan then changes."""

import math

import numpy as np

from cogradar.estimation.prior import ACROSS_VARIANCE
from cogradar.estimation.scene import Scene
from cogradar.loop.chooser import Row
from cogradar.loop.clock import Clock
from cogradar.loop.tasks import Task
from cogradar.physics.view import View
from cogradar.tracking.tracks import ID, IS_TARGET, MISSED, Tracks, predict, update
from cogradar.types import FloatArray

_NULL_BEAMS = 1 / 4
"""A null is held while its coasting track is known this well."""


def advance(tracks: Tracks, clock: Clock, turn_deg: float, view: View) -> FloatArray:
    """Move the tracks on to this scan. Returns where the last scan's sources should now be."""
    turn = math.radians(math.remainder(turn_deg, 360))
    gaps = clock.gap_s, clock.usual_gap_s
    return predict(tracks.rows, tracks.filters, tracks.weights, *gaps, turn, view.beamwidth)


def remember(
    tracks: Tracks, scene: Scene, wanted: list[bool], view: View, clock: Clock, coast_scans: int
) -> tuple[Tracks, str | None]:
    """The tracks after `scene`, and how it differs from what they led one to expect."""
    values: list[float] = []
    pairs = zip(scene.sources, wanted, strict=True)
    for source, is_target in sorted(pairs, key=lambda pair: not pair[0].is_sure):
        for place, lobe in enumerate(source.lobes if source.is_present else ()):
            azimuth, elevation, across, upward, share, snr, _ = lobe
            values += azimuth, elevation, across * across, upward * upward, share, snr
            values += not place, is_target, source.is_sure
    packed = ((view.elevated if scene.fit.model.elevated else None) or view).packed
    table, filters, weights, size, last_id = tracks
    size, last_id, new, gone = update(
        table, filters, weights, size, last_id,
        np.array(values, float).reshape(-1, 9), packed, clock.gap_s or clock.period_s, coast_scans,
    )  # fmt: skip
    change = f"{new} of the sources came or jumped, and {gone} went" if new or gone else None
    return Tracks(table, filters, weights, size, last_id), change


def held_nulls(tracks: list[Row], task: Task, most: int) -> list[Row]:
    """The interferers that are silent but may be back, the last heard first."""
    held = [
        row
        for row in tracks
        if row[MISSED] and row[ID] and not row[IS_TARGET] and not task.wants(row[0], row[1], 0.0)
        if row[ACROSS_VARIANCE] < (_NULL_BEAMS * task.view.beamwidth) ** 2
    ]
    return held and sorted(held, key=lambda row: row[MISSED])[: max(most, 0)]
