"""The emulated antennas and receivers."""

from dataclasses import dataclass

import numpy as np

from cogradar import Scan
from cogradar.loop.receiver import Receiver
from cogradar.physics.signals import complex_normal, receive
from cogradar.types import ComplexArray, FloatArray
from cogradar_simulator.scenario import Emitter, Scenario


@dataclass(frozen=True)
class Truth:
    """The sources that are on during one scan: first the targets, then the interferers."""

    directions: FloatArray  # [N, 2]
    snr: FloatArray  # [N], with a Swerling 1 source's fade in this scan
    targets: int


class FrontEnd:
    """Plays a scenario on the hardware that the radar's config describes.

    A scan depends only on the seed and its number, never on the elements that are asked for. So
    different selectors face the very same signals and noise.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.receiver = Receiver(scenario.radar)

    def scan(self, seq: int, elements: list[int]) -> tuple[Scan, Truth]:
        scenario = self.scenario
        time_s, rng = (
            seq * scenario.radar.scan_period_s,
            np.random.default_rng([scenario.seed, seq]),
        )
        targets = [each for each in scenario.targets if each.is_on(time_s)]
        emitters = targets + [each for each in scenario.interferers if each.is_on(time_s)]

        angles = [(e.azimuth_deg.at(time_s), e.elevation_deg.at(time_s)) for e in emitters]
        directions = np.radians(np.reshape(angles, (-1, 2)))
        snr = np.array([_power(each, time_s, rng) for each in emitters])
        waveforms = [_waveform(each, scenario.snapshots, rng) for each in emitters]
        signals = np.sqrt(snr)[:, None] * np.reshape(waveforms, (-1, scenario.snapshots))
        samples = receive(self.receiver.view.steering(directions), signals, rng)
        samples *= scenario.receiver_gain / self.receiver.factors[:, None]

        scan = Scan(seq=seq, time_s=time_s, elements=elements, iq=samples[elements])
        return scan, Truth(directions, snr, len(targets))


def _power(emitter: Emitter, time_s: float, rng: np.random.Generator) -> float:
    fade = rng.exponential() if emitter.swerling == 1 else 1.0
    return float(fade * 10 ** (emitter.snr_db.at(time_s) / 10))


def _waveform(emitter: Emitter, snapshots: int, rng: np.random.Generator) -> ComplexArray:
    """Unit power. The phase is always random, which keeps sources uncorrelated."""
    gaussian = complex_normal(rng, (snapshots,))
    return gaussian if emitter.swerling == 2 else gaussian / np.abs(gaussian)
