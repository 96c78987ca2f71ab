"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from polysim import hashing

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast-math but the assumption that there is no NaN, which would hide a run that diverges.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compiled on first use, cached on disk, and run without the GIL."""
    options = {"nogil": True, "cache": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    return cast("Function", numba.njit(**options)(function))


def exact_kernel(function: Function) -> Function:
    """A kernel that rounds as NumPy does."""
    return cast("Function", numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A part of a kernel."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast("Function", numba.njit(fastmath=_FAST_MATH, error_model="numpy", **options)(function))


mix = inlined(hashing.mix)
