"""Deletes logs when their time is up, and at no other time."""

import time
from pathlib import Path

from edgeidx.audio.pace import uptime
from edgeidx.config.places import data_folder
from edgeidx.config.settings import Meetings
from edgeidx.service.logs.clock import SteadyClock
from edgeidx.service.logs.folder import LogFolder, backup_folder, log_folder

SAVE_CLOCK_SECONDS = 3600.0
# Settings that have been in force for this long are no trial, so they hold for logs that state no retention.
SETTLED_SECONDS = 3600.0


class Retention:
    def __init__(self, settings: Meetings, room: str) -> None:
        self._settings = settings
        self._room = room
        self._folder = LogFolder(log_folder(settings))
        self._clock_path: Path = data_folder() / "log-clock"
        self._clock: SteadyClock | None = None
        self._ticked = self._configured = self._clock_saved = uptime()

    def configure(self, settings: Meetings) -> None:
        if settings != self._settings:
            self._settings = settings
            self._folder = LogFolder(log_folder(settings))
            self._configured = uptime()

    def _readings(self) -> tuple[float, float]:
        """Of the steady clock and the wall clock."""
        wall = time.time()
        if self._clock is None:
            self._clock = SteadyClock.load(self._clock_path) or SteadyClock(self._folder.last_change() or wall)
        before = self._ticked
        self._ticked = uptime()
        self._clock.advance(self._ticked - before, wall)
        return self._clock.now, wall

    def time_of_writing(self) -> float:
        """While the two clocks disagree, a log is as young as either makes it."""
        return max(self._readings())

    def expire(self) -> None:
        now = min(self._readings())
        if self._settings.log and uptime() - self._configured >= SETTLED_SECONDS:
            self._folder.adopt(self._room, self._settings.log_days)
        self._folder.expire(now)
        for folder in (self._folder, LogFolder(backup_folder())):
            folder.remove_leftovers(now)
        if uptime() - self._clock_saved >= SAVE_CLOCK_SECONDS:
            self.save_clock()

    def save_clock(self) -> None:
        """Only if there are logs: by default, the daemon writes nothing to the disk."""
        self._clock_saved = uptime()
        if self._clock and self._folder.last_change():
            self._clock.save(self._clock_path)
