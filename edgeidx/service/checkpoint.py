"""The meeting, kept in RAM-backed storage so that the next process can carry it on after a crash."""

import logging
import pickle
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edgeidx import events
from edgeidx.config.places import is_in_memory
from edgeidx.config.release import release_digest
from edgeidx.events import Event
from edgeidx.files import PARTIAL_SUFFIX, replacing
from edgeidx.indexing.indexer import Indexer
from edgeidx.service.stamper import Calendar

# Between saves while turns are published, and while none are. A new id, name or meeting is saved at once.
LEAST_SECONDS, MOST_SECONDS = 1.0, 10.0
_AT_ONCE = (events.MeetingStart, events.SpeakerMerge, events.SpeakerNamed)
_SOON = (events.Turn, events.TurnRevise, events.SpeakerChange)

log = logging.getLogger(__name__)


class Resumed(NamedTuple):
    calendar: Calendar
    reached: float


class Checkpoint:
    """With no folder, or one on a disk, it keeps nothing: a meeting's voices must not reach the disk."""

    def __init__(self, folder: Path | None, indexer: Indexer, fit: object) -> None:
        """A checkpoint is resumed only by the same release, with an equal `fit`."""
        if folder and not is_in_memory(folder):
            log.warning("%s is on a disk, so a meeting will not survive a crash", folder)
            folder = None
        self._path = folder and folder / "meeting"
        self._indexer, self._fit = indexer, repr((release_digest(), fit)).encode() + b"\n"
        self._saved_at, self._due, self._speakers, self._failing = 0.0, 0.0, 0, False

    def resume(self) -> Resumed | None:
        if not self._path:
            return None
        try:
            with self._path.open("rb") as file:
                if file.readline() != self._fit:
                    log.warning("the last meeting was left by another release, model or input, so it is dropped")
                    return None
                resumed = pickle.load(file)
                self._indexer.restore(file)
            return resumed
        except FileNotFoundError:
            return None
        except Exception as error:  # pickle can raise anything
            log.warning("%s: damaged (%s), so the last meeting is dropped", self._path, type(error).__name__)
            return None
        finally:
            self.remove()

    def note(self, published: Event) -> None:
        if isinstance(published, _AT_ONCE) or self._indexer.speakers_published != self._speakers:
            self._due = 0.0
        elif isinstance(published, _SOON):
            self._due = min(self._due, self._saved_at + LEAST_SECONDS)

    def save_soon(self) -> None:
        self._due = 0.0

    def save_if_due(self, calendar: Calendar, reached: float) -> None:
        """`reached` is the `uptime` that the engine has come to."""
        if not (self._path and self._indexer.in_meeting and time.monotonic() >= self._due):
            return
        self._saved_at, self._speakers = time.monotonic(), self._indexer.speakers_published
        self._due = self._saved_at + MOST_SECONDS
        try:
            with replacing(self._path) as file:
                file.write(self._fit)
                pickle.dump(Resumed(calendar, reached), file)
                self._indexer.save(file)
            self._failing = False
        except OSError as error:
            if not self._failing:
                log.warning("%s: %s; the meeting will not survive a crash", error.filename, error.strerror)
            self._failing = True
            self.remove()

    def remove(self) -> None:
        if self._path:
            for path in (self._path, *self._path.parent.glob(f".*{PARTIAL_SUFFIX}")):
                with suppress(OSError):
                    path.unlink()
