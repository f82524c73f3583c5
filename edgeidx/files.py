"""Reading a text file as people save it, and writing any file so that a crash leaves the old one whole."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from edgeidx.errors import EdgeidxError

PARTIAL_SUFFIX = ".partial"


def read_text(path: Path, most_bytes: int, fault: type[EdgeidxError]) -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark."""
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
        if len(content) > most_bytes:
            raise fault(f"{path}: larger than the {most_bytes // 10**6} MB that such a file may be")
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise fault(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise fault(f"{path}: not UTF-8 text; save it again as UTF-8") from None


def sync_folder(folder: Path) -> None:
    """Make a new or a removed name survive a power cut. Not every file system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def hand_over(path: Path) -> None:
    """What root writes into a service's folder goes to the service's user."""
    if os.geteuid() == 0:
        owner = path.parent.stat()
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def make_folder(folder: Path, mode: int) -> None:
    """With any parents that it lacks, each handed over."""
    for missing in reversed([each for each in (folder, *folder.parents) if not each.exists()]):
        missing.mkdir(mode, exist_ok=True)
        hand_over(missing)


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is wholly on disk. The umask applies to `mode`."""
    partial = path.with_name(f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}")
    try:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()
