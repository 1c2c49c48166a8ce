"""Long bodies, and measured manifolds through every route."""

import json

import httpx
import msgpack
import numpy as np
import pytest
from pytest import approx

from cogradar import ConfigError, Scan, ScanError
from cogradar.messages import wire
from cogradar.messages.elements import MAX_TABLE_VALUES
from cogradar_service.decoding import scan_at_once
from cogradar_simulator import Scenario
from scenes import ULA, line, samples


@pytest.fixture
def http(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=300) as client:
        yield client
        client.delete("/v1/radars/large")


def measured_line(elements, directions, spacing=0.5):
    azimuths = np.linspace(0, 180, directions)
    phases = 2 * np.pi * spacing * np.outer(range(elements), np.cos(np.radians(azimuths)))
    response = np.stack([np.cos(phases), np.sin(phases)], axis=-1).tolist()
    element = {"kind": "measured", "azimuths_deg": azimuths.tolist(), "response": response}
    return {"kind": "ula", "elements": elements, "spacing_wavelengths": spacing, "element": element}


@pytest.mark.parametrize("shape", [(3000,), (1, 3000), (2, 1, 900, 2), (4, 3, 2, 50, 2)])
@pytest.mark.parametrize("indent", [None, 2])
def test_long_json_gives_arrays_of_any_shape(rng, shape, indent):
    first, second = rng.normal(size=(2, *shape))
    sent = {"a": {"Response": first.tolist(), "elevations_deg": []}, "cube": second.tolist()}
    decoded = wire.decode_json(json.dumps(sent, indent=indent).encode())
    assert np.array_equal(decoded["a"]["Response"], first)
    assert np.array_equal(decoded["cube"], second)
    assert decoded["a"]["elevations_deg"] == []


@pytest.mark.parametrize(
    "ragged",
    [[[1, 2], [3]], [[1], [2, 3]], [[1, 2], 3], [1, [2, 3]], [[[1]], [2]], [[[[[[1]]]]]]],
)
def test_a_ragged_list_in_long_json_is_named(ragged):
    with pytest.raises(ConfigError, match="response: its lists must be of equal length"):
        wire.decode_json(json.dumps({"response": ragged}).encode().ljust(20_000), ConfigError)


def test_the_largest_table_passes_put_get_and_analyze(http, rng):
    config = ULA | {"array": measured_line(16, MAX_TABLE_VALUES // 16)}
    for reply in (
        http.put("/v1/radars/large", json=config).json(),
        http.get("/v1/radars/large").json(),
        *(each for each in http.get("/v1/radars").json() if each["name"] == "large"),
    ):
        table = reply["config"]["array"]["element"]
        assert table == config["array"]["element"] | {"elevations_deg": None}
    assert "large" in http.get("/v1/names").json()
    scan = {"iq": samples(rng, line(16), [(70, 10)]).astype("<c8").tobytes()}
    body, kind = msgpack.packb({"config": config, "scan": scan}), {"content-type": wire.MSGPACK}
    decision = http.post("/v1/analyze", content=body, headers=kind).json()
    assert decision["targets"][0]["azimuth_deg"] == approx(70, abs=0.2)


def test_a_state_holds_the_tables_of_both_arrays(http):
    receive, transmit = measured_line(6, 181), measured_line(3, 361, 3)
    config = Scenario.load("road").radar.model_dump(include={"task", "waveform"})
    config |= {"array": receive, "subarray_size": 4, "transmit": {"array": transmit}}
    shown = http.put("/v1/radars/large", json=config).json()["config"]
    assert shown["array"]["element"]["response"] == receive["element"]["response"]
    assert shown["transmit"]["array"]["element"]["response"] == transmit["element"]["response"]


def test_a_table_past_the_limit_is_refused(http):
    config = ULA | {"array": measured_line(16, MAX_TABLE_VALUES // 16 + 1)}
    error = http.put("/v1/radars/large", json=config).json()["error"]
    assert error["code"] == "invalid_config"
    assert f"more than {MAX_TABLE_VALUES:,}" in error["message"]


def test_only_a_long_body_of_few_values_is_decoded_on_the_event_loop():
    cube = {"cube": bytes(3 * 2**20), "elements": list(range(512))}
    assert scan_at_once(msgpack.packb(cube), wire.decode_msgpack) == Scan.parse(cube)
    lists = {"iq": [[[1.0, 2.0]] * 400] * 400}
    assert scan_at_once(msgpack.packb(lists), wire.decode_msgpack) is None
    with pytest.raises(ScanError, match="cubes: unknown key"):
        scan_at_once(msgpack.packb({"cubes": bytes(2**20)}), wire.decode_msgpack)
