"""The radars that a service holds, and the one handler that lies under REST and WebSocket."""

import asyncio
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cogradar import Decision, ModelStore, Radar, RadarConfig, analyze
from cogradar.messages.decision import RadarState
from cogradar.messages.document import NAME_PATTERN, Message
from cogradar.messages.scan import Scan
from cogradar_service.errors import Refusal

MAX_RADARS = 256
MAX_BODY_BYTES = 64 * 2**20

# A worker thread costs more than a small step does, so only large ones go there.
_INLINE_BYTES = 256 * 2**10
_INLINE_PRODUCTS = 1_000_000
_INLINE_SUBARRAYS = 5_000

Decoder = Callable[[bytes], Any]
logger = logging.getLogger("cogradar")


class Analysis(Message):
    """A config and one scan, which holds all M rows unless it names its `elements`."""

    config: RadarConfig
    scan: Scan


@dataclass
class _Entry:
    radar: Radar
    heavy: bool
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Radars:
    def __init__(self, models: ModelStore) -> None:
        self.models = models
        self.ready = False
        self._entries: dict[str, _Entry] = {}
        self._warming = asyncio.Lock()

    async def warm(self) -> None:
        """Load the models and compile the numerics, once, so that no scan waits for either."""
        async with self._warming:
            if not self.ready:
                await asyncio.to_thread(_warm, self.models)
                self.ready = True

    async def put(self, name: str, body: bytes) -> RadarState:
        if not re.fullmatch(NAME_PATTERN, name):
            rule = "up to 64 letters, digits, '.', '_' and '-', starting with a letter or digit"
            raise Refusal(422, "invalid_name", f"name: use {rule}")
        await self.warm()
        entry = await asyncio.to_thread(self._build, body)
        if name not in self._entries and len(self._entries) >= MAX_RADARS:
            message = f"the service holds its limit of {MAX_RADARS} radars; DELETE one first"
            raise Refusal(409, "too_many_radars", message)
        self._entries[name] = entry
        return await self.state(name)

    async def state(self, name: str) -> RadarState:
        return await _state(name, self._entry(name))

    async def states(self) -> list[RadarState]:
        return [await _state(name, entry) for name, entry in sorted(self._entries.items())]

    def delete(self, name: str) -> None:
        self._entry(name)
        del self._entries[name]

    async def step(self, name: str, body: bytes, decode: Decoder) -> Decision:
        """One scan in, one decision out. A radar takes its scans one at a time, in order."""
        entry = self._entry(name)
        async with entry.lock:
            if entry.heavy or len(body) > _INLINE_BYTES:
                return await asyncio.to_thread(lambda: entry.radar.step(decode(body)))
            return entry.radar.step(decode(body))

    async def analyze(self, body: bytes, decode: Decoder) -> Decision:
        def work() -> Decision:
            request = Analysis.parse(decode(body))
            return analyze(request.config, request.scan, self.models)

        await self.warm()
        return await asyncio.to_thread(work)

    def _entry(self, name: str) -> _Entry:
        if name not in self._entries:
            message = f"there is no radar named {name!r:.80}; PUT its config first"
            raise Refusal(404, "unknown_radar", message)
        return self._entries[name]

    def _build(self, body: bytes) -> _Entry:
        radar = Radar(RadarConfig.from_json(body), self.models)
        elements, directions = radar.view.grid.steering.shape
        enumerated = radar.config.wiring().count
        heavy = elements**2 * directions > _INLINE_PRODUCTS or (
            radar.selector.name == "exhaustive" and enumerated > _INLINE_SUBARRAYS
        )
        return _Entry(radar, heavy)


async def _state(name: str, entry: _Entry) -> RadarState:
    async with entry.lock:
        return entry.radar.state(name)


def _warm(models: ModelStore) -> None:
    models.warm()
    for fault in models.faults.values():
        logger.warning(fault)
    config = {"array": {"kind": "ula", "elements": 4}, "subarray_size": 2, "task": {"kind": "doa"}}
    analyze(config | {"selector": "greedy"}, np.exp(1j * np.arange(32).reshape(4, 8)), models)
