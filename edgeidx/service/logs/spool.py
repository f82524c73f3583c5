"""Logs that are not in the log folder yet, kept so that they outlive the process.

They are JSON, unlike the checkpoint, so that any release can finish the job.
"""

import logging
from contextlib import suppress
from pathlib import Path

import msgspec

from edgeidx.config.settings import Voices
from edgeidx.events import Span, Total
from edgeidx.files import replacing, sync_folder
from edgeidx.service.logs.folder import Log
from edgeidx.service.runtime import SPOOLED_LOGS
from edgeidx.voices.store import VoiceStore, name_key

log = logging.getLogger(__name__)


class Pending(msgspec.Struct):
    log: Log
    folder: str  # where it is to go
    runtime: str  # the runtime folder of the daemon whose it is
    voices: str  # the folder of known voices
    enrolled: frozenset[str]  # the `name_key` of everyone who was in that

    @property
    def people(self) -> set[tuple[str, str | None]]:
        return {(turn.speaker, turn.name) for turn in self.log.turns}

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
    """If its folder is full, a log still goes to the log folder, and only a crash before that loses it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, meeting: str | None) -> Path:
        return self._folder / SPOOLED_LOGS.replace("*", str(meeting))

    def put(self, pending: Pending) -> None:
        with suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(self._path(pending.log.meeting)) as file:
                file.write(msgspec.json.encode(pending))

    def remove(self, meeting: str | None) -> None:
        with suppress(OSError):
            self._path(meeting).unlink()
            sync_folder(self._folder)

    def read(self) -> list[Pending]:
        found = []
        for path in sorted(self._folder.glob(SPOOLED_LOGS)):
            try:
                found.append(msgspec.json.decode(path.read_bytes(), type=Pending))
            except OSError:  # another daemon has just taken it, or the disk is failing
                continue
            except ValueError:
                log.error("%s: damaged, so that meeting's log is lost", path)
                with suppress(OSError):
                    path.unlink()
        return found
