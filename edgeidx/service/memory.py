"""Keeps the room's audio and voices out of swap and core dumps."""

import ctypes
import logging
import mmap
import os
import resource
from pathlib import Path

# From <sys/mman.h>, the same on x86-64 and aarch64.
_MCL_CURRENT = 1
_MCL_FUTURE = 2
_MCL_ONFAULT = 4

log = logging.getLogger(__name__)


def forbid_core_dumps() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _has_swap() -> bool:
    swaps = Path("/proc/swaps")
    return swaps.exists() and len(swaps.read_bytes().splitlines()) > 1


def lock_memory() -> None:
    """All of it, as samples pass through buffers that PortAudio, NumPy and the allocator own.

    A page is locked when it is first touched, so the resident size does not grow. The limit counts address space,
    though, and an allocation past it would fail. So memory is locked only where no limit applies.
    """
    limits = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    hard = limits[1]
    # Under a limit of zero, the call succeeds only with CAP_IPC_LOCK, to which no limit applies.
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (hard if hard == resource.RLIM_INFINITY else 0, hard))
    if ctypes.CDLL(None, use_errno=True).mlockall(_MCL_CURRENT | _MCL_FUTURE | _MCL_ONFAULT):
        reason = os.strerror(ctypes.get_errno())
        resource.setrlimit(resource.RLIMIT_MEMLOCK, limits)
        if _has_swap():
            log.warning("memory is not locked (%s), so audio can reach swap; that needs `ulimit -l unlimited`", reason)


def pin(path: Path) -> mmap.mmap:
    """A file in tmpfs can be swapped too. While this mapping is open, it is locked with the rest of the process."""
    with path.open("rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    bytes(mapping[:: mmap.PAGESIZE])  # a page is locked when it is touched
    return mapping
