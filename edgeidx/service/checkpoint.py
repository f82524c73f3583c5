"""The meeting, kept in RAM-backed storage so that the next process can carry it on after a crash."""

import logging
import mmap
import pickle
from typing import NamedTuple

from edgeidx.config.places import is_in_memory
from edgeidx.config.release import release_digest
from edgeidx.files import replacing
from edgeidx.indexing.indexer import Indexer
from edgeidx.service.memory import pin
from edgeidx.service.runtime import CHECKPOINT, RuntimeFolder
from edgeidx.service.stamper import Calendar

log = logging.getLogger(__name__)


class Context(NamedTuple):
    """What the daemon knows of a meeting, and the engine does not."""

    calendar: Calendar
    reached: float  # the `uptime` that the engine had come to
    enrolled: frozenset[str]  # the `name_key` of everyone who was


class Checkpoint:
    """In a folder on a disk it keeps nothing: a meeting's voices must not reach the disk."""

    def __init__(self, runtime: RuntimeFolder, indexer: Indexer, fit: object, wanted: bool) -> None:
        """A checkpoint is resumed only by the same release, with an equal `fit`."""
        self._runtime = runtime
        self._path = runtime.path / CHECKPOINT
        self._indexer = indexer
        self._fit = repr((release_digest(), fit)).encode() + b"\n"
        self._pinned: mmap.mmap | None = None
        self._failing = False
        self._enabled = wanted and is_in_memory(runtime.path)
        if wanted and not self._enabled:
            log.warning("%s is on a disk, so a meeting will not survive a crash", runtime.path)

    def resume(self) -> Context | None:
        """Restore the engine. A checkpoint that cannot be used is removed."""
        context = self._load() if self._enabled else None
        if context is None:
            self.remove()
        return context

    def _load(self) -> Context | None:
        try:
            with self._path.open("rb") as file:
                if file.readline() != self._fit:
                    log.warning("the last meeting was left by another release, model or input, so it is dropped")
                    return None
                context = pickle.load(file)
                self._indexer.restore(file)
            return context
        except FileNotFoundError:
            return None
        except Exception as error:  # pickle can raise anything
            log.warning("%s: damaged (%s), so the last meeting is dropped", self._path, type(error).__name__)
            return None

    def save(self, context: Context) -> None:
        if not self._enabled:
            return
        try:
            with replacing(self._path) as file:
                file.write(self._fit)
                pickle.dump(context, file)
                self._indexer.save(file)
            self._unpin()
            self._pinned = pin(self._path)
            self._failing = False
        except OSError as error:
            if not self._failing:
                log.warning("%s: %s; the meeting will not survive a crash", self._path, error.strerror)
            self._failing = True
            self.remove()

    def remove(self) -> None:
        self._runtime.drop_checkpoint()
        self._unpin()

    def _unpin(self) -> None:
        if self._pinned:
            self._pinned.close()
        self._pinned = None
