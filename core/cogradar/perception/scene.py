"""The two ways to perceive a scan: survey it afresh, or follow the scene that is known."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cogradar.perception.ambiguity import rivals_in_clutter, weigh_rivals
from cogradar.perception.clutter import beam_peaks, is_cluttered
from cogradar.perception.counting import (
    FALSE_ALARM_RATE,
    count_sources,
    matches_array,
    threshold,
)
from cogradar.perception.fitting import NO_DIRECTIONS, Fit, Observation
from cogradar.physics.steering import separation
from cogradar.types import BoolArray, FloatArray

_SURGE = 10 ** (15 / 10)
"""A source that grows this much in one scan may be hiding a newcomer on its grating lobe."""
_MISFIT_GROWTH = 4.0


@dataclass(frozen=True)
class Scene:
    """What one scan showed."""

    scan: Observation
    fit: Fit
    rivals: tuple[FloatArray, ...]
    """For each source, the other directions [R, 2] that it might be in."""
    cluttered: bool = False
    changed: bool = False
    """Whether the scene that was followed no longer explains the data."""
    stride: float = 0.0
    """The furthest that a source moved since the scan before, as an arc."""

    def candidates(self, source: int) -> list[tuple[float, float]]:
        """Each direction that `source` might be in, likeliest first."""
        pairs = [self.fit.directions[source].tolist(), *self.rivals[source].tolist()]
        return [(azimuth, elevation) for azimuth, elevation in pairs]

    @property
    def misfit(self) -> float:
        """The array's errors, as this scan or the last full one measured them."""
        return max(self.fit.misfit, self.scan.known_misfit)


def survey(scan: Observation, last: Scene | None = None) -> Scene:
    """Perceive a scan without priors. The `last` scene serves only to measure the stride."""
    scene = _perceive(scan, None)
    return scene if last is None else replace(scene, stride=_stride(scene.fit, last))


def follow(scan: Observation, last: Scene) -> Scene:
    """Perceive a subarray scan, keeping each source of `last` on its lobe if the data allow."""
    known = last.fit.directions
    if len(known) >= len(scan):
        return replace(_perceive(scan, None), changed=True)
    fit = beam_peaks(scan, known) if last.cluttered else scan.refine(known)
    if _same_sources(scan, fit, last) and (last.cluttered or not fit.rough):
        return Scene(scan, fit, last.rivals, last.cluttered, stride=_stride(fit, last))
    scene = _perceive(scan, last)
    changed = not _same_sources(scan, scene.fit, last) or scene.cluttered > last.cluttered
    rivals = scene.rivals if changed else last.rivals
    return replace(scene, rivals=rivals, changed=changed, stride=_stride(scene.fit, last))


def _perceive(scan: Observation, last: Scene | None) -> Scene:
    known = NO_DIRECTIONS if last is None else last.fit.directions
    fit = count_sources(scan, known)
    if cluttered := is_cluttered(scan, fit):
        fit = beam_peaks(scan, known)
    elif not matches_array(scan, fit):
        fit = scan.assess(NO_DIRECTIONS)

    # Lobes are told apart by how well they fit. If the known ones suddenly fit worse than the
    # array did before, their sources have moved, and the past settles nothing.
    expected = np.zeros(len(fit), bool)
    if last is not None and _fits_as_before(scan, fit):
        expected = _expected(fit, last)
    rivals = []
    for source in range(len(fit)):
        if not cluttered:
            fit, others = weigh_rivals(scan, fit, source, expected[source])
        else:
            others = NO_DIRECTIONS if expected[source] else rivals_in_clutter(scan, fit, source)
        rivals.append(others)
    return Scene(scan, fit, tuple(rivals), cluttered)


def _same_sources(scan: Observation, fit: Fit, last: Scene) -> bool:
    """Whether `fit` holds the sources of `last`, in order: each still there, near, and no more."""
    if len(fit) != len(last.fit) or not _fits_as_before(scan, fit):
        return False
    room = len(scan) - len(fit)
    present = 0 if last.cluttered else room * threshold(scan.snapshots, room, FALSE_ALARM_RATE)
    return all(
        fit.strengths[source] > present
        and fit.snr[source] < _SURGE * last.fit.snr[source]
        and _within_reach(fit, source, last, source)
        for source in range(len(fit))
    )


def _fits_as_before(scan: Observation, fit: Fit) -> bool:
    return fit.misfit <= _MISFIT_GROWTH * scan.known_misfit


def _expected(fit: Fit, last: Scene) -> BoolArray:
    """[N]: which sources are where an unambiguous source of `last` could have gone."""
    before = [source for source, rivals in enumerate(last.rivals) if not len(rivals)]
    near = [any(_within_reach(fit, now, last, old) for old in before) for now in range(len(fit))]
    return np.array(near, bool)


def _within_reach(fit: Fit, now: int, last: Scene, before: int) -> bool:
    """Whether noise and steady motion explain the step between two estimates.

    A jump to another lobe of a subarray can fit the data as well as the old lobe does. It still
    shows, because it seldom lands on the same spot within the lobe.
    """
    beamwidth = last.scan.view.beamwidth
    noise = math.hypot(*fit.deviations[now].tolist(), *last.fit.deviations[before].tolist())
    motion = min(0.02 * beamwidth + 2 * last.stride, 0.3 * beamwidth)
    return (
        separation(fit.directions[now].tolist(), last.fit.directions[before].tolist())
        < 4.5 * noise + motion
    )


def _stride(fit: Fit, last: Scene) -> float:
    steps = (
        min((separation(now, before) for before in last.fit.directions.tolist()), default=math.inf)
        for now in fit.directions.tolist()
    )
    return max((step for step in steps if step < last.scan.view.beamwidth / 2), default=0.0)
