"""Worker threads, sorted by the size of their work, so that no job waits for a far larger one."""

import asyncio
import bisect
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")
QUICK_S = 0.005
"""Work that is expected to take less may run on the event loop: a thread would cost more."""
_LONGEST_S = (QUICK_S, 0.05, 0.5)
_QUICK_WORKERS = 4


class Lanes:
    """Few threads run long work, since each competes with the event loop for the interpreter."""

    def __init__(self) -> None:
        workers = [_QUICK_WORKERS] + [max((os.cpu_count() or 1) // 2, 1)] * len(_LONGEST_S)
        self._pools = [ThreadPoolExecutor(count, "cogradar") for count in workers]

    async def run(self, expected_s: float, work: Callable[[], Result]) -> Result:
        pool = self._pools[bisect.bisect_left(_LONGEST_S, expected_s)]
        return await asyncio.get_running_loop().run_in_executor(pool, work)
