"""The emulated antennas and receivers."""

from bisect import bisect_left
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cogradar import Scan
from cogradar.physics.signals import complex_normal
from cogradar.types import ComplexArray
from cogradar_simulator.cubes.frames import Frames
from cogradar_simulator.hardware import Antennas
from cogradar_simulator.scenario import Scenario
from cogradar_simulator.sources import Emitter
from cogradar_simulator.truth import Truth

_AHEAD = 64


class _Scene(NamedTuple):
    """The N emitters that are on during a scan, before anything is drawn."""

    emitters: list[Emitter]
    truth: Truth
    arrivals: ComplexArray
    """[M, N]: their steering vectors times their amplitudes."""


class FrontEnd:
    """Plays a scenario on the hardware that the radar's config describes, errors and all.

    A scan depends only on the seed and its number, never on the antennas that are asked for. So
    different selectors face the very same signals and noise.

    Attributes:
        scenario: Its sources may be replaced between scans.
        clutter_m: [C, 3], the places of the still scatterers.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, radar = scenario, scenario.radar
        rng = np.random.default_rng([scenario.seed, 0, 1])
        self.receivers = Antennas(scenario.hardware, radar.array, rng, radar.noise_power)
        self.frames = radar.waveform and Frames(scenario, radar.waveform, self.receivers)
        self.clutter_m = self.frames.clutter_m if self.frames else np.zeros((0, 3))
        self._everything = list(range(len(self.receivers.positions)))
        sending = scenario.receiver_gain * self.receivers.sending
        self._sending = sending if np.any(sending != 1) else None
        self._ahead: tuple[Scenario, dict[int, _Scene]] = scenario, {}

    def steering(self, truth: Truth) -> ComplexArray:
        """The true steering vectors [M, N], with every element's noise scaled to 1."""
        alive = self.receivers.alive(truth.time_s)
        return self.receivers.columns(truth.directions) * alive[:, None]

    def scan(
        self, seq: int, elements: list[int], transmitters: list[int] | None = None
    ) -> tuple[Scan, Truth]:
        """Scan number `seq` on `elements`, and what was really there.

        With a waveform it holds a cube, and `transmitters` fire in turn: by default all of them.
        """
        scenario = self.scenario
        if self.frames:
            transmitters = transmitters or list(range(scenario.radar.transmitters))
            cube, truth = self.frames.frame(scenario, seq, transmitters, elements)
            antennas = {"elements": elements, "transmitters": transmitters}
            return Scan.parse({"seq": seq, "time_s": truth.time_s, "cube": cube} | antennas), truth

        (emitters, truth, arrivals), rng = (
            self._scene(seq),
            np.random.default_rng([scenario.seed, seq]),
        )
        if 1 in (swerlings := [each.swerling for each in emitters]):
            fades = np.array([rng.exponential() if each == 1 else 1.0 for each in swerlings])
            truth, arrivals = replace(truth, snr=truth.snr * fades), arrivals * np.sqrt(fades)
        samples = np.dot(arrivals, self._waveforms(emitters, rng))
        samples += complex_normal(rng, samples.shape)
        if self._sending is not None:
            samples *= self._sending[:, None]
        iq = self.receivers.digitise(samples, self._everything, truth.time_s).take(elements, axis=0)
        return Scan.parse(
            {"seq": seq, "time_s": truth.time_s, "elements": elements, "iq": iq}
        ), truth

    def _scene(self, seq: int) -> _Scene:
        """While scans are asked for in order, many are worked out in one go."""
        scenario, (made_for, scenes) = self.scenario, self._ahead
        if made_for is scenario and seq in scenes:
            return scenes[seq]
        seqs = range(seq, seq + (_AHEAD if made_for is scenario and seq - 1 in scenes else 1))
        emitters = [each for each in scenario.sources if isinstance(each, Emitter)]
        times_s = [each * scenario.radar.scan_period_s for each in seqs]
        values = [
            (each.azimuth_deg.at(t), each.elevation_deg.at(t), each.snr_db.at(t))
            for t in times_s
            for each in emitters
        ]
        table = np.reshape(values, (len(seqs), len(emitters), 3))
        directions, snr = np.radians(table[..., :2]), 10 ** (table[..., 2].clip(max=200) / 10)
        arrivals = self.receivers.columns(directions) * np.sqrt(snr)[:, None]
        arrivals *= self.receivers.alive(np.array(times_s))[..., None]
        self._ahead = scenario, (scenes := {})
        for step, time_s in enumerate(times_s):
            on = [index for index, each in enumerate(emitters) if each.is_on(time_s)]
            own = slice(None) if len(on) == len(emitters) else on
            targets = bisect_left(on, len(scenario.targets))
            truth = Truth(directions[step, own], snr[step, own], targets, time_s, on)
            scenes[seq + step] = _Scene([emitters[i] for i in on], truth, arrivals[step][:, own])
        return scenes[seq]

    def _waveforms(self, emitters: list[Emitter], rng: np.random.Generator) -> ComplexArray:
        """[N, L], of unit power. Random phases keep them uncorrelated, unless they share a name."""
        waveforms = complex_normal(rng, (len(emitters), self.scenario.snapshots))
        named: dict[str, ComplexArray] = {}
        for row, emitter in enumerate(emitters):
            if emitter.swerling != 2:
                waveforms[row] /= np.abs(waveforms[row])
            if emitter.waveform is not None:
                shared = named.setdefault(emitter.waveform, waveforms[row].copy())
                waveforms[row] = shared * np.exp(2j * np.pi * rng.random())
        return waveforms
