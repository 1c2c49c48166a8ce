"""Filling the cache of kernels on all cores. A helper that fails only costs time."""

import gc
import logging
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from cogradar.compiling.kernels import KERNELS, Kernel

_KERNELS_PER_CORE = 8
"""Fewer take less time than another process needs to start."""
_HELPER = f"import sys, {__name__} as p; p.compile_unclaimed(sys.argv[1], sys.argv[2:])"
logger = logging.getLogger("cogradar")


def compile_on_all_cores(pending: list[Kernel]) -> None:
    cores = min(os.cpu_count() or 1, len(pending) // _KERNELS_PER_CORE)
    if not cores or multiprocessing.parent_process():
        return
    logger.warning("Compiling %d kernels. This happens once, and may take a minute.", len(pending))
    names, quiet = [each.name for each in pending], subprocess.DEVNULL
    with tempfile.TemporaryDirectory() as claims:
        command = [sys.executable, "-P", "-c", _HELPER, claims, *names[::-1]]
        helpers = [subprocess.Popen(command, stdin=quiet, stderr=quiet) for _ in range(1, cores)]
        try:
            compile_unclaimed(claims, names)
            for helper in helpers:
                helper.wait()
        finally:
            for helper in helpers:
                helper.kill()
                helper.wait()


def compile_unclaimed(claims: str, names: Iterable[str]) -> None:
    """A process claims a kernel by making a folder of its name in `claims`."""
    thresholds = gc.get_threshold()
    gc.set_threshold(10**6)  # The compiler makes many objects that live long.
    try:
        for name in names:
            with suppress(FileExistsError):
                Path(claims, name).mkdir()
                module, _, function = name.rpartition(".")
                KERNELS[getattr(import_module(module), function)].compile()
    finally:
        gc.set_threshold(*thresholds)
