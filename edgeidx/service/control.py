"""The socket on which the daemon answers `edgeidx ctl`."""

from collections.abc import Callable

import msgspec
import zmq

from edgeidx.endpoints import is_local
from edgeidx.errors import ConfigError
from edgeidx.service.binding import bind
from edgeidx.settings import Control

OWNER_AND_GROUP = 0o007


class Request(msgspec.Struct):
    command: str


class ControlSocket:
    """A request and its reply are one JSON object each. Without an endpoint, nothing can reach it."""

    def __init__(self, settings: Control) -> None:
        if settings.endpoint and not is_local(settings.endpoint):
            raise ConfigError(f"[control] endpoint {settings.endpoint} is open to other hosts; use ipc:// or 127.0.0.1")
        self.socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.REP)
        if settings.endpoint:
            bind(self.socket, settings.endpoint, OWNER_AND_GROUP)

    def answer(self, commands: dict[str, Callable[[], object]]) -> None:
        """Reply to the request that is waiting."""
        try:
            command = msgspec.json.decode(self.socket.recv_multipart(zmq.NOBLOCK)[0], type=Request).command
            reply = (
                commands[command]() if command in commands else {"error": f"the commands are: {', '.join(commands)}"}
            )
        except zmq.Again:  # ZeroMQ dropped a message that was not a request at all
            return
        except (ValueError, RecursionError) as error:
            reply = {"error": str(error)}
        self.socket.send(msgspec.json.encode(reply))

    def close(self) -> None:
        self.socket.close(0)
