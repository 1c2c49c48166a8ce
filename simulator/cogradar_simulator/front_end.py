"""The emulated antennas and receivers."""

from dataclasses import dataclass

import numpy as np

from cogradar import Scan
from cogradar.physics.signals import complex_normal, receive
from cogradar.types import ComplexArray, FloatArray
from cogradar_simulator.hardware import Antennas
from cogradar_simulator.scenario import Emitter, Scenario


@dataclass(frozen=True)
class Truth:
    """The sources that are on during one scan: first the targets, then the interferers."""

    directions: FloatArray  # [N, 2]
    snr: FloatArray  # [N], with a Swerling 1 source's fade in this scan
    targets: int
    time_s: float


class FrontEnd:
    """Plays a scenario on the hardware that the radar's config describes, errors and all.

    A scan depends only on the seed and its number, never on the elements that are asked for. So
    different selectors face the very same signals and noise.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        array, rng = scenario.radar.array, np.random.default_rng([scenario.seed, 0, 1])
        self._antennas = Antennas(scenario.hardware, positions := array.positions(), rng)
        # As sent, a channel has the gain that its calibration undoes, and its own noise.
        pairs = array.calibration or [(1.0, 0.0)] * len(positions)
        channels = 1 / np.array([complex(*pair) for pair in pairs])
        gains = np.abs(channels) / np.sqrt(scenario.radar.noise_power or 1.0)
        self._gains: FloatArray = gains / np.sqrt(np.mean(gains**2))
        self.sending: ComplexArray = channels / self._gains
        """[M]: what turns samples with unit noise into samples as sent."""

    def steering(self, truth: Truth) -> ComplexArray:
        """The true steering vectors [M, N], with every element's noise scaled to 1."""
        vectors = self._antennas.steering(truth.directions, truth.time_s)
        return self._gains[:, None] * vectors

    def scan(self, seq: int, elements: list[int]) -> tuple[Scan, Truth]:
        scenario, rng = self.scenario, np.random.default_rng([self.scenario.seed, seq])
        time_s = seq * scenario.radar.scan_period_s
        targets = [each for each in scenario.targets if each.is_on(time_s)]
        emitters = targets + [each for each in scenario.interferers if each.is_on(time_s)]

        angles = [(e.azimuth_deg.at(time_s), e.elevation_deg.at(time_s)) for e in emitters]
        snr = np.array([_power(each, time_s, rng) for each in emitters])
        truth = Truth(np.radians(np.reshape(angles, (-1, 2))), snr, len(targets), time_s)
        signals = np.sqrt(snr)[:, None] * self._waveforms(emitters, rng)
        samples = receive(self.steering(truth), signals, rng)
        samples *= scenario.receiver_gain * self.sending[:, None]
        samples = self._antennas.digitise(samples, time_s)
        return Scan(seq=seq, time_s=time_s, elements=elements, iq=samples[elements]), truth

    def _waveforms(self, emitters: list[Emitter], rng: np.random.Generator) -> ComplexArray:
        """[N, L], of unit power. Random phases keep them uncorrelated, unless they share a name."""
        waveforms = complex_normal(rng, (len(emitters), self.scenario.snapshots))
        named: dict[str, ComplexArray] = {}
        for emitter, waveform in zip(emitters, waveforms, strict=True):
            if emitter.swerling != 2:
                waveform /= np.abs(waveform)
            if emitter.waveform is not None:
                shared = named.setdefault(emitter.waveform, waveform.copy())
                waveform[:] = shared * np.exp(2j * np.pi * rng.random())
        return waveforms


def _power(emitter: Emitter, time_s: float, rng: np.random.Generator) -> float:
    fade = rng.exponential() if emitter.swerling == 1 else 1.0
    return float(fade * 10 ** (emitter.snr_db.at(time_s) / 10))
