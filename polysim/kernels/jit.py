"""The decorators that compile functions with Numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

from polysim._utils import hashing

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast-math but the assumption that there is no NaN, which would hide a run that diverges.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile a function on its first use, cache it on disk, and run it without the GIL."""
    return _cached(function, fastmath=_FAST_MATH)


def exact_kernel(function: Function) -> Function:
    """Compile a function like `kernel`, but without fast-math, so that it rounds as NumPy does."""
    return _cached(function)


def inlined(function: Function) -> Function:
    """Compile a helper into each kernel that calls it. It cannot be called from Python."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast("Function", numba.njit(fastmath=_FAST_MATH, error_model="numpy", **options)(function))


def _cached(function: Function, **options: Any) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Numba raises this if it can write neither beside the source nor in the home folder. Each process then compiles
    # for itself. The shared temporary folder is no place for the cache, because loading a cache runs its code.
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):
            compiled.enable_caching()
    return cast("Function", compiled)


mix = inlined(hashing.mix)
