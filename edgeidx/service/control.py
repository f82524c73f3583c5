"""The sockets on which the daemon takes commands."""

from collections.abc import Callable
from pathlib import Path

import msgspec
import zmq

from edgeidx.commands import AnyCommand, Command, Listen
from edgeidx.config.identity import CONTROL_SOCKET
from edgeidx.config.settings import Config
from edgeidx.errors import CommandError, EdgeidxError
from edgeidx.transport.authentication import CurveAuthenticator
from edgeidx.transport.endpoints import check_control_exposure
from edgeidx.transport.sockets import OWNER_AND_GROUP, bind

_DECODER: msgspec.json.Decoder[Command] = msgspec.json.Decoder(AnyCommand)
_NAMES = ", ".join(str(each.__struct_config__.tag) for each in AnyCommand.__args__)
# For each client: what it has sent and the daemon has not read, and the reverse.
QUEUED_MESSAGES = 4

Reply = tuple[object, list[bytes]]


def _parse(request: bytes) -> Command:
    try:
        return _DECODER.decode(request)
    except (ValueError, RecursionError) as error:
        raise CommandError(f"{error}; the commands are: {_NAMES}") from None


class ControlSockets:
    """A request and its reply are one JSON object each. Audio follows a reply as a further frame."""

    def __init__(self, config: Config, runtime: Path) -> None:
        check_control_exposure(config)
        chosen = config.control.endpoint
        self._authenticator = CurveAuthenticator("[control] allowed_keys")
        self.sockets: list[zmq.Socket[bytes]] = []
        try:
            if chosen.startswith("ipc://"):
                bind(self._open(), chosen, OWNER_AND_GROUP)
                path = Path(chosen.removeprefix("ipc://")).resolve()
                if path != (runtime / CONTROL_SOCKET).resolve():  # so that commands find it after an edit of the config
                    (runtime / CONTROL_SOCKET).symlink_to(path)
            else:
                bind(self._open(), f"ipc://{runtime / CONTROL_SOCKET}", OWNER_AND_GROUP)
            if chosen.startswith("tcp://"):
                networked = self._open()
                if config.control.allowed_keys:
                    self._authenticator.guard(networked, config.publish.secret_key, config.control.allowed_keys)
                bind(networked, chosen)
        except BaseException:
            self.close()
            raise

    def _open(self) -> "zmq.Socket[bytes]":
        each = self._authenticator.context.socket(zmq.REP)
        each.linger = 0
        each.rcvhwm = each.sndhwm = QUEUED_MESSAGES
        self.sockets.append(each)
        return each

    def answer(self, ready: "zmq.Socket[bytes]", handle: Callable[[Command], Reply]) -> None:
        """Reply to the request that is waiting."""
        try:
            request = ready.recv_multipart(zmq.NOBLOCK)[0]
        except zmq.Again:  # ZeroMQ dropped a message that was not a request at all
            return
        try:
            command = _parse(request)
            if isinstance(command, Listen) and ready is not self.sockets[0]:
                raise CommandError("audio is never sent over TCP")
            reply, audio = handle(command)
        except EdgeidxError as error:
            reply, audio = {"error": str(error)}, []
        ready.send_multipart([msgspec.json.encode(reply), *audio])

    def close(self) -> None:
        self._authenticator.close()
