"""What `edgeidx proxy` tells a room of its own faults.

A notice goes upstream like a subscription, and reaches every room. Its first byte marks it as none, so
ZeroMQ stores nothing, and a publisher that does not know of notices passes over it.
"""


def wrong_name(room: str, key: str) -> bytes:
    """The room that has this public key publishes under a name that is not the key's."""
    return f"wrong-name/{room}/{key}".encode()


def clash(room: str) -> bytes:
    """More than one daemon publishes under this name."""
    return f"clash/{room}/".encode()
