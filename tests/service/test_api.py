import io
import json
from pathlib import Path

import httpx
import msgpack
import numpy as np
import pytest
from pytest import approx
from websockets.sync.client import connect

from cogradar import CogradarError, Decision, Radar
from cogradar_service.child import running_service
from cogradar_simulator import InProcess, RadarClient, Scenario, ServiceError, play
from scenes import BEAM, UCA, line, ring, samples

DATA = samples(np.random.default_rng(0), ring(), [(108, 10)]).astype("<c8")
FRAME = msgpack.packb({"iq": DATA.tobytes(), "elements": list(range(20))})
PAIRS = np.stack([DATA.real, DATA.imag], axis=-1).tolist()


@pytest.fixture
def http(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=90) as client:
        client.put("/v1/radars/a", json=UCA).raise_for_status()
        yield client
        client.delete("/v1/radars/a")


def socket(url, stream, name="a"):
    return connect(
        f"{url.replace('http', 'ws')}/v1/radars/{name}/{stream}", proxy=None, max_size=None
    )


def post(http, body, kind):
    return http.post("/v1/radars/a/scans", content=body, headers={"content-type": kind})


def test_a_radar_is_created_shown_listed_and_removed(http):
    created = http.put("/v1/radars/b", json=BEAM).json()
    assert created["config"]["refresh"] == {"kind": "periodic", "every": 10}
    assert (created["selector"], created["next"]["elements"]) == ("ula12-k6-cnn", list(range(12)))
    assert http.get("/v1/radars/b").json() == created
    assert {"a", "b"} <= {each["name"] for each in http.get("/v1/radars").json()}
    assert http.delete("/v1/radars/b").status_code == 204
    assert http.get("/v1/radars/b").json()["error"]["code"] == "unknown_radar"


def test_every_way_in_gives_the_librarys_answer(http, url):
    np.save(npy := io.BytesIO(), DATA)
    with socket(url, "stream") as stream:
        stream.send(FRAME)
        streamed = json.loads(stream.recv())
    replies = [
        post(http, FRAME, "application/msgpack"),
        post(http, FRAME, "application/vnd.msgpack"),
        post(http, FRAME, "application/x-msgpack"),
        post(http, npy.getvalue(), "application/x-npy"),
        post(http, json.dumps({"iq": PAIRS}), "application/json; charset=utf-8"),
        http.post("/v1/analyze", json={"config": UCA, "scan": {"iq": PAIRS}}),
    ]
    expected = Radar(UCA).step(DATA)
    for decision in [streamed, *(reply.json() for reply in replies)]:
        assert decision["targets"][0] == approx(expected.targets[0].model_dump())
        assert Decision.model_validate(decision).model_dump(mode="json") == decision
        assert decision["next"]["elements"] == expected.next.elements


@pytest.mark.parametrize("transport", ["ws", "rest"])
def test_a_scenario_through_the_service_matches_one_in_process(url, transport):
    scenario = Scenario.load("sweep").changed(scans=25)
    with RadarClient("same", url, transport) as client:
        served = [record.decision for record in play(scenario, client)]
        client.delete()
    for remote, local in zip(served, play(scenario, InProcess()), strict=True):
        assert remote.elements == local.decision.elements
        assert remote.complex_weights == approx(local.decision.complex_weights, abs=1e-5)


@pytest.mark.parametrize(
    ("body", "kind", "status", "cause"),
    [
        (FRAME[:-9], "application/msgpack", 422, "cut short"),
        (b'{"iq": [[[NaN, 1]], [[1, 1]]], "elements": [0, 1]}', "application/json", 422, "NaN"),
        (b'{"time_s": Infinity}', "application/json", 422, "time_s"),
        (b'{"\\ud800": 1}', "application/json", 422, ""),
        (b"[" * 9000, "application/json", 422, "not valid JSON"),
        (b"[" * 100_000, "application/json", 422, "more than 10,000 values"),
        (b" " * 5_000_000, "application/json", 422, "1 MiB besides samples"),
        (b" " * 17_000_000, "application/json", 422, "send samples as bytes"),
        (
            msgpack.packb({"iq": [[[]] * 60_000] * 20}),
            "application/msgpack",
            422,
            "separate values",
        ),
        (FRAME, "text/plain", 415, "Content-Type"),
    ],
    ids=range(10),
)
def test_a_bad_request_names_its_cause_and_changes_nothing(http, body, kind, status, cause):
    reply = post(http, body, kind)
    assert reply.status_code == status
    assert cause in reply.json()["error"]["message"]
    assert http.get("/v1/radars/a").json()["scans"] == 0


def test_a_bad_config_leaves_the_old_radar_running(http):
    post(http, FRAME, "application/msgpack")
    assert http.put("/v1/radars/a", json=UCA | {"subarray_size": 21}).status_code == 422
    assert http.put("/v1/radars/<b>", json=UCA).json()["error"]["code"] == "invalid_name"
    assert http.get("/v1/radars/a").json()["scans"] == 1


def test_the_stream_answers_in_order_and_outlives_errors_puts_and_deletes(http, url):
    def answer(*frames):
        for frame in frames:
            stream.send(frame)
        replies = [json.loads(stream.recv()) for _ in frames]
        return [each["error"]["code"] if "error" in each else each["seq"] for each in replies]

    with socket(url, "stream") as stream:
        assert answer(FRAME, b"\xc1", "text", FRAME) == [0, "invalid_scan", "invalid_scan", 1]
        http.delete("/v1/radars/a")
        assert answer(FRAME) == ["unknown_radar"]
        http.put("/v1/radars/a", json=UCA)
        assert answer(FRAME) == [0]


def test_two_writers_share_one_radar_and_each_gets_its_own_answers(http, url):
    with socket(url, "stream") as first, socket(url, "stream") as second:
        for _ in range(10):
            first.send(FRAME)
            second.send(FRAME)
        seqs = [json.loads(each.recv())["seq"] for each in (first, second) for _ in range(10)]
    assert sorted(seqs) == list(range(20))


def test_the_client_raises_the_services_own_message(url):
    with RadarClient("nobody", url) as client, pytest.raises(ServiceError, match="PUT its config"):
        client.step(DATA)


def test_the_schemas_examples_work(http):
    paths = http.get("/openapi.json").json()["paths"]
    (filled_in,) = paths["/v1/radars/{name}"]["put"]["parameters"][0]["examples"].values()
    name = filled_in["value"]
    for method, path in [
        ("put", "/v1/radars/{name}"),
        ("post", "/v1/radars/{name}/scans"),
        ("post", "/v1/analyze"),
    ]:
        example = paths[path][method]["requestBody"]["content"]["application/json"]["example"]
        reply = http.request(method, path.format(name=name), json=example).raise_for_status()
    assert http.delete("/v1/radars/my-radar").is_success
    assert reply.json()["targets"][0]["azimuth_deg"] == approx(60, abs=1)


def test_the_manual_names_every_field_and_route(http):
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text(encoding="utf-8")
    schema = http.get("/openapi.json").json()
    models = ("Scan", "Decision", "Source", "Track", "Object", "Command", "Timing", "RadarState")
    keys = [key for name in models for key in schema["components"]["schemas"][name]["properties"]]
    assert [key for key in keys if f"`{key}`" not in manual] == []
    assert [path for path in schema["paths"] if f"{path}`" not in manual] == []


def test_models_and_metrics(http):
    def full_scans():
        line = 'cogradar_step_seconds_count{scan="full",status="ok"} '
        return float(http.get("/metrics").text.split(line)[1].split()[0])

    before = full_scans()
    post(http, FRAME, "application/msgpack")
    assert full_scans() == before + 1
    assert {card["name"] for card in http.get("/v1/models").json()} == {
        "any-array",
        "uca20-k6-cnn",
        "uca20-k6-guarded",
        "ula12-k6-cnn",
    }


def test_a_watcher_gets_the_spectrum_and_the_pattern(http, url):
    with socket(url, "watch") as watch:
        azimuths = np.array(json.loads(watch.recv())["azimuths_deg"])
        post(http, FRAME, "application/msgpack")
        frame = json.loads(watch.recv())
        http.delete("/v1/radars/a")
        assert json.loads(watch.recv()) == {"type": "absent"}
    assert azimuths[np.argmax(frame["full_spectrum_db"])] == 108
    assert max(frame["full_spectrum_db"]) == approx(10, abs=1)
    assert frame["pattern_db"][108] == approx(0, abs=0.1)
    assert [row["reason"] for row in frame["history"]] == ["select"]


def test_a_watcher_that_comes_late_gets_the_scans_before_it_and_before_a_reset(http, url):
    for _ in range(2):
        http.put("/v1/radars/a", json=UCA)
        for _ in range(3):
            post(http, FRAME, "application/msgpack")
    with socket(url, "watch") as watch:
        _, frame = (json.loads(watch.recv()) for _ in range(2))
    assert [row["seq"] for row in frame["history"]] == [0, 1, 2] * 2


def test_a_busy_port_is_refused_in_the_parent(url):
    busy = running_service(port=httpx.URL(url).port)
    with pytest.raises(CogradarError, match="cannot listen"), busy:
        pass


def test_a_large_arrays_chart_is_whole_though_it_is_made_in_blocks(http, url, rng):
    http.put("/v1/radars/a", json=UCA | {"array": {"kind": "ula", "elements": 128}})
    np.save(npy := io.BytesIO(), samples(rng, line(128), [(130, 10)]))
    with socket(url, "watch") as watch:
        azimuths = np.array(json.loads(watch.recv())["azimuths_deg"])
        post(http, npy.getvalue(), "application/x-npy")
        frame = json.loads(watch.recv())
    for curve in (frame["spectrum_db"], frame["pattern_db"]):
        assert len(curve) == len(azimuths)
        assert azimuths[np.argmax(curve)] == approx(130, abs=0.2)


def test_the_scene_stream_relays_to_the_others_of_one_radar_only(url):
    with (
        socket(url, "scene") as sender,
        socket(url, "scene") as peer,
        socket(url, "scene", "z") as other,
    ):
        sender.send("x" * 70_000)
        sender.send("hello")
        assert peer.recv() == "hello"
        assert "invalid_frame" in sender.recv()
        for silent in (sender, other):
            with pytest.raises(TimeoutError):
                silent.recv(0.1)
