"""Worker threads, sorted by the size of their work, so that no job waits for a far larger one."""

import asyncio
import bisect
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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
        self._overdue = 0

    async def run(self, expected_s: float, work: Callable[[], Result]) -> Result:
        pool = self._pools[bisect.bisect_left(_LONGEST_S, expected_s)]
        return await asyncio.get_running_loop().run_in_executor(pool, work)

    async def run_ahead(self, work: Callable[[], Result]) -> Result:
        """For work that is nearly always quick, and now and then is not.

        The event loop stands still for it, so that it has the interpreter to itself. If it is not
        done in `QUICK_S`, the loop goes on beside it.
        """
        future = self._pools[0].submit(work)
        if self._overdue < _QUICK_WORKERS:
            with suppress(TimeoutError):
                future.exception(QUICK_S)
        if future.done():
            return future.result()
        self._overdue += 1
        try:
            return await asyncio.wrap_future(future)
        finally:
            self._overdue -= 1
