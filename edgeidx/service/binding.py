"""Binding a ZeroMQ socket safely."""

import errno
import os
import socket

import zmq

from edgeidx.endpoints import for_binding
from edgeidx.errors import EdgeidxError

LARGEST_INBOUND = 4096


def _is_served(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0


def bind(server: zmq.Socket, endpoint: str, umask: int | None = None) -> None:
    """`umask` decides who may connect to an ipc endpoint; by default, the process's own does."""
    server.set(zmq.MAXMSGSIZE, LARGEST_INBOUND)
    server.set(zmq.IPV6, "[" in endpoint)
    path, before = endpoint.removeprefix("ipc://"), None if umask is None else os.umask(umask)
    try:
        # ZeroMQ would silently delete whatever is at the path: another daemon's socket, or a file.
        if endpoint.startswith("ipc://") and (os.path.isfile(path) or (os.path.exists(path) and _is_served(path))):
            raise zmq.ZMQError(errno.EADDRINUSE)
        server.bind(for_binding(endpoint))
    except zmq.ZMQError as error:
        server.close(0)
        raise EdgeidxError(f"cannot listen on {endpoint}: {zmq.strerror(error.errno or 0)}") from None
    finally:
        if before is not None:
            os.umask(before)
