"""One kernel: its machine code, its place on disk, and how other kernels call it."""

import ctypes
import hashlib
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from llvmlite.binding import add_symbol
from numba import types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from cogradar.compiling.references import as_passed
from cogradar.compiling.signatures import fits, has_arrays, numba_type

# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}
KERNELS: dict[Callable[..., object], "Kernel"] = {}
INLINED: set[Callable[..., object]] = set()


class Kernel:
    checks_types = False
    """Whether each call's arguments are checked, which can take longer than the kernel."""

    def __init__(self, function: Any, for_python: bool) -> None:
        self.function, self._for_python = function, for_python
        self.name = f"{function.__module__}.{function.__name__}"
        self.is_loaded = False
        self.entry: Callable[..., object] | None = None
        self._address = ctypes.c_void_p()
        self._dispatcher: Any = None
        add_symbol(self.name, ctypes.addressof(self._address))

    def register_as(self, handle: Callable[..., object]) -> None:
        """Have a call to `handle` in another kernel jump to this one's address."""
        kernel = KERNELS[handle] = self

        class Typing(AbstractTemplate):
            key = handle

            def generic(self, arguments: Any, keywords: Any) -> Any:
                return kernel.signature()

        infer_global(handle, types.Function(Typing))
        lower_builtin(handle, types.VarArg(types.Any))(self._jump)

    def _jump(self, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        call, kinds = context.call_conv, (signature.return_type, signature.args)
        slot = builder.module.globals.get(self.name)
        pointer = call.get_function_type(*kinds).as_pointer()
        slot = slot or ir.GlobalVariable(builder.module, pointer, self.name)
        status, result = call.call_function(builder, builder.load(slot), *kinds, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            # Marked as numba marks a `raise`, or it would keep every count of references here.
            store = builder.store(status.excinfoptr, builder.function.args[1])
            store.set_metadata(
                "numba_exception_output", builder.module.add_metadata([ir.IntType(1)(1)])
            )
            builder.ret(status.code)
        return result

    def signature(self) -> Any:
        *arguments, result = map(numba_type, inspect.get_annotations(self.function).values())
        return result(*(arguments if self._for_python else map(as_passed, arguments)))

    def _prepare(self) -> None:
        """numba notices edits to a function's own file alone. So the name of its cache also gets
        a digest of every module that it could take a constant or inlined lines from."""
        if self._dispatcher is not None:
            return
        self.function.__qualname__ += "_" + _digest(self.function.__module__)
        # One that only borrows its arrays need not count references to them.
        results = [
            each.__annotations__["return"] for each in (self.function, *_callees(self.function))
        ]
        counts = "np" in self.function.__code__.co_names or any(
            has_arrays(numba_type(each)) for each in results
        )
        options: dict[str, Any] = {
            "nogil": True,
            "no_rewrites": True,
            "_nrt": counts,
            "no_cpython_wrapper": not self._for_python,
            "no_cfunc_wrapper": True,
        }
        self._dispatcher = numba.njit(**OPTIONS | options)(self.function)
        with suppress(RuntimeError):  # Nowhere is writable, so every run compiles.
            self._dispatcher._cache = _Cache(self.function)  # type: ignore[no-untyped-call]

    def is_pending(self) -> bool:
        """Whether it has yet to be compiled, and will then be kept on disk."""
        self._prepare()
        return bool(self._dispatcher.stats.cache_path) and not self._dispatcher._cache.is_filled()

    def compile(self) -> None:
        self._prepare()
        if not self._dispatcher.overloads:
            self._dispatcher.compile(self.signature())
        (result,) = self._dispatcher.overloads.values()
        self._address.value = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)

    def release(self) -> None:
        """Let Python call it."""
        (result,) = self._dispatcher.overloads.values()

        def checked(*arguments: object) -> object:
            assert all(map(fits, arguments, result.signature.args)), f"{self.name}: a wrong type"
            return result.entry_point(*arguments)

        self.entry = checked if self.checks_types else result.entry_point
        self.is_loaded = True


class _Cache(FunctionCache):
    """A cache that is damaged or full only costs time."""

    def is_filled(self) -> bool:
        with suppress(Exception):
            return any(
                Path(self.cache_path, name).exists()
                for name in self._cache_file._load_index().values()
            )
        return False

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


def reach(kernels: list[Kernel]) -> list[Kernel]:
    """The kernels, and all that they call, however indirectly."""
    found: dict[Any, Kernel | None] = {kernel.function: kernel for kernel in kernels}
    functions = list(found)
    for function in functions:
        for callee in _callees(function):
            own = KERNELS[callee].function if callee in KERNELS else callee
            if own not in found:
                found[own] = KERNELS.get(callee)
                functions.append(own)
    return [kernel for kernel in found.values() if kernel]


def _callees(function: Any) -> Iterator[Any]:
    """The kernels and inlined functions that it names."""
    named = filter(inspect.isfunction, map(function.__globals__.get, function.__code__.co_names))
    return (each for each in named if each in KERNELS or each in INLINED)


@cache
def _digest(module: str) -> str:
    return hashlib.sha256("".join(sorted(_sources(module))).encode()).hexdigest()[:8]


@cache
def _sources(module: str) -> frozenset[str]:
    """The text of a module, and of all in these packages that it imports, however indirectly."""
    text = Path(str(import_module(module).__file__)).read_text(encoding="utf-8")
    imported = re.findall(r"^from (cogradar\w*\.\S+) import", text, re.MULTILINE)
    return frozenset([text]).union(*map(_sources, imported))
