"""Where edgeidx keeps things: in the system service's folders, or in the user's own."""

import os
import re
from pathlib import Path

DEMO_RECORDING = Path(__file__).parents[1] / "data" / "demo.ogg"
SYSTEM_CONFIG = Path("/etc/edgeidx/config.toml")
SERVICE_STATE = Path("/var/lib/edgeidx")
SERVICE_RUNTIME = Path("/run/edgeidx")


def _users_own(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(default), "edgeidx")


def _from_systemd(variable: str) -> Path | None:
    return Path(os.environ[variable].partition(":")[0]) if os.environ.get(variable) else None


def service_state() -> Path | None:
    return _from_systemd("STATE_DIRECTORY")


def service_runtime() -> Path | None:
    return _from_systemd("RUNTIME_DIRECTORY")


def user_config() -> Path:
    return _users_own("XDG_CONFIG_HOME", "~/.config") / "config.toml"


def cache_folder() -> Path:
    return _from_systemd("CACHE_DIRECTORY") or _users_own("XDG_CACHE_HOME", "~/.cache")


def data_folder() -> Path:
    return service_state() or _users_own("XDG_DATA_HOME", "~/.local/share")


def runtime_base() -> Path:
    """Holds the runtime folders of the user's own daemons."""
    base = os.environ.get("XDG_RUNTIME_DIR", "")
    # `su` keeps the variable of the user before.
    is_own = os.path.isdir(base) and os.stat(base).st_uid == os.geteuid()
    return Path(base if is_own else "/dev/shm")


def is_in_memory(folder: Path) -> bool:
    device = folder.stat().st_dev
    mounted = rf"^\d+ \d+ {os.major(device)}:{os.minor(device)} .* - (tmpfs|ramfs) "
    return bool(re.search(mounted.encode(), Path("/proc/self/mountinfo").read_bytes(), re.MULTILINE))


def adopt_service(config: Path | None) -> None:
    """A command that reads the system service's config works on the service's data, as if systemd had started it."""
    if config and config.resolve() == SYSTEM_CONFIG.resolve() and os.path.lexists(SERVICE_STATE):
        os.environ.update(STATE_DIRECTORY=str(SERVICE_STATE), RUNTIME_DIRECTORY=str(SERVICE_RUNTIME))
