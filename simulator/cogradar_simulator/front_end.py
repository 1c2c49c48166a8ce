"""The emulated antennas and receivers."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from cogradar import Scan
from cogradar.physics.signals import complex_normal
from cogradar.types import ComplexArray, FloatArray
from cogradar_simulator.cubes.frames import Frames
from cogradar_simulator.hardware import Antennas
from cogradar_simulator.scenario import Scenario
from cogradar_simulator.sources import Emitter
from cogradar_simulator.truth import Truth

_AHEAD = 64
"""The most scans whose steering vectors are worked out in one go."""


class _Course(NamedTuple):
    """Where a scenario's E emitters are in a row of S scans, whether they are on or not."""

    scenario: Scenario
    seqs: range
    emitters: list[Emitter]
    directions: FloatArray  # [S, E, 2]
    snr: FloatArray  # [S, E]
    steering: ComplexArray  # [S, M, E]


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
        self._course: _Course | None = None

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

        course, rng = self._course_at(seq), np.random.default_rng([scenario.seed, seq])
        time_s, step = seq * scenario.radar.scan_period_s, seq - course.seqs.start
        on = [index for index, each in enumerate(course.emitters) if each.is_on(time_s)]
        directions, snr, steering = course.directions[step], course.snr[step], course.steering[step]
        if len(on) < len(snr):
            directions, snr, steering = directions[on], snr[on], steering[:, on]
        emitters = [course.emitters[index] for index in on]
        if any(each.swerling == 1 for each in emitters):
            snr = snr * [rng.exponential() if each.swerling == 1 else 1.0 for each in emitters]
        truth = Truth(directions, snr, bisect_left(on, len(scenario.targets)), time_s, on)

        signals = np.dot(steering * np.sqrt(snr), self._waveforms(emitters, rng))
        samples = complex_normal(rng, signals.shape)
        samples += signals
        samples *= scenario.receiver_gain * self.receivers.sending[:, None]
        iq = self.receivers.digitise(samples, self._everything, time_s).take(elements, axis=0)
        return Scan.parse({"seq": seq, "time_s": time_s, "elements": elements, "iq": iq}), truth

    def _course_at(self, seq: int) -> _Course:
        scenario, course = self.scenario, self._course
        if course and course.scenario is scenario and seq in course.seqs:
            return course
        follows = course and course.scenario is scenario and seq == course.seqs.stop
        seqs = range(seq, seq + (_AHEAD if follows else 1))
        emitters = [each for each in scenario.sources if isinstance(each, Emitter)]
        times_s = [each * scenario.radar.scan_period_s for each in seqs]
        values = [
            (each.azimuth_deg.at(t), each.elevation_deg.at(t), each.snr_db.at(t))
            for t in times_s
            for each in emitters
        ]
        table = np.reshape(values, (len(seqs), len(emitters), 3))
        directions, snr = np.radians(table[..., :2]), 10 ** (table[..., 2].clip(max=200) / 10)
        alive = self.receivers.alive(np.array(times_s))
        steering = self.receivers.columns(directions) * alive[..., None]
        self._course = _Course(scenario, seqs, emitters, directions, snr, steering)
        return self._course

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
