"""How long /healthz and a small radar wait beside the largest requests, legal or refused.

python benchmarks/neighbours.py [PART OF A CASE'S NAME ...]

Each case runs in a process of its own against a real service, while this one probes. It exits
with 1 if a wait reaches the target.
"""

import gc
import json
import multiprocessing
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import msgpack
import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from cogradar.messages.elements import MAX_TABLE_VALUES
from cogradar.messages.waveforms import MAX_CUBE_SAMPLES
from cogradar_service.child import running_service
from cogradar_simulator import RadarClient

TARGET_MS = 50
RNG = np.random.default_rng(0)
JSON, MSGPACK = "application/json", "application/msgpack"


def line(elements, size=6, **keys):
    array = {"kind": "ula", "elements": elements}
    return {"array": array, "subarray_size": size, "task": {"kind": "doa"}} | keys


def capture(elements, snapshots=100, azimuths=(60,)):
    def noise(*shape):
        return RNG.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]

    vectors = np.exp(1j * np.pi * np.outer(elements, np.cos(np.radians(azimuths))))
    signals = 3 * vectors.astype(np.complex64) @ noise(len(azimuths), snapshots)
    return signals + noise(len(elements), snapshots)


def scans(url, name, config, count=1, **scene):
    with RadarClient(name, url, timeout_s=600) as client:
        elements = client.configure(config).next.elements
        for _ in range(count):
            client.step(capture(elements, **scene))
        client.delete()


def send(url, method, path, body, kind=JSON):
    headers = {"content-type": kind}
    httpx.request(method, url + path, content=body, headers=headers, trust_env=False, timeout=600)


def to_radar(url, body, kind=JSON):
    send(url, "PUT", "/v1/radars/big", json.dumps(line(2, 2)))
    send(url, "POST", "/v1/radars/big/scans", body, kind)


def stream(url, frame):
    send(url, "PUT", "/v1/radars/big", json.dumps(line(2, 2)))
    address = f"ws{url.removeprefix('http')}/v1/radars/big/stream"
    with connect(address, proxy=None, compression=None) as socket, suppress(ConnectionClosed):
        socket.send(frame)
        socket.recv()


def unasked_full_scan(url):
    with RadarClient("big", url, timeout_s=600) as client:
        command = client.configure(line(512, refresh={"every": 10**6})).next
        for _ in range(112):
            command = client.step(capture(command.elements)).next
        client.step(capture(range(512)))
        client.delete()


def eight_radars(url):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: scans(url, f"big{n}", line(256), 2), range(8)))


def watched_panel(url):
    panel = {"kind": "ura", "rows": 16, "columns": 32}
    config = line(512, array=panel, field_of_view={"elevation_deg": [0, 90]})
    with RadarClient("big", url, timeout_s=600) as client:
        client.configure(config)
        address = client.address.socket_url("watch")
        with connect(address, proxy=None, max_size=None) as watch:
            client.step(capture(range(512), azimuths=(90,)))
            while json.loads(watch.recv())["type"] != "scans":
                pass
        client.delete()


def long_list(url):
    names = [f"many{n}" for n in range(200)]
    config = line(128, array={"kind": "ula", "elements": 128, "calibration": [[1.1, 0.1]] * 128})
    with httpx.Client(base_url=f"{url}/v1/radars", trust_env=False, timeout=600) as http:
        for name in names:
            http.put(name, json=config)
        http.get(f"{url}/v1/radars")
        for name in names:
            http.delete(name)


def put(url, config):
    send(url, "PUT", "/v1/radars/big", json.dumps(config, separators=",:"))


def largest_frame():
    return msgpack.packb({"iq": capture(range(2), 2_160_000).tobytes()})


def largest_table(elements, size):
    """A line with a measured manifold of as many values as a config may hold."""
    azimuths = np.linspace(0, 180, MAX_TABLE_VALUES // elements)
    response = np.exp(1j * np.pi * np.outer(range(elements), np.cos(np.radians(azimuths))))
    pairs = np.stack([response.real, response.imag], axis=-1).tolist()
    element = {"kind": "measured", "azimuths_deg": azimuths.tolist(), "response": pairs}
    return line(elements, size, array={"kind": "ula", "elements": elements, "element": element})


def measured_radar(url, elements, size):
    config = largest_table(elements, size)
    with httpx.Client(base_url=url, trust_env=False, timeout=600) as http:
        http.put("/v1/radars/big", json=config).raise_for_status()
        for path in ("/v1/radars/big", "/v1/radars"):
            http.get(path).raise_for_status()
        scan = {"iq": capture(range(elements)).tobytes()}
        body, headers = msgpack.packb({"config": config, "scan": scan}), {"content-type": MSGPACK}
        http.post("/v1/analyze", content=body, headers=headers).raise_for_status()
        http.delete("/v1/radars/big")


def largest_cubes(url, transport):
    waveform = {"kind": "fmcw", "carrier_hz": 77e9, "slope_hz_per_s": 10e12, "chirps": 256}
    waveform |= {"sample_rate_hz": 20e6, "samples": 1024, "chirp_period_s": 60e-6}
    transmit = {"array": {"kind": "ula", "elements": 4, "spacing_wavelengths": 4}}
    with RadarClient("big", url, transport, timeout_s=600) as client:
        client.configure(line(8, 8, waveform=waveform, transmit=transmit))
        cube = RNG.integers(-100, 100, (256, 4, 8, 1024, 2), np.int16)
        assert cube.size == 2 * MAX_CUBE_SAMPLES
        for _ in range(3):
            client.step(cube)
        client.delete()


def spread_scenes(url):
    """Small scans that are hard: two sources, each scattered over 15°."""
    for elements in (8, 12, 20):
        azimuths = np.add.outer([60, 110], np.linspace(0, 15, 12)).ravel()
        for _ in range(10):
            scans(url, "big", line(elements, 6), azimuths=azimuths)


def queued_frames(url):
    send(url, "PUT", "/v1/radars/big", json.dumps(line(6)))
    address = f"ws{url.removeprefix('http')}/v1/radars/big/stream"
    frames = [msgpack.packb({"iq": capture(range(6), 1).tobytes()}) for _ in range(3000)]
    with connect(address, proxy=None, compression=None, max_queue=None) as socket:
        for frame in frames:
            socket.send(frame)
        for _ in frames:
            socket.recv()


CASES = {
    "nothing": lambda url: time.sleep(2),
    "an unasked full scan on a ULA 512": unasked_full_scan,
    "eight radars of 256 elements": eight_radars,
    "16 sources on 32 elements": lambda url: scans(
        url, "big", line(32, 20), azimuths=np.linspace(30, 150, 16)
    ),
    "exhaustive search of 1.9 million": lambda url: scans(
        url, "big", line(36, selector="exhaustive"), azimuths=(40, 80, 120)
    ),
    "a sweep of 512 elements, set up": lambda url: put(url, line(512, acquisition="sweep")),
    "spread sources on 8 to 20 elements": spread_scenes,
    "3,000 frames sent ahead": queued_frames,
    "the largest table, on 64 elements": lambda url: measured_radar(url, 64, 16),
    "the largest table, on 4 elements": lambda url: measured_radar(url, 4, 2),
    "the largest cubes, over WebSocket": lambda url: largest_cubes(url, "ws"),
    "the largest cubes, over REST": lambda url: largest_cubes(url, "rest"),
    "a watched 16 × 32 panel": watched_panel,
    "a list of 200 radars": long_list,
    "the schema": lambda url: send(url, "GET", "/openapi.json", None),
    "1.2 million noise powers": lambda url: put(url, line(8, noise_power=[0] * 1_200_000)),
    "300,000 unknown keys": lambda url: put(url, {f"k{n}": 0 for n in range(300_000)}),
    "9,000 wrong items": lambda url: put(url, line(8, switch={"groups": [["x"] * 500] * 18})),
    "16 MiB of JSON samples": lambda url: to_radar(
        url, json.dumps({"iq": [[[1, 2], [3, 1]] * 690_000] * 2}, separators=",:")
    ),
    "16 MiB of empty lists": lambda url: to_radar(url, b"[" + b"[]," * 5_590_000 + b"[]]"),
    "MessagePack lists": lambda url: to_radar(
        url, msgpack.packb({"iq": [[[1.0, 2.0]] * 65_000] * 4}), MSGPACK
    ),
    "MessagePack empty lists": lambda url: to_radar(
        url, msgpack.packb({"iq": [[[]] * 60_000] * 500}), MSGPACK
    ),
    "a 33 MiB body": lambda url: to_radar(url, largest_frame(), MSGPACK),
    "a 33 MiB frame": lambda url: stream(url, largest_frame()),
    "a 33 MiB text frame": lambda url: stream(url, "x" * 34_500_000),
}


def disturb(name, url, started):
    started.set()
    CASES[name](url)


def probe(name, url):
    """The longest waits in ms: for /healthz, a small radar's scan, and a small PUT."""
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=disturb, args=(name, url, started := context.Event()))
    waits, data = np.zeros(3), capture(range(12))
    with RadarClient("small", url) as small, httpx.Client(base_url=url, trust_env=False) as http:
        small.configure(line(12))
        small.step(data)
        probes = [
            lambda: http.get("/healthz", timeout=600),
            lambda: small.step(data),
            lambda: http.put("/v1/radars/new", json=line(12), timeout=600),
        ]
        gc.freeze()  # Or this process's collections would count as waits.
        process.start()
        started.wait()
        while process.is_alive():
            for index, ask in enumerate(probes):
                before = time.perf_counter()
                ask()
                waits[index] = max(waits[index], 1e3 * (time.perf_counter() - before))
                time.sleep(0.002)
    assert process.exitcode == 0, name
    return waits


if __name__ == "__main__":
    worst, parts = 0.0, sys.argv[1:] or [""]
    print("| Beside | /healthz | A small scan | A small `PUT` |\n|---|---|---|---|")
    with running_service() as service:
        for case in (each for each in CASES if any(part in each for part in parts)):
            longest = probe(case, service)
            worst = max(worst, *longest)
            print(f"| {case} | " + " | ".join(f"{ms:.0f} ms" for ms in longest) + " |", flush=True)
    sys.exit(int(worst >= TARGET_MS))
