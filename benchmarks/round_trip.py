"""The stream's round trip beside a bare echo on the same stack.

    python benchmarks/round_trip.py

Both servers are FastAPI under the same uvicorn settings, in their own process, and get the same
frames from the same client. The echo answers each with a few bytes. The two take turns in blocks,
so that a change in the machine's pace hits both.
"""

import argparse
import multiprocessing
import time
from contextlib import contextmanager

import numpy as np
from fastapi import FastAPI, WebSocket
from threadpoolctl import threadpool_limits
from websockets.sync.client import connect

from cogradar import Radar
from cogradar.messages.wire import encode_msgpack
from cogradar_service.child import running_service
from cogradar_service.server import listen, serve
from cogradar_service.settings import Settings
from cogradar_simulator import FrontEnd, RadarClient, Scenario


def serve_echo(listener):
    app = FastAPI()

    @app.websocket("/")
    async def echo(socket: WebSocket):
        await socket.accept()
        async for _ in socket.iter_bytes():
            await socket.send_text("{}")

    serve(app, listener, Settings())


@contextmanager
def running_echo():
    listener, url = listen("127.0.0.1", 0)
    server = multiprocessing.get_context("spawn").Process(target=serve_echo, args=(listener,))
    server.start()
    try:
        yield url
    finally:
        server.kill()


def frames_of(scenario):
    """The run's frames, made ahead. The loop is deterministic, so the service commands the same."""
    radar, front_end = Radar(scenario.radar), FrontEnd(scenario)
    frames = []
    for seq in range(scenario.scans):
        scan, _ = front_end.scan(seq, radar.next.elements)
        frames.append(encode_msgpack(scan))
        radar.step(scan)
    return frames


def round_trips_us(url, frames):
    times = []
    with connect(url.replace("http", "ws"), compression=None, proxy=None) as socket:
        for frame in frames:
            sent = time.perf_counter()
            socket.send(frame)
            reply = socket.recv()
            times.append(1e6 * (time.perf_counter() - sent))
            if reply.startswith('{"error"'):
                raise SystemExit(reply)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--blocks", type=int, default=20, help="runs of each scenario")
    blocks = parser.parse_args().blocks
    print("| Scenario | Echo, median | Radar, median | Ratio | Radar, p99 |\n|---|---|---|---|---|")
    with running_echo() as echo_url, running_service() as url, RadarClient("bench", url) as client:
        for name in ("snr-steps", "sweep"):
            scenario = Scenario.load(name)
            frames, echo, radar = frames_of(scenario), [], []
            for _ in range(blocks):
                client.configure(scenario.radar)
                echo += round_trips_us(echo_url, frames)
                radar += round_trips_us(f"{url}/v1/radars/bench/stream", frames)
            print(
                f"| `{name}` ({scenario.radar.task.kind}) | {np.median(echo):.0f} µs "
                f"| {np.median(radar):.0f} µs | {np.median(radar) / np.median(echo):.2f} "
                f"| {np.percentile(radar, 99):.0f} µs |"
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
