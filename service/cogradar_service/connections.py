"""Limits on a connection before it has made a request, which uvicorn leaves open."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADER_BYTES = 64 * 2**10


def limited_protocol(wait_s: float) -> type[asyncio.Protocol]:
    """HTTP that cuts off a client whose headers are endless, or take more than `wait_s` to come."""

    class Limited(HttpToolsProtocol):
        _header_bytes = 0
        _timer: asyncio.TimerHandle | None = None

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._await_request()

        def connection_lost(self, exc: Exception | None) -> None:
            self._stop_waiting()
            super().connection_lost(exc)

        def data_received(self, data: bytes) -> None:
            self._header_bytes += len(data)
            super().data_received(data)
            if self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
                self.send_400_response(f"headers may hold up to {MAX_HEADER_BYTES // 2**10} KiB")

        def on_headers_complete(self) -> None:
            self._header_bytes = 0
            self._stop_waiting()
            super().on_headers_complete()

        def on_body(self, body: bytes) -> None:
            self._header_bytes = 0
            super().on_body(body)

        def on_response_complete(self) -> None:
            super().on_response_complete()
            if self.cycle.response_complete:  # Or the client has already sent its next request.
                self._await_request()

        def _await_request(self) -> None:
            self._stop_waiting()
            self._timer = self.loop.call_later(wait_s, self.transport.abort)

        def _stop_waiting(self) -> None:
            if self._timer:
                self._timer.cancel()

    return Limited
