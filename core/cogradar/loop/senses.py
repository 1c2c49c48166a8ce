"""Perception over time: the scene that is known, its tracks, and the state of the hardware."""

from typing import Literal

import numpy as np

from cogradar.loop.clock import Clock
from cogradar.loop.receiver import Reading, Receiver
from cogradar.loop.tracks import Tracker
from cogradar.messages.config import RadarConfig
from cogradar.messages.decision import ScanKind
from cogradar.perception.dead import SILENT, DeadElements
from cogradar.perception.fitting import Observation
from cogradar.perception.gains import Gains
from cogradar.perception.mosaic import assemble
from cogradar.perception.scene import Forecast, Scene, follow, glimpse, survey

Fault = Literal["the scan holds nothing but zeros", "too few of the scan's elements are alive"]
_SWEEP_BLUR_BEAMS = 0.06
"""How far a source may be, at the end of a sweep, from its mean over the sweep."""


class Senses:
    def __init__(self, config: RadarConfig, receiver: Receiver, sweep_length: int) -> None:
        self._view, self._everything = receiver.manifold.view, receiver.everything
        self._never_on, self._sweep_length = frozenset(config.switch.never_on), sweep_length
        self.gains, self.dead = Gains(receiver.manifold), DeadElements()
        self.tracker = Tracker(self._view, config.coast_scans)
        self.known: Scene | None = None
        """What the next subarray scan may lean on."""
        self.surveyed = False
        """Whether the last scan completed a look at the whole array."""
        self.fault: Fault | None = None
        self._swept: list[Observation] = []

    def is_full(self, rows: list[int]) -> bool:
        """A front end may leave the dead elements out of a full scan."""
        needed = len(self._everything) - len(self.dead.all)
        return len(rows) >= needed and self.dead.all.union(rows).issuperset(self._everything)

    def perceive(self, reading: Reading, kind: ScanKind, clock: Clock) -> Scene:
        self.tracker.predict(clock)
        if clock.jumped:
            self.known, self._swept = None, []
        aperture = self.gains.manifold.aperture(reading.rows)
        scan = Observation(aperture, reading.covariance, reading.snapshots, self.gains.known_misfit)
        if self._never_on or reading.faintest < SILENT:
            scan = self._screen(scan, reading)
        self.fault = None if reading.faintest else "the scan holds nothing but zeros"
        if kind == "subarray":
            scene = self._follow_live(scan)
        else:
            scene = self._look(scan) if kind == "full" else self._sweep(scan)
        self.surveyed = kind == "full" or (kind == "sweep" and self.known is not None)
        self.tracker.update(self.known or scene, kind == "subarray" and self.known is not None)
        return scene

    def _screen(self, scan: Observation, reading: Reading) -> Observation:
        if len(set(reading.rows) - self._never_on) > self._view.angles:
            scan = scan.without(self._never_on)
        self.dead.note_silence(scan)
        return scan

    def _live(self, scan: Observation) -> Observation:
        """The scan on the elements that work; plain noise if they are too few to tell anything."""
        if not self.dead.all and not self._never_on:
            return scan
        if len(set(scan.aperture.rows) - self.dead.all - self._never_on) > self._view.angles:
            return scan.without(self.dead.all)
        self.fault = self.fault or "too few of the scan's elements are alive"
        return Observation(scan.aperture, np.eye(len(scan), dtype=np.complex128), scan.snapshots)

    def _follow(self, scan: Observation) -> Scene:
        if self.known is None:
            return glimpse(scan, self.tracker.forecasts(0))
        scene = follow(scan, self.known, self.tracker.forecasts(len(self.known.rivals)))
        self.known = None if scene.changed else scene
        return scene

    def _follow_live(self, scan: Observation) -> Scene:
        """An element that has just gone deaf looks like a change of scene, so rule that out."""
        was_known, live = self.known, self._live(scan)
        scene = self._follow(live)
        if scene.changed and was_known and 0 < 2 * was_known.fit.size < len(live):
            as_before = was_known._replace(scan=live, fit=live.refine(was_known.fit.directions))
            # A newcomer also upsets the elements' gains, but it leaves a waveform of its own.
            if not as_before.fit.rough and self._dead_changed(scan, as_before):
                self.known = was_known
                scene = self._follow(self._live(scan))
        return scene

    def _dead_changed(self, scan: Observation, scene: Scene) -> bool:
        return not self.fault and self.dead.review(scan, scene)

    def _look(self, scan: Observation) -> Scene:
        if self.fault is None and len(self.dead.all) + self._view.angles >= len(scan):
            self.dead = DeadElements()  # With none left to judge them by, all get a new chance.
            self.dead.note_silence(scan)
        if not self.gains.error:  # A full scan measures the array's errors for itself.
            scan.known_misfit = 0.0
        scene = survey(self._live(scan))
        if self._dead_changed(scan, scene):
            scene = survey(self._live(scan))
        self.known, self._swept = self.gains.learn(scene), []
        return self.known

    def _sweep(self, scan: Observation) -> Scene:
        """One subarray of a sweep. While the scene is known, one is enough to confirm it."""
        if self.known and any(self.known.rivals):  # Only a whole sweep can settle them.
            self.known = None
        was_known, live = self.known, self._live(scan)
        scene = self._follow(live)
        if self._dead_changed(scan, scene):
            self.known, live = was_known, self._live(scan)
            scene = self._follow(live)
        if self.known is not None:
            return scene
        self._swept.append(live)
        if len(self._swept) < self._sweep_length:
            return scene

        alive = [each for each in self._everything if each not in self.dead.all]
        whole = self.gains.manifold.aperture(alive if len(alive) > 2 else self._everything)
        mosaic, self._swept = assemble(self._swept, whole), []
        live.known_misfit = self.gains.known_misfit = mosaic.scan.known_misfit
        blur = _SWEEP_BLUR_BEAMS * self._view.beamwidth
        scene = follow(live, mosaic, [Forecast(each[:2], blur) for each in mosaic.fit.sources])
        self.known = mosaic if scene.changed else scene
        return scene
