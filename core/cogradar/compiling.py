"""Compiling with numba, and keeping the machine code on disk."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., object])

# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def compiled(function: Function) -> Function:
    """A kernel: compiled at its first call, and loaded from disk in later runs.

    numba names a cache file after its function, and notices edits to that function's own file
    alone. So the name also gets a digest of every module that the kernel could call into.
    """
    digest = hashlib.sha256("".join(sorted(_sources(function.__module__))).encode())
    function.__qualname__ += "_" + digest.hexdigest()[:8]
    try:
        kernel = numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)  # type: ignore[call-overload]
    except RuntimeError:  # Nowhere is writable, so every run compiles.
        kernel = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)  # type: ignore[call-overload]
    return cast(Function, kernel)


def is_pending(kernel: Any) -> bool:
    """Whether `kernel` has yet to be compiled, and will then be kept on disk."""
    folder = getattr(getattr(kernel, "stats", None), "cache_path", None)
    return bool(folder) and not any(Path(str(folder)).glob(f"*.{kernel.__qualname__}-*.nbi"))


def compilable(function: Function) -> Function:
    """Plain Python when Python calls it, and compiled into any kernel that does."""
    return register_jitable(**_OPTIONS)(function)


@cache
def _sources(module: str) -> frozenset[str]:
    """The text of a module, and of all in these packages that it imports, however indirectly."""
    text = Path(str(import_module(module).__file__)).read_text(encoding="utf-8")
    imported = re.findall(r"^from (cogradar\w*\.\S+) import", text, re.MULTILINE)
    return frozenset([text]).union(*map(_sources, imported))
