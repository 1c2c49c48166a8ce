"""The .cfg of mmWave SDK 1 to 3, for the xWR14xx, 16xx, 18xx and 68xx."""

from cogradar import ConfigError
from cogradar_recordings.cubes.chirps import Chirps, set_bits
from cogradar_recordings.ti.commands import Commands
from cogradar_recordings.ti.loops import (
    ADVANCED,
    PHASE_SHIFTED,
    Chirp,
    Frame,
    Profile,
    Tables,
    chirp_numbers,
    framed,
)
from cogradar_recordings.ti.words import Words

_REQUIRED = ["channelCfg", "adcCfg", "profileCfg", "chirpCfg", "frameCfg"]
_PHASE_COMMANDS = r"^(?!bpmcfg(advanced)?$).*(phaseshift|phshi?ft|bpm|ddm)"
"""Other demos name their commands for the phase shifters in many ways."""


def read_sdk(given: Commands) -> Chirps:
    if any(mode != 1 for mode, *_ in given.every("dfeDataOutputMode", 1)):
        raise ConfigError(ADVANCED)
    given.require(_REQUIRED, "mmWave SDK 1 to 3")
    for name in given.matching(_PHASE_COMMANDS):
        if any(number > 0 for numbers in given.every(name, 0) for number in numbers):
            raise ConfigError(f"by {name:.40}, {PHASE_SHIFTED}")
    if len(frame := given.last("frameCfg", 5)) > 7:
        raise ConfigError(
            "its frameCfg is not that of mmWave SDK 1 to 3, which has 7 numbers; the AWR2x44's "
            "configs cannot be read"
        )
    profiles = {
        int(n[0]): Profile(n[1], n[2], n[3], n[4], n[7], n[9], n[10], int(n[6]))
        for n in given.every("profileCfg", 11)
    }
    chirps = {
        number: Chirp(int(n[2]), any(n[3:7]), int(n[7]))
        for n in given.every("chirpCfg", 8)
        for number in chirp_numbers(*n[:2])
    }
    return framed(
        Tables(profiles, chirps, _bpm(given, chirps), {}),
        Frame._make([*map(int, frame[:4]), frame[4]]),
        int(given.last("channelCfg", 2)[0]),
        _words(given),
        [int(each) for each in given.last("adcCfg", 2)[:2]],
    )


def _words(given: Commands) -> Words:
    # Early SDKs leave out adcbufCfg's first number. Without it, the order is mmWave Studio's.
    swap, apart = given.last("adcbufCfg", 4)[-3:-1] or (0, 1)
    extras = any(header or form > 1 for _, header, form, *_ in given.every("lvdsStreamCfg", 4))
    return Words(2 if apart else 4, not apart, bool(swap), with_extras=extras)


def _bpm(given: Commands, chirps: dict[int, Chirp]) -> dict[int, int]:
    values = {
        number: int(value)
        for first, last, value, *_ in given.every("bpmCfgAdvanced", 3)
        for number in chirp_numbers(first, last)
    }
    _, enabled, *pair = given.last("bpmCfg", 2) or (0, 0)
    if enabled:
        # The demos invert the second of two transmitters in the second of two chirps.
        fired = [set_bits(chirps[int(n)].transmit_mask) for n in pair if int(n) in chirps]
        if len(fired) != 2 or fired[0] != fired[1] or len(fired[0]) != 2:
            raise ConfigError(
                "its bpmCfg does not name two chirps of the same two transmitters, and no other "
                "binary phase code (BPM) of that command can be decoded"
            )
        values |= {int(pair[0]): 0, int(pair[1]): 0b11 << 2 * fired[1][1]}
    return values
