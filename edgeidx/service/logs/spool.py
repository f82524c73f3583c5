"""Logs that are not on disk yet, kept in the runtime folder so that they outlive the process.

They are JSON, unlike the checkpoint, so that any release can finish the job.
"""

import logging
from contextlib import suppress
from pathlib import Path

import msgspec

from edgeidx.config.settings import Voices
from edgeidx.events import Span, Total
from edgeidx.files import replacing
from edgeidx.service.logs.folder import Log
from edgeidx.service.runtime import SPOOLED_LOGS
from edgeidx.voices.store import VoiceStore, name_key

log = logging.getLogger(__name__)


class Pending(msgspec.Struct):
    log: Log
    folder: str  # where it is to go
    voices: str  # the folder of known voices
    enrolled: frozenset[str]  # the `name_key` of everyone who was in that

    def drop_forgotten(self) -> None:
        """Take out the names of those who have been forgotten since."""
        if not self.enrolled:
            return
        forgotten = self.enrolled
        with suppress(OSError):
            forgotten -= VoiceStore(Voices(directory=self.voices)).names()
        entries: list[Total | Span] = [*self.log.totals, *self.log.turns]
        for entry in entries:
            if entry.name and name_key(entry.name) in forgotten:
                entry.name = None


class Spool:
    """If the runtime folder is full, a log still goes to the disk, and only a crash before that loses it."""

    def __init__(self, runtime: Path) -> None:
        self._runtime = runtime

    def _path(self, meeting: str | None) -> Path:
        return self._runtime / SPOOLED_LOGS.replace("*", str(meeting))

    def put(self, pending: Pending) -> None:
        with suppress(OSError), replacing(self._path(pending.log.meeting)) as file:
            file.write(msgspec.json.encode(pending))

    def remove(self, meeting: str | None) -> None:
        with suppress(OSError):
            self._path(meeting).unlink()

    def read(self) -> list[Pending]:
        found = []
        for path in sorted(self._runtime.glob(SPOOLED_LOGS)):
            try:
                found.append(msgspec.json.decode(path.read_bytes(), type=Pending))
            except ValueError:
                log.error("%s: damaged, so that meeting's log is lost", path)
                path.unlink()
        return found
