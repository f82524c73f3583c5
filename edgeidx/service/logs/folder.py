"""The logs on disk. Each says for how long it is kept, and its file's time says since when."""

import errno
import itertools
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec

from edgeidx.config.places import data_folder
from edgeidx.config.settings import Meetings
from edgeidx.files import PARTIAL_SUFFIX, replacing
from edgeidx.formats.index import MeetingIndex

DAY_SECONDS = 86400
# No other daemon can still be writing a file this old.
PARTIAL_SECONDS = 3600
_LOG = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{4}(-\d+)?\.json")
_PARTIAL = re.compile(rf"\.[0-9a-f]{{16}}{PARTIAL_SUFFIX}")


class Log(MeetingIndex, kw_only=True):
    log_days: float


class _Terms(msgspec.Struct):
    room: str | None = None
    log_days: float | None = None


def log_folder(settings: Meetings) -> Path:
    return Path(settings.log_directory or data_folder() / "meetings")


def backup_folder() -> Path:
    """For logs that are not in the log folder yet."""
    return data_folder() / "unfinished"


def try_writing(folder: Path) -> None:
    """Raises the OSError that writing a log would, and leaves nothing behind."""
    try:
        nearest = next(filter(os.path.lexists, (folder, *folder.parents)))
        if not nearest.is_dir():
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
        if nearest == folder:
            tempfile.TemporaryFile(dir=folder).close()
        else:
            with tempfile.TemporaryDirectory(prefix=".", dir=nearest) as trial:
                for name in folder.relative_to(nearest).parts:
                    Path(trial, name).mkdir(exist_ok=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from None


def _write(path: Path, content: bytes, written_at: float) -> None:
    with replacing(path) as file:
        file.write(content)
        file.flush()
        with suppress(PermissionError):  # a network share may keep its own times
            os.utime(file.fileno(), (written_at, written_at))


def write_log(folder: Path, log: Log, now: float) -> None:
    """It never takes the place of another: two daemons can give their meetings one id."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    content = log.as_json()
    for suffix in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
        path = folder / f"{log.meeting}{suffix}.json"
        if not os.path.lexists(path):
            _write(path, content, now)
            return
        with suppress(OSError):
            if path.read_bytes() == content:  # the last process got this far
                return


class LogFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._terms: dict[tuple[str, int], _Terms] = {}

    def _files(self, pattern: re.Pattern[str]) -> list[tuple[Path, os.stat_result]]:
        found = []
        with suppress(FileNotFoundError, NotADirectoryError):
            for path in self.path.iterdir():
                with suppress(FileNotFoundError):
                    if pattern.fullmatch(path.name):
                        found.append((path, path.stat()))
        return found

    def _logs(self) -> list[tuple[Path, float, _Terms]]:
        """Each with when it was written. A file is read again only if it has changed."""
        known = self._terms
        self._terms = {}
        logs = []
        for path, status in self._files(_LOG):
            version = path.name, status.st_ctime_ns
            try:
                terms = known.get(version) or msgspec.json.decode(path.read_bytes(), type=_Terms)
            except (OSError, ValueError, RecursionError):
                terms = _Terms()
            self._terms[version] = terms
            logs.append((path, status.st_mtime, terms))
        return logs

    def last_change(self) -> float | None:
        """By the wall clock. None if there is no log."""
        return max((status.st_ctime for _, status in self._files(_LOG)), default=None)

    def adopt(self, room: str, log_days: float) -> None:
        """Give this retention to the room's logs from 0.2.0, which state none. Their age stays."""
        for path, written_at, terms in self._logs():
            if terms.room == room and terms.log_days is None:
                whole = msgspec.json.decode(path.read_bytes()) | {"log_days": log_days}
                _write(path, msgspec.json.encode(whole) + b"\n", written_at)

    def expire(self, now: float) -> None:
        for path, written_at, terms in self._logs():
            if terms.log_days is not None and now - written_at > terms.log_days * DAY_SECONDS:
                path.unlink(missing_ok=True)

    def remove_leftovers(self, now: float) -> None:
        """What a crash left half written."""
        for path, status in self._files(_PARTIAL):
            if now - status.st_mtime > PARTIAL_SECONDS:
                path.unlink(missing_ok=True)
