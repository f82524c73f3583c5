"""Facts about ZeroMQ endpoints."""

import ipaddress

from edgeidx.config.settings import Config, Publish
from edgeidx.errors import ConfigError


def is_local(endpoint: str) -> bool:
    """Can only programs on this host reach it?"""
    host = endpoint.removeprefix("tcp://").rpartition(":")[0].strip("[]")
    if endpoint.startswith("ipc://") or host in ("localhost", "lo"):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def check_exposure(settings: Publish) -> None:
    """Events leave this host only under CURVE, unless the config plainly opts out."""
    key = "proxy_key" if settings.connect else "allowed_keys"
    if getattr(settings, key):
        if not settings.secret_key:
            raise ConfigError(f"[publish] {key} needs secret_key too; `edgeidx keys` makes one")
    elif not is_local(settings.endpoint) and not settings.unencrypted:
        raise ConfigError(
            f"[publish] endpoint {settings.endpoint} is open to other hosts;"
            f" set secret_key and {key} (see `edgeidx keys`), or else unencrypted = true"
        )


def check_control_exposure(config: Config) -> None:
    endpoint = config.control.endpoint
    if config.control.allowed_keys and not config.publish.secret_key:
        raise ConfigError("[control] allowed_keys needs [publish] secret_key too; `edgeidx keys` makes one")
    if endpoint and not is_local(endpoint) and not config.control.allowed_keys:
        raise ConfigError(f"[control] endpoint {endpoint} is open to other hosts, so it needs allowed_keys")


def for_binding(endpoint: str) -> str:
    """ZeroMQ looks names up only to connect."""
    return endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:")


def for_connecting(endpoint: str) -> str:
    """Where a program on this host finds a socket that is bound to `endpoint`."""
    for everywhere in ("*", "0.0.0.0", "lo"):
        endpoint = endpoint.replace(f"tcp://{everywhere}:", "tcp://127.0.0.1:")
    return endpoint
