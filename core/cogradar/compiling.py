"""Compiling with numba. With `NUMBA_DISABLE_JIT=1` all three decorators leave plain Python.

A kernel is compiled once, for the types that its annotations state, and kept on disk. Kernels call
each other by address. numba's own way is to copy a callee into each caller and optimise it again,
which in a deep search takes minutes. So kernels compile in any order, and on all cores at once.
"""

import ctypes
import hashlib
import inspect
import logging
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

import numba
from llvmlite import ir
from llvmlite.binding import add_symbol
from numba import types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, register_jitable

from cogradar.tables import Record, Table
from cogradar.types import READ_ONLY

Function = TypeVar("Function", bound=Callable[..., object])
IS_COMPILING = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]

# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}
_SCALARS = {bool: types.boolean, int: types.intp, float: types.float64, complex: types.complex128}
_KERNELS_PER_CORE = 8
"""Fewer take less time than another process needs to start."""
_HELPER = "import sys, cogradar.compiling as c; c.compile_unclaimed(sys.argv[1], sys.argv[2:])"
_kernels: dict[Callable[..., object], "_Kernel"] = {}
_inlined: set[Callable[..., object]] = set()
_loading = threading.RLock()
logger = logging.getLogger("cogradar")
checks_types = False
"""Whether numba checks each call's arguments, which can take as long as the kernel. Tests set it."""


def compiled(function: Function) -> Function:
    """A kernel that Python and other kernels call.

    It gives Python only numbers, and writes the rest into arrays that it is lent. To hand over an
    array numba runs Python code, where a signal such as Ctrl-C would leave a half-made result.
    """
    if not IS_COMPILING:
        return function
    kernel = _Kernel(function, for_python=True)

    @wraps(function)
    def call(*arguments: object) -> object:
        if not kernel.is_loaded:
            _load([kernel])
        return kernel.entry(*arguments)

    kernel.register_as(call)
    return cast(Function, call)


def subroutine(function: Function) -> Function:
    """A kernel that other kernels call. It may return arrays, and to Python it is plain Python."""
    if IS_COMPILING:
        _Kernel(function, for_python=False).register_as(function)
    return function


def inlined(function: Function) -> Function:
    """For a few lines in inner loops. They are compiled into each caller, for any types."""
    _inlined.add(function)
    return register_jitable(**_OPTIONS)(function)


def load_kernels() -> None:
    """Make every kernel that has been imported ready to run, so that no scan waits for one."""
    _load(list(_kernels.values()))


class _Cache(FunctionCache):
    """A cache that is damaged or full only costs time."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)  # type: ignore[no-untyped-call]
        except Exception:  # A cut pickle can fail in many ways.
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)  # type: ignore[no-untyped-call]


class _Kernel:
    def __init__(self, function: Any, for_python: bool) -> None:
        self.function, self._for_python = function, for_python
        self.name = f"{function.__module__}.{function.__name__}"
        self.is_loaded = False
        self._address = ctypes.c_void_p()
        self.dispatcher: Any = None
        self.entry: Any = None
        add_symbol(self.name, ctypes.addressof(self._address))

    def register_as(self, handle: Callable[..., object]) -> None:
        """Have a call to `handle` in another kernel jump to this one's address."""
        kernel = _kernels[handle] = self

        class Typing(AbstractTemplate):
            key = handle

            def generic(self, arguments: Any, keywords: Any) -> Any:
                return kernel.signature()

        def jump(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            call, kinds = context.call_conv, (signature.return_type, signature.args)
            pointer = call.get_function_type(*kinds).as_pointer()
            slot = builder.module.globals.get(self.name) or ir.GlobalVariable(
                builder.module, pointer, self.name
            )
            status, result = call.call_function(builder, builder.load(slot), *kinds, arguments)
            with cgutils.if_unlikely(builder, status.is_error):  # type: ignore[no-untyped-call]
                call.return_status_propagate(builder, status)
            return result

        infer_global(handle, types.Function(Typing))  # type: ignore[no-untyped-call]
        lower_builtin(handle, types.VarArg(types.Any))(jump)  # type: ignore[no-untyped-call]

    def signature(self) -> Any:
        *arguments, result = map(_numba_type, inspect.get_annotations(self.function).values())
        return result(*arguments)

    def prepare(self) -> None:
        """numba notices edits to a function's own file alone. So the name of its cache also gets
        a digest of every module that it could take a constant or inlined lines from."""
        if self.dispatcher is None:
            self.function.__qualname__ += "_" + _digest(self.function.__module__)
            wrappers = {"no_cpython_wrapper": not self._for_python, "no_cfunc_wrapper": True}
            options: dict[str, Any] = _OPTIONS | wrappers | {"_nrt": self._holds_arrays()}
            self.dispatcher = numba.njit(nogil=True, **options)(self.function)
            with suppress(RuntimeError):  # Nowhere is writable, so every run compiles.
                self.dispatcher._cache = _Cache(self.function)  # type: ignore[no-untyped-call]

    def _holds_arrays(self) -> bool:
        """Whether it makes, gets or gives any. One that only borrows need not count references."""
        names = self.function.__code__.co_names
        callees = filter(inspect.isfunction, map(self.function.__globals__.get, names))
        results = [each.__annotations__["return"] for each in (self.function, *callees)]
        return "np" in names or any(_has_arrays(_numba_type(each)) for each in results)

    def is_pending(self) -> bool:
        """Whether it has yet to be compiled, and will then be kept on disk."""
        self.prepare()
        folder = self.dispatcher.stats.cache_path
        return bool(folder) and not any(Path(folder).glob(f"*.{self.function.__qualname__}-*.nbc"))

    def compile(self) -> None:
        self.prepare()
        if not self.dispatcher.overloads:
            self.dispatcher.compile(self.signature())
            self.dispatcher.disable_compile()
        (result,) = self.dispatcher.overloads.values()
        self._address.value = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
        self.entry = self.dispatcher if checks_types else result.entry_point


def _load(wanted: list[_Kernel]) -> None:
    with _loading:
        needed = _reach([kernel for kernel in wanted if not kernel.is_loaded])
        kernels = [each for each in _kernels.values() if each in needed and not each.is_loaded]
        _compile_on_all_cores([each for each in kernels if each.is_pending()])
        for kernel in kernels:
            kernel.compile()
        for kernel in kernels:  # Only now, since each may call any other.
            kernel.is_loaded = True


def _reach(kernels: list[_Kernel]) -> set[_Kernel]:
    """The kernels, and all that they call, however indirectly."""
    found, functions = set(kernels), [kernel.function for kernel in kernels]
    for function in functions:
        names = function.__code__.co_names
        for callee in filter(inspect.isfunction, map(function.__globals__.get, names)):
            if callee in _kernels and _kernels[callee] not in found:
                found.add(_kernels[callee])
                functions.append(_kernels[callee].function)
            elif callee in _inlined and callee not in functions:
                functions.append(callee)
    return found


def _compile_on_all_cores(pending: list[_Kernel]) -> None:
    """Fill the cache. A helper that fails only costs time."""
    cores = min(os.cpu_count() or 1, len(pending) // _KERNELS_PER_CORE)
    if not cores or multiprocessing.parent_process():
        return
    logger.warning("Compiling %d kernels. This happens once, and may take a minute.", len(pending))
    names, quiet = [each.name for each in pending], subprocess.DEVNULL
    with tempfile.TemporaryDirectory() as claims:
        helpers = [
            subprocess.Popen(
                [sys.executable, "-P", "-c", _HELPER, claims, *names[::-1]],
                stdin=quiet,
                stderr=quiet,
            )
            for _ in range(1, cores)
        ]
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
    for name in names:
        with suppress(FileExistsError):
            Path(claims, name).mkdir()
            module, _, function = name.rpartition(".")
            _kernels[getattr(import_module(module), function)].compile()


@cache
def _numba_type(annotation: Any) -> Any:
    origin, parts = get_origin(annotation), get_args(annotation)
    if annotation is None:
        return types.void
    if origin is Annotated:  # An `NDArray`, its number of axes, and perhaps `READ_ONLY`.
        (scalar,) = get_args(get_args(parts[0])[1])
        return types.Array(numba.from_dtype(scalar), parts[1], "C", readonly=READ_ONLY in parts)
    if origin is Table:
        return types.Array(_numba_type(parts[0]), 1, "C")
    if origin is tuple:
        return types.BaseTuple.from_types([_numba_type(each) for each in parts])  # type: ignore[no-untyped-call]
    if issubclass(annotation, Record):
        return numba.from_dtype(annotation.dtype)
    if issubclass(annotation, tuple):
        fields = [_numba_type(each) for each in annotation.__annotations__.values()]
        return types.BaseTuple.from_types(fields, annotation)  # type: ignore[no-untyped-call]
    return _SCALARS.get(annotation, types.intp)  # Enums are whole numbers.


def _has_arrays(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(map(_has_arrays, kind.types))  # type: ignore[attr-defined]
    return isinstance(kind, types.Array)


@cache
def _digest(module: str) -> str:
    return hashlib.sha256("".join(sorted(_sources(module))).encode()).hexdigest()[:8]


@cache
def _sources(module: str) -> frozenset[str]:
    """The text of a module, and of all in these packages that it imports, however indirectly."""
    text = Path(str(import_module(module).__file__)).read_text(encoding="utf-8")
    imported = re.findall(r"^from (cogradar\w*\.\S+) import", text, re.MULTILINE)
    return frozenset([text]).union(*map(_sources, imported))
