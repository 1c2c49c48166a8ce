"""A frame as loops of chirps, which is how all of TI's configs describe one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cogradar import ConfigError
from cogradar_recordings.cubes.chirps import Chirps, set_bits
from cogradar_recordings.cubes.multiplexing import Multiplexing
from cogradar_recordings.ti.words import Words

ADVANCED = "it uses advanced frames or continuous waves; only plain frames of chirps can be read"
PHASE_SHIFTED = (
    "its phase shifters code the transmitters' phases (as in DDM); only transmitters that take "
    "turns, or binary phase modulation (BPM), can be read"
)
_MOST_CHIRPS = 512
Shifts = tuple[float, ...]
"""Each transmitter's phase shift, in steps of 5.625°."""


class Profile(NamedTuple):
    """In TI's units."""

    start_ghz: float
    idle_us: float
    adc_start_us: float
    ramp_end_us: float
    slope_mhz_per_us: float
    samples: float
    rate_ksps: float
    phase_shifter: int = 0
    """A byte for each transmitter."""

    @property
    def period_s(self) -> float:
        return (self.idle_us + self.ramp_end_us) / 1e6

    def waveform(self, chirps: int, chirp_period_s: float) -> dict[str, Any]:
        if min(self.rate_ksps, self.slope_mhz_per_us) <= 0:
            raise ConfigError("its slope and its sample rate must be above 0")
        middle_us = self.adc_start_us + 1e3 * (self.samples - 1) / 2 / self.rate_ksps
        return {
            "kind": "fmcw",
            "carrier_hz": 1e9 * self.start_ghz + 1e6 * self.slope_mhz_per_us * middle_us,
            "slope_hz_per_s": 1e12 * self.slope_mhz_per_us,
            "sample_rate_hz": 1e3 * self.rate_ksps,
            "samples": int(self.samples),
            "chirps": chirps,
            "chirp_period_s": chirp_period_s,
        }


class Chirp(NamedTuple):
    profile: int
    varies: bool
    transmit_mask: int


class Frame(NamedTuple):
    first: int
    last: int
    loops: int
    frames: int
    period_ms: float


class Tables(NamedTuple):
    """What an xWR chip holds for each of its numbered chirps."""

    profiles: dict[int, Profile]
    chirps: dict[int, Chirp]
    bpm: dict[int, int]
    """`constBpmVal`. Bit 2n + 1 inverts transmitter n during the chirp."""
    shifts: dict[int, Shifts]


def chirp_numbers(first: float, last: float) -> range:
    if not 0 <= first <= last < _MOST_CHIRPS:
        raise ConfigError(f"it names chirps from {first:g} to {last:g}")
    return range(int(first), int(last) + 1)


def framed(tables: Tables, frame: Frame, receive: int, words: Words, adc: Sequence[int]) -> Chirps:
    """`adc` is its bits, and its format: 0 for real, 1 for complex 1x and 2 for complex 2x."""
    bits, form = adc
    if bits not in (0, 1, 2) or form not in (0, 1, 2):
        raise ConfigError(f"the converter's format ({bits}, {form}) is not real or complex")
    numbers = chirp_numbers(frame.first, frame.last)
    for number in numbers:
        if number not in tables.chirps or tables.chirps[number].profile not in tables.profiles:
            raise ConfigError(
                f"its frame uses chirp {number}, which has no definition or no profile"
            )
    loop = [tables.chirps[number] for number in numbers]
    profiles = [tables.profiles[each.profile] for each in loop]
    ramps = {each._replace(phase_shifter=0) for each in profiles}
    if len(ramps) > 1 or any(each.varies for each in loop):
        raise ConfigError("its chirps differ in frequency or timing; only like chirps can be read")
    fired = [set_bits(each.transmit_mask) for each in loop]
    if not all([*fired, set_bits(receive)]):
        raise ConfigError("it has a chirp with no transmitter, or no receiver")
    _check_shifts(fired, [[p.phase_shifter >> 8 * n + 2 & 63 for n in range(4)] for p in profiles])
    _check_shifts(fired, [[*tables.shifts.get(number, ()), 0, 0, 0, 0] for number in numbers])

    signs = [
        {n: -1 if tables.bpm.get(number, 0) >> 2 * n + 1 & 1 else 1 for n in transmitters}
        for number, transmitters in zip(numbers, fired, strict=True)
    ]
    period_s = profiles[0].period_s
    order = firing_order(signs)
    return Chirps(
        profiles[0].waveform(frame.loops * len(loop) // len(order), period_s),
        set_bits(receive),
        order,
        frame.period_ms / 1e3,
        frame.frames,
        multiplexing(signs, period_s, period_s * len(order)),
        has_image_band=form == 2,
        words=words._replace(bits=12 + 2 * bits, real=not form),
    )


def _check_shifts(fired: list[list[int]], shifts: Sequence[Sequence[float]]) -> None:
    """Transmitters that always fire together may steer their beam. Any other shift is a code."""
    used = {tuple(each[n] for n in chirp) for chirp, each in zip(fired, shifts, strict=True)}
    one_beam = len(used) == 1 and all(chirp == fired[0] for chirp in fired)
    if not one_beam and len({shift for chirp in used for shift in chirp}) > 1:
        raise ConfigError(PHASE_SHIFTED)


Signs = dict[int, int]
"""The transmitters that fire in one chirp, each with 1, or with −1 if it is inverted."""


def firing_order(loop: list[Signs]) -> list[int]:
    """Transmitters that fire together, and alike in every chirp, are one antenna."""
    if all(chirp == loop[0] for chirp in loop):
        return [min(loop[0])]
    order = list(dict.fromkeys(n for chirp in loop for n in chirp))
    code = np.array([[chirp.get(n, 0) for n in order] for chirp in loop[: len(order)]])
    repeats = loop == loop[: len(order)] * (len(loop) // len(order))
    if repeats and np.array_equal(code.T @ code, np.count_nonzero(code[0]) * np.eye(len(order))):
        return order
    if any(sign < 0 for chirp in loop for sign in chirp.values()):
        raise ConfigError(
            "its binary phase code (BPM) cannot be decoded; it must be orthogonal, and repeat "
            "after as many chirps as there are transmitters"
        )
    if any(len(chirp) > 1 for chirp in loop):
        raise ConfigError(
            "its transmitters fire together in changing groups; only transmitters that take "
            "turns, or binary phase modulation (BPM), can be read"
        )
    raise ConfigError("its transmitters do not take equal turns, one chirp each")


def multiplexing(loop: list[Signs], slot_s: float, loop_s: float) -> Multiplexing | None:
    """None if the chirps need no decoding."""
    order = firing_order(loop)
    code = tuple(tuple(chirp.get(n, 0) for n in order) for chirp in loop[: len(order)])
    even = np.isclose(slot_s * len(order), loop_s, rtol=1e-6, atol=0)
    if len(order) == 1 or (even and np.array_equal(code, np.eye(len(order)))):
        return None
    return Multiplexing(code, slot_s, loop_s)
