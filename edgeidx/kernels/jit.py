"""How every kernel is compiled and called."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from edgeidx.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels may reorder sums, but must still see NaN and infinity. Without numba's runtime (`_nrt`),
# one that tried to allocate would not compile.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code if there is anywhere to keep it."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A function that only kernels call. It is cached as part of them."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def steady(function: Function) -> Function:
    """For a caller whose argument types never change. numba takes longer to look at nested tuples than to run."""
    entry = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        entry = entry or cast(Any, function).compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(Function, call)
