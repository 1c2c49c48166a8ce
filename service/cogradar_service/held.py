"""One radar in the service, and where each of its steps runs."""

import asyncio
import time
from functools import partial

from cogradar import Radar, Scan
from cogradar.loop.report import Fields
from cogradar_service.costs import Place, StepCost, memory_values
from cogradar_service.decoding import Decoder, parse_in_lane, scan_at_once
from cogradar_service.history import History
from cogradar_service.lanes import Lanes


class HeldRadar:
    """It takes its scans singly, in the order in which they came."""

    def __init__(self, radar: Radar, lanes: Lanes, before: History | None) -> None:
        self.radar, self.history = radar, History(radar, before)
        self.memory_values, self.used_at = memory_values(radar), time.perf_counter()
        self._lanes, self._cost, self._lock = lanes, StepCost(radar), asyncio.Lock()
        self._queued = 0
        """Scans that hold the lock or wait for it. While there are none, the loop needs no lock."""

    async def step(self, body: bytes, decode: Decoder) -> Fields:
        scan = None if self._queued else scan_at_once(body, decode)
        if scan and self._cost.place(scan) is Place.LOOP:
            return self._step(scan)
        self._queued += 1
        try:
            async with self._lock:
                scan = scan or await parse_in_lane(self._lanes, Scan, body, decode)
                if self._cost.place(scan) is Place.LANE:
                    expected_s = self._cost.expected_s(scan)
                    return await self._lanes.run(expected_s, partial(self._step, scan))
                return await self._lanes.run_ahead(partial(self._step, scan))
        finally:
            self._queued -= 1

    def _step(self, scan: Scan) -> Fields:
        started = time.thread_time()  # Not the clock, or a busy machine would make every step slow.
        decision = self.radar.step_fields(scan)
        self._cost.learn(scan, time.thread_time() - started)
        return decision
