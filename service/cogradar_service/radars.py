"""The radars that a service holds, and the one handler that lies under REST and WebSocket."""

import asyncio
import gc
import logging
import math
import re
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import orjson

from cogradar import Decision, ModelStore, Radar, RadarConfig, analyze
from cogradar.estimation.scene import Scene
from cogradar.loop.report import Fields
from cogradar.loop.warm_up import warm_up
from cogradar.messages.decision import RadarState
from cogradar.messages.document import NAME_PATTERN, Message
from cogradar.messages.scan import Scan
from cogradar.messages.wire import decode_json
from cogradar.selection.search import QUICK_SUBARRAYS
from cogradar_service.errors import Refusal
from cogradar_service.metrics import Metrics
from cogradar_service.settings import Settings

MAX_GRID_VALUES = 50_000_000
"""Over all radars' search grids. Each value takes 16 bytes, and a radar keeps a few copies."""
_ANALYSES_AT_ONCE = 2

# A worker thread costs more than a small step does, so only large ones go there.
_INLINE_BYTES = 256 * 2**10
_INLINE_PRODUCTS = 1_000_000
_INLINE_S = 0.01
_SCANS_IN_THREAD = 100
"""After a step that proved slow, though its sizes were small."""

Decoder = Callable[[bytes], Any]
logger = logging.getLogger("cogradar")


class Analysis(Message):
    """A config and one scan, which holds all M rows unless it names its `elements`."""

    config: RadarConfig
    scan: Scan


@dataclass(eq=False)
class Feed:
    """What a watcher has yet to be told. Old scans fall off the end."""

    scans: deque[tuple[Radar, float, Fields]] = field(default_factory=lambda: deque(maxlen=100))
    count: int = 0
    last_look: tuple[Radar, Scene] | None = None


@dataclass
class _Entry:
    radar: Radar
    inline_rows: float
    """The most rows of a scan that is cheap."""
    used_at: float = field(default_factory=time.perf_counter)
    slow_scans: int = 0
    queued: int = 0
    """Scans that hold the lock or wait for it. While there are none, the loop needs no lock."""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def step_in_thread(self, body: bytes, decode: Decoder) -> Fields:
        started = time.thread_time()  # Not the clock, or a busy machine would keep every step here.
        decision = self.radar.step_fields(decode(body))
        if time.thread_time() - started > _INLINE_S:
            self.slow_scans = _SCANS_IN_THREAD
        return decision


class Radars:
    def __init__(self, models: ModelStore, settings: Settings) -> None:
        self.models, self.settings, self.metrics = models, settings, Metrics()
        self.ready = False
        self.feeds: dict[str, list[Feed]] = {}
        self._entries: dict[str, _Entry] = {}
        self._warming = asyncio.Lock()
        self._analysing = asyncio.Semaphore(_ANALYSES_AT_ONCE)
        self.metrics.radars.set_function(lambda: len(self._entries))

    async def warm(self) -> None:
        """Load the models and compile the numerics, once, so that no scan waits for either."""
        async with self._warming:
            if not self.ready:
                await asyncio.to_thread(warm_up, self.models)
                for fault in self.models.faults.values():
                    logger.warning(fault)
                gc.freeze()  # Or each full collection would walk all that is loaded, for many ms.
                self.ready = True

    async def put(self, name: str, body: bytes) -> RadarState:
        if not re.fullmatch(NAME_PATTERN, name):
            rule = "up to 64 letters, digits, '.', '_' and '-', starting with a letter or digit"
            raise Refusal(422, "invalid_name", f"name: use {rule}")
        await self.warm()
        radar = await asyncio.to_thread(
            lambda: Radar(RadarConfig.parse(decode_json(body, RadarConfig.error)), self.models)
        )
        view = radar.view
        inline_rows = math.sqrt(_INLINE_PRODUCTS / view.grid_size)
        if radar.selector.name == "exhaustive" and radar.config.wiring().count > QUICK_SUBARRAYS:
            inline_rows = 0
        self._make_room(name, _grid_values(radar))
        self._entries[name], state = _Entry(radar, inline_rows), radar.state(name)
        await asyncio.to_thread(lambda: view.grid)
        return state

    def find(self, name: str) -> Radar | None:
        return entry.radar if (entry := self._entries.get(name)) else None

    def state(self, name: str) -> RadarState:
        return self._entry(name).radar.state(name)

    def states(self) -> list[RadarState]:
        return list(map(self.state, sorted(self._entries)))

    def delete(self, name: str) -> None:
        self._entry(name)
        del self._entries[name]

    async def step(self, name: str, body: bytes, decode: Decoder) -> bytes:
        """One scan in, one decision out as JSON. A radar takes its scans singly, in order."""
        entry, started = self._entry(name), time.perf_counter()
        radar = entry.radar
        large = len(radar.plan.elements) > entry.inline_rows or len(body) > _INLINE_BYTES
        if large or entry.slow_scans or entry.queued:
            entry.slow_scans, entry.queued = max(entry.slow_scans - 1, 0), entry.queued + 1
            try:
                async with entry.lock:
                    decision = await asyncio.to_thread(entry.step_in_thread, body, decode)
            finally:
                entry.queued -= 1
        else:
            decision = radar.step_fields(decode(body))
            if time.perf_counter() - started > _INLINE_S:
                entry.slow_scans = _SCANS_IN_THREAD
        entry.used_at = time.perf_counter()
        self.metrics.steps.observe((decision["scan"], decision["status"]), entry.used_at - started)
        for feed in self.feeds.get(name, ()):
            feed.scans.append((radar, radar.time_s, decision))
            feed.count += 1
            if decision["scan"] == "full" and radar.scene:
                feed.last_look = radar, radar.scene
        return orjson.dumps(decision, option=orjson.OPT_SERIALIZE_NUMPY)

    async def analyze(self, body: bytes, decode: Decoder) -> Decision:
        def work() -> Decision:
            request = Analysis.parse(decode(body))
            return analyze(request.config, request.scan, self.models)

        await self.warm()
        async with self._analysing:
            return await asyncio.to_thread(work)

    def _entry(self, name: str) -> _Entry:
        if (entry := self._entries.get(name)) is None:
            message = f"there is no radar named {name!r:.80}; PUT its config first"
            raise Refusal(404, "unknown_radar", message)
        return entry

    def _make_room(self, name: str, values: int) -> None:
        """Only a full service forgets radars, and only those that have long been idle."""
        others = sorted((e.used_at, other) for other, e in self._entries.items() if other != name)
        values += sum(_grid_values(self._entries[other].radar) for _, other in others)
        forgotten = []
        while (crowded := len(others) >= self.settings.max_radars) or values > MAX_GRID_VALUES:
            used_at, oldest = others.pop(0)
            if time.perf_counter() - used_at < self.settings.idle_s:
                limit = f"{self.settings.max_radars} radars" if crowded else "search grids"
                message = f"the service holds its limit of {limit}; DELETE a radar first"
                raise Refusal(409, "too_many_radars", message)
            values -= _grid_values(self._entries[oldest].radar)
            forgotten.append(oldest)
        for other in forgotten:
            del self._entries[other]


def _grid_values(radar: Radar) -> int:
    return len(radar.view.positions) * radar.view.grid_size
