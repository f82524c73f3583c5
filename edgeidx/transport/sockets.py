"""Binding and connecting ZeroMQ sockets safely."""

import errno
import os
import socket
from pathlib import Path
from typing import Self

import zmq

from edgeidx.errors import ConfigError, EdgeidxError
from edgeidx.transport.endpoints import for_binding
from edgeidx.transport.keys import checked_key, read_keys

LARGEST_INBOUND = 4096
OWNER_AND_GROUP = 0o007


def _prepare(each: zmq.Socket, endpoint: str) -> None:
    each.set(zmq.IPV6, "[" in endpoint)
    # A peer that lost its power never says so. TCP's own probes find out, and unlike ZeroMQ's heartbeats they
    # do not cut off one that is merely slow.
    for option, value in ((zmq.TCP_KEEPALIVE, 1), (zmq.TCP_KEEPALIVE_IDLE, 10), (zmq.TCP_KEEPALIVE_INTVL, 5)):
        each.set(option, value)


def _failed(each: zmq.Socket, action: str, error: zmq.ZMQError) -> EdgeidxError:
    each.close(0)
    return EdgeidxError(f"cannot {action}: {zmq.strerror(error.errno or 0)}")


def _is_served(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) in (0, errno.EACCES)


def bind(server: zmq.Socket, endpoint: str, umask: int | None = None, largest: int = LARGEST_INBOUND) -> None:
    """`umask` decides who may connect to an ipc endpoint; by default, the process's own does."""
    if endpoint.startswith("ipc://@"):
        server.close(0)
        raise ConfigError(f"{endpoint} is an abstract socket, which every local user could open; give a path")
    _prepare(server, endpoint)
    server.set(zmq.MAXMSGSIZE, largest)
    path = endpoint.removeprefix("ipc://")
    before = None if umask is None else os.umask(umask)
    try:
        # ZeroMQ would silently delete whatever is at the path: another daemon's socket, or a file.
        if endpoint.startswith("ipc://") and (os.path.isfile(path) or (os.path.exists(path) and _is_served(path))):
            raise zmq.ZMQError(errno.EADDRINUSE)
        server.bind(for_binding(endpoint))
    except zmq.ZMQError as error:
        raise _failed(server, f"listen on {endpoint}", error) from None
    finally:
        if before is not None:
            os.umask(before)


def connect(client: zmq.Socket, endpoint: str, server_key: str = "", secret_key: str | Path = "") -> None:
    """With CURVE if there is a `server_key`. `secret_key` is a file from `edgeidx keys`."""
    _prepare(client, endpoint)
    client.set(zmq.LINGER, 0)
    try:
        if server_key:
            client.curve_serverkey = checked_key(server_key)
            client.curve_publickey, client.curve_secretkey = read_keys(secret_key)
        client.connect(endpoint)
    except zmq.ZMQError as error:
        raise _failed(client, f"connect to {endpoint}", error) from None
    except EdgeidxError:
        client.close(0)
        raise


class Client:
    """Owns one socket, which a `with` block closes."""

    def __init__(self, kind: int) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)

    def close(self) -> None:
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
