"""Estimating what a scan shows, on the elements that work."""

from typing import Any, NamedTuple

import numpy as np

from cogradar.budget import CALL, Budget
from cogradar.estimation.estimator import Prior
from cogradar.estimation.scene import Scene, estimate
from cogradar.front_ends.health import doubt_clipping, failed_elements
from cogradar.front_ends.reading import FrontEnd, Reading
from cogradar.records import Detection, Track, is_distortion
from cogradar.tables import Table

_SEARCH_SHARE = 0.75
"""Of what is left of the budget. The rest is for a second try, the weights and the policy."""


class Health(NamedTuple):
    """Of the elements, as the last scan that held each showed it."""

    silent: frozenset[int] = frozenset()
    dead: frozenset[int] = frozenset()
    """Those, and the ones that have failed in another way."""


class Perception(NamedTuple):
    scene: Scene | None
    """Of the cells where targets may be, if there are any."""
    jamming: Scene | None
    """Of the background between them."""
    detections: Table[Detection]
    health: Health


def perceive(
    front_end: FrontEnd[Any], reading: Reading, prior: Prior, health: Health, budget: Budget
) -> Perception:
    off = front_end.antennas.off
    if health.dead or reading.silent:
        health = _before_judging(health, reading, off, front_end.antennas.view.angles)
    jamming, cells = None, front_end.background(reading, health.dead | off)
    if cells:
        jamming = estimate(cells, prior, budget, _SEARCH_SHARE / 4)
    cells = front_end.cells(reading, health.dead | off)
    scene = cells and estimate(cells, prior, budget, _SEARCH_SHARE)
    if (
        scene
        and (judged := _judged(front_end, reading, scene, prior.tracks, health, budget)) != health
    ):
        health, cells = judged, front_end.cells(reading, judged.dead | off)
        scene = cells and estimate(cells, prior, budget, _SEARCH_SHARE)
    detections = front_end.detections(reading, scene, jamming, budget)
    if reading.clipped:
        doubt_clipping(detections, reading.clipped)
    return Perception(scene, jamming, detections, health)


def _before_judging(health: Health, reading: Reading, off: frozenset[int], angles: int) -> Health:
    """Each scan shows anew which of its elements are silent. Those that failed are judged by the
    others; if they outnumber them, all get a new chance."""
    if reading.is_blank:
        return health
    elements = frozenset(reading.subarray.elements) - off
    silent, failed = (health.silent - elements | reading.silent) - off, health.dead - health.silent
    working = len(elements - failed - silent)
    if working <= angles or working < len(elements & failed):
        failed -= elements
    return Health(silent, silent | failed)


def _judged(
    front_end: FrontEnd[Any],
    reading: Reading,
    scene: Scene,
    tracks: Table[Track],
    health: Health,
    budget: Budget,
) -> Health:
    """`health` after this scene, if anything in it casts suspicion on an element."""
    summary, elements = scene.summary, reading.subarray.elements
    is_coherent = summary.rank == 1 < summary.sources
    is_suspect = (
        summary.is_worse or summary.is_rescaled or is_coherent or is_distortion(summary.mismatch)
    )
    if reading.is_blank or not (
        is_suspect or (health.dead and (health.dead - health.silent).intersection(elements))
    ):
        return health
    unused = health.silent | front_end.antennas.off
    elements = [each for each in elements if each not in unused]
    is_used = np.array([each not in health.dead for each in elements])
    if is_used.sum() <= front_end.antennas.view.angles:
        return health
    whole = front_end.cells(reading, unused, whiten=False)
    assert whole
    budget.left -= 120 * CALL + 4 * whole.data[0].size * summary.sources
    if summary.rank == 1:
        budget.left -= 80 * CALL + 60 * whole.aperture.grid.steering.size
    failed = np.compress(failed_elements(whole, is_used, scene, tracks), elements).tolist()
    return Health(health.silent, health.dead.difference(elements).union(failed))
