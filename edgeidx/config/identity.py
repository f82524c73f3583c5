"""Tells one of a user's daemons from another.

A daemon is known by its config file, so that no edit of the file can make it a stranger. It is known by its address
too, so that it is still found if the file is moved, or if a command is given no file. The system service needs neither:
it has folders of its own.
"""

import errno
import hashlib
import os
import socket
from pathlib import Path

from edgeidx.config import places
from edgeidx.config.settings import Config, Publish
from edgeidx.errors import EdgeidxError

CONTROL_SOCKET = "control"
# No two daemons can bind one port under two of these.
_THIS_HOST = ("127.0.0.1", "localhost", "lo", "0.0.0.0", "*")


def _key(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]


def _spellings(endpoint: str) -> list[str]:
    """The same one comes first, whichever is given."""
    if endpoint.startswith("ipc://"):
        return [f"ipc://{os.path.realpath(endpoint.removeprefix('ipc://'))}", endpoint]
    host, _, port = endpoint.removeprefix("tcp://").rpartition(":")
    return [f"tcp://{each}:{port}" for each in _THIS_HOST] if host in _THIS_HOST else [endpoint]


def address_keys(publish: Publish) -> list[str]:
    """One for each way to spell where a daemon publishes. 0.2.0 named a daemon's files with one of them."""
    room = publish.room if publish.connect else ""
    return [_key(f"{spelling} {room}") for spelling in _spellings(publish.endpoint)]


def daemon_key(config: Config) -> str:
    return _key(str(config.file)) if config.file else address_keys(config.publish)[0]


def address_tag(publish: Publish) -> str:
    """The name of an empty file, by which a runtime folder says where its daemon publishes."""
    return f"address-{address_keys(publish)[0]}"


def _runtime_folder(key: str) -> Path:
    return places.runtime_base() / f"edgeidx-{os.geteuid()}-{key}"


def _is_foreign(folder: Path) -> bool:
    """Anyone can make a name in /dev/shm."""
    try:
        status = folder.lstat()
    except FileNotFoundError:
        return False
    return status.st_uid != os.geteuid() or bool(status.st_mode & 0o022)


def runtime_folder(config: Config) -> Path:
    """Where a daemon with this config keeps its control socket and its meeting's checkpoint."""
    if folder := places.service_runtime():
        return folder
    folder = _runtime_folder(daemon_key(config))
    if _is_foreign(folder):
        raise EdgeidxError(f"{folder} belongs to another user or is open to others; remove it")
    return folder


def folders_at_address(publish: Publish) -> list[Path]:
    """The runtime folders of this user's daemons, live or dead, that publish where `publish` says."""
    if places.service_runtime():
        return []
    pattern = _runtime_folder("*")
    own = [folder for folder in sorted(pattern.parent.glob(pattern.name)) if not _is_foreign(folder)]
    untagged = set(map(_runtime_folder, address_keys(publish)))
    return [folder for folder in own if folder in untagged or os.path.exists(folder / address_tag(publish))]


def is_served(folder: Path) -> bool:
    """Whether a daemon is listening on this runtime folder's control socket, and this user may reach it."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as probe:
        try:
            return probe.connect_ex(os.path.realpath(folder / CONTROL_SOCKET)) in (0, errno.EAGAIN)
        except OSError:  # the path is too long for a socket
            return False


def running_socket(config: Config) -> Path | None:
    """The private control socket of the daemon that runs with this config, whatever has been edited since."""
    folder = next(filter(is_served, (runtime_folder(config), *folders_at_address(config.publish))), None)
    return folder and (folder / CONTROL_SOCKET).resolve()


def has_own_daemon(config: Config) -> bool:
    try:
        return running_socket(config) is not None
    except EdgeidxError:  # a command that needs the folder will say what is wrong with it
        return False
