"""The radars that a service holds, and the one handler that lies under REST and WebSocket."""

import asyncio
import gc
import logging
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import orjson

from cogradar import ConfigError, Decision, ModelStore, Radar, RadarConfig
from cogradar.loop.report import Fields
from cogradar.loop.warm_up import warm_up
from cogradar.messages.decision import RadarState
from cogradar.messages.document import NAME_PATTERN, Message
from cogradar.messages.scan import Scan
from cogradar.messages.text import printable
from cogradar.messages.wire import decode_json
from cogradar_service import costs
from cogradar_service.errors import Refusal
from cogradar_service.history import History
from cogradar_service.lanes import QUICK_S, Lanes
from cogradar_service.metrics import Metrics
from cogradar_service.settings import Settings

MAX_GRID_VALUES = 50_000_000
"""Over all radars' search grids. Each value takes 16 bytes, and a radar keeps a few copies."""
_ANALYSES_AT_ONCE = 2

Parsed = TypeVar("Parsed", bound=Message)
Decoder = Callable[[bytes], Any]
logger = logging.getLogger("cogradar")


class Analysis(Message):
    """A config and one scan, which holds all M rows unless it names its `elements`."""

    config: RadarConfig
    scan: Scan


@dataclass
class _Entry:
    radar: Radar
    cost: costs.StepCost
    history: History
    used_at: float = field(default_factory=time.perf_counter)
    queued: int = 0
    """Scans that hold the lock or wait for it. While there are none, the loop needs no lock."""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def step(self, scan: Scan) -> Fields:
        started = time.thread_time()  # Not the clock, or a busy machine would make every step slow.
        decision = self.radar.step_fields(scan)
        self.cost.learn(scan, time.thread_time() - started)
        return decision


class Radars:
    def __init__(self, models: ModelStore, settings: Settings) -> None:
        self.models, self.settings, self.metrics = models, settings, Metrics()
        self.lanes, self.ready = Lanes(), False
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
                    logger.warning(printable(fault))
                gc.freeze()  # Or each full collection would walk all that is loaded, for many ms.
                self.ready = True

    async def put(self, name: str, body: bytes) -> RadarState:
        if not re.fullmatch(NAME_PATTERN, name):
            rule = "up to 64 letters, digits, '.', '_' and '-', starting with a letter or digit"
            raise Refusal(422, "invalid_name", f"name: use {rule}")
        await self.warm()
        config = await self._decode(RadarConfig, body, partial(decode_json, refusal=ConfigError))
        radar = await self._build(config)
        self._displaced(name, radar)  # A full service refuses before the grid takes its memory.
        await self.lanes.run(costs.grid_s(radar), lambda: radar.view.grid)
        for other in self._displaced(name, radar):
            del self._entries[other]
        history = History(radar, self.history(name))
        self._entries[name] = _Entry(radar, costs.StepCost(radar), history)
        return radar.state(name)

    async def _build(self, config: RadarConfig) -> Radar:
        return await self.lanes.run(costs.setup_s(config), lambda: Radar(config, self.models))

    def history(self, name: str) -> History | None:
        return entry.history if (entry := self._entries.get(name)) else None

    def state(self, name: str) -> RadarState:
        return self._entry(name).radar.state(name)

    async def states(self) -> bytes:
        """As JSON, one radar at a time: all of them at once could hold the loop for long."""
        parts = []
        for name, entry in sorted(self._entries.items()):
            parts.append(entry.radar.state(name).model_dump_json())
            await asyncio.sleep(0)
        return f"[{','.join(parts)}]".encode()

    def delete(self, name: str) -> None:
        self._entry(name)
        del self._entries[name]

    async def step(self, name: str, body: bytes, decode: Decoder) -> bytes:
        """One scan in, one decision out as JSON. A radar takes its scans singly, in order."""
        entry, started = self._entry(name), time.perf_counter()
        quick = not entry.queued and costs.decoding_s(body) <= QUICK_S
        scan = Scan.parse(decode(body)) if quick else None
        if scan and entry.cost.is_quick(scan):
            decision = entry.step(scan)
        else:
            decision = await self._step_in_lane(entry, scan, body, decode)
        entry.used_at = time.perf_counter()
        self.metrics.steps.observe((decision["scan"], decision["status"]), entry.used_at - started)
        reply = orjson.dumps(decision, option=orjson.OPT_SERIALIZE_NUMPY)
        entry.history.add(decision["scan"], reply)
        return reply

    async def _step_in_lane(
        self, entry: _Entry, scan: Scan | None, body: bytes, decode: Decoder
    ) -> Fields:
        entry.queued += 1
        try:
            async with entry.lock:
                sent = scan or await self._decode(Scan, body, decode)
                return await self.lanes.run(entry.cost.expected_s(sent), partial(entry.step, sent))
        finally:
            entry.queued -= 1

    async def _decode(self, kind: type[Parsed], body: bytes, decode: Decoder) -> Parsed:
        return await self.lanes.run(costs.decoding_s(body), lambda: kind.parse(decode(body)))

    async def analyze(self, body: bytes, decode: Decoder) -> Decision:
        await self.warm()
        async with self._analysing:
            request = await self._decode(Analysis, body, decode)
            radar = await self._build(request.config.with_full_scans())
            expected_s = costs.grid_s(radar) + costs.StepCost(radar).expected_s(request.scan)
            return await self.lanes.run(expected_s, lambda: radar.analyze(request.scan))

    def _entry(self, name: str) -> _Entry:
        if (entry := self._entries.get(name)) is None:
            message = f"there is no radar named {name!r:.80}; PUT its config first"
            raise Refusal(404, "unknown_radar", message)
        return entry

    def _displaced(self, name: str, radar: Radar) -> list[str]:
        """Only a full service forgets radars, and only those that have long been idle."""
        others = sorted((e.used_at, other) for other, e in self._entries.items() if other != name)
        values = costs.grid_values(radar)
        values += sum(costs.grid_values(self._entries[other].radar) for _, other in others)
        forgotten = []
        while (crowded := len(others) >= self.settings.max_radars) or values > MAX_GRID_VALUES:
            used_at, oldest = others.pop(0)
            if time.perf_counter() - used_at < self.settings.idle_s:
                limit = f"{self.settings.max_radars} radars" if crowded else "search grids"
                message = f"the service holds its limit of {limit}; DELETE a radar first"
                raise Refusal(409, "too_many_radars", message)
            values -= costs.grid_values(self._entries[oldest].radar)
            forgotten.append(oldest)
        return forgotten
