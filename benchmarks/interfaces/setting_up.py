"""Making a radar, and the analysis of one scan, which makes one too."""

import json
from functools import partial

import msgpack
import numpy as np
from common import Case, arithmetic, line, measured_ring, mimo, ring, scenario
from echo import answered, exchanging

from cogradar import Radar, analyze
from cogradar.messages import wire
from cogradar_simulator import InProcess
from cogradar_simulator.frames import run_scans


def over_rest(bench, size, method, path, body, kind, floor, floor_is):
    with (
        exchanging("rest", bench.service + path, method, kind) as service,
        exchanging("rest", bench.echo) as echo,
    ):
        through, floor_is = "REST, JSON" if kind == wire.JSON else "REST", f"echo, {floor_is}"
        yield Case(
            size, through, lambda: answered(service(body)), lambda: (echo(body), floor()), floor_is
        )


def put(bench):
    scenes = {
        "7 of 18": scenario(ring(18), 7),
        "96 of 384": scenario(ring(384), 96),
        "16 of 56, measured in 4,320 directions": scenario(measured_ring(56, 4320), 16),
        "96 × 4 × 8 × 512": mimo(4, 8, 96, 512, 0, scans=1),
    }
    for size, scene in scenes.items():
        yield from put_cases(bench, size, scene.radar)


def put_cases(bench, size, config):
    body, view = config.model_dump_json().encode(), Radar(config).view
    phases = np.random.default_rng(0).uniform(0, 7, (len(view.positions), view.grid_size))

    def floor():
        return json.loads(body), np.exp(1j * phases)

    floor_is = "json.loads, a grid of steering vectors"
    yield Case(size, "library", lambda: Radar(json.loads(body)).view.grid, floor, floor_is)
    yield from over_rest(bench, size, "PUT", "/v1/radars/put", body, wire.JSON, floor, floor_is)


def analysis(bench):
    scenes = {
        "7 of 18": scenario(ring(18), 7, [70]),
        "40 of 160, 3 sources": scenario(line(160), 40, [50], [70], [120]),
        "32 × 2 × 4 × 128, 2 targets": mimo(2, 4, 32, 128, 2, scans=1),
    }
    for size, scene in scenes.items():
        yield from analysis_cases(bench, size, scene)


def analysis_cases(bench, size, scene):
    scan, config = next(run_scans(scene, InProcess())), scene.radar.model_dump(mode="json")
    samples = scan.samples.astype(np.complex64)
    name = "two FFTs" if scene.radar.waveform else "covariance and eigh"
    bare, post = (
        partial(arithmetic, samples),
        partial(over_rest, bench, size, "POST", "/v1/analyze"),
    )
    yield Case(size, "library", partial(analyze, config, samples), bare, name)

    packed = msgpack.packb({"config": config, "scan": msgpack.unpackb(wire.encode_msgpack(scan))})
    yield from post(packed, wire.MSGPACK, bare, name)
    pairs = np.stack([samples.real, samples.imag], axis=-1).tolist()
    text = json.dumps({"config": config, "scan": {scan.field: pairs}}).encode()
    yield from post(text, wire.JSON, lambda: (json.loads(text), bare()), f"json.loads, {name}")


PARTS = {"put": put, "v1-analyze": analysis}
