import json
import struct

import h5py
import numpy as np
import pytest
from pytest import approx
from scipy.io import savemat

from captures import (
    BOOST,
    CFG,
    CUBES,
    LEAKAGE,
    ON_BOARD,
    PACKETS,
    RADAR,
    SCENE,
    STREAM,
    WAVEFORM,
    capture,
    cubes,
    is_the_target,
    numbers,
    on_lanes,
    studio_json,
)
from cogradar import CogradarError
from cogradar_recordings import read_cubes
from cogradar_recordings.hints import Hints
from cogradar_recordings.recording import Recording
from measured import FOLDER
from programs import cli
from scenes import line, noise, samples, wave


def pairs(values, dtype="<i2"):
    return np.stack([values.real, values.imag], -1).astype("i4").astype(dtype)


FORMS = {
    "as a converter gives them": CUBES,
    "MATLAB's order": CUBES.T,
    "virtual channels": CUBES.reshape(3, 16, 12, 64),
    "chirps of all transmitters": CUBES.reshape(3, 48, 4, 64).transpose(3, 1, 2, 0),
    "one run of chirps": CUBES.reshape(-1, 4, 64),
    "readDCA1000": np.moveaxis(CUBES, 3, 0).reshape(4, -1),
    "int16 pairs": pairs(CUBES),
    "unsigned pairs": pairs(CUBES, "<u2"),
    "unsigned words as complex": pairs(CUBES, "<u2") @ [1, 1j],
    "unsigned 12-bit words": pairs(CUBES) % 4096,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_arrangement_of_an_array_gives_the_same_cubes(tmp_path, form):
    np.save(path := tmp_path / "a.npy", FORMS[form])
    assert (numbers(read_cubes(path, RADAR)) == CUBES).all()


def test_cubes_in_matlab_files_and_bare_ones(tmp_path):
    savemat(tmp_path / "a.mat", {"adc": CUBES[0].transpose(3, 0, 2, 1), "fs": 2e6})
    assert (numbers(read_cubes(tmp_path / "a.mat", RADAR)) == CUBES[:1]).all()
    with h5py.File(path := tmp_path / "b.mat", "w", userblock_size=512) as file:
        file["adc"] = np.rec.fromarrays([CUBES.real, CUBES.imag], names="real,imag")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    assert (numbers(read_cubes(path, RADAR)) == CUBES).all()
    CUBES.astype("c8").tofile(path := tmp_path / "a.bin")
    assert (numbers(read_cubes(path, RADAR, sample_type="cf32")) == CUBES).all()


def test_real_samples_and_an_offset(tmp_path):
    np.save(path := tmp_path / "a.npy", (CUBES.real + 2048).astype("u2"))
    assert numbers(read_cubes(path, RADAR)) == approx(CUBES.real - CUBES[0].real.mean(), abs=0.01)


def test_equal_lengths_are_settled_by_the_clutter_or_by_axes(tmp_path):
    square, path = cubes(1, chirps=64), tmp_path / "a.npy"
    radar = RADAR | {"waveform": WAVEFORM | {"chirps": 64}}
    for order in ((0, 1, 2), (2, 1, 0), (1, 2, 0)):
        np.save(path, square.reshape(64, 12, 64).transpose(order))
        assert (numbers(read_cubes(path, radar)) == square).all()
    np.save(path, (moving := cubes(1, SCENE[1:], chirps=64))[0].transpose(1, 2, 3, 0))
    with pytest.raises(CogradarError, match="more than one way; pass --axes 'transmitters,rec"):
        read_cubes(path, radar)
    assert (numbers(read_cubes(path, radar, axes="TX, RX, samples, chirps")) == moving).all()


def test_an_array_that_does_not_fit_or_is_swapped_names_the_cause(tmp_path):
    np.save(path := tmp_path / "a.npy", CUBES[0, :, :2])
    with pytest.raises(CogradarError, match=r"16 chirps × 3 transmitters .* \(16, 2, 4, 64\)"):
        read_cubes(path, RADAR)
    np.save(path, pairs(CUBES)[..., ::-1])
    with pytest.raises(CogradarError, match=r"I and Q look swapped.*--iq-order qi"):
        read_cubes(path, RADAR)
    assert (numbers(read_cubes(path, RADAR, iq_order="qi")) == CUBES).all()


@pytest.mark.parametrize(
    "scene", [SCENE, SCENE[1:], [(4.2, 0, 70, 0, 5)], [(2, 0, 50, 0, 90), (4, 0, 120, 0, 70)]]
)
@pytest.mark.parametrize("shape", [(32, 3, 4, 64), (32, 12, 64)])
def test_a_cube_without_its_waveform_is_refused(tmp_path, scene, shape):
    np.save(path := tmp_path / "a.npy", cubes(1, scene, chirps=32).reshape(shape))
    with pytest.raises(CogradarError, match="needs its waveform"):
        cli("analyze", path, "--array", "ula:12")


@pytest.mark.parametrize("cycles", [0.0, 0.002, 0.0712, -0.33])
def test_a_carrier_cut_into_scans_is_not_taken_for_a_cube(tmp_path, rng, cycles):
    run = samples(rng, line(8), [(60, 20)], 1) * np.exp(2j * np.pi * cycles * np.arange(3000))
    np.save(
        path := tmp_path / "a.npy", (run + noise(rng, 8, 3000)).reshape(8, 30, 100).swapaxes(0, 1)
    )
    assert cli("analyze", path, "--array", "ula:8", "--json")["status"] == "ok"


@pytest.mark.parametrize("signal", ["pilot", "tone in packets", "constant"])
def test_signals_that_repeat_in_other_ways_are_not_taken_for_a_cube(tmp_path, rng, signal):
    for _ in range(20):
        phases, pilot = np.exp(2j * np.pi * rng.random((40, 1))), noise(rng, 1, 32)
        tone = phases * np.exp(2j * np.pi * rng.random() * np.arange(32))
        waves = {"pilot": np.ones((40, 1)) * pilot, "tone in packets": tone, "constant": phases}
        scans = 10 * wave(line(8), 60)[:, None] * waves[signal][:, None] + noise(rng, 40, 8, 32)
        np.save(path := tmp_path / "a.npy", scans)
        assert Recording(path, 8, Hints()).scans == 40


def test_a_cfg_gives_the_waveform_and_the_firing_order(tmp_path):
    frames = capture(tmp_path)
    assert frames.config.waveform.model_dump(exclude={"range_bias_m"}) == approx(WAVEFORM)
    assert (frames.transmitters, frames.config.scan_period_s) == ([0, 2, 1], 0.05)
    assert (numbers(frames) == ON_BOARD).all()


@pytest.mark.parametrize("lanes", [2, 4])
@pytest.mark.parametrize("swap", [0, 1])
def test_each_layout_is_read_and_the_wrong_config_is_noticed(tmp_path, lanes, swap):
    data = on_lanes(ON_BOARD, lanes, swap)
    cfg = CFG.replace("-1 0 1 1 1", f"0 {swap} {int(lanes == 2)} 1")
    for chirps in (cfg, studio_json(lanes, swap)):
        assert (numbers(capture(tmp_path, data, chirps)) == ON_BOARD).all()
    with pytest.raises(CogradarError, match=f"pass --lanes {lanes}"):
        capture(tmp_path, data, studio_json(6 - lanes, swap))
    with pytest.raises(CogradarError, match=f"Pass --iq-order {'qi' if swap else 'iq'}"):
        capture(tmp_path, data, studio_json(lanes, 1 - swap))
    flags = {"lanes": lanes, "iq_order": "qi" if swap else "iq"}
    assert (numbers(capture(tmp_path, data, studio_json(6 - lanes), **flags)) == ON_BOARD).all()


def test_fewer_receivers_fewer_bits_and_no_q(tmp_path):
    two = ON_BOARD[..., [0, 3], :]
    for lanes in (2, 4):
        frames = capture(tmp_path, on_lanes(two, lanes, False), studio_json(lanes, receivers="0x9"))
        assert (numbers(frames) == two).all()
        assert frames.config.array.positions()[:, 0] == approx([0, -1.5])
    unextended = (np.frombuffer(STREAM, "<u2") % 4096).tobytes()
    assert (numbers(capture(tmp_path, unextended, studio_json(2, 1, bits=0))) == ON_BOARD).all()
    for lanes, words in ((2, ON_BOARD.real), (4, ON_BOARD.real.swapaxes(3, 4))):
        frames = capture(tmp_path, words.astype("<i2").tobytes(), studio_json(lanes, form=0))
        assert (numbers(frames) == ON_BOARD.real).all()


def test_a_size_that_does_not_fit_the_config(tmp_path):
    with pytest.raises(CogradarError, match=r"are 2.9\d+ frames. .* 49,152 bytes.*--whole-frames"):
        capture(tmp_path, STREAM[:-1456])
    assert (numbers(capture(tmp_path, STREAM[:-1456], whole_frames=True)) == ON_BOARD[:2]).all()
    with pytest.raises(CogradarError, match="are 6 frames, and not the config's 3"):
        capture(tmp_path, STREAM, studio_json(2, 1, "0x3"))
    with pytest.raises(CogradarError, match="the file is cut"):
        capture(tmp_path, STREAM[:9000], whole_frames=True)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("frameCfg", "% frameCfg", "lacks frameCfg"),
        ("OutputMode 1", "OutputMode 3", "advanced frames"),
        ("sensorStart", "bpmCfg -1 1 0 2", "bpmCfg does not name two chirps"),
        ("0 0 0 0 4", "0 0 0 0 5", "fire together"),
        ("0 0 0 0 2", "0 0 0 0 1", "equal turns"),
        ("2 2 0 0", "2 2 0 0.5", "differ in frequency"),
        ("chirpCfg 2 2", "chirpCfg 3 3", "chirp 2, which has no definition"),
        ("lvdsStreamCfg -1 0", "lvdsStreamCfg -1 1", "headers"),
        ("0 77 20", "0 77,0 20", "line 8: .*77,0"),
        ("0 77 20", "0 60 20", "at 60.65 GHz, and --board AWR1843BOOST works from 76"),
        ("0 0 0 0 2", "0 0 0 0 8", "TX4, and this board has none"),
    ],
)
def test_a_cfg_that_cannot_be_read_names_the_cause(tmp_path, old, new, cause):
    with pytest.raises(CogradarError, match=cause):
        capture(tmp_path, STREAM, CFG.replace(old, new))


def in_ethernet(packet, port=4098):
    udp = struct.pack(">HHHH", 1024, port, 8 + len(packet), 0) + packet
    return bytes(12) + b"\x08\x00\x45" + bytes(8) + b"\x11" + bytes(10) + udp


def pcap(packets):
    frames = [in_ethernet(bytes(18), 4096), *map(in_ethernet, packets)]
    records = [struct.pack("<4I", 0, 0, len(each), len(each)) + each for each in frames]
    return struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1) + b"".join(records)


def pcapng(packets):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    blocks = [block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))]
    blocks += [block(1, struct.pack("<HHI", 1, 0, 0))]
    frames = map(in_ethernet, packets)
    blocks += [block(6, struct.pack("<5I", 0, 0, 0, len(f), len(f)) + f) for f in frames]
    return b"".join(blocks)


SAVED = {
    "pcap": pcap,
    "pcapng": pcapng,
    "socket": b"".join,
    "studio": lambda packets: b"".join(
        each[:4] + struct.pack("<I", len(each) - 10) + each[4:] for each in packets
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_packets_are_put_in_order_and_a_frame_that_lost_one_is_skipped(tmp_path, form):
    shuffled = [*PACKETS[:5], PACKETS[6], PACKETS[5], PACKETS[5], *PACKETS[7:]]
    assert (numbers(capture(tmp_path, SAVED[form](shuffled))) == ON_BOARD).all()
    frames = capture(tmp_path, SAVED[form](PACKETS[:50] + PACKETS[52:]))
    first, lost, last = frames
    assert (lost, "2 packets lost" in str(frames)) == (None, True)
    assert (numbers([first, last]) == ON_BOARD[::2]).all()
    assert (numbers(capture(tmp_path, SAVED[form](PACKETS[9:]))) == ON_BOARD[1:]).all()
    with pytest.raises(CogradarError, match="more than one run"):
        capture(tmp_path, SAVED[form](PACKETS[:40] + PACKETS))


def test_a_capture_in_several_files_with_a_zero_filled_packet_replays(tmp_path):
    data = bytearray(on_lanes(cubes(6, antennas=BOOST)))
    data[70 * 1456 : 71 * 1456] = bytes(1456)
    (tmp_path / "adc_Raw_0.bin").write_bytes(data[:100_000])
    (tmp_path / "adc_Raw_1.bin").write_bytes(data[100_000:])
    (tmp_path / "a.cfg").write_text(CFG)
    command = ["replay", *sorted(tmp_path.iterdir()), "--board", "iwr1843"]
    result = cli(*command, "--report", page := tmp_path / "a.html", "--json")
    assert (result["scans"], result["first_skipped"], result["both_answered"]) == (6, [2], 4)
    assert result["p95_difference_deg"] < 1
    assert "lost packets or NaN: 1 (numbers 2)" in page.read_text()


def test_analyze_gives_range_speed_and_both_angles_and_draws_them(tmp_path):
    capture(tmp_path)
    command = ["analyze", tmp_path / "adc_data.bin", "--chirps", tmp_path / "a.cfg"]
    with pytest.raises(CogradarError, match="--board"):
        cli(*command)
    command += ["--board", "awr1843boost"]
    is_the_target(cli(*command, "--json"), elevation=10)
    printed = cli(*command, "--plot", tmp_path / "a.png", "--report", tmp_path / "a.html")
    assert " 4.20" in printed
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "Range rate" in (tmp_path / "a.html").read_text()


def test_a_config_of_antennas_takes_its_waveform_from_the_chirps_and_replays_remotely(
    tmp_path, url
):
    (tmp_path / "a.bin").write_bytes(on_lanes(cubes(antennas=(line(3, 2)[[0, 2, 1]], line(4)))))
    (tmp_path / "a.cfg").write_text(CFG)
    (radar := tmp_path / "radar.json").write_text(json.dumps(RADAR | {"waveform": None}))
    files = [tmp_path / "a.bin", tmp_path / "a.cfg", "--radar", radar]
    is_the_target(cli("analyze", *files, "--json"))
    cli("replay", *files, "--url", url, "--csv", tmp_path / "a.csv")
    rows = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    assert rows["range_m"] == approx([4.2, 4.35, 4.5], abs=0.01)
    assert rows["full_range_rate_m_s"] == approx([3, 3, 3], abs=0.02)


# The virtual array and its signs, as antGeometry0, antGeometry1 and antPhaseRot in TI's configs.
TI_CONFIGS = {
    "IWR6843ISK": ("0 1 2 3 2 3 4 5 4 5 6 7", "1 1 1 1 0 0 0 0 1 1 1 1", [1, 1, 1, 1], 2.5),
    "IWR6843ISK-ODS": ("0 0 1 1 2 2 3 3 2 2 3 3", "0 1 1 0 0 1 1 0 2 3 3 2", [1, -1, -1, 1], 2.426),
    "iwr6843aopevm": ("1 1 0 0 3 3 2 2 1 1 0 0", "1 0 1 0 3 2 3 2 3 2 3 2", [1, -1, 1, -1], 2.5),
}


@pytest.mark.parametrize("board", TI_CONFIGS)
def test_a_board_has_the_virtual_array_of_tis_own_configs(tmp_path, board):
    (cfg := tmp_path / "a.cfg").write_text(CFG.replace("0 77 20", "0 60 20"))
    keys = json.loads(cli("config", "--chirps", cfg, "--board", board))
    sums = (
        np.array(keys["transmit"]["array"]["positions_m"])[:, None] + keys["array"]["positions_m"]
    )
    *steps, signs, step_mm = TI_CONFIGS[board]
    expected = -step_mm / 1e3 * np.array([each.split() for each in steps], float).T
    assert sums.reshape(12, 3)[:, ::2] == approx(expected)
    assert [re for re, _ in keys["array"].get("calibration", [(1, 0)] * 4)] == signs


def test_a_corner_reflector_mends_the_angle_and_the_range_elsewhere(tmp_path, rng):
    errors = np.exp(0.2 * rng.normal(size=(3, 4, 1)) + 2j * np.pi * rng.random((3, 4, 1)))
    late = 0.06  # The cables' length.
    room = [LEAKAGE, (3 + late, 0, 90, 0, 60), (7, 0, 50, 0, 200)]
    capture(tmp_path, on_lanes(cubes(2, room, BOOST, errors=errors)))
    radar = [tmp_path / "adc_data.bin", "--radar", tmp_path / "a.cfg", "--board", "awr1843boost"]
    out = tmp_path / "cal.csv"
    found = cli("calibrate", *radar, "--azimuth", 90, "--range", 3, "--out", out, "--json")
    assert found["range_bias_m"] == approx(late, abs=0.003)
    capture(tmp_path, on_lanes(cubes(1, [(4.2 + late, 3, 125, -8, 100)], BOOST, errors=errors)))
    is_the_target(cli("analyze", *radar, "--calibration", out, "--json"), 125, -8)


def test_a_reflector_on_a_turntable_gives_both_manifolds(tmp_path, rng):
    mixing = [np.eye(n) + 0.2 * noise(rng, n, n) for n in (3, 4)]

    def coupled(azimuth, speed=0):
        ideal = cubes(1, [(4.2, speed, azimuth, 0, 200)], seed=azimuth)
        return np.einsum("rs,fcusn,tu->fctrn", mixing[1], ideal, mixing[0])

    np.save(path := tmp_path / "a.npy", np.vstack([coupled(az) for az in range(40, 141, 5)]))
    (radar := tmp_path / "radar.json").write_text(json.dumps(RADAR))
    out, sent = tmp_path / "m.csv", tmp_path / "m-transmit.csv"
    cli("calibrate", path, "--radar", radar, "--directions", "40..140", "--out", out)
    np.save(path, coupled(112))
    flags = ["--radar", radar, "--manifold", out, "--transmit-manifold", sent, "--json"]
    (target,) = cli("analyze", path, *flags)["targets"]
    assert target["azimuth_deg"] == approx(112, abs=0.15)


@pytest.mark.skipif(not FOLDER.is_dir(), reason="no recordings")
def test_a_real_dca1000s_packets(tmp_path):
    folder = FOLDER / "dca1000_packets"
    packets, (cfg,) = folder / "test_one_frame.pcap", folder.glob("*.cfg")
    with pytest.raises(CogradarError, match=r"16,384 bytes .* 131,072 bytes.* not this capture's"):
        read_cubes(packets, chirps=cfg, board="awr1843boost")
    fitting = cfg.read_text().replace("channelCfg 15 5", "channelCfg 1 1")
    (cfg := tmp_path / "a.cfg").write_text(fitting.replace("frameCfg 0 1", "frameCfg 0 0"))
    values = read_cubes(packets, chirps=cfg)[0].reshape(-1, 2)
    assert values[[4065, 3293, 415]].tolist() == [[223, 120], [-90, -615], [-88, 193]]


@pytest.mark.skipif(not FOLDER.is_dir(), reason="no recordings")
@pytest.mark.parametrize(
    ("name", "movers"),
    [("doppler_example_1", [(2.93, 0.58), (2.93, -0.82)]), ("simple_frame_1", [(2.0, -0.66)])],
)
def test_measured_frames_on_defaults(tmp_path, name, movers):
    text = CFG.replace("77 20 6 40 0 0 30 1 64 2000", "77.4201 30 7 62 0 0 60 1 128 2500")
    (cfg := tmp_path / "a.cfg").write_text(text.replace("frameCfg 0 2 16", "frameCfg 0 1 128"))
    path = FOLDER / "openradar_fmcw" / f"{name}.npy"
    decision = cli("analyze", path, "--chirps", cfg, "--board", "awr1843boost", "--json")
    found = [
        (t["range_m"], t["range_rate_m_s"]) for t in decision["targets"] + decision["candidates"]
    ]
    for each in [(5.22, 0), *movers]:
        assert approx(each, abs=0.07) in found
    assert min(found)[0] > 0.25
    with pytest.raises(CogradarError, match=r"waveform|no axis"):
        cli("analyze", path, "--array", "ula:8")
