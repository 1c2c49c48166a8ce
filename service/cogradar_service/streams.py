"""The three WebSockets: scans and decisions, the dashboard's feed, and the simulator's relay."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic_core import to_json
from starlette.websockets import WebSocketState

from cogradar import CogradarError
from cogradar.messages import wire
from cogradar_service.errors import Refusal, error_json
from cogradar_service.guard import SUBPROTOCOL
from cogradar_service.radars import Radars
from cogradar_service.watch import Watcher

_FRAME_GAP_S = 0.1
_RELAYED_CHARACTERS = 2**16
_RELAY_BACKLOG = 16
logger = logging.getLogger("cogradar")


def streams_for(radars: Radars) -> APIRouter:
    router = APIRouter(prefix="/v1/radars/{name}")
    rooms: dict[str, list[asyncio.Queue[str]]] = {}

    @asynccontextmanager
    async def opened(
        socket: WebSocket, kind: str, beside: Callable[[], Awaitable[None]]
    ) -> AsyncIterator[None]:
        """Accept, and run `beside` for as long as the socket is read."""
        await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)
        task = asyncio.ensure_future(beside())
        try:
            with (
                radars.metrics.streams.labels(kind).track_inprogress(),
                suppress(WebSocketDisconnect),
            ):
                yield
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError, WebSocketDisconnect):
                await task

    @router.websocket("/stream")
    async def stream(name: str, socket: WebSocket) -> None:
        idle_s, answered_at = radars.settings.idle_s, time.monotonic()
        busy = False

        async def close_when_idle() -> None:
            while (left_s := answered_at + idle_s - time.monotonic()) > 0 or busy:
                await asyncio.sleep(max(left_s, 0.1))
            await socket.close(1001, f"no scan for {idle_s:g} s")

        async with opened(socket, "stream", close_when_idle):
            while (frame := await socket.receive())["type"] == "websocket.receive":
                if socket.application_state is not WebSocketState.CONNECTED:
                    break
                busy = True
                await socket.send(
                    {"type": "websocket.send", "text": await _answer(radars, name, frame)}
                )
                busy, answered_at = False, time.monotonic()
                await asyncio.sleep(0)  # Or frames that were sent ahead would hold the loop.

    @router.websocket("/watch")
    async def watch(name: str, socket: WebSocket) -> None:
        async def send_frames() -> None:
            watcher = Watcher(radars.lanes)
            while True:
                for frame in await watcher.news(radars.history(name)):
                    await socket.send_text(to_json(frame, inf_nan_mode="null").decode())
                await asyncio.sleep(_FRAME_GAP_S)

        async with opened(socket, "watch", send_frames):
            while (await socket.receive())["type"] == "websocket.receive":
                pass

    @router.websocket("/scene")
    async def scene(name: str, socket: WebSocket) -> None:
        inbox: asyncio.Queue[str] = asyncio.Queue(_RELAY_BACKLOG)

        async def deliver() -> None:
            while True:
                await socket.send_text(await inbox.get())

        async with _listed(rooms, name, inbox), opened(socket, "scene", deliver):
            while (frame := await socket.receive())["type"] == "websocket.receive":
                if (text := frame.get("text")) is None or len(text) > _RELAYED_CHARACTERS:
                    message = f"send text of at most {_RELAYED_CHARACTERS} characters"
                    _post(inbox, error_json(Refusal(422, "invalid_frame", message)))
                    continue
                for peer in rooms[name]:
                    if peer is not inbox:
                        _post(peer, text)

    return router


@asynccontextmanager
async def _listed(lists: dict[str, list[Any]], name: str, member: object) -> AsyncIterator[None]:
    lists.setdefault(name, []).append(member)
    try:
        yield
    finally:
        lists[name].remove(member)
        if not lists[name]:
            del lists[name]


def _post(inbox: asyncio.Queue[str], text: str) -> None:
    if inbox.full():
        inbox.get_nowait()
    inbox.put_nowait(text)


async def _answer(radars: Radars, name: str, frame: Mapping[str, Any]) -> str:
    """Exactly one reply for each frame, so that a client can pair them by order."""
    try:
        if (text := frame.get("text")) is not None:
            wire.check_json_size(len(text))
            decision = await radars.step(name, text.encode(), wire.decode_json)
        else:
            decision = await radars.step(name, frame["bytes"], wire.decode_msgpack)
        return decision.decode()
    except CogradarError as error:
        radars.metrics.refusals.labels(error.code).inc()
        return error_json(error)
    except Exception:
        logger.exception("a scan for radar %r failed", name)
        return error_json(Refusal(500, "internal", "the scan failed; the service's log says why"))
