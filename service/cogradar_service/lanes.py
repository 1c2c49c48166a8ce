"""Worker threads, sorted by the size of their work, so that no job waits for a far larger one."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from math import inf
from typing import TypeVar

Result = TypeVar("Result")
QUICK_S = 0.01
"""How long one piece of work may hold the event loop. It is a step's budget by default."""


class Lanes:
    """Few threads run long work, since each competes with the event loop for the interpreter."""

    def __init__(self) -> None:
        cores = os.cpu_count() or 1
        workers = {QUICK_S: 2 * cores, 10 * QUICK_S: cores, inf: max(cores // 2, 1)}
        self._pools = {
            longest_s: ThreadPoolExecutor(count, "cogradar") for longest_s, count in workers.items()
        }

    async def run(self, expected_s: float, work: Callable[[], Result]) -> Result:
        pool = next(pool for longest_s, pool in self._pools.items() if expected_s <= longest_s)
        return await asyncio.wrap_future(pool.submit(work))
