"""A scenario's frames: reflectors, clutter, jammers and noise, as the converters give them."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cogradar.messages.arrays import SPEED_OF_LIGHT_M_S
from cogradar.messages.config import FieldOfView
from cogradar.messages.waveforms import Fmcw, Pulse
from cogradar.types import ComplexArray, FloatArray
from cogradar_simulator.cubes.echoes import Paths
from cogradar_simulator.hardware import Antennas
from cogradar_simulator.noise import Samples, draw_bits, gaussian, generator
from cogradar_simulator.scenario import Scenario
from cogradar_simulator.sources import Reflector, direction_of
from cogradar_simulator.truth import Truth

_ERRORS, _CLUTTER, _NOISE, _JAMMING = 2, 3, 4, 5
"""Each has its own stream of random numbers."""


class _Facts(NamedTuple):
    """Of one source in one frame, as `Truth` gives them."""

    azimuth: float
    elevation: float
    emitter: int
    snr: float
    range_m: float = math.nan
    rate_m_s: float = math.nan


class Frames:
    """Every channel's noise has unit power, and is the same whichever other channels run."""

    def __init__(self, scenario: Scenario, waveform: Fmcw | Pulse, receivers: Antennas) -> None:
        radar, hardware = scenario.radar, scenario.hardware
        self.waveform, self.receivers, self._hardware = waveform, receivers, hardware
        self.transmitters = Antennas(
            hardware.changed(dead=[]),
            radar.transmit.array if radar.transmit else None,
            np.random.default_rng([scenario.seed, 0, _ERRORS]),
        )
        channels = (radar.transmitters, len(receivers.positions))
        pairs = radar.transmit and radar.transmit.calibration
        undone = np.array(pairs).view(complex).reshape(channels) if pairs else np.ones(channels)
        self._channel_gains = self.transmitters.sending[:, None] / undone
        self._channel_gains /= np.sqrt(np.mean(np.abs(self._channel_gains) ** 2))

        # Without Q, the noise at the negative frequencies is added, and those beats are cut off.
        sides, self._reach_m = 2 if hardware.real_samples else 1, math.inf
        self._integration = waveform.chirps * waveform.samples / sides
        if isinstance(waveform, Fmcw):
            longest_s = waveform.sample_rate_hz / sides / waveform.slope_hz_per_s
            self._reach_m = longest_s * SPEED_OF_LIGHT_M_S / 2 - waveform.range_bias_m
        else:
            self._integration *= waveform.pulse_width_s * waveform.sample_rate_hz / waveform.samples

        rng = np.random.default_rng([scenario.seed, 0, _CLUTTER])
        places = [box.places(rng) for box in scenario.clutter]
        self.clutter_m: FloatArray = np.concatenate([np.zeros((0, 3)), *places])
        """[C, 3]: the still scatterers."""
        powers = [
            self._power(scenario, box.rcs_dbsm, place)
            for box, own in zip(scenario.clutter, places, strict=True)
            for place in own
        ]
        self._amplitudes = np.sqrt(powers) * gaussian(draw_bits(rng, len(powers)))

    @cached_property
    def _clutter(self) -> Samples:
        """[1, Mt, M, samples]: it is the same in every chirp."""
        transmitters, elements = (list(range(count)) for count in self._channel_gains.shape)
        total = np.zeros((1, len(transmitters), len(elements), self.waveform.samples), np.complex64)
        for place, amplitude in zip(self.clutter_m, self._amplitudes, strict=True):
            self._add_echo(total, place, np.zeros(3), amplitude, transmitters, elements)
        return total

    def frame(
        self, scenario: Scenario, seq: int, transmitters: list[int], elements: list[int]
    ) -> tuple[Samples | NDArray[np.float32], Truth]:
        """The cube [chirps, Kt, K, samples], with `transmitters` firing in that order."""
        time_s, antennas = seq * scenario.radar.scan_period_s, (transmitters, elements)
        cube = self._clutter[:, transmitters][:, :, elements].repeat(self.waveform.chirps, axis=0)
        reflectors = list(self._add_reflectors(cube, scenario, seq, *antennas))
        jammers = list(self._add_jammers(cube, scenario, seq, *antennas))
        cube[:, :, ~self.receivers.alive(time_s)[elements]] = 0
        for turn, row in np.ndindex(cube.shape[1:3]):
            channel = transmitters[turn], elements[row]
            cube[:, turn, row] += self._noise(scenario.seed, seq, _NOISE, *channel)
        cube *= (scenario.receiver_gain * self.receivers.sending[elements, None]).astype(cube.dtype)
        sent = cube.real * np.float32(math.sqrt(2)) if self._hardware.real_samples else cube

        view = scenario.radar.field_of_view
        targets = [each for each in reflectors if self._is_in(view, each)]
        unseen = [(each.range_m, each.rate_m_s) for each in reflectors if each not in targets]
        table = np.reshape(targets + jammers, (-1, len(_Facts._fields)))
        indices, snr, ranges_m, rates = table[:, 2:].T
        emitters = indices.astype(int).tolist()
        truth = Truth(table[:, :2], snr, len(targets), time_s, emitters, ranges_m, rates, unseen)
        return self.receivers.digitise(sent, elements, time_s), truth

    def _add_reflectors(
        self, cube: Samples, scenario: Scenario, seq: int, transmitters: list[int], rows: list[int]
    ) -> Iterator[_Facts]:
        rng, time_s = generator(scenario.seed, seq), seq * scenario.radar.scan_period_s
        for index, target in enumerate(scenario.targets):
            if not (isinstance(target, Reflector) and target.is_on(time_s)):
                continue
            place, velocity = target.position_at(time_s), target.velocity
            power = self._power(scenario, target.rcs_dbsm, place)
            if target.snr_db:
                power = 10 ** (target.snr_db.at(time_s) / 10) / self._integration
            power *= rng.exponential() if target.swerling else 1.0
            amplitude = math.sqrt(power) * np.exp(2j * np.pi * rng.random())
            self._add_echo(cube, place, velocity, amplitude, transmitters, rows)
            distance = math.hypot(*place)
            rate = float(place @ velocity) / max(distance, self.waveform.wavelength_m)
            yield _Facts(*direction_of(place), index, power * self._integration, distance, rate)

    def _add_jammers(
        self, cube: Samples, scenario: Scenario, seq: int, transmitters: list[int], rows: list[int]
    ) -> Iterator[_Facts]:
        time_s = seq * scenario.radar.scan_period_s
        for index, jammer in enumerate(scenario.interferers, len(scenario.targets)):
            if not jammer.is_on(time_s):
                continue
            direction, power = jammer.direction_at(time_s), 10 ** (jammer.snr_db.at(time_s) / 10)
            wave = (math.sqrt(power) * self._arrival(direction)[rows, None]).astype(np.complex64)
            for turn, transmitter in enumerate(transmitters):
                noise = self._noise(scenario.seed, seq, _JAMMING, transmitter, index)
                cube[:, turn] += wave * noise[:, None]
            yield _Facts(*direction, index, power)

    def _is_in(self, view: FieldOfView, target: _Facts) -> bool:
        """A radar that does not estimate elevation still sees a target above or below its plane."""
        (near_m, far_m), sector = view.range_m or self.waveform.ranges_m, view.sector
        far_m = min(far_m, self._reach_m - 2 * self.waveform.range_cell_m)  # Less a main lobe.
        elevation = target.elevation if view.angles == 2 else sector.elevation[0]
        return near_m <= target.range_m <= far_m and sector.holds(target.azimuth, elevation)

    def as_sampled(self, baseband: ComplexArray) -> ComplexArray:
        """An FMCW mixer gives the conjugate of baseband."""
        return baseband.conj() if isinstance(self.waveform, Fmcw) else baseband

    def _power(self, scenario: Scenario, rcs_dbsm: float, place: FloatArray) -> float:
        wavelength_m, rate_hz = self.waveform.wavelength_m, self.waveform.sample_rate_hz
        return scenario.budget.snr(rcs_dbsm, math.hypot(*place), wavelength_m, rate_hz)

    def _add_echo(
        self,
        cube: Samples,
        place: FloatArray,
        velocity: FloatArray,
        amplitude: complex,
        transmitters: list[int],
        elements: list[int],
    ) -> None:
        if math.hypot(*place) >= self._reach_m:  # The receiver's filter stops its beat.
            return
        ends = (self.transmitters, transmitters), (self.receivers, elements)
        outward, back = (side.positions[own] * self.waveform.wavelength_m for side, own in ends)
        paths = Paths(self.waveform, outward, back, self._hardware.near_field)
        direction = direction_of(place)
        gains = self.as_sampled(np.outer(*(side.gains(direction)[own] for side, own in ends)))
        gains *= amplitude * self._channel_gains[transmitters][:, elements]
        echo = paths.echo(place, velocity, len(cube))
        echo *= gains[..., None].astype(np.complex64)
        cube += echo

    def _arrival(self, direction: tuple[float, float]) -> ComplexArray:
        """[M]: a narrow-band wave reaches an element that is nearer to its source earlier."""
        azimuth, elevation = direction
        level = math.cos(elevation)
        towards = [level * math.cos(azimuth), level * math.sin(azimuth), math.sin(elevation)]
        leads = np.exp(2j * np.pi * self.receivers.positions @ towards)
        return self.as_sampled(self.receivers.gains(direction) * leads)

    def _noise(self, *stream: int) -> Samples:
        """[chirps, samples]."""
        return gaussian(draw_bits(generator(*stream), self.waveform.chirps, self.waveform.samples))
