"""Estimating a scene on the elements that work."""

from typing import NamedTuple

import numpy as np

from cogradar.estimation.artefacts import doubt_clipping, doubt_offsets
from cogradar.estimation.health import SILENT, failed
from cogradar.estimation.scene import Scene, estimate
from cogradar.estimation.search import Model
from cogradar.loop.receiver import Reading, Receiver
from cogradar.types import FloatArray


class Prior(NamedTuple):
    """The last arguments of `estimate`."""

    tracks: FloatArray
    start: FloatArray
    mismatch: float
    model: Model


class Observation(NamedTuple):
    scene: Scene
    dead: frozenset[int]
    fault: str | None
    """Why the scan could show nothing."""


def observe(
    receiver: Receiver, reading: Reading, prior: Prior, dead: frozenset[int]
) -> Observation:
    """`dead` is what earlier scans showed."""
    rows = reading.rows
    if not reading.faintest:
        scene = estimate(receiver.aperture(*rows), reading.covariance, reading.snapshots)
        return Observation(scene, dead, "the scan holds nothing but zeros")
    if dead.issuperset(rows):  # With none left to judge them by, all get a new chance.
        dead = dead.difference(rows)
    if reading.faintest < SILENT:
        dead = dead.union(np.compress(reading.covariance.diagonal().real < SILENT, rows).tolist())
    found = _estimate_without(receiver, reading, prior, dead)
    scene = found.scene
    suspect = scene.worse or scene.signatures.scales is not None or not dead.isdisjoint(rows)
    if found.fault or not suspect:
        return found
    live = np.isin(rows, scene.signatures.aperture.rows)
    verdicts = failed(receiver.aperture(*rows), reading.covariance, live, reading.snapshots, scene)
    now = dead.difference(rows).union(np.compress(verdicts, rows).tolist()) - receiver.off
    return found if now == dead else _estimate_without(receiver, reading, prior, now)


def _estimate_without(
    receiver: Receiver, reading: Reading, prior: Prior, dead: frozenset[int]
) -> Observation:
    rows, covariance, snapshots, _, means, clipped = reading
    if (dead or receiver.off) and not (unused := dead | receiver.off).isdisjoint(rows):
        places = [place for place, row in enumerate(rows) if row not in unused]
        if len(places) <= receiver.view.angles:
            blank = estimate(receiver.aperture(*rows), np.eye(len(rows), dtype=complex), snapshots)
            return Observation(blank, dead, "too few of the scan's elements are alive")
        rows, covariance = [rows[place] for place in places], covariance[np.ix_(places, places)]
        means = None if means is None else means[places]
    scene = estimate(receiver.aperture(*rows), covariance, snapshots, *prior)
    if clipped:
        scene = doubt_clipping(scene, clipped)
    if means is not None and snapshots > 1:
        scene = doubt_offsets(scene, means)
    return Observation(scene, dead, None)
