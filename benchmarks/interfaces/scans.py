"""The loop, for each kind of radar. A time is a scan's mean over a run, full scans included."""

from functools import partial

import numpy as np
from common import Case, arithmetic, line, measured_ring, mimo, ring, scenario
from echo import answered, exchanging

from cogradar import Radar
from cogradar.messages import wire
from cogradar_simulator import InProcess, RadarClient
from cogradar_simulator.frames import run_scans

SKY = {"field_of_view": {"elevation_deg": [10, 90]}}
BEAM = {"task": {"kind": "beamform", "look": {"azimuth_deg": 80}}}
PATCHES = {"facing": "outward", "element": {"kind": "cos"}}


def panel(side):
    return {"kind": "ura", "rows": side, "columns": side}


SCENES = {
    "doa": lambda: {
        "7 of 18": scenario(ring(18), 7, [70]),
        "24 of 96, 3 sources": scenario(ring(96), 24, [70], [150], [260]),
    },
    "2-d": lambda: {
        "6 of 4 × 4": scenario(panel(4), 6, [70, 40], **SKY),
        "32 of 12 × 12, 2 sources": scenario(panel(12), 32, [70, 40], [200, 60], **SKY),
    },
    "patches": lambda: {
        "5 of 14": scenario(ring(14, **PATCHES), 5, [70]),
        "16 of 72, 2 sources": scenario(ring(72, **PATCHES), 16, [70], [150]),
    },
    "measured": lambda: {
        "5 of 10, 72 directions": scenario(measured_ring(10, 72), 5, [70]),
        "16 of 56, 1,440 directions": scenario(measured_ring(56, 1440), 16, [70], [150]),
    },
    "sweep": lambda: {
        "5 of 14": scenario(line(14), 5, [70], acquisition="sweep"),
        "16 of 56, 2 sources": scenario(line(56), 16, [70], [120], acquisition="sweep"),
    },
    "beamform": lambda: {
        "6 of 14, 1 interferer": scenario(line(14), 6, [78], interferers=[[120]], **BEAM),
        "24 of 96, 3 interferers": scenario(
            ring(96), 24, [79], interferers=[[120], [200], [310]], scans=20, **BEAM
        ),
    },
    "cubes": lambda: {
        "32 × 2 × 4 × 128, 2 targets": mimo(2, 4, 32, 128, 2, scans=20),
        "96 × 4 × 8 × 512, 8 targets": mimo(4, 8, 96, 512, 8, scans=10),
    },
}


def cases(scenes, bench):
    for size, scene in scenes().items():
        yield from cases_of(bench, size, scene)


def cases_of(bench, size, scene):
    scans = [single(scan) for scan in run_scans(scene, InProcess())]
    frames, radar = list(map(wire.encode_msgpack, scans)), Radar(scene.radar)
    name = "two FFTs" if scene.radar.waveform else "covariance and eigh"

    def each(work, items):
        return lambda: [work(item) for item in items]

    bare = each(arithmetic, [scan.samples for scan in scans])
    yield Case(size, "library", each(radar.step, scans), bare, name, len(scans), radar.reset)
    with RadarClient("scans", bench.service) as client:
        reset, url = partial(client.configure, scene.radar), client.address.radar_url
        for through, transport, route in [("WebSocket", "ws", "stream"), ("REST", "rest", "scans")]:
            with (
                exchanging(transport, f"{url}/{route}") as service,
                exchanging(transport, bench.echo) as echo,
            ):
                work = each(lambda frame, service=service: answered(service(frame)), frames)
                floor = each(lambda part: part(), [bare, each(echo, frames)])
                yield Case(size, through, work, floor, f"echo, {name}", len(scans), reset)


def single(scan):
    """In single precision, as every interface then carries the same samples."""
    return scan.model_copy(update={scan.field: scan.samples.astype(np.complex64)})


PARTS = {name: partial(cases, scenes) for name, scenes in SCENES.items()}
