"""Keeps each meeting's revised index on disk, for a limited time."""

import logging
import re
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from edgeidx.config.places import data_folder
from edgeidx.config.settings import Config, Meetings
from edgeidx.files import PARTIAL_SUFFIX, replacing
from edgeidx.formats.index import MeetingIndex

TIDY_SECONDS = 60.0
# While the disk refuses them, so many meetings wait in memory. After that the oldest is lost.
MOST_WAITING = 20
_OURS = re.compile(rf"\d{{8}}T\d{{6}}Z-[0-9a-f]{{4}}\.json|\.[0-9a-f]{{16}}{PARTIAL_SUFFIX}")

log = logging.getLogger(__name__)


class MeetingLog:
    """A disk can stall for seconds, so another thread does the writing."""

    def __init__(self, settings: Meetings) -> None:
        self.settings = settings
        self._waiting: deque[MeetingIndex] = deque()
        self._writer, self._due, self._fault = ThreadPoolExecutor(1), 0.0, ""

    @property
    def problem(self) -> str | None:
        return f"the meeting log cannot be kept: {self._fault}" if self._fault else None

    def configure(self, config: Config) -> None:
        self.settings = config.meetings

    def add(self, index: MeetingIndex) -> None:
        self._writer.submit(self._tidy, index)

    def poll(self) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + TIDY_SECONDS
            self._writer.submit(self._tidy)

    def _tidy(self, fresh: MeetingIndex | None = None) -> None:
        """Old logs expire even if logging has since been switched off."""
        folder = Path(self.settings.log_directory or data_folder() / "meetings")
        self._waiting.extend([fresh] if fresh else [])
        if len(self._waiting) > MOST_WAITING:
            log.error("the log of meeting %s is lost", self._waiting.popleft().meeting)
        try:
            expired = time.time() - self.settings.log_days * 86400
            for path in folder.iterdir() if folder.exists() else ():
                if _OURS.fullmatch(path.name) and path.stat().st_mtime < expired:
                    path.unlink()
            while self._waiting:
                folder.mkdir(0o700, parents=True, exist_ok=True)
                with replacing(folder / f"{self._waiting[0].meeting}.json") as file:
                    file.write(self._waiting[0].as_json())
                self._waiting.popleft()
            self._fault = ""
        except OSError as error:
            if self._fault != str(error):
                log.warning("%s: %s; trying again every minute", error.filename, error.strerror)
            self._fault = str(error)

    def close(self) -> None:
        self._writer.submit(self._tidy)
        self._writer.shutdown()
        for index in self._waiting:
            log.error("the log of meeting %s is lost", index.meeting)
