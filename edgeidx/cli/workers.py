"""Spreads a command's work over the cores."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from edgeidx.errors import EdgeidxError

Item = TypeVar("Item")
Result = TypeVar("Result")
_work: Callable[[Any], Any]


def _adopt(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _do(item: Any) -> Any:
    return _work(item)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> Iterator[Result]:
    """In the items' order. The workers are forked, so they share the model and the kernels that are loaded."""
    if jobs == 1:
        yield from map(work, items)
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _adopt, (work,))
    try:
        yield from pool.map(_do, items)
    except BrokenProcessPool:
        raise EdgeidxError("a worker was killed; if memory is short, try --jobs 1") from None
    finally:
        pool.shutdown(cancel_futures=True)
