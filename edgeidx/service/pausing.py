"""Remembers a pause through a crash or a reboot."""

import os
from pathlib import Path

from edgeidx.errors import CommandError
from edgeidx.files import sync_folder


class PauseMarker:
    """An empty file, which even a full disk takes. Its twin in RAM outlasts a crash when the disk is read-only."""

    def __init__(self, on_disk: Path, in_memory: Path) -> None:
        self._paths = in_memory, on_disk

    def is_set(self) -> bool:
        return any(map(os.path.lexists, self._paths))

    def set(self, paused: bool) -> None:
        try:
            for path in self._paths:
                if paused:
                    path.parent.mkdir(0o700, parents=True, exist_ok=True)
                    path.touch(0o600)
                elif os.path.lexists(path):
                    path.unlink()
                sync_folder(path.parent)
        except OSError as error:
            outcome = "paused, but a reboot will undo that" if paused else "resumed, but a restart will pause it again"
            raise CommandError(f"{outcome}: {error.filename}: {error.strerror}") from None
