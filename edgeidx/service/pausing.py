"""Remembers a pause through a crash, a reboot or an edit of the config."""

import os
from contextlib import suppress
from pathlib import Path

from edgeidx.config import identity, places
from edgeidx.config.settings import Config
from edgeidx.errors import CommandError
from edgeidx.files import sync_folder
from edgeidx.service.runtime import PAUSE_MARKER


class PauseMarker:
    """An empty file, which even a full disk takes. Its twin in RAM outlasts a crash when the disk is read-only.

    Its name holds the keys of the daemon's address and of its config file. Either one is enough to keep it paused.
    """

    def __init__(self, config: Config, runtime: Path) -> None:
        self._addresses = identity.address_keys(config.publish)
        self._key = identity.daemon_key(config)
        self._in_memory = runtime / PAUSE_MARKER
        name = PAUSE_MARKER if places.service_state() else f"{PAUSE_MARKER}-{self._addresses[0]}-{self._key}"
        self._on_disk = places.data_folder() / name
        if self.is_set():  # so that it bears today's keys
            with suppress(CommandError):
                self.set(True)

    def _found(self) -> list[Path]:
        keys = {self._key, *self._addresses}
        named = self._on_disk.parent.glob(f"{PAUSE_MARKER}-*")
        matching = [path for path in named if keys.intersection(path.name.split("-"))]
        return list(filter(os.path.lexists, (self._in_memory, self._on_disk, *matching)))

    def _is_superseded(self, path: Path) -> bool:
        """It is this daemon's from another address, or 0.2.0's, which has the address alone."""
        last_key = path.name.rpartition("-")[2]
        return path != self._on_disk and last_key in (self._key, *self._addresses)

    def is_set(self) -> bool:
        return bool(self._found())

    def set(self, paused: bool) -> None:
        try:
            if paused:
                for path in (self._in_memory, self._on_disk):
                    path.parent.mkdir(0o700, parents=True, exist_ok=True)
                    path.touch(0o600)
            for path in self._found():
                if not paused or self._is_superseded(path):
                    path.unlink(missing_ok=True)
            sync_folder(self._on_disk.parent)
        except OSError as error:
            outcome = "paused, but a reboot will undo that" if paused else "resumed, but a restart will pause it again"
            raise CommandError(f"{outcome}: {error.filename}: {error.strerror}") from None
