"""The routes. Bodies are read here and checked by the core, so both transports refuse alike."""

import logging
from collections.abc import Mapping
from typing import Any, Literal

from fastapi import APIRouter, Request, Response, WebSocket, WebSocketDisconnect
from pydantic import BaseModel

from cogradar import CogradarError, Decision
from cogradar.messages import wire
from cogradar.messages.decision import RadarState
from cogradar.selection.cards import Card
from cogradar_service import schema
from cogradar_service.errors import Refusal, error_json
from cogradar_service.radars import MAX_BODY_BYTES, Decoder, Radars
from cogradar_service.schema import RadarName, errors

_ANALYSIS_DECODERS = {kind: wire.DECODERS[kind] for kind in (wire.JSON, wire.MSGPACK)}
logger = logging.getLogger("cogradar")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


def router_for(radars: Radars) -> APIRouter:
    router = APIRouter()
    radar_path = "/v1/radars/{name}"

    @router.put(radar_path, responses=errors(409, 413, 422), openapi_extra=schema.CONFIG_BODY)
    async def put_radar(name: RadarName, request: Request) -> RadarState:
        """Create a radar, or reset it. `next` says what the front end should run first."""
        return await radars.put(name, await _body(request))

    @router.get("/v1/radars")
    async def list_radars() -> list[RadarState]:
        return await radars.states()

    @router.get(radar_path, responses=errors(404, 422))
    async def show_radar(name: RadarName) -> RadarState:
        return await radars.state(name)

    @router.delete(radar_path, status_code=204, responses=errors(404, 422))
    async def delete_radar(name: RadarName) -> None:
        radars.delete(name)

    @router.post(
        f"{radar_path}/scans",
        responses=errors(404, 413, 415, 422),
        openapi_extra=schema.SCAN_BODY,
    )
    async def post_scan(name: RadarName, request: Request) -> Decision:
        """One scan in, one decision out.

        The WebSocket at `/v1/radars/{name}/stream` does the same, with a MessagePack frame in and
        a JSON text frame out.
        """
        decode = _decoder(request, wire.DECODERS)
        return await radars.step(name, await _body(request), decode)

    @router.websocket(f"{radar_path}/stream")
    async def stream(name: str, socket: WebSocket) -> None:
        await socket.accept()
        try:
            while (frame := await socket.receive())["type"] == "websocket.receive":
                await socket.send_text(await _answer(radars, name, frame))
        except WebSocketDisconnect:
            pass

    @router.post("/v1/analyze", responses=errors(413, 415, 422), openapi_extra=schema.ANALYSIS_BODY)
    async def analyze(request: Request) -> Decision:
        """One decision with no state kept. `next` holds the chosen elements and their weights."""
        decode = _decoder(request, _ANALYSIS_DECODERS)
        return await radars.analyze(await _body(request), decode)

    @router.get("/v1/models")
    async def list_models() -> list[Card]:
        """The card of each model that can be served."""
        await radars.warm()
        return [c for name, c in radars.models.cards.items() if name not in radars.models.faults]

    @router.get("/healthz")
    async def health() -> Health:
        """The process is alive."""
        return Health()

    @router.get("/readyz", responses=errors(503))
    async def readiness() -> Health:
        """The models are loaded and the numerics compiled."""
        if not radars.ready:
            raise Refusal(503, "not_ready", "the models are still warming up")
        return Health()

    return router


def error_response(error: CogradarError, status: int) -> Response:
    return Response(error_json(error), status, media_type=wire.JSON)


async def _answer(radars: Radars, name: str, frame: Mapping[str, Any]) -> str:
    """Exactly one reply for each frame, so that a client can pair them by order."""
    try:
        if (text := frame.get("text")) is not None:
            decision = await radars.step(name, text.encode(), wire.decode_json)
        else:
            decision = await radars.step(name, frame["bytes"], wire.decode_msgpack)
        return decision.model_dump_json()
    except CogradarError as error:
        return error_json(error)
    except Exception:
        logger.exception("a scan for radar %r failed", name)
        return error_json(Refusal(500, "internal", "the scan failed; the service's log says why"))


def _decoder(request: Request, decoders: Mapping[str, Decoder]) -> Decoder:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in decoders:
        message = f"set Content-Type to {' or '.join(decoders)}, not {kind!r:.60}"
        raise Refusal(415, "unsupported_media_type", message)
    return decoders[kind]


async def _body(request: Request) -> bytes:
    too_large = Refusal(413, "too_large", f"a body may hold up to {MAX_BODY_BYTES // 2**20} MiB")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    return bytes(body)
