"""The REST routes. The core checks their bodies, so that both transports refuse alike."""

import asyncio
from collections.abc import Mapping
from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from cogradar import Decision
from cogradar.messages import wire
from cogradar.messages.decision import RadarState
from cogradar.selection.cards import Card
from cogradar_service import schema
from cogradar_service.errors import Refusal
from cogradar_service.lanes import QUICK_S
from cogradar_service.radars import Decoder, Radars
from cogradar_service.schema import RadarName, errors

_ANALYSIS_DECODERS = {kind: decode for kind, decode in wire.DECODERS.items() if kind != wire.NPY}
_JOINED_INLINE_BYTES = 2**22


class Health(BaseModel):
    status: Literal["ok"] = "ok"


def router_for(radars: Radars) -> APIRouter:
    router = APIRouter(responses=errors(401, 403))
    radar_path, bad_body = "/v1/radars/{name}", errors(404, 408, 413, 415, 422)

    @router.put(radar_path, responses=bad_body | errors(409), openapi_extra=schema.CONFIG_BODY)
    async def put_radar(name: RadarName, request: Request) -> RadarState:
        """Create a radar, or reset it. `next` says what the front end should run first."""
        return await radars.put(name, await _body(request, radars))

    @router.get("/v1/radars", response_model=list[RadarState])
    async def list_radars() -> Response:
        return Response(await radars.states(), media_type=wire.JSON)

    @router.get(radar_path, responses=errors(404, 422))
    async def show_radar(name: RadarName) -> RadarState:
        return radars.state(name)

    @router.delete(radar_path, status_code=204, responses=errors(404, 422))
    async def delete_radar(name: RadarName) -> None:
        radars.delete(name)

    @router.post(
        f"{radar_path}/scans",
        response_model=Decision,
        responses=bad_body,
        openapi_extra=schema.SCAN_BODY,
    )
    async def post_scan(name: RadarName, request: Request) -> Response:
        """One scan in, one decision out.

        The WebSocket at `/v1/radars/{name}/stream` does the same, with a MessagePack frame in and
        a JSON text frame out.
        """
        decode = _decoder(request, wire.DECODERS)
        decision = await radars.step(name, await _body(request, radars), decode)
        return Response(decision, media_type=wire.JSON)

    @router.post("/v1/analyze", responses=bad_body, openapi_extra=schema.ANALYSIS_BODY)
    async def analyze(request: Request) -> Decision:
        """One decision with no state kept. `next` holds the chosen elements and their weights."""
        decode = _decoder(request, _ANALYSIS_DECODERS)
        return await radars.analyze(await _body(request, radars), decode)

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

    @router.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(radars.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router


def _decoder(request: Request, decoders: Mapping[str, Decoder]) -> Decoder:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in decoders:
        message = f"set Content-Type to {' or '.join(decoders)}, not {kind!r:.60}"
        raise Refusal(415, "unsupported_media_type", message)
    return decoders[kind]


async def _body(request: Request, radars: Radars) -> bytes:
    settings = radars.settings
    too_large = Refusal(413, "too_large", f"a body may hold up to {settings.max_message_mib} MiB")
    if int(request.headers.get("content-length", 0)) > settings.max_message_bytes:
        raise too_large
    chunks, size, wait_s = [], 0, settings.request_wait_s
    try:
        async with asyncio.timeout(wait_s):
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > settings.max_message_bytes:
                    raise too_large
    except TimeoutError:
        raise Refusal(408, "timeout", f"the body did not arrive within {wait_s:g} s") from None
    if size < _JOINED_INLINE_BYTES:
        return b"".join(chunks)
    return await radars.lanes.run(QUICK_S, lambda: b"".join(chunks))
