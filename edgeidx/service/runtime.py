"""A daemon's folder in RAM, which no other daemon uses while it runs."""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path

from edgeidx.config import identity, places
from edgeidx.config.settings import Config
from edgeidx.errors import EdgeidxError
from edgeidx.files import PARTIAL_SUFFIX

CHECKPOINT = "meeting"
PAUSE_MARKER = "paused"
SPOOLED_LOGS = "log-*.pending"


def _lock(folder: Path) -> int | None:
    """A descriptor that holds the folder until it is closed or the process dies. None if a daemon has the folder."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not identity.is_served(folder):  # by 0.2.0, which takes no lock
            return descriptor
    os.close(descriptor)
    return None


class RuntimeFolder:
    def __init__(self, config: Config) -> None:
        self.path = identity.runtime_folder(config)
        self.path.mkdir(0o750, parents=True, exist_ok=True)
        identity.runtime_folder(config)  # someone else may have made it in between
        lock = _lock(self.path)
        if lock is None:
            raise EdgeidxError(f"{self.path}: Address already in use, by a daemon that runs with this config")
        self._lock = lock
        (self.path / identity.CONTROL_SOCKET).unlink(missing_ok=True)
        self._untag()
        for folder in identity.folders_at_address(config.publish):
            if folder != self.path:
                self._succeed(folder)
        if not places.service_runtime():
            (self.path / identity.address_tag(config.publish)).touch()

    def _succeed(self, folder: Path) -> None:
        """A dead daemon at this address leaves its pause and its unwritten logs. Its meeting's voices go."""
        with suppress(FileNotFoundError):
            if (lock := _lock(folder)) is not None:
                try:
                    for path in (*folder.glob(PAUSE_MARKER), *folder.glob(SPOOLED_LOGS)):
                        path.replace(self.path / path.name)
                    shutil.rmtree(folder)
                finally:
                    os.close(lock)

    def _untag(self) -> None:
        for tag in self.path.glob("address-*"):
            tag.unlink()

    def drop_checkpoint(self) -> None:
        """With any that a crash left half written."""
        for path in (self.path / CHECKPOINT, *self.path.glob(f".*{PARTIAL_SUFFIX}")):
            with suppress(OSError):
                path.unlink()

    def close(self) -> None:
        """The folder stays if it holds something for the next process."""
        with suppress(OSError):
            (self.path / identity.CONTROL_SOCKET).unlink(missing_ok=True)
            if all(path.match("address-*") for path in self.path.iterdir()):
                self._untag()
                self.path.rmdir()
        os.close(self._lock)
