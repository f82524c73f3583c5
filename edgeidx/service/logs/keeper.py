"""Takes each meeting's log from the loop to the disk, through crashes and disk faults."""

import logging
import os
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from msgspec.structs import asdict

from edgeidx.config.settings import Config
from edgeidx.errors import EdgeidxError
from edgeidx.formats.index import MeetingIndex
from edgeidx.service.logs.folder import Log, backup_folder, log_folder, try_writing, write_log
from edgeidx.service.logs.retention import Retention
from edgeidx.service.logs.spool import Pending, Spool
from edgeidx.voices.store import VoiceStore

TIDY_SECONDS = 60.0
# Flash wears out, so a running meeting reaches the disk this seldom, unless its speakers or names change.
BACKUP_SECONDS = 60.0
# How long the end of a meeting waits for its log to be on disk. The least `buffer_seconds` covers it.
COMMIT_SECONDS = 0.8
# While the disk refuses them, so many meetings wait in RAM. After that the oldest is lost.
MOST_WAITING = 100

log = logging.getLogger(__name__)


class MeetingLog:
    """A disk can stall for seconds, so another thread does the writing."""

    def __init__(self, config: Config, room: str, runtime: Path) -> None:
        self._config = config
        self._runtime = runtime
        self._spool = Spool(runtime)
        # A power cut takes the runtime folder with it.
        self._backup = Spool(backup_folder())
        self._backup_due = 0.0
        self._draft: Pending | None = None
        self._due = 0.0
        self._writer = ThreadPoolExecutor(1)
        # The rest are the writer's.
        self._retention = Retention(config.meetings, room)
        self._waiting: deque[Pending] = deque()
        self._lost = 0
        self._is_proven = False
        self.problem: str | None = None

    def configure(self, config: Config) -> None:
        self._config = config
        self._is_proven = False
        self._due = 0.0

    def recover(self, but_for: str | None = None) -> None:
        """Write what the last process left, but for the meeting that goes on."""
        # The meeting of a daemon whose runtime folder is gone cannot be carried on, so any daemon may finish its log.
        backed_up = [
            pending
            for pending in self._backup.read()
            if pending.runtime == str(self._runtime) or not os.path.exists(pending.runtime)
        ]
        left = {pending.log.meeting: pending for pending in (*backed_up, *self._spool.read())}
        self._draft = left.pop(but_for, None)
        if left:
            self._hand_over(list(left.values()))

    def save(self, index: MeetingIndex, enrolled: frozenset[str], is_final: bool = False) -> None:
        """The meeting so far. It stands as the log if this process dies and the next cannot carry the meeting on."""
        before = self._draft
        if not index.turns:
            self._draft = None
            if before:
                self._spool.remove(index.meeting)
                self._writer.submit(self._backup.remove, index.meeting)
            return
        self._draft = Pending(
            log=Log(**asdict(index), log_days=self._config.meetings.log_days),
            folder=str(log_folder(self._config.meetings)),
            runtime=str(self._runtime),
            voices=str(VoiceStore(self._config.voices).directory),
            enrolled=enrolled,
        )
        self._spool.put(self._draft)
        if not is_final and (time.monotonic() >= self._backup_due or not before or before.people != self._draft.people):
            self._backup_due = time.monotonic() + BACKUP_SECONDS
            self._writer.submit(self._backup.put, self._draft)

    def commit(self) -> None:
        """The meeting is over, and what was last saved is its log."""
        if self._draft:
            self._hand_over([self._draft])
        self._draft = None

    def poll(self) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + TIDY_SECONDS
            self._writer.submit(self._tidy, [])

    def close(self) -> None:
        """Raises if a meeting's log is not on disk."""
        self._writer.submit(self._tidy, [])
        self._writer.shutdown()
        with suppress(OSError):
            self._retention.save_clock()
        if unwritten := len(self._waiting) + self._lost:
            cause = self.problem or "the disk refused them for too long"
            raise EdgeidxError(f"meetings whose log is not on disk: {unwritten} ({cause})")

    def _hand_over(self, fresh: list[Pending]) -> None:
        wait([self._writer.submit(self._tidy, fresh)], COMMIT_SECONDS)

    def _tidy(self, fresh: list[Pending]) -> None:
        """Logs expire even if logging has since been switched off, and first, as that may make room."""
        settings = self._config.meetings
        self._retention.configure(settings)
        self._waiting.extend(fresh)
        while len(self._waiting) > MOST_WAITING:
            meeting = self._waiting.popleft().log.meeting
            self._release(meeting)
            self._lost += 1
            log.error("the log of meeting %s is lost", meeting)
        problem = None
        for step in (self._retention.expire, self._write_waiting):
            try:
                step()
            except OSError as error:
                problem = f"meeting log: {log_folder(settings)}: {error.strerror}"
        for pending in fresh:
            if pending in self._waiting:
                self._backup.put(pending)
        if problem and problem != self.problem:
            log.warning("%s; trying again every minute", problem)
        self.problem = problem

    def _release(self, meeting: str | None) -> None:
        self._backup.remove(meeting)
        self._spool.remove(meeting)

    def _write_waiting(self) -> None:
        settings = self._config.meetings
        while self._waiting:
            pending = self._waiting[0]
            pending.drop_forgotten()
            try:
                write_log(Path(pending.folder), pending.log, self._retention.time_of_writing())
            except OSError:
                if not settings.log or log_folder(settings) == Path(pending.folder):
                    raise
                write_log(log_folder(settings), pending.log, self._retention.time_of_writing())
            self._release(self._waiting.popleft().log.meeting)
        if settings.log and not self._is_proven:  # so that a read-only disk shows before the first meeting ends
            try_writing(log_folder(settings))
            self._is_proven = True
