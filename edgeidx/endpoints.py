"""Facts about ZeroMQ endpoints."""

import ipaddress


def is_local(endpoint: str) -> bool:
    """Can only programs on this host reach it?"""
    host = endpoint.removeprefix("tcp://").rpartition(":")[0].strip("[]")
    if endpoint.startswith("ipc://") or host in ("localhost", "lo"):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def for_binding(endpoint: str) -> str:
    """ZeroMQ looks names up only to connect."""
    return endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:")


def for_connecting(endpoint: str) -> str:
    """Where a program on this host finds a socket that is bound to `endpoint`."""
    for everywhere in ("*", "0.0.0.0", "lo"):
        endpoint = endpoint.replace(f"tcp://{everywhere}:", "tcp://127.0.0.1:")
    return endpoint
