"""Captures and configs, as TI's and Infineon's tools write them."""

import json

import numpy as np
import pytest
from pytest import approx

from captures import (
    BOOST,
    CFG,
    LEAKAGE,
    LIGHT,
    ON_BOARD,
    PACKETS,
    RADAR,
    STREAM,
    WAVEFORM,
    capture,
    cubes,
    is_the_target,
    numbers,
    on_lanes,
    studio_json,
)
from cogradar import CogradarError, analyze
from cogradar_recordings import read_cubes
from cogradar_recordings.samples import RecordingError
from measured import FOLDER
from programs import cli
from scenes import noise


def reordered(data, lanes):
    """As the recorder does it: word n of a block goes to the place 2 (n mod lanes) + n // lanes."""
    blocks = np.frombuffer(data, "<i2").reshape(-1, 2 * lanes)
    moved = np.empty_like(blocks)
    for n in range(2 * lanes):
        moved[:, 2 * (n % lanes) + n // lanes] = blocks[:, n]
    return moved.tobytes()


def decided(frames):
    return analyze(frames.config, frames.scan(frames[0])).model_dump()


@pytest.mark.parametrize("lanes", [2, 4])
@pytest.mark.parametrize("swap", [0, 1])
@pytest.mark.parametrize("receivers", [[0, 1, 2, 3], [0, 3]])
def test_the_recorders_reordering_is_found(tmp_path, lanes, swap, receivers):
    sent = ON_BOARD[..., receivers, :]
    data = reordered(on_lanes(sent, lanes, swap), lanes)
    mask = hex(sum(1 << n for n in receivers))
    frames = capture(tmp_path, data, studio_json(lanes, swap, mask))
    assert (numbers(frames) == sent).all()
    assert f"{lanes} lanes, reordered" in str(frames)
    with pytest.raises(CogradarError, match=f"pass --lanes {lanes}"):
        capture(tmp_path, data, studio_json(6 - lanes, swap, mask), whole_frames=True)
    with pytest.raises(CogradarError, match="pass --reordered"):
        capture(tmp_path, data, studio_json(lanes, swap, mask), reordered=False)


@pytest.mark.parametrize("lanes", [2, 4])
def test_real_samples_that_were_reordered(tmp_path, lanes):
    words = ON_BOARD.real if lanes == 2 else ON_BOARD.real.swapaxes(3, 4)
    data = reordered(words.astype("<i2").tobytes(), lanes)
    assert (numbers(capture(tmp_path, data, studio_json(lanes, form=0))) == ON_BOARD.real).all()


def test_a_lone_echo_that_fits_two_layouts_is_not_guessed_at(tmp_path):
    """At a quarter of the sample rate, one layout gives the other's conjugate."""
    quarter_m = 0.5e6 * LIGHT / 2 / 30e12
    sent = cubes(1, [(quarter_m, 0, 70, 0, 10)], BOOST)
    with pytest.raises(CogradarError, match=r"fit both .* pass --reordered if"):
        capture(tmp_path, on_lanes(sent))
    assert (numbers(capture(tmp_path, on_lanes(sent), reordered=False)) == sent).all()


def test_noise_alone_and_packets_are_read_as_they_were_sent(tmp_path):
    for seed in range(10):
        assert "reordered" not in str(capture(tmp_path, on_lanes(cubes(1, [], seed=seed))))
    assert (numbers(capture(tmp_path, b"".join(PACKETS))) == ON_BOARD).all()


@pytest.mark.skipif(not FOLDER.is_dir(), reason="no recordings")
@pytest.mark.parametrize("chirps", [1, 2, 128])
def test_the_layout_of_measured_chirps_is_found(tmp_path, chirps):
    words = np.load(FOLDER / "openradar_fmcw" / "doppler_example_1.npy")[:chirps]
    sent = (words.real + 2**15) % 2**16 - 2**15 + 1j * ((words.imag + 2**15) % 2**16 - 2**15)
    sent = sent.reshape(1, chirps, 2, 4, 128)
    cfg = CFG.replace("6 40 0 0 30 1 64", "7 62 0 0 60 1 128").replace("0 2 16", f"0 1 {chirps}")
    for data in (on_lanes(sent), reordered(on_lanes(sent), 2)):
        assert (numbers(capture(tmp_path, data, cfg)) == sent).all()
    with pytest.raises(CogradarError, match="pass --lanes 4"):
        capture(tmp_path, on_lanes(sent, 4), cfg)


@pytest.mark.parametrize("chirps", [1, 2, 4])
@pytest.mark.parametrize("receivers", [1, 4])
def test_short_frames_and_one_receiver_in_either_order(tmp_path, chirps, receivers):
    sent = cubes(3, antennas=(BOOST[0][:1], BOOST[1][:receivers]), chirps=chirps)
    cfg = CFG.replace("0 2 16", f"0 0 {chirps}").replace("15 7", f"{2**receivers - 1} 1")
    for data in (on_lanes(sent), reordered(on_lanes(sent), 2)):
        assert (numbers(capture(tmp_path, data, cfg)) == sent).all()


def test_as_many_chirps_as_receivers_keep_a_converters_order(tmp_path):
    ahead = cubes(1, [(4.2, 5, 90, 0, 100)], (BOOST[0][:1], BOOST[1]), chirps=4)
    np.save(path := tmp_path / "a.npy", ahead[0, :, 0])
    radar = RADAR | {"transmit": None, "waveform": WAVEFORM | {"chirps": 4}}
    assert (numbers(read_cubes(path, radar)) == ahead).all()


def test_lanes_that_tis_own_reader_refuses(tmp_path):
    crossed = studio_json(2, 1).replace('"chInterleave": 1', '"chInterleave": 0')
    with pytest.raises(CogradarError, match=r"2 lanes \(laneEn\) .* \(chInterleave 0\)"):
        capture(tmp_path, STREAM, crossed)
    assert (numbers(capture(tmp_path, STREAM, crossed, lanes=2)) == ON_BOARD).all()
    interleaved = on_lanes(ON_BOARD.swapaxes(3, 4))
    with pytest.raises(CogradarError, match="2 lanes with the receivers interleaved"):
        capture(tmp_path, interleaved, crossed, lanes=2)
    with pytest.raises(CogradarError, match=r"1 lane \(laneEn\)"):
        capture(tmp_path, STREAM, studio_json(2, 1).replace('"0x3"', '"0x1"'))
    with pytest.raises(CogradarError, match="MSBToggle"):
        capture(tmp_path, (np.frombuffer(STREAM, "<u2") ^ 0x8000).tobytes())


@pytest.mark.parametrize(
    "cfg", [CFG.replace("adcCfg 2 1", "adcCfg 2 2"), studio_json(2, 1, form=2)]
)
def test_the_image_band_of_complex_2x_holds_no_ranges(tmp_path, cfg):
    tone = 100 * np.exp(-2j * np.pi * 0.3 * np.arange(64))
    frames = capture(tmp_path, on_lanes((ON_BOARD + tone).round()), cfg)
    is_the_target(decided(frames), elevation=10)


def coded(masks, **lists):
    """Studio's file with a chirp for each mask, 48 chirps a frame, and more in its `rfConfig`."""
    document = json.loads(studio_json(2, 1))
    radio = document["mmWaveDevices"][0]["rfConfig"]
    radio["rlChirps"] = per_chirp("rlChirpCfg_t", [{"txEnable": hex(mask)} for mask in masks])
    radio["rlFrameCfg_t"] |= {"chirpEndIdx": len(masks) - 1, "numLoops": 48 // len(masks)}
    radio |= lists
    return json.dumps(document)


def per_chirp(name, entries):
    return [{name: {"chirpStartIdx": n, "chirpEndIdx": n} | each} for n, each in enumerate(entries)]


def bpm(*values):
    return {"rlBpmChirps": per_chirp("rlBpmChirpCfg_t", [{"constBpmVal": hex(v)} for v in values])}


def shifts(*steps):
    rows = [{f"tx{n}PhaseShift": step for n, step in enumerate(each)} for each in steps]
    return {"rlRfPhaseShiftCfgs": per_chirp("rlRfPhaseShiftCfg_t", rows)}


def dynamic_shifts(*steps, segment=0):
    rows = [{f"chirpTx{n}PhaseShifter": step for n, step in enumerate(each)} for each in steps]
    table = {"rlChirpPhShiftPerTxs": [{"rlChirpPhShiftPerTx_t": row} for row in rows]}
    return {
        "rlDynPerChirpPhShftCfgs": [{"rlDynPerChirpPhShftCfg_t": table | {"chirpSegSel": segment}}]
    }


def dynamic_chirps(first):
    rows = [{"rlChirpRow_t": {"chirpNR1": first, "chirpNR2": "0x0", "chirpNR3": "0x0"}}]
    return {"rlDynChirpCfgs": [{"rlDynChirpCfg_t": {"chirpSegSel": 0, "rlChirpRows": rows}}]}


TWO_AT_ONCE = CFG.replace("0 0 0 0 1\n", "0 0 0 0 5\n").replace("0 0 0 0 4", "0 0 0 0 5")
TWO_AT_ONCE = TWO_AT_ONCE.replace("0 2 16", "0 1 24")


@pytest.mark.parametrize(
    "config",
    [
        coded([5, 5], **bpm(0, 0x30)),
        coded([5, 5, 5, 5], **bpm(0, 0x20, 0x11, 0x30)),
        TWO_AT_ONCE + "bpmCfg -1 1 0 1",
        TWO_AT_ONCE + "bpmCfgAdvanced 1 1 48",
    ],
    ids=["Studio", "Studio, repeated", "bpmCfg", "bpmCfgAdvanced"],
)
def test_binary_phase_modulation_is_decoded_only_on_the_users_word(tmp_path, config):
    scene = [LEAKAGE, (4.2, 3.0, 70, 0, 100)]
    first, third = (cubes(3, scene, (BOOST[0][[n, n]], BOOST[1]), 24, seed=n) for n in (0, 1))
    data = on_lanes(first + third * np.reshape([1, -1], (2, 1, 1)))
    with pytest.raises(RecordingError, match=r"\(BPM\).* faster than ±7.\d+ m/s.*--decode-bpm"):
        capture(tmp_path, data, config)
    frames = capture(tmp_path, data, config, decode_bpm=True)
    assert frames.config.transmitters == 2
    is_the_target(decided(frames))


def test_a_transmitter_that_takes_its_turn_inverted(tmp_path):
    data = on_lanes(ON_BOARD * np.reshape([1, -1, 1], (3, 1, 1)))
    assert (numbers(capture(tmp_path, data, coded([1, 4, 2], **bpm(0, 0x30)))) == ON_BOARD).all()


@pytest.mark.parametrize(
    "config",
    [
        coded([1, 4, 2], rlBpmChirps=[], rlRfPhaseShiftCfgs=[], rlDynPerChirpPhShftCfgs=[]),
        coded([1, 4, 2], **bpm(0, 0, 0), **shifts((0, 0, 0)), **dynamic_shifts(*[(0, 0, 0)] * 16)),
        coded([1, 4, 2], **bpm(0x3D, 0x1F, 0x37), **shifts((0, 9, 9)), **dynamic_chirps("0x0")),
        coded([1, 4, 2], **dynamic_shifts((8, 8, 8), segment=1)),
        CFG + "bpmCfg -1 0 0 1\nbpmCfgAdvanced 0 2 0\ntxPhaseShiftCfg -1 0 0 0",
    ],
    ids=["empty", "zeros", "idle transmitters", "other chirps", "cfg"],
)
def test_entries_that_code_nothing_change_nothing(tmp_path, config):
    assert (numbers(capture(tmp_path, STREAM, config)) == ON_BOARD).all()


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (coded([1, 1], **bpm(0, 3)), "binary phase code"),
        (coded([7, 7, 7], **bpm(0, 0xC, 0x30)), "binary phase code"),
        (coded([5, 5], **shifts((0, 0, 0), (0, 0, 32))), "phase shifters"),
        (coded([1, 4], **shifts((0, 0, 0), (0, 0, 16))), "phase shifters"),
        (coded([7] * 4, **dynamic_shifts(*[(0, 16 * n, 32 * n % 64) for n in range(4)])), "DDM"),
        (coded([1, 4, 2], **dynamic_chirps("0x10000")), "rlDynChirpCfgs"),
        (CFG.replace("40 0 0 30", f"40 0 {16 << 10} 30"), "phase shifters"),
        (TWO_AT_ONCE + "ddmPhaseShiftAntOrder 0 2 3 1", "ddmphaseshiftantorder"),
    ],
    ids=lambda value: value[:20],
)
def test_other_phase_codes_are_refused(tmp_path, config, cause):
    with pytest.raises(CogradarError, match=cause):
        capture(tmp_path, STREAM, config)


def real_chirps(frequencies_hz, times_s, paths_m, scene):
    """[loops, slots, paths, samples]. Each path is the sum of two antennas' positions."""
    total = 10 * noise(np.random.default_rng(0), *times_s.shape, len(paths_m), len(frequencies_hz))
    for range_m, speed, *direction, amplitude in scene:
        az, el = np.radians(direction)
        nearer = paths_m @ [np.cos(el) * np.cos(az), np.cos(el) * np.sin(az), np.sin(el)]
        there_and_back = 2 * (range_m + speed * (times_s - times_s.mean()))[..., None] - nearer
        total += amplitude * np.exp(2j * np.pi * there_and_back[..., None] / LIGHT * frequencies_hz)
    return total.real.round()


LOW_POWER = """sensorStop 0
channelCfg 7 3 0
chirpComnCfg 16 0 0 128 4 28 0
chirpTimingCfg 6 32 0 40 60.5
frameCfg 2 0 200 32 100 0
antGeometryCfg 0 0 1 1 0 2 0 1 1 2 0 3 2.418 2.418
compRangeBiasAndRxChanPhase 0.0 1 0 -1 0 1 0 -1 0 1 0 -1 0
adcDataSource 0 C:/ti/adc_data_0001.bin
adcLogging 1
sensorStart 0 0 0 0
"""
ROOM = [LEAKAGE, (4.2, 3.0, 70, 10, 100)]


def l6432(code, slot_us=34, loop_us=200):
    """One frame of an IWRL6432BOOST: [32, 2, 3, 128]."""
    places = -2.418e-3 * np.array(
        [[0, 0, 0], [1, 0, 1], [2, 0, 0], [1, 0, 0], [2, 0, 1], [3, 0, 0]]
    )
    times_s = 1e-6 * (loop_us * np.arange(32)[:, None] + [0, slot_us])
    each = real_chirps(60.5e9 + 40e12 * (32 + np.arange(128)) / 6.25e6, times_s, places, ROOM)
    each = (each * np.array([1, -1] * 3)[:, None]).reshape(32, 2, 2, 3, 128)
    return np.einsum("kt,mktrs->mkrs", code, each).astype("<i2")


def low_power(folder, data, cfg=LOW_POWER, **more):
    (folder / "a.bin").write_bytes(data)
    (folder / "a.cfg").write_text(cfg)
    return read_cubes(folder / "a.bin", chirps=folder / "a.cfg", decode_bpm=True, **more)


@pytest.mark.parametrize(
    ("pattern", "frame", "slot_us", "loop_us"),
    [
        (4, "2 0 200 32", 34, 200),
        (1, "2 0 200 32", 34, 200),
        (1, "2 2 200 32", 68, 200),
        (4, "64 0 2500 1", 34, 68),
        (1, "64 0 2500 1", 34, 68),
        (1, "1 0 100 64", 100, 200),
    ],
)
def test_a_low_power_cfg_gives_the_scene(tmp_path, pattern, frame, slot_us, loop_us):
    sent = l6432([[1, 1], [1, -1]] if pattern == 4 else np.eye(2), slot_us, loop_us)
    cfg = LOW_POWER.replace("128 4", f"128 {pattern}").replace("2 0 200 32", frame)
    is_the_target(decided(low_power(tmp_path, sent.tobytes(), cfg)), elevation=10)


def over_rdif(samples, mode):
    """Four pins send 12 bits in three cycles, and the DCA1000 makes a word of each pin's 12."""
    bits = samples.swapaxes(-1, -2).reshape(-1, 1) >> np.arange(12) & 1
    cycles = bits.reshape(-1, 3, 4)[:, :: -1 if mode >= 2 else 1, :: -1 if mode % 2 else 1]
    return (2 ** np.arange(11, -1, -1) @ cycles.reshape(-1, 12, 4)).astype("<u2").tobytes()


def test_each_way_of_saving_a_low_power_chips_samples(tmp_path):
    sent, cfg = l6432(np.eye(2), 34, 68), LOW_POWER.replace("4 28", "1 28")
    cfg = cfg.replace("2 0 200 32", "64 0 2500 1")
    forms = [over_rdif(sent, mode) for mode in range(4)] + [sent.swapaxes(2, 3).tobytes()]
    for data in [*forms, reordered(forms[2], 4), sent.tobytes()]:
        assert (low_power(tmp_path, data, cfg)[0] == sent).all()
    bare = "\n".join(line for line in cfg.splitlines() if not line.startswith(("ant", "comp")))
    with pytest.raises(CogradarError, match="nothing describes the array"):
        low_power(tmp_path, sent.tobytes(), bare)
    frames = low_power(tmp_path, sent.tobytes(), bare, board="IWRL6432BOOST")
    is_the_target(decided(frames), elevation=10)


@pytest.mark.parametrize(
    "geometry",
    [
        "antGeometryBoard xWRL6844EVM",
        "antGeometryTX 2 2 2 0 0 0 0 2\nantGeometryRx 1 0 0 0 0 1 1 1\nantGeometryDist 2.54 2.54\n"
        "compRangeBiasAndRxChanPhase 0" + (" -1 0" * 4 + " 1 0" * 4) * 2,
    ],
)
def test_an_xwrl6844_has_twice_the_clock_and_tis_own_virtual_array(tmp_path, geometry):
    (cfg := tmp_path / "a.cfg").write_text(
        "channelCfg 153 255 0\nchirpComnCfg 8 0 0 256 1 13.1 3\nchirpTimingCfg 6 63 0 160 58\n"
        f"frameCfg 64 0 1358 1 100 0\n{geometry}"
    )
    keys = json.loads(cli("config", "--chirps", cfg))
    assert (keys["waveform"]["sample_rate_hz"], keys["waveform"]["chirps"]) == (25e6, 16)
    sums = (
        np.array(keys["transmit"]["array"]["positions_m"])[:, None] + keys["array"]["positions_m"]
    )
    rows_and_columns = "32 22 23 33 30 20 21 31 10 00 01 11 12 02 03 13"
    steps = (sums.reshape(16, 3)[:, ::-2] / -2.54e-3).round().astype(int)
    assert " ".join(f"{row}{column}" for row, column in steps) == rows_and_columns
    assert [re for re, _ in keys["transmit"]["calibration"]][::4] == [-1, 1, -1, 1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("chirpTimingCfg", "% chirpTimingCfg", "lacks chirpTimingCfg, as MMWAVE-L-SDK"),
        ("2 0 200 32", "8 0 400 8", "8 bursts of 8 chirps"),
        ("2 0 200 32", "2 0 50 32", "longer than their period"),
        ("128 4", "128 2", "MIMO pattern 2"),
        ("channelCfg 7 3", "channelCfg 7 2", "binary phase code"),
        ("adcLogging 1", "adcLogging 1 1", "side data"),
        ("1 2 0 3", "1 2 0 4", "antGeometryCfg is not the sums"),
    ],
)
def test_a_low_power_cfg_that_cannot_be_read_names_the_cause(tmp_path, old, new, cause):
    with pytest.raises(CogradarError, match=cause):
        low_power(tmp_path, l6432(np.eye(2)).tobytes(), LOW_POWER.replace(old, new))


SHAPE = {
    "chirp_repetition_time_s": 2e-4,
    "end_frequency_Hz": 61_500_000_000,
    "frame_repetition_time_s": 0.1,
    "mimo_mode": "off",
    "num_chirps_per_frame": 64,
    "num_samples_per_chirp": 64,
    "rx_antennas": [1, 2, 3],
    "sample_rate_Hz": 2_000_000,
    "start_frequency_Hz": 60_500_000_000,
    "tx_antennas": [1],
}
TR13C = -2.5e-3 * np.array([[1, 0, 0], [0, 0, 1], [0, 0, 0]])


def bgt60(places=TR13C, slots_us=(0,)):
    """[64, slots, paths, 64], in unsigned words. The ramp starts 3.1125 µs before the samples."""
    frequencies_hz = 60.5e9 + 1e9 * (3.1125 + np.arange(64) / 2) / 35.1125
    times_s = 1e-6 * (200 * np.arange(64)[:, None] + slots_us)
    return (real_chirps(frequencies_hz, times_s, places, ROOM) + 2060).astype("u2")


def infineon(folder, samples=None, config=None, chip="BGT60TR13C", **keys):
    (folder := folder / "RadarIfxAvian_00").mkdir(parents=True, exist_ok=True)
    frame = bgt60()[:, 0].swapaxes(0, 1)
    np.save(folder / "radar.npy", np.array([frame] * 3) if samples is None else samples)
    config = config or {"device_config": {"fmcw_single_shape": SHAPE | keys}}
    (folder / "config.json").write_text(json.dumps(config))
    if chip:
        (folder / "meta.json").write_text(json.dumps({"description": f"{chip} FMCW Radar Sensor"}))
    return folder


@pytest.mark.parametrize(
    "names", [[".."], ["."], ["radar.npy"], ["config.json"], ["config.json", "radar.npy"]]
)
def test_an_infineon_recording_by_any_of_its_names(tmp_path, names):
    paths = [(infineon(tmp_path) / name).resolve() for name in names]
    is_the_target(cli("analyze", *paths, "--json"), elevation=10)
    assert len(read_cubes(paths[0])) == 3


def test_infineons_older_and_newer_configs(tmp_path):
    renamed = {k.replace("start_", "lower_").replace("end_", "upper_"): SHAPE[k] for k in SHAPE}
    chirp = {key: SHAPE[key] for key in SHAPE if key.endswith("Hz")}
    chirp |= {"type": "chirp", "num_samples": 64, "rx_mask": 7, "tx_mask": 1}
    loop = {"num_repetitions": 64, "repetition_time_s": 2e-4, "sequence": [chirp]}
    for config in (
        {"device_config": {"fmcw_single_shape": renamed}},
        {"sequence": [{"repetition_time_s": 0.1, "sequence": [loop]}]},
    ):
        is_the_target(decided(read_cubes(infineon(tmp_path, None, config, None))), elevation=10)


def test_infineons_sdk_gives_this_sweep_for_cells_of_25_mm(tmp_path):
    sweep = {"start_frequency_Hz": 57_569_828_864, "end_frequency_Hz": 63_930_171_392}
    folder = infineon(tmp_path, num_samples_per_chirp=128, sample_rate_Hz=2_500_000, **sweep)
    waveform = json.loads(cli("config", "--radar", folder / "config.json"))["waveform"]
    assert LIGHT / (2 * waveform["slope_hz_per_s"] * 128 / 2.5e6) == approx(0.025, rel=1e-5)


def test_infineons_two_transmitters_fire_back_to_back(tmp_path):
    places = np.outer(np.arange(8), [2.5e-3, 0, 0])
    both = bgt60(places, (0, 39.7))
    frame = np.hstack([both[:, 0, :4], both[:, 1, 4:]]).swapaxes(0, 1)
    keys = {"mimo_mode": "tdm", "rx_antennas": [1, 2, 3, 4], "tx_antennas": [1, 2]}
    folder = infineon(tmp_path, frame[None], chip="BGT60ATR24C", **keys)
    with pytest.raises(CogradarError, match="nothing describes the array"):
        cli("analyze", folder)
    flags = ["--array", "ula:4:2.5", "--transmit", "ula:2:10", "--units", "mm", "--json"]
    is_the_target(cli("analyze", folder, *flags), azimuth=70.3)


def test_an_infineon_recording_that_cannot_be_read_names_the_cause(tmp_path):
    with pytest.raises(CogradarError, match=r"a folder, and holds no radar\.npy"):
        read_cubes(tmp_path)
    with pytest.raises(CogradarError, match="must rise"):
        read_cubes(infineon(tmp_path, start_frequency_Hz=62e9))
    with pytest.raises(CogradarError, match="of the kind doppler_ltr11"):
        read_cubes(infineon(tmp_path, config={"device_config": {"doppler_ltr11": {}}}))
    with pytest.raises(CogradarError, match=r"32 chirps .* \(3, 3, 64, 64\)"):
        read_cubes(infineon(tmp_path, num_chirps_per_frame=32))
    infineon(tmp_path).rename(tmp_path / "RadarIfxAvian_01")
    infineon(tmp_path)
    with pytest.raises(CogradarError, match="RadarIfxAvian_00, RadarIfxAvian_01; name one"):
        read_cubes(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "what"),
    [
        ("run.setup.json", b'{"captureHardware": "DCA1000", "DCA1000Config": {}}', "setup file"),
        ("cf.json", b'{"DCA1000Config": {"lvdsMode": 2}}', "DCA1000's recorder"),
        ("run.lua", b"ar1.ChanNAdcConfig(1, 1, 0, 1, 1, 1, 1, 2, 1, 0)", "Lua script"),
        ("run.txt", b"02-Jan-2021 10:00:00: API:ProfileConfig,0,1435384036,10000,", "a log"),
        ("adc_data_Raw_LogFile.csv", b"Start record configuration :", "a log"),
        ("run.cfg", CFG.encode("utf-16"), "UTF-16"),
        ("run.mmwave.json", studio_json(2).encode("utf-16"), "UTF-16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("flag", [[], ["--chirps"], ["--radar"]])
def test_what_lies_beside_a_capture_is_named(tmp_path, name, content, what, flag):
    (tmp_path / "a.bin").write_bytes(STREAM)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CogradarError, match=f"{name}: it is .*{what}"):
        cli("analyze", tmp_path / "a.bin", *flag, tmp_path / name)


@pytest.mark.parametrize(
    ("receivers", "chirps", "flags"),
    [(1, 1, []), (1, 10, []), (1, 2, ["--board", "iwr1443"]), (4, 2, ["--board", "awr1642"])],
)
def test_level_sensing_and_vital_signs_give_the_range(tmp_path, receivers, chirps, flags):
    scene = [LEAKAGE, (4.2, 0, 70, 0, 100)]
    sent = cubes(3, scene, (BOOST[0][:1], BOOST[1][:receivers]), chirps)
    cfg = CFG.replace("0 2 16", f"0 0 {chirps}").replace("15 7", f"{2**receivers - 1} 1")
    capture(tmp_path, reordered(on_lanes(sent), 2), cfg)
    files = [tmp_path / "adc_data.bin", tmp_path / "a.cfg", *flags]
    (target,) = cli("analyze", *files, "--plot", tmp_path / "a.png", "--json")["targets"]
    assert target["range_m"] == approx(4.2, abs=0.02)
    assert receivers == 1 or target["azimuth_deg"] == approx(70, abs=1)
    printed = cli("replay", *files, "--csv", tmp_path / "a.csv", "--report", tmp_path / "a.html")
    assert ("azimuth" in printed) == (receivers > 1)
    rows = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    assert rows["full_range_m"] == approx([4.2] * 3, abs=0.02)


@pytest.mark.parametrize("chip", ["BGT60UTR11AIP", "BGT60TR13C"])
def test_one_of_infineons_receivers_gives_range_and_speed(tmp_path, chip):
    folder = infineon(tmp_path, bgt60()[None, None, :, 0, 0], chip=chip, rx_antennas=[1])
    (target,) = cli("analyze", folder, "--json")["targets"]
    assert (target["range_m"], target["range_rate_m_s"]) == approx((4.2, 3), abs=0.02)
