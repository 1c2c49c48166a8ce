"""The floor of the service's benchmarks: a bare FastAPI app that reads a body and answers "{}".

It runs under the service's own uvicorn settings, in a process of its own.
"""

import multiprocessing
from contextlib import contextmanager

from fastapi import FastAPI, Request, Response, WebSocket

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
