"""How every kernel is compiled and cached."""

import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE_PARENT = Path(__file__).parents[2]
# Kernels may reorder sums, but must still see NaN and infinity. Without numba's runtime (`_nrt`),
# one that tried to allocate would not compile.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy", "_nrt": False}


@functools.cache
def _fingerprint(module: str) -> str:
    """A hash of a module and of all that it imports from this package.

    numba's own cache misses a change to a callee or a constant in another file.
    """
    source = (_PACKAGE_PARENT / f"{module.replace('.', '/')}.py").read_text(encoding="utf-8")
    imported = re.findall(r"^from (edgeidx\.[\w.]+) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_fingerprint, imported)]).encode()).hexdigest()[:16]


def _cache_root() -> Path:
    if "CACHE_DIRECTORY" in os.environ:  # set by systemd
        return Path(os.environ["CACHE_DIRECTORY"])
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "edgeidx"


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code if there is anywhere to keep it."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    folder = _cache_root() / _fingerprint(function.__module__)
    theirs = numba.config.CACHE_DIR
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return cast(Function, compiled)
    if os.access(folder, os.W_OK):
        numba.config.CACHE_DIR = str(folder)
        compiled.enable_caching()
        numba.config.CACHE_DIR = theirs
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A function that only kernels call. It is cached as part of them."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function))
