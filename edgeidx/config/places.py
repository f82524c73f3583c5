"""Where edgeidx keeps things: in the system service's folders, or in the user's own."""

import hashlib
import os
import re
from pathlib import Path

from edgeidx.config.settings import Publish
from edgeidx.errors import EdgeidxError

DEMO_RECORDING = Path(__file__).parents[1] / "data" / "demo.ogg"
SYSTEM_CONFIG = Path("/etc/edgeidx/config.toml")
SERVICE_STATE, SERVICE_RUNTIME = Path("/var/lib/edgeidx"), Path("/run/edgeidx")


def _users_own(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(default), "edgeidx")


def _from_systemd(variable: str) -> Path | None:
    return Path(os.environ[variable].partition(":")[0]) if os.environ.get(variable) else None


def _instance(publish: Publish) -> str:
    """One user can run several daemons, which differ in where they publish."""
    return hashlib.sha256(f"{publish.endpoint} {publish.room * publish.connect}".encode()).hexdigest()[:8]


def user_config() -> Path:
    return _users_own("XDG_CONFIG_HOME", "~/.config") / "config.toml"


def cache_folder() -> Path:
    return _from_systemd("CACHE_DIRECTORY") or _users_own("XDG_CACHE_HOME", "~/.cache")


def data_folder() -> Path:
    return _from_systemd("STATE_DIRECTORY") or _users_own("XDG_DATA_HOME", "~/.local/share")


def pause_marker(publish: Publish) -> Path:
    return data_folder() / ("paused" if _from_systemd("STATE_DIRECTORY") else f"paused-{_instance(publish)}")


def runtime_folder(publish: Publish) -> Path:
    """For the control socket and the meeting's checkpoint."""
    if folder := _from_systemd("RUNTIME_DIRECTORY"):
        return folder
    base = os.environ.get("XDG_RUNTIME_DIR", "")
    # `su` keeps the variable of the user before.
    own = os.path.isdir(base) and os.stat(base).st_uid == os.geteuid()
    return Path(base if own else "/dev/shm", f"edgeidx-{os.geteuid()}-{_instance(publish)}")


def _is_foreign(folder: Path) -> bool:
    """Anyone can make a name in /dev/shm. The service's folder is vouched for by systemd."""
    if _from_systemd("RUNTIME_DIRECTORY") or not os.path.lexists(folder):
        return False
    status = folder.lstat()
    return status.st_uid != os.geteuid() or bool(status.st_mode & 0o022)


def has_own_daemon(publish: Publish) -> bool:
    folder = runtime_folder(publish)
    return os.path.exists(folder / "control") and not _is_foreign(folder)


def trusted_runtime_folder(publish: Publish) -> Path:
    if _is_foreign(folder := runtime_folder(publish)):
        raise EdgeidxError(f"{folder} belongs to another user or is open to others; remove it")
    return folder


def make_runtime_folder(publish: Publish) -> Path:
    runtime_folder(publish).mkdir(0o750, parents=True, exist_ok=True)
    return trusted_runtime_folder(publish)


def is_in_memory(folder: Path) -> bool:
    device = folder.stat().st_dev
    mounted = rf"^\d+ \d+ {os.major(device)}:{os.minor(device)} .* - (tmpfs|ramfs) "
    return bool(re.search(mounted.encode(), Path("/proc/self/mountinfo").read_bytes(), re.MULTILINE))


def adopt_service(config: Path | None) -> None:
    """A command that reads the system service's config works on the service's data, as if systemd had started it."""
    if config and config.resolve() == SYSTEM_CONFIG.resolve() and os.path.lexists(SERVICE_STATE):
        os.environ.update(STATE_DIRECTORY=str(SERVICE_STATE), RUNTIME_DIRECTORY=str(SERVICE_RUNTIME))
