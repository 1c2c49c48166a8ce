"""The routines of SciPy's LAPACK and BLAS that kernels call. numba has no words for them.

Fortran takes every argument by its address, so numbers are passed in arrays. It reads a matrix
column by column, and so sees the transpose of ours.
"""

from typing import Any

from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

LOWER, ADJOINT = ord("L"), ord("C")
"""A flag is read from the first byte of its number, which needs a little-endian machine."""


def _routine(library: str, name: str, arguments: int) -> Any:
    """It is linked by name, so that the kernels that call it can be kept on disk."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    add_symbol(f"cogradar_{name}", address)
    return types.ExternalFunction(f"cogradar_{name}", types.void(*[types.voidptr] * arguments))


zherk = _routine("blas", "zherk", 10)
zhetrd = _routine("lapack", "zhetrd", 10)
dsterf = _routine("lapack", "dsterf", 4)
dstein = _routine("lapack", "dstein", 13)
