"""Running the service under uvicorn."""

import socket

import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from cogradar import CogradarError
from cogradar_service.radars import MAX_BODY_BYTES


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A listening socket and its URL. Port 0 takes any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise CogradarError(
            f"cannot listen on {host}:{port}: {cause}; choose another --port or --host"
        ) from None
    address = f"[{host}]" if family == socket.AF_INET6 else host
    return listener, f"http://{address}:{listener.getsockname()[1]}"


def serve(app: FastAPI, listener: socket.socket) -> None:
    """Run until SIGINT or SIGTERM."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws_max_size=MAX_BODY_BYTES,
        ws_per_message_deflate=False,  # Samples are noise-like: it costs time and saves nothing.
        timeout_graceful_shutdown=2,
    )
    # On matrices this small, BLAS threads spend longer waking each other than working.
    with threadpool_limits(1):
        uvicorn.Server(config).run([listener])
