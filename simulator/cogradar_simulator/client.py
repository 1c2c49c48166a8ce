"""A client for one radar of a running service."""

import json
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar

import httpx
import numpy as np
from pydantic import BaseModel, ValidationError
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection

from cogradar import Decision, RadarConfig, Scan
from cogradar.messages import wire
from cogradar.messages.config import BeamformTask
from cogradar.messages.decision import Command, RadarState
from cogradar.messages.scan import ScanLike
from cogradar_simulator.address import DEFAULT_URL, Address, ServiceError

Transport = Literal["ws", "rest"]
Reply = TypeVar("Reply", bound=BaseModel)
_PASSING = ("unreachable", "unknown_radar")
_OUTAGES = (502, 503, 504)
_RETRY_S = 0.1
_SET_UP_S = 600.0
"""A PUT may have to wait while a new installation compiles its numerics."""


@dataclass(frozen=True)
class Gap:
    """The service was away, or had forgotten the radar."""

    seq: int
    """The first scan that it answered again."""
    seconds: float

    def __str__(self) -> str:
        return f"the radar was set up anew after a gap of {self.seconds:.2f} s, at scan {self.seq}"


class RadarClient:
    """Configure a radar, then send it scans.

    >>> with RadarClient("north") as client:
    ...     command = client.configure(config).next
    ...     while True:
    ...         iq = capture(command.elements)
    ...         command = client.step({"elements": command.elements, "iq": iq}).next

    It connects directly, whatever proxy the environment names. If the service goes away or has
    forgotten the radar, `step` keeps trying for `reconnect_s`, repeats the config, and notes the
    gap in `gaps` and in that decision's warnings.
    """

    def __init__(
        self,
        name: str,
        url: str = DEFAULT_URL,
        transport: Transport = "ws",
        *,
        token: str | None = None,
        timeout_s: float = 60,
        reconnect_s: float = 30,
    ) -> None:
        self.address, self.transport = Address(name, url, token), transport
        self._timeout_s, self._reconnect_s = timeout_s, reconnect_s
        self.gaps: list[Gap] = []
        self._http = httpx.Client(timeout=timeout_s, trust_env=False, headers=self.address.headers)
        self._stream: ClientConnection | None = None
        self._config: RadarConfig | None = None
        self._commanded: Command | None = None

    def configure(self, config: RadarConfig | Mapping[str, Any]) -> RadarState:
        """Create the radar, or reset it."""
        body = RadarConfig.parse(config).model_dump_json()
        state = self._read(RadarState, self._request("PUT", "", body, wire.JSON))
        self._config, self._commanded = state.config, state.next
        return state

    def step(self, scan: ScanLike) -> Decision:
        """Send one scan and wait for its decision, as `Radar.step` would give it."""
        scan, started = Scan.of(scan), time.monotonic()
        try:
            decision = self._send(scan)
        except ServiceError as error:
            if self._config is None or error.code not in _PASSING:
                raise
            decision = self._recover(scan, self._config, started)
        if scan.look is not None and self._config is not None:
            task = BeamformTask(kind="beamform", look=scan.look)
            self._config = self._config.model_copy(update={"task": task})
        self._commanded = decision.next
        return decision

    def _recover(self, scan: Scan, config: RadarConfig, started: float) -> Decision:
        """Send the scan again: a radar that did see it takes that for a retry."""
        scan = _named(scan, self._commanded) if self._commanded else scan
        deadline, forgotten = time.monotonic() + self._reconnect_s, False
        while True:
            try:
                try:
                    decision = self._send(scan)
                except ServiceError as error:
                    if error.code != "unknown_radar":
                        raise
                    self.configure(config)
                    forgotten, decision = True, self._send(scan)
                break
            except ServiceError as error:
                if error.code not in _PASSING or time.monotonic() > deadline:
                    raise
                time.sleep(_RETRY_S)
        if not forgotten:
            return decision
        self.gaps.append(gap := Gap(decision.seq, time.monotonic() - started))
        return decision.model_copy(update={"warnings": [*decision.warnings, str(gap)]})

    def _send(self, scan: Scan) -> Decision:
        frame = wire.encode_msgpack(scan)
        if self.transport == "rest":
            return self._read(Decision, self._request("POST", "/scans", frame, wire.MSGPACK))
        return self._read(Decision, self._exchange(frame))

    def state(self) -> RadarState:
        return self._read(RadarState, self._request("GET"))

    def delete(self) -> None:
        self._config = None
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
            url, headers = self.address.radar_url + path, {"content-type": kind}
            read_s = max(self._timeout_s, _SET_UP_S) if method == "PUT" else self._timeout_s
            timeout = httpx.Timeout(self._timeout_s, read=read_s)
            reply = self._http.request(method, url, content=body, headers=headers, timeout=timeout)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._unreachable(error) from error
        if reply.is_error:
            raise self._refusal(reply.content, reply.status_code)
        return reply.content

    def _exchange(self, frame: bytes) -> bytes | str:
        try:
            if self._stream is None:
                self._stream = self.address.connect("stream")
            self._stream.send(frame)
            return self._stream.recv(self._timeout_s, decode=False)
        except BaseException as error:
            self._drop_stream()  # Or a late reply would be taken for the next scan's.
            if isinstance(error, InvalidStatus):
                raise self._refusal(
                    bytes(error.response.body or b""), error.response.status_code
                ) from error
            if isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == 1009:
                raise ServiceError(
                    "too_large", f"the scan is too large: {error.rcvd.reason}"
                ) from error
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

    def _refusal(self, reply: bytes | str, status: int | None = None) -> ServiceError:
        """A proxy's answer has only its status to say whether another try could do better."""
        with suppress(ValueError, LookupError, TypeError):
            error = json.loads(reply)["error"]
            return ServiceError(error["code"], error["message"])
        if status == 413:
            return ServiceError(
                "too_large", f"the scan is too large for the proxy at {self.address.url}"
            )
        code = "refused" if status and status >= 400 and status not in _OUTAGES else "unreachable"
        return ServiceError(code, f"{self.address.url} does not answer as cogradar: {reply!r:.80}")

    def _unreachable(self, error: Exception) -> ServiceError:
        cause = str(error) or type(error).__name__
        message = f"no answer from {self.address.url} ({cause}); is `cogradar serve` running there?"
        return ServiceError("unreachable", message)


def _named(scan: Scan, command: Command) -> Scan:
    """`scan`, with the antennas that it leaves to the last command. A new radar expects all."""
    transmitters, elements = None, scan.rows if scan.cube is None else None
    if isinstance(scan.cube, np.ndarray):
        transmitters, elements = scan.cube.shape[1:3]
    names = {}
    if scan.elements is None and elements in (None, len(command.elements)):
        names["elements"] = command.elements
    fired = command.transmitters
    if scan.transmitters is None and fired and transmitters in (None, len(fired)):
        names["transmitters"] = fired
    return scan.model_copy(update=names)


@contextmanager
def borrowed_radar(
    name: str | None, url: str, transport: Transport = "ws", token: str | None = None
) -> Iterator[RadarClient]:
    """A radar that is removed afterwards. With no name it gets a new one, and resets nobody's."""
    with RadarClient(name or f"run-{secrets.token_hex(4)}", url, transport, token=token) as client:
        try:
            yield client
        finally:
            with suppress(ServiceError):
                client.delete()
