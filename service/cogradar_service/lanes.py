"""Worker threads, sorted by the size of their work, so that no job waits for a far larger one."""

import asyncio
import bisect
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

Result = TypeVar("Result")
QUICK_S = 0.005
"""How long one piece of work may hold the event loop."""
_LONGEST_S = (QUICK_S, 0.05, 0.5)
_QUICK_WORKERS = 4


class Lanes:
    """Few threads run long work, since each competes with the event loop for the interpreter."""

    def __init__(self) -> None:
        workers = [_QUICK_WORKERS] + [max((os.cpu_count() or 1) // 2, 1)] * len(_LONGEST_S)
        self._pools = [ThreadPoolExecutor(count, "cogradar") for count in workers]
        self._unfinished = [0] * len(self._pools)

    async def run(self, expected_s: float, work: Callable[[], Result]) -> Result:
        lane = bisect.bisect_left(_LONGEST_S, expected_s)
        return await self._result(lane, self._pools[lane].submit(work))

    async def run_ahead(self, work: Callable[[], Result]) -> Result:
        """For work that is nearly always quick, and now and then is not.

        If a thread is free, the event loop stands still, so that the work has the interpreter to
        itself. If it is not done in `QUICK_S`, the loop goes on beside it.
        """
        future = self._pools[0].submit(work)
        if self._unfinished[0] < _QUICK_WORKERS:
            with suppress(TimeoutError):
                future.exception(QUICK_S)
        return future.result() if future.done() else await self._result(0, future)

    async def _result(self, lane: int, future: Future[Result]) -> Result:
        self._unfinished[lane] += 1
        try:
            return await asyncio.wrap_future(future)
        finally:
            self._unfinished[lane] -= 1
