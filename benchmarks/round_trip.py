"""The stream's round trip beside a bare echo on the same stack.

    python benchmarks/round_trip.py

Both servers are FastAPI under the same uvicorn settings, in their own process, and get the same
frames from the same client. The echo answers each with a few bytes. They take turns in blocks, so
that a change in the machine's pace hits both. Times are medians.
"""

import argparse
import multiprocessing
import time
from contextlib import ExitStack, contextmanager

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
def process(work, argument):
    child = multiprocessing.get_context("spawn").Process(target=work, args=(argument,))
    child.start()
    try:
        yield
    finally:
        child.kill()


@contextmanager
def running_echo():
    listener, url = listen("127.0.0.1", 0)
    with process(serve_echo, listener):
        yield url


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


def watch(url):
    with connect(url.replace("http", "ws"), proxy=None) as socket:
        for _ in socket:
            pass


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--blocks", type=int, default=20, help="runs of each scenario")
    blocks = parser.parse_args().blocks
    print("| Scenario | Echo | Radar | Ratio | Radar, p99 | With a watcher |\n" + "|---" * 6 + "|")
    with running_echo() as echo_url, running_service() as url, ExitStack() as stack:
        clients = [stack.enter_context(RadarClient(name, url)) for name in ("alone", "watched")]
        stack.enter_context(process(watch, f"{url}/v1/radars/watched/watch"))
        for name in ("snr-steps", "sweep"):
            scenario = Scenario.load(name)
            frames, times = frames_of(scenario), [[], [], []]
            for _ in range(blocks):
                times[0] += round_trips_us(echo_url, frames)
                for client, own in zip(clients, times[1:], strict=True):
                    client.configure(scenario.radar)
                    own += round_trips_us(client.address.socket_url("stream"), frames)
            echo, radar, watched = map(np.median, times)
            print(
                f"| `{name}` ({scenario.radar.task.kind}) | {echo:.0f} µs | {radar:.0f} µs "
                f"| {radar / echo:.2f} | {np.percentile(times[1], 99):.0f} µs "
                f"| {watched / radar - 1:+.1%} |"
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
