"""The .mmwave.json of mmWave Studio."""

from typing import Any

from cogradar import ConfigError
from cogradar_recordings.cubes.chirps import Chirps
from cogradar_recordings.ti.loops import (
    ADVANCED,
    Chirp,
    Frame,
    Profile,
    Shifts,
    Tables,
    chirp_numbers,
    framed,
)
from cogradar_recordings.ti.words import Words

Json = dict[str, Any]
_PLAIN_FRAMES = ("legacyFrameChirp", "singleFrameChirp")
_RAMP = (
    "startFreqConst_GHz",
    "idleTimeConst_usec",
    "adcStartTimeConst_usec",
    "rampEndTime_usec",
    "freqSlopeConst_MHz_usec",
    "numAdcSamples",
    "digOutSampleRate",
)
_SEGMENT_CHIRPS = 16


def read_studio(document: Json) -> Chirps:
    devices = document["mmWaveDevices"]
    if len(radios := _each(devices, "rfConfig")) != 1:
        raise ConfigError(f"it describes {len(radios)} chips, and a DCA1000 records one")
    radio = radios[0]
    if radio.get("waveformType", _PLAIN_FRAMES[0]) not in _PLAIN_FRAMES:
        raise ConfigError(ADVANCED)
    for segment in _each(radio.get("rlDynChirpCfgs"), "rlDynChirpCfg_t"):
        if any(any(map(_whole, r.values())) for r in _each(segment["rlChirpRows"], "rlChirpRow_t")):
            raise ConfigError("its rlDynChirpCfgs change the chirps while the radar runs")
    frame, adc = radio["rlFrameCfg_t"], radio["rlAdcOutCfg_t"]["fmt"]
    counts = [_whole(frame[k]) for k in ("chirpStartIdx", "chirpEndIdx", "numLoops", "numFrames")]
    return framed(
        _tables(radio),
        Frame._make([*counts, float(frame["framePeriodicity_msec"])]),
        _whole(radio["rlChanCfg_t"]["rxChannelEn"]),
        _words(_each(devices, "rawDataCaptureConfig")[0]),
        [_whole(adc["b2AdcBits"]), _whole(adc["b2AdcOutFmt"])],
    )


def _whole(value: str | float) -> int:
    return int(value, 16 if "x" in value.lower() else 10) if isinstance(value, str) else int(value)


def _each(items: Any, key: str) -> list[Json]:
    """MATLAB writes a list of one as its item."""
    return [item[key] for item in (items if isinstance(items, list) else [items]) if item]


def _by_chirp(items: Any, key: str) -> dict[int, Json]:
    return {
        number: entry
        for entry in _each(items, key)
        for number in chirp_numbers(_whole(entry["chirpStartIdx"]), _whole(entry["chirpEndIdx"]))
    }


def _tables(radio: Json) -> Tables:
    profiles = {
        _whole(each.get("profileId", 0)): Profile._make(
            [*(float(each[key]) for key in _RAMP), _whole(each.get("txPhaseShifter", 0))]
        )
        for each in _each(radio["rlProfiles"], "rlProfileCfg_t")
    }
    chirps = {
        number: Chirp(
            _whole(each.get("profileId", 0)),
            any(float(value) for key, value in each.items() if "Var_" in key),
            _whole(each["txEnable"]),
        )
        for number, each in _by_chirp(radio["rlChirps"], "rlChirpCfg_t").items()
    }
    coded = _by_chirp(radio.get("rlBpmChirps"), "rlBpmChirpCfg_t")
    bpm = {number: _whole(each["constBpmVal"]) for number, each in coded.items()}
    return Tables(profiles, chirps, bpm, _shifts(radio))


def _shifts(radio: Json) -> dict[int, Shifts]:
    """The file does not say whether its dynamic table was sent, so a shift in either counts."""
    entries = [*_by_chirp(radio.get("rlRfPhaseShiftCfgs"), "rlRfPhaseShiftCfg_t").items()]
    for segment in _each(radio.get("rlDynPerChirpPhShftCfgs"), "rlDynPerChirpPhShftCfg_t"):
        rows = _each(segment["rlChirpPhShiftPerTxs"], "rlChirpPhShiftPerTx_t")
        entries += enumerate(rows, _SEGMENT_CHIRPS * _whole(segment["chirpSegSel"]))
    shifts = {}
    for number, entry in entries:
        steps = [value for key, value in sorted(entry.items()) if "PhaseShift" in key]
        if any(values := tuple(_whole(s) if isinstance(s, str) else s for s in steps)):
            shifts[number] = values
    return shifts


def _words(capture: Json) -> Words:
    order = capture["rlDevDataFmtCfg_t"]
    interleaved = not _whole(order["chInterleave"])
    lanes = _whole(capture.get("rlDevLaneEnable_t", {}).get("laneEn", 0)).bit_count()
    return Words(
        lanes or (4 if interleaved else 2),
        interleaved,
        bool(_whole(order["iqSwapSel"])),
        with_extras=_whole(capture.get("rlDevDataPathCfg_t", {}).get("transferFmtPkt0", 1)) != 1,
    )
