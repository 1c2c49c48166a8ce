"""A client for one radar of a running service."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from cogradar import CogradarError, Decision, RadarConfig, Scan
from cogradar.messages import wire
from cogradar.messages.decision import RadarState
from cogradar.messages.scan import ScanLike

DEFAULT_URL = "http://127.0.0.1:8000"
Transport = Literal["ws", "rest"]
Reply = TypeVar("Reply", bound=BaseModel)


class ServiceError(CogradarError):
    """The service refused a request, or could not be reached (`code` is then "unreachable")."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class RadarClient:
    """Configure a radar, then send it scans.

    >>> with RadarClient("north") as client:
    ...     command = client.configure(config).next
    ...     while True:
    ...         iq = capture(command.elements)
    ...         command = client.step({"elements": command.elements, "iq": iq}).next

    It connects directly, whatever proxy the environment names. After a broken stream, the next
    `step` connects again.
    """

    def __init__(
        self, name: str, url: str = DEFAULT_URL, transport: Transport = "ws", timeout_s: float = 60
    ) -> None:
        self.name, self.transport, self._timeout_s = name, transport, timeout_s
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise ServiceError("unreachable", f"the URL must start with http or https: {url}")
        self._radar_url = f"{self.url}/v1/radars/{quote(name, safe='')}"
        self._http = httpx.Client(timeout=timeout_s, trust_env=False)
        self._stream: ClientConnection | None = None

    def configure(self, config: RadarConfig | Mapping[str, Any]) -> RadarState:
        """Create the radar, or reset it."""
        body = RadarConfig.parse(config).model_dump_json()
        return self._read(RadarState, self._request("PUT", "", body, wire.JSON))

    def step(self, scan: ScanLike) -> Decision:
        """Send one scan and wait for its decision, as `Radar.step` would give it."""
        frame = wire.encode_msgpack(Scan.of(scan))
        if self.transport == "rest":
            return self._read(Decision, self._request("POST", "/scans", frame, wire.MSGPACK))
        return self._read(Decision, self._exchange(frame))

    def state(self) -> RadarState:
        return self._read(RadarState, self._request("GET"))

    def delete(self) -> None:
        if reply := self._request("DELETE"):
            raise self._refusal(reply)

    def close(self) -> None:
        """Close the connections. The radar stays in the service."""
        self._drop_stream()
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _request(
        self, method: str, path: str = "", body: bytes | str | None = None, kind: str = wire.JSON
    ) -> bytes:
        try:
            url, headers = self._radar_url + path, {"content-type": kind}
            return self._http.request(method, url, content=body, headers=headers).content
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._unreachable(error) from error

    def _exchange(self, frame: bytes) -> bytes | str:
        try:
            if self._stream is None:
                url = f"ws{self._radar_url.removeprefix('http')}/stream"
                self._stream = connect(url, compression=None, proxy=None)
            self._stream.send(frame)
            return self._stream.recv(self._timeout_s, decode=False)
        except BaseException as error:
            self._drop_stream()  # Or a late reply would be taken for the next scan's.
            if isinstance(error, OSError | WebSocketException):
                raise self._unreachable(error) from error
            raise

    def _drop_stream(self) -> None:
        if self._stream is not None:
            self._stream.close()
            self._stream = None

    def _read(self, kind: type[Reply], reply: bytes | str) -> Reply:
        try:
            return kind.model_validate_json(reply)
        except ValidationError:
            raise self._refusal(reply) from None

    def _refusal(self, reply: bytes | str) -> ServiceError:
        with suppress(ValueError, LookupError, TypeError):
            error = json.loads(reply)["error"]
            return ServiceError(error["code"], error["message"])
        return ServiceError("unreachable", f"{self.url} does not answer as cogradar: {reply!r:.80}")

    def _unreachable(self, error: Exception) -> ServiceError:
        cause = str(error) or type(error).__name__
        message = f"no answer from {self.url} ({cause}); is `cogradar serve` running there?"
        return ServiceError("unreachable", message)
