"""Running the service under uvicorn."""

import signal
import socket
import sys

import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from cogradar import CogradarError
from cogradar_service.connections import limited_protocol
from cogradar_service.settings import Settings

_SPARE_CONNECTIONS = 64
"""So that /healthz still answers when the streams are at their limit."""


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A listening socket and its URL. Port 0 takes any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise CogradarError(
            f"cannot listen on {host}:{port}: {cause}; choose another --port"
        ) from None
    address = f"[{host}]" if family == socket.AF_INET6 else host
    return listener, f"http://{address}:{listener.getsockname()[1]}"


def uvicorn_config(app: FastAPI, settings: Settings) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,  # Nothing reads the client's address.
        server_header=False,
        http=limited_protocol(settings.request_wait_s),
        ws_max_size=settings.max_message_bytes,
        ws_per_message_deflate=False,  # Samples are noise-like: it costs time and saves nothing.
        # A blocking client answers pings only while it reads, so it gets its whole idle time.
        ws_ping_timeout=settings.idle_s,
        limit_concurrency=settings.max_connections + _SPARE_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )


def serve(app: FastAPI, listener: socket.socket, settings: Settings) -> None:
    """Run until SIGINT or SIGTERM."""
    # uvicorn raises the signal again once it has stopped, which would report a failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # How long a heavy thread may keep the others waiting. A small step waits some tens of times.
    sys.setswitchinterval(0.0001)
    # On matrices this small, BLAS threads spend longer waking each other than working.
    with threadpool_limits(1):
        uvicorn.Server(uvicorn_config(app, settings)).run([listener])
