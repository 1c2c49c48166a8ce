"""A frame of chirps, from an SDK's .cfg file or mmWave Studio's .mmwave.json."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cogradar import ConfigError
from cogradar_recordings.files import blamed

_MAX_BYTES = 2**22
_MOST_CHIRPS = 512
_ARGUMENTS = {
    "channelCfg": 2,
    "adcCfg": 2,
    "profileCfg": 11,
    "chirpCfg": 8,
    "frameCfg": 5,
    "adcbufCfg": 4,
    "lvdsStreamCfg": 4,
    "bpmCfg": 2,
    "dfeDataOutputMode": 1,
}
"""The commands that matter here, and how many numbers each needs. The first five are required."""
_NOT_TAKING_TURNS = (
    "its transmitters fire together in changing groups (BPM or DDM); only transmitters that take "
    "turns can be read"
)
_ADVANCED = "it uses advanced frames or continuous waves; only plain frames of chirps can be read"


class _Profile(NamedTuple):
    """In TI's units."""

    start_ghz: float
    idle_us: float
    adc_start_us: float
    ramp_end_us: float
    slope_mhz_per_us: float
    samples: float
    rate_ksps: float


class _Chirp(NamedTuple):
    first: int
    last: int
    profile: int
    varies: bool
    transmit_mask: int


class _Frame(NamedTuple):
    first: int
    last: int
    loops: int
    frames: int
    period_ms: float


class Words(NamedTuple):
    """How the converter's samples leave the chip."""

    lanes: int
    interleaved: bool
    """Whether the receivers take turns sample by sample, and not chirp by chirp."""
    q_first: bool
    real: bool = False
    bits: int = 16
    with_extras: bool = False
    """Whether headers or quality data come between the chirps."""


@dataclass(frozen=True)
class Chirps:
    waveform: dict[str, Any]
    """As a config has it."""
    receivers: list[int]
    """The chip's own, counted from 0."""
    firing_order: list[int]
    frames: int
    """0 if it runs until it is stopped."""
    frame_period_s: float
    words: Words

    @property
    def transmitters(self) -> list[int]:
        return sorted(self.firing_order)

    def __str__(self) -> str:
        order = " then ".join(f"TX{each + 1}" for each in self.firing_order)
        return f"{order}, into {', '.join(f'RX{each + 1}' for each in self.receivers)}"


def is_chirp_file(path: Path) -> bool:
    return path.name.lower().endswith((".cfg", ".mmwave.json"))


def read_chirps(path: Path) -> Chirps:
    with blamed(path):
        if path.stat().st_size > _MAX_BYTES:
            raise ConfigError("it is over 4 MiB, too large for a config of chirps")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if path.suffix.lower() != ".json":
            return _from_cfg(text)
        try:
            return _from_json(json.loads(text))
        except (json.JSONDecodeError, TypeError) as error:
            raise ConfigError(f"it is not JSON as mmWave Studio writes it: {error}") from None


def _commands(text: str) -> dict[str, list[list[float]]]:
    """Each command's numbers, for every time that it is given since the last flushCfg."""
    names = {name.lower(): name for name in _ARGUMENTS}
    found = defaultdict[str, list[list[float]]](list)
    for number, line in enumerate(text.splitlines(), 1):
        word, *rest = re.split(r"%|#|//", line)[0].split() or [""]
        if word.lower() == "flushcfg":
            found.clear()
        elif name := names.get(word.lower()):
            try:
                numbers = [int(n, 16) if n.lower().startswith("0x") else float(n) for n in rest]
            except ValueError as error:
                raise ConfigError(f"line {number}: {error!s:.80}") from None
            if len(numbers) < _ARGUMENTS[name]:
                raise ConfigError(f"line {number}: {name} needs {_ARGUMENTS[name]} numbers")
            found[name].append(numbers)
    return found


def _from_cfg(text: str) -> Chirps:
    given = _commands(text)
    if any(mode != 1 for mode, *_ in given["dfeDataOutputMode"]):
        raise ConfigError(_ADVANCED)
    if any(enabled for _, enabled, *_ in given["bpmCfg"]):
        raise ConfigError(_NOT_TAKING_TURNS)
    if missing := [name for name in list(_ARGUMENTS)[:5] if not given[name]]:
        raise ConfigError(f"it lacks {', '.join(missing)}, as mmWave SDK 1 to 3 writes them")
    # Early SDKs leave out adcbufCfg's first number. Without it, the order is mmWave Studio's.
    swap, apart = given["adcbufCfg"][-1][-3:-1] if given["adcbufCfg"] else (0, 1)
    extras = any(header or form > 1 for _, header, form, *_ in given["lvdsStreamCfg"])
    words = Words(2 if apart else 4, not apart, bool(swap), with_extras=extras)
    if len(frame := given["frameCfg"][-1]) > 7:
        raise ConfigError("its frameCfg is not that of mmWave SDK 1 to 3, which has 7 numbers")
    return _chirps(
        {
            int(n[0]): _Profile(n[1], n[2], n[3], n[4], n[7], n[9], n[10])
            for n in given["profileCfg"]
        },
        [_Chirp._make([*map(int, n[:3]), any(n[3:7]), int(n[7])]) for n in given["chirpCfg"]],
        _Frame._make([*map(int, frame[:4]), frame[4]]),
        int(given["channelCfg"][-1][0]),
        _with_format(words, *map(int, given["adcCfg"][-1][:2])),
    )


def _from_json(document: dict[str, Any]) -> Chirps:
    def whole(value: str | float) -> int:
        return int(value, 0) if isinstance(value, str) else int(value)

    def each(items: Any, key: str) -> list[dict[str, Any]]:
        """MATLAB writes a list of one as its item."""
        return [item[key] for item in (items if isinstance(items, list) else [items])]

    devices = document["mmWaveDevices"]
    if len(radios := each(devices, "rfConfig")) != 1:
        raise ConfigError(f"it describes {len(radios)} chips, and a DCA1000 records one")
    radio, capture = radios[0], each(devices, "rawDataCaptureConfig")[0]
    if radio.get("waveformType", "legacyFrameChirp") not in (
        "legacyFrameChirp",
        "singleFrameChirp",
    ):
        raise ConfigError(_ADVANCED)
    order, adc = capture["rlDevDataFmtCfg_t"], radio["rlAdcOutCfg_t"]["fmt"]
    interleaved = not whole(order["chInterleave"])
    lanes = whole(capture.get("rlDevLaneEnable_t", {}).get("laneEn", 0)).bit_count()
    words = Words(
        4 if lanes > 2 or interleaved else 2,
        interleaved,
        bool(whole(order["iqSwapSel"])),
        with_extras=whole(capture.get("rlDevDataPathCfg_t", {}).get("transferFmtPkt0", 1)) != 1,
    )
    keys = "startFreqConst_GHz idleTimeConst_usec adcStartTimeConst_usec rampEndTime_usec"
    keys += " freqSlopeConst_MHz_usec numAdcSamples digOutSampleRate"
    frame = radio["rlFrameCfg_t"]
    return _chirps(
        {
            whole(profile.get("profileId", 0)): _Profile(*(float(profile[k]) for k in keys.split()))
            for profile in each(radio["rlProfiles"], "rlProfileCfg_t")
        },
        [
            _Chirp(
                whole(chirp["chirpStartIdx"]),
                whole(chirp["chirpEndIdx"]),
                whole(chirp.get("profileId", 0)),
                any(float(value) for key, value in chirp.items() if "Var_" in key),
                whole(chirp["txEnable"]),
            )
            for chirp in each(radio["rlChirps"], "rlChirpCfg_t")
        ],
        _Frame(
            whole(frame["chirpStartIdx"]),
            whole(frame["chirpEndIdx"]),
            whole(frame["numLoops"]),
            whole(frame["numFrames"]),
            float(frame["framePeriodicity_msec"]),
        ),
        whole(radio["rlChanCfg_t"]["rxChannelEn"]),
        _with_format(words, whole(adc["b2AdcBits"]), whole(adc["b2AdcOutFmt"])),
    )


def _with_format(words: Words, bits: int, form: int) -> Words:
    """`form` is 0 for real, 1 for complex 1x and 2 for complex 2x."""
    if bits not in (0, 1, 2) or form not in (0, 1, 2):
        raise ConfigError(f"the converter's format ({bits}, {form}) is not real or complex")
    return words._replace(bits=12 + 2 * bits, real=not form)


def _set_bits(mask: int) -> list[int]:
    return [bit for bit in range(4) if mask >> bit & 1]


def _chirps(
    profiles: dict[int, _Profile], chirps: list[_Chirp], frame: _Frame, receive: int, words: Words
) -> Chirps:
    if not 0 <= frame.first <= frame.last < _MOST_CHIRPS:
        raise ConfigError(f"its frame runs from chirp {frame.first} to {frame.last}")
    loop = []
    for index in range(frame.first, frame.last + 1):
        defined = [each for each in chirps if each.first <= index <= each.last]
        if not defined or defined[-1].profile not in profiles:
            raise ConfigError(
                f"its frame uses chirp {index}, which has no definition or no profile"
            )
        loop.append(defined[-1])
    if len({profiles[each.profile] for each in loop}) > 1 or any(each.varies for each in loop):
        raise ConfigError("its chirps differ in frequency or timing; only like chirps can be read")
    masks = [each.transmit_mask for each in loop]
    turns = list(dict.fromkeys(masks))
    if not all(map(_set_bits, [*turns, receive])):
        raise ConfigError("it has a chirp with no transmitter, or no receiver")
    # Transmitters that fire together in every chirp are one antenna.
    if len(turns) > 1 and any(mask.bit_count() > 1 for mask in turns):
        raise ConfigError(_NOT_TAKING_TURNS)
    if masks != turns * (len(masks) // len(turns)):
        raise ConfigError("its transmitters do not take equal turns, one chirp each")

    profile = profiles[loop[0].profile]
    if min(profile.rate_ksps, profile.slope_mhz_per_us) <= 0:
        raise ConfigError("its slope and its sample rate must be above 0")
    middle_us = profile.adc_start_us + 1e3 * (profile.samples - 1) / 2 / profile.rate_ksps
    waveform = {
        "kind": "fmcw",
        "carrier_hz": 1e9 * profile.start_ghz + 1e6 * profile.slope_mhz_per_us * middle_us,
        "slope_hz_per_s": 1e12 * profile.slope_mhz_per_us,
        "sample_rate_hz": 1e3 * profile.rate_ksps,
        "samples": int(profile.samples),
        "chirps": frame.loops * len(masks) // len(turns),
        "chirp_period_s": (profile.idle_us + profile.ramp_end_us) / 1e6,
    }
    order = [_set_bits(mask)[0] for mask in turns]
    return Chirps(waveform, _set_bits(receive), order, frame.frames, frame.period_ms / 1e3, words)
