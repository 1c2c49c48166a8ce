"""Compiling with numba. With `NUMBA_DISABLE_JIT=1` all three decorators leave plain Python.

A kernel is compiled once, for the types that its annotations state, and kept on disk. Kernels call
each other by address. numba's own way is to copy a callee into each caller and optimise it again,
which in a deep search takes minutes. So kernels compile in any order, and on all cores at once.
"""

import threading
from collections.abc import Callable
from functools import wraps
from typing import TypeVar, cast

import numba
from numba.extending import register_jitable

from cogradar.compiling.kernels import INLINED, KERNELS, OPTIONS, Kernel, reach
from cogradar.compiling.parallel import compile_on_all_cores
from cogradar.compiling.references import lent as lent

Function = TypeVar("Function", bound=Callable[..., object])
IS_COMPILING = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]
_loading = threading.RLock()


def compiled(function: Function) -> Function:
    """A kernel that Python and other kernels call. Only the tests check its arguments' types.

    It gives Python only numbers, and writes the rest into arrays that it is lent. To hand over an
    array numba runs Python code, where a signal such as Ctrl-C would leave a half-made result.
    """
    if not IS_COMPILING:
        return function
    kernel = Kernel(function, for_python=True)

    @wraps(function)
    def call(*arguments: object) -> object:
        return (kernel.entry or _loaded(kernel))(*arguments)

    kernel.register_as(call)
    return cast(Function, call)


def subroutine(function: Function) -> Function:
    """A kernel that other kernels call. It may return arrays, and to Python it is plain Python."""
    if IS_COMPILING:
        Kernel(function, for_python=False).register_as(function)
    return function


def inlined(function: Function) -> Function:
    """For a few lines in inner loops. They are compiled into each caller, for any types."""
    INLINED.add(function)
    return register_jitable(**OPTIONS)(function)


def load_kernels() -> None:
    """Make every kernel that has been imported ready to run, so that no scan waits for one."""
    _load(list(KERNELS.values()))


def _loaded(kernel: Kernel) -> Callable[..., object]:
    _load([kernel])
    assert kernel.entry
    return kernel.entry


def _load(wanted: list[Kernel]) -> None:
    if all(kernel.is_loaded for kernel in wanted):  # Then do not wait for another thread's.
        return
    with _loading:
        kernels = [each for each in reach(wanted) if not each.is_loaded]
        compile_on_all_cores([each for each in kernels if each.is_pending()])
        for kernel in kernels:
            kernel.compile()
        for kernel in kernels:  # Only now, since each may call any other.
            kernel.release()
