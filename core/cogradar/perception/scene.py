"""The two ways to perceive a scan: survey it afresh, or follow the scene that is known."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogradar.perception.ambiguity import rivals_by_geometry, weigh_rivals
from cogradar.perception.clutter import beam_peaks, is_cluttered
from cogradar.perception.counting import (
    FALSE_ALARM_RATE,
    count_sources,
    matches_array,
    threshold,
)
from cogradar.perception.fitting import NO_DIRECTIONS, Estimate, Fit, Observation
from cogradar.physics.signals import model_covariance
from cogradar.physics.steering import separation
from cogradar.types import ComplexArray, FloatArray

GATE_SIGMAS = 4.5
_SURGE = 10 ** (15 / 10)
"""A source that grows this much in one scan may be hiding a newcomer on its grating lobe."""
_SURE = 4.0
_SWERVE_BEAMS = 0.02
"""What a source may stray from its forecast in one scan, beyond what noise explains."""

Direction = tuple[float, float]


class Scene(NamedTuple):
    """What one scan showed."""

    scan: Observation
    fit: Fit
    rivals: tuple[list[Direction], ...]
    """For each source, the other directions that it might be in."""
    cluttered: bool = False
    changed: bool = False
    """Whether the scene that was followed no longer explains the data."""

    def whole_covariance(self, directions: FloatArray) -> ComplexArray:
        """What a classifier sees: the scan, as ideal elements in their own order would give it.

        If the scan lacks any element, it is the model's, for the sources at `directions` [N, 2].
        """
        scan, gains = self.scan, self.scan.aperture.manifold.gains
        if len(scan) < len(gains):
            return model_covariance(scan.view.steering(directions), self.fit.snr)
        order = scan.aperture.elements.argsort()
        ideal: ComplexArray = scan.covariance[order][:, order] / (gains[:, None] * gains.conj())
        return ideal


class Forecast(NamedTuple):
    """Where a source should be in this scan."""

    direction: Direction
    blur: float
    """The standard deviation, as an arc."""

    def admits(self, source: Estimate, beamwidth: float) -> bool:
        """Whether noise and steady motion explain an estimate.

        A jump to another lobe of a subarray can fit the data as well as the old lobe does. It still
        shows, because it seldom lands on the same spot within the lobe.
        """
        reach = GATE_SIGMAS * math.hypot(source.across, source.upward, self.blur)
        return separation(source[:2], self.direction) < reach + _SWERVE_BEAMS * beamwidth


def survey(scan: Observation) -> Scene:
    """Perceive a scan without priors."""
    return _perceive(scan, NO_DIRECTIONS, None)


def glimpse(scan: Observation, forecasts: Sequence[Forecast] = ()) -> Scene:
    """Perceive a subarray scan with no scene to follow."""
    return _perceive(scan, NO_DIRECTIONS, forecasts)


def follow(scan: Observation, last: Scene, forecasts: Sequence[Forecast]) -> Scene:
    """Perceive a subarray scan, keeping each source of `last` on its lobe if the data allow.

    `forecasts` has one for each source of `last`, and then any for sources that may come back.
    """
    if (count := len(last.rivals)) >= len(scan.covariance):
        return glimpse(scan)._replace(changed=True)
    known = np.array([each.direction for each in forecasts[:count]]) if count else NO_DIRECTIONS
    fit = beam_peaks(scan, known) if last.cluttered else scan.refine(known)
    if (last.cluttered or not fit.rough) and _same_sources(scan, fit, last, forecasts):
        return Scene(scan, fit, last.rivals, last.cluttered)
    settled = [each for n, each in enumerate(forecasts) if n >= count or not last.rivals[n]]
    scene = _perceive(scan, known, settled)
    if _same_sources(scan, scene.fit, last, forecasts) and scene.cluttered <= last.cluttered:
        return scene._replace(rivals=last.rivals)
    return scene._replace(changed=True)


def settle(
    scan: Observation,
    fit: Fit,
    forecasts: Sequence[Forecast] | None = None,
    cluttered: bool = False,
) -> Scene:
    """The scene of `fit`, with each source on its likeliest lobe and its rivals beside it.

    `forecasts` is None for the whole array.
    """
    # Lobes are told apart by how well they fit. If the known ones suddenly fit worse than the
    # array did before, their sources have moved, and the past settles nothing. In clutter the
    # error bars are so wide that a false lobe would often seem expected.
    beamwidth, trusted = scan.view.beamwidth, () if fit.worse or cluttered else forecasts or ()
    expected = [any(each.admits(source, beamwidth) for each in trusted) for source in fit.sources]
    # A subarray that fits badly, or has few elements to spare, fits its false lobes as well.
    doubtful = forecasts is not None and (fit.worse or fit.rough or 2 * fit.size >= len(scan))
    found, first = [NO_DIRECTIONS] * fit.size, fit
    for _ in range(0 if cluttered else 2):  # Again if a source has moved, as that alters the rest.
        for source in range(fit.size):
            fit, found[source] = weigh_rivals(scan, fit, source, expected[source])
        if fit is first or fit.size == 1:
            break
    rivals = []
    for source, others in enumerate(found):
        if (cluttered or doubtful) and not expected[source]:
            others = max(others, rivals_by_geometry(scan, fit, source), key=len)
        rivals.append([(azimuth, elevation) for azimuth, elevation in others.tolist()])
    return Scene(scan, fit, tuple(rivals), cluttered)


def _perceive(scan: Observation, known: FloatArray, forecasts: Sequence[Forecast] | None) -> Scene:
    fit = count_sources(scan, known)
    if cluttered := is_cluttered(scan, fit):
        fit = beam_peaks(scan, known)
    elif not matches_array(scan, fit):
        fit = scan.assess(NO_DIRECTIONS)
    return settle(scan, fit, forecasts, cluttered)


def _same_sources(scan: Observation, fit: Fit, last: Scene, forecasts: Sequence[Forecast]) -> bool:
    """Whether `fit` holds the sources of `last`, in order: each still there, near, and no more."""
    if (count := len(fit.sources)) != len(last.rivals) or fit.worse:
        return False
    room, beamwidth = len(scan.covariance) - count, scan.view.beamwidth
    present = 0 if last.cluttered else room * threshold(scan.snapshots, room, FALSE_ALARM_RATE)
    for now, before, forecast in zip(fit.sources, last.fit.sources, forecasts, strict=False):
        steady = now.strength > present and now.snr < _SURGE * before.snr
        # One that had a waveform of its own and has lost it is only a leak from the others now.
        steady = steady and (now.own > present or before.own < _SURE * present)
        if not (steady and forecast.admits(now, beamwidth)):
            return False
    return True
