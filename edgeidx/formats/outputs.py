"""The one rule for the files that a command is told to write.

An input is never replaced, and any other file only with --force. Symlinks, FIFOs and devices are written through.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from edgeidx.errors import EdgeidxError
from edgeidx.files import replacing

STANDARD_OUTPUT = 1


def _identity(file: Path | str | int) -> tuple[int, int] | None:
    """The same for every name and link of one file. None if there is no such file."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def is_standard_output(path: Path) -> bool:
    identity = _identity(path)
    return identity is not None and identity == _identity(STANDARD_OUTPUT)


def _is_stream(path: Path) -> bool:
    """Writing to such a file loses nothing that it held."""
    return path.is_fifo() or path.is_char_device() or is_standard_output(path)


def _behind_links(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _opened(path: Path, mode: int, growing: bool) -> AbstractContextManager[BinaryIO]:
    if is_standard_output(path):
        return open(STANDARD_OUTPUT, "wb", closefd=False)
    if _is_stream(path):
        return path.open("wb")
    target = _behind_links(path)
    if target.exists():
        mode &= target.stat().st_mode | stat.S_IRWXU
    if not growing:
        return replacing(target, mode)
    target.unlink(missing_ok=True)
    return os.fdopen(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb")


class Outputs:
    """What one command writes. Making this refuses any of `paths` that must not or cannot be written."""

    def __init__(self, paths: Iterable[Path], inputs: Iterable[Path | str | None] = (), force: bool = False) -> None:
        self._inputs = {_identity(each) for each in inputs if each}
        self._force = force
        first_named: dict[Path, Path] = {}
        for path in paths:
            self._check(path)
            first = first_named.setdefault(_behind_links(path), path)
            if first != path and not _is_stream(path):
                raise EdgeidxError(f"{first} and {path} are one file, and both would be written")

    def _check(self, path: Path) -> None:
        with suppress(FileNotFoundError):
            path.stat()  # raises for a loop of links, a name that is too long, or a file in place of a folder
        if path.is_dir():
            raise EdgeidxError(f"{path} is a folder; name a file")
        if path.exists() and _identity(path) in self._inputs:
            raise EdgeidxError(f"{path} is an input of this command, and is never replaced")
        if _is_stream(path):
            return
        if path.exists() and not path.is_file():
            raise EdgeidxError(f"{path} is a disk or a socket; name a file")
        if path.exists() and not self._force:
            raise EdgeidxError(f"{path} exists, and is never overwritten without --force")
        folder = _behind_links(path).parent
        if not folder.is_dir():
            raise EdgeidxError(f"{path}: there is no folder {folder}")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise EdgeidxError(f"{path}: cannot write in {folder}")

    @contextmanager
    def open(self, path: Path, mode: int = 0o666, growing: bool = False) -> Iterator[BinaryIO]:
        """The file appears only once it is whole, unless it is `growing`, when a crash keeps what was written.

        The umask applies to `mode`, and no more people can read the new file than could read the old.
        """
        self._check(path)  # it may have been made while the command worked
        try:
            with _opened(path, mode, growing) as file:
                yield file
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None
