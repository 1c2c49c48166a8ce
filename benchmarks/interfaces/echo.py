"""The floor of the service's benchmarks: a bare FastAPI app that reads a body and answers "{}".

It runs under the service's own uvicorn settings, in a process of its own.
"""

import multiprocessing
from contextlib import contextmanager

import httpx
from fastapi import FastAPI, Request, Response, WebSocket
from websockets.sync.client import connect

from cogradar.messages import wire
from cogradar_service.server import listen, serve
from cogradar_service.settings import Settings


def serve_echo(listener):
    app = FastAPI()

    @app.websocket("/")
    async def frames(socket: WebSocket):
        await socket.accept()
        async for _ in socket.iter_bytes():
            await socket.send_text("{}")

    @app.post("/")
    async def bodies(request: Request):
        await request.body()
        return Response("{}", media_type="application/json")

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


@contextmanager
def exchanging(transport, url, method="POST", kind=wire.MSGPACK):
    """A function that sends bytes to `url`, over "ws" or "rest", and returns the answer."""
    if transport == "rest":
        with httpx.Client(headers={"content-type": kind}, trust_env=False, timeout=600) as http:
            yield lambda body: http.request(method, url, content=body).content
    else:
        with connect(url.replace("http", "ws"), compression=None, proxy=None) as socket:
            yield lambda frame: socket.send(frame) or socket.recv(decode=False)


def answered(reply):
    if reply.startswith(b'{"error"'):
        raise SystemExit(reply.decode())
    return reply
