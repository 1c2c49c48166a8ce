"""Cubes through every route and encoding."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import msgpack
import numpy as np
import pytest
from pytest import approx

from cogradar import Decision, Radar, Scan
from cogradar.messages import wire
from cogradar.messages.waveforms import MAX_CUBE_SAMPLES
from cogradar_service.costs import memory_values
from cogradar_service.settings import Settings
from cogradar_simulator import FrontEnd, InProcess, RadarClient, Scenario, ServiceError, play
from cogradar_simulator.load import Load

WAVEFORM = {"kind": "fmcw", "carrier_hz": 77e9, "slope_hz_per_s": 30e12, "sample_rate_hz": 10e6}
WAVEFORM |= {"samples": 64, "chirps": 16, "chirp_period_s": 60e-6}
TRANSMIT = {"array": {"kind": "ula", "elements": 3, "spacing_wavelengths": 3}, "subarray_size": 2}
MIMO = {"array": {"kind": "ula", "elements": 6}, "subarray_size": 4, "task": {"kind": "doa"}}
MIMO |= {"transmit": TRANSMIT, "waveform": WAVEFORM}
TARGET = {"position_m": [0, 20], "velocity_m_s": [0, 3], "snr_db": 30}
SCENE = Scenario.parse({"radar": MIMO, "targets": [TARGET], "scans": 8})


@pytest.fixture
def http(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=300) as client:
        yield client
        client.delete("/v1/radars/cubes")


@pytest.fixture(scope="module")
def words():
    """A full frame as int16, with the transmitters that fired it."""
    command = Radar(MIMO).next
    cube = FrontEnd(SCENE).scan(0, command.elements, command.transmitters)[0].cube
    pairs = np.stack([cube.real, cube.imag], axis=-1)
    return (pairs * 2000 / np.abs(pairs).max()).round().astype("<i2")


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def place(decision):
    (target,) = decision.targets
    return target.azimuth_deg, target.range_m, target.range_rate_m_s


def test_every_encoding_gives_the_librarys_answer(http, words):
    expected = place(Radar(MIMO).step(words))
    assert expected == approx((90, 20, 3), abs=0.2)
    floats = words.astype("<f4").view("<c8")[..., 0]
    scans = {"cube": words.tobytes(), "sample_type": "ci16"}, {"cube": floats.tobytes()}
    text = {"cube": words.tolist()}
    for path, body, kind in [
        *(("radars/cubes/scans", msgpack.packb(scan), wire.MSGPACK) for scan in scans),
        ("radars/cubes/scans", npy(words), wire.NPY),
        ("radars/cubes/scans", npy(np.asfortranarray(floats)), wire.NPY),
        ("radars/cubes/scans", json.dumps(text), wire.JSON),
        ("analyze", msgpack.packb({"config": MIMO, "scan": scans[0]}), wire.MSGPACK),
        ("analyze", json.dumps({"config": MIMO, "scan": text}), wire.JSON),
    ]:
        http.put("/v1/radars/cubes", json=MIMO).raise_for_status()
        reply = http.post(f"/v1/{path}", content=body, headers={"content-type": kind})
        decision = Decision.model_validate_json(reply.raise_for_status().content)
        assert place(decision) == approx(expected, abs=1e-3)
        assert decision.model_dump(mode="json") == reply.json()


def test_int16_travels_as_int16(words):
    assert len(wire.encode_msgpack(Scan.of(words))) < words.nbytes + 100
    assert Settings().max_message_bytes > 4 * MAX_CUBE_SAMPLES + 10_000


@pytest.mark.parametrize("transport", ["ws", "rest"])
def test_a_run_through_the_service_matches_one_in_process(url, transport):
    with RadarClient("cubes", url, transport) as client:
        served = [record.decision for record in play(SCENE, client)]
        client.delete()
    for remote, local in zip(served, play(SCENE, InProcess()), strict=True):
        assert remote.next.transmitters == local.decision.next.transmitters
        assert place(remote) == approx(place(local.decision), abs=1e-3)
    assert len(served[-1].transmitters) == 2


def test_the_client_names_the_commanded_antennas_to_a_radar_that_was_forgotten(http, url, words):
    with RadarClient("cubes", url) as client:
        client.configure(MIMO)
        command = client.step(words).next
        http.delete("/v1/radars/cubes")
        decision = client.step(
            FrontEnd(SCENE).scan(1, command.elements, command.transmitters)[0].cube
        )
    assert (decision.transmitters, decision.elements) == (command.transmitters, command.elements)
    assert place(decision) == approx((90, 20, 3), abs=0.5)


def test_a_transposed_cube_is_refused_though_it_travels_as_bytes(url, words):
    with RadarClient("cubes", url) as client:
        client.configure(MIMO)
        with pytest.raises(ServiceError, match="transpose it"):
            client.step(words.swapaxes(0, 3))
        client.delete()


def test_a_cube_past_the_limit_is_refused(http):
    larger = MIMO | {"waveform": WAVEFORM | {"chirps": 8192}}
    assert f"{MAX_CUBE_SAMPLES:,}" in http.put("/v1/radars/cubes", json=larger).text
    http.put("/v1/radars/cubes", json=MIMO)
    body, kind = npy(np.zeros((8192, 3, 6, 64), np.int8)), {"content-type": wire.NPY}
    reply = http.post("/v1/radars/cubes/scans", content=body, headers=kind)
    assert (reply.status_code, f"{MAX_CUBE_SAMPLES:,}" in reply.text) == (422, True)


def test_a_cube_is_costed_by_its_size(words):
    small, large = Radar(MIMO), Radar(MIMO | {"waveform": WAVEFORM | {"chirps": 4096}})
    assert large.longest_step_s(Scan.of(words)) > 5 * small.longest_step_s(Scan.of(words))
    assert memory_values(large) - memory_values(small) == (4096 - 16) * 3 * 6 * 64


@pytest.mark.parametrize("transport", ["ws", "rest"])
def test_bench_loads_a_service_with_cubes(url, transport):
    result = Load(SCENE, 2, 50, 0.4, transport).run(url)
    assert (result.lost, result.latencies["all"].scans) == (0, 40)
    assert result.latencies["subarray"].scans > result.latencies["full"].scans > 2


def test_the_example_finds_its_target(url):
    example = Path(__file__).parents[2] / "examples/cube_front_end.py"
    lines = subprocess.check_output([sys.executable, example, url], text=True).splitlines()
    assert len(lines) == 6
    for frame, line in enumerate(lines):
        found = [float(each) for each in re.findall(r"\d+\.\d+", line)]
        assert found == approx([100, 20 + 0.2 * frame, 4], abs=0.3)
