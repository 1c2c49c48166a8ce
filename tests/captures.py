"""A radar's frames, and TI's files of them. They share no code with the readers."""

import json
import struct

import numpy as np
from pytest import approx

from cogradar_recordings import read_cubes
from scenes import line, noise

LIGHT = 299_792_458
CFG = """% Created for SDK ver:03.06
sensorStop
flushCfg
dfeDataOutputMode 1
channelCfg 15 7 0
adcCfg 2 1
adcbufCfg -1 0 1 1 1
profileCfg 0 77 20 6 40 0 0 30 1 64 2000 0 0 30
chirpCfg 0 0 0 0 0 0 0 1
chirpCfg 1 1 0 0 0 0 0 4
chirpCfg 2 2 0 0 0 0 0 2
frameCfg 0 2 16 0 50 1 0
lvdsStreamCfg -1 0 1 0
sensorStart
"""
CARRIER = 77e9 + 30e12 * (6e-6 + 31.5 / 2e6)
WAVEFORM = {"kind": "fmcw", "carrier_hz": CARRIER, "slope_hz_per_s": 30e12, "sample_rate_hz": 2e6}
WAVEFORM |= {"samples": 64, "chirps": 16, "chirp_period_s": 60e-6}
RADAR = {
    "array": {"kind": "ula", "elements": 4},
    "transmit": {"array": {"kind": "ula", "elements": 3, "spacing_wavelengths": 2}},
    "subarray_size": 2,
    "task": {"kind": "doa"},
    "waveform": WAVEFORM,
}
# An AWR1843BOOST as it looks along +y, with TX1, TX3 and TX2 in their firing order.
BOOST = np.array([[0, 0, 0], [-2, 0, 0], [-1, 0, 0.5]]), -line(4)
LEAKAGE = (0.1, 0, 90, 0, 300)
SCENE = [LEAKAGE, (4.2, 3.0, 70, 10, 100)]


def cubes(frames=3, scene=SCENE, antennas=None, chirps=16, errors=1.0, seed=0):
    """[frames, chirps, TX, RX, 64], in whole numbers. A target is (m, m/s, az, el, amplitude)."""
    sending, receiving = antennas or (line(3, 2), line(4))
    fast = (np.arange(64) - 31.5) / 2e6
    turns = np.arange(count := chirps * len(sending)) - (count - 1) / 2
    times = 0.05 * np.arange(frames).reshape(-1, 1, 1, 1, 1) + fast
    times = times + 60e-6 * turns.reshape(chirps, -1, 1, 1)
    total = 10 * noise(
        np.random.default_rng(seed), frames, chirps, len(sending), len(receiving), 64
    )
    for range_m, speed, *direction, amplitude in scene:
        az, el = np.radians(direction)
        towards = [np.cos(el) * np.cos(az), np.cos(el) * np.sin(az), np.sin(el)]
        nearer = ((sending[:, None] + receiving) @ towards)[..., None] * LIGHT / CARRIER
        delays = (2 * (range_m + speed * times) - nearer) / LIGHT
        total += amplitude * errors * np.exp(2j * np.pi * (CARRIER + 30e12 * fast) * delays)
    return total.round()


CUBES = cubes()
ON_BOARD = cubes(antennas=BOOST)


def numbers(frames):
    return np.array([cube @ [1, 1j] if cube.ndim == 5 else cube for cube in frames])


def is_the_target(decision, azimuth=70, elevation=None):
    (target,) = decision["targets"]
    assert (target["range_m"], target["range_rate_m_s"]) == approx((4.2, 3), abs=0.02)
    assert target["azimuth_deg"] == approx(azimuth, abs=0.5)
    assert target["elevation_deg"] == approx(elevation or 0, abs=1)


def on_lanes(values, lanes=2, q_first=True):
    """The words in the order of TI's figures, one at a time."""
    words = []
    for chirp in values.reshape(-1, *values.shape[-2:]):
        rows = (
            chirp.reshape(-1, 2) if lanes == 2 else np.pad(chirp, [(0, 4 - len(chirp)), (0, 0)]).T
        )
        for row in rows:
            words += [*row.imag, *row.real] if q_first else [*row.real, *row.imag]
    return np.array(words).astype("<i2").tobytes()


STREAM = on_lanes(ON_BOARD)


def capture(folder, data=STREAM, cfg=CFG, name="adc_data.bin", **hints):
    (folder / name).write_bytes(data)
    (chirps := folder / ("a.mmwave.json" if cfg[0] == "{" else "a.cfg")).write_text(cfg)
    return read_cubes(folder / name, chirps=chirps, board="AWR1843BOOST", **hints)


def studio_json(lanes, swap=0, receivers="0xF", form=1, bits=2):
    profile = {"profileId": 0, "startFreqConst_GHz": 77, "idleTimeConst_usec": 20}
    profile |= {"adcStartTimeConst_usec": 6, "rampEndTime_usec": 40, "numAdcSamples": 64}
    profile |= {"freqSlopeConst_MHz_usec": 30, "digOutSampleRate": 2000}
    chirps = [
        {"rlChirpCfg_t": {"chirpStartIdx": n, "chirpEndIdx": n, "profileId": 0, "txEnable": mask}}
        for n, mask in enumerate(["0x1", "0x4", "0x2"])
    ]
    frame = {"chirpStartIdx": 0, "chirpEndIdx": 2, "numLoops": 16, "numFrames": 3}
    radio = {
        "rlChanCfg_t": {"rxChannelEn": receivers, "txChannelEn": "0x7"},
        "rlAdcOutCfg_t": {"fmt": {"b2AdcBits": bits, "b2AdcOutFmt": form}},
        "rlProfiles": [{"rlProfileCfg_t": profile}],
        "rlChirps": chirps,
        "rlFrameCfg_t": frame | {"framePeriodicity_msec": 50},
    }
    raw = {
        "rlDevDataFmtCfg_t": {"iqSwapSel": swap, "chInterleave": int(lanes == 2)},
        "rlDevLaneEnable_t": {"laneEn": hex(2**lanes - 1)},
    }
    return json.dumps({"mmWaveDevices": [{"rfConfig": radio, "rawDataCaptureConfig": raw}]})


PACKETS = [
    struct.pack("<I", n + 1) + start.to_bytes(6, "little") + STREAM[start : start + 1456]
    for n, start in enumerate(range(0, len(STREAM), 1456))
]
