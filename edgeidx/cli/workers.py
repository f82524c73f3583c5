"""Spreads a command's work over the cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from edgeidx.errors import EdgeidxError

Item = TypeVar("Item")
Result = TypeVar("Result")
_work: Callable[[Any], Any]


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _adopt(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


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
