"""The many points of bodies and of clutter, as the radar has them before it in one frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogradar.messages.waveforms import Fmcw, Pulse
from cogradar.types import BoolArray, ComplexArray, FloatArray
from cogradar_simulator.noise import draw_bits, gaussian, generator
from cogradar_simulator.scenario import Scenario
from cogradar_simulator.sources import Body

_CLUTTER, _LAYOUT, _FADING = 3, 7, 8
"""Each has its own stream of random numbers."""
_NEAREST_M = 1e-6


class Scatterers(NamedTuple):
    """S points at the middle of a frame, relative to the radar."""

    places_m: FloatArray
    """[S, 3]."""
    velocities: FloatArray
    """[S, 3]."""
    amplitudes: ComplexArray
    """[S], in one sample over unit noise."""

    @property
    def ranges_m(self) -> FloatArray:
        ranges_m: FloatArray = np.linalg.norm(self.places_m, axis=1)
        return ranges_m

    @property
    def range_rates(self) -> FloatArray:
        outward = self.places_m / self.ranges_m.clip(_NEAREST_M)[:, None]
        rates: FloatArray = np.vecdot(outward, self.velocities)
        return rates

    @property
    def echoes(self) -> FloatArray:
        """[S, 2]: the range and the range rate."""
        return np.column_stack([self.ranges_m, self.range_rates])

    def only(self, kept: BoolArray) -> "Scatterers":
        return Scatterers(self.places_m[kept], self.velocities[kept], self.amplitudes[kept])


def joined(groups: Sequence[Scatterers]) -> Scatterers:
    nothing = Scatterers(np.zeros((0, 3)), np.zeros((0, 3)), np.zeros(0, complex))
    return Scatterers(*map(np.concatenate, zip(nothing, *groups, strict=True)))


def body_scatterers(
    scenario: Scenario, waveform: Fmcw | Pulse, index: int, body: Body, seq: int, integration: float
) -> Scatterers:
    """Of `body`, which is the scenario's target number `index`, in frame `seq`."""
    time_s, own = seq * scenario.radar.scan_period_s, scenario.own_velocity
    offsets = body.offsets(generator(scenario.seed, 0, _LAYOUT, index))
    places_m = body.position_at(time_s, own) + offsets
    fading = generator(scenario.seed, seq if body.swerling else 0, _FADING, index)
    shares = gaussian(draw_bits(fading, body.scatterers)).astype(complex) / np.sqrt(body.scatterers)
    if body.snr_db:
        amplitudes = shares * np.sqrt(10 ** (body.snr_db.at(time_s) / 10) / integration)
    else:
        amplitudes = shares * _amplitudes(scenario, waveform, body.rcs_dbsm, places_m)
    return Scatterers(places_m, np.broadcast_to(body.velocity - own, places_m.shape), amplitudes)


class Ground:
    """The clutter's scatterers, whose places and amplitudes are drawn once for a run."""

    def __init__(self, scenario: Scenario, waveform: Fmcw | Pulse) -> None:
        self._scenario, self._waveform = scenario, waveform
        rng = np.random.default_rng([scenario.seed, 0, _CLUTTER])
        places = [box.places(rng) for box in scenario.clutter]
        draws = [gaussian(draw_bits(rng, box.scatterers)) for box in scenario.clutter]
        self._boxes = list(zip(scenario.clutter, places, draws, strict=True))

    def at(self, time_s: float) -> Scatterers:
        """An endless box gives those of its copies that may be within reach."""
        scenario, groups = self._scenario, []
        own, reach_m = scenario.own_velocity, scenario.hardware.reach_m(self._waveform)
        for box, start_m, draws in self._boxes:
            places_m, copies = start_m - time_s * own, box.copies(reach_m)
            if box.endless:
                period = box.period_m
                nearest = np.rint(places_m @ period / (period @ period))
                steps = np.arange(copies)[:, None] - copies // 2 - nearest
                places_m = (places_m + steps[..., None] * period).reshape(-1, 3)
            levels = _amplitudes(scenario, self._waveform, box.rcs_dbsm, places_m)
            velocities = np.broadcast_to(-own, places_m.shape)
            amplitudes = np.tile(draws, copies).astype(complex) * levels
            groups.append(Scatterers(places_m, velocities, amplitudes))
        return joined(groups)


def _amplitudes(
    scenario: Scenario, waveform: Fmcw | Pulse, rcs_dbsm: float, places_m: FloatArray
) -> FloatArray:
    """By the radar equation, which holds no nearer than a wavelength."""
    wavelength_m = waveform.wavelength_m
    greatest = scenario.budget.snr(rcs_dbsm, wavelength_m, wavelength_m, waveform.sample_rate_hz)
    wavelengths = (np.linalg.norm(places_m, axis=1) / wavelength_m).clip(1)
    amplitudes: FloatArray = np.sqrt(greatest) / wavelengths**2
    return amplitudes
