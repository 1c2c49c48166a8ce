"""The emulated antennas and receivers."""

from bisect import bisect_left

import numpy as np

from cogradar import Scan
from cogradar.physics.signals import complex_normal
from cogradar.types import ComplexArray
from cogradar_simulator.cubes.frames import Frames
from cogradar_simulator.hardware import Antennas
from cogradar_simulator.scenario import Scenario
from cogradar_simulator.sources import Emitter
from cogradar_simulator.truth import Truth

_AHEAD_SCANS, _AHEAD_SAMPLES = 32, 2**16
"""While scans are asked for in order, so many are made in one go, which is far quicker."""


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
        self._ahead: tuple[Scenario, dict[int, tuple[ComplexArray, Truth]]] = scenario, {}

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

        made_for, made = self._ahead
        if made_for is not scenario or seq not in made:
            count = min(
                _AHEAD_SCANS, _AHEAD_SAMPLES // (len(self._everything) * scenario.snapshots)
            )
            count = (
                min(count, scenario.scans - seq) if made_for is scenario and seq - 1 in made else 1
            )
            self._ahead = scenario, (made := self._snapshots(range(seq, seq + max(count, 1))))
        samples, truth = made[seq]
        iq = self.receivers.digitise(samples, self._everything, truth.time_s).take(elements, axis=0)
        return Scan.parse(
            {"seq": seq, "time_s": truth.time_s, "elements": elements, "iq": iq}
        ), truth

    def _snapshots(self, seqs: range) -> dict[int, tuple[ComplexArray, Truth]]:
        """X = A S + N for every element, [M, L], in each of these scans."""
        scenario, truths = self.scenario, []
        emitters = [each for each in scenario.sources if isinstance(each, Emitter)]
        times_s = [seq * scenario.radar.scan_period_s for seq in seqs]
        values = [
            (each.azimuth_deg.at(t), each.elevation_deg.at(t), each.snr_db.at(t))
            for t in times_s
            for each in emitters
        ]
        table = np.reshape(values, (len(seqs), len(emitters), 3))
        directions, snr = np.radians(table[..., :2]), 10 ** (table[..., 2].clip(max=200) / 10)
        signals = np.zeros((len(seqs), len(emitters), scenario.snapshots), np.complex128)
        samples = np.empty((len(seqs), len(self._everything), scenario.snapshots), np.complex128)
        for step, (seq, time_s) in enumerate(zip(seqs, times_s, strict=True)):
            rng = np.random.default_rng([scenario.seed, seq])
            on = [index for index, each in enumerate(emitters) if each.is_on(time_s)]
            for index in on:
                if emitters[index].swerling == 1:
                    snr[step, index] *= rng.exponential()
            own = slice(None) if len(on) == len(emitters) else on
            signals[step, own] = self._waveforms([emitters[index] for index in on], rng)
            rng.standard_normal(out=samples[step].view(np.float64))
            targets = bisect_left(on, len(scenario.targets))
            truths.append(Truth(directions[step, own], snr[step, own], targets, time_s, on))

        sending = scenario.receiver_gain * self.receivers.sending[:, None]
        arrivals = sending * self.receivers.columns(directions) * np.sqrt(snr)[:, None]
        arrivals *= self.receivers.alive(np.array(times_s))[..., None]
        samples *= sending * np.sqrt(0.5)
        for scan, *factors in zip(samples, arrivals, signals, strict=True):
            scan += np.dot(*factors)
        return dict(zip(seqs, zip(samples, truths, strict=True), strict=True))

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
