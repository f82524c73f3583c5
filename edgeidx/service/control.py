"""The socket on which the daemon takes commands."""

from collections.abc import Callable

import msgspec
import zmq

from edgeidx.commands import AnyCommand, Command, control_endpoint
from edgeidx.endpoints import check_control_exposure
from edgeidx.errors import EdgeidxError
from edgeidx.settings import Config
from edgeidx.sockets import OWNER_AND_GROUP, Doorkeeper, bind

_DECODER: msgspec.json.Decoder[Command] = msgspec.json.Decoder(AnyCommand)
_NAMES = ", ".join(str(each.__struct_config__.tag) for each in AnyCommand.__args__)
# For each client: what it has sent and the daemon has not read, and the reverse.
QUEUED_MESSAGES = 4

Reply = tuple[object, list[bytes]]


class ControlSocket:
    """A request and its reply are one JSON object each. Audio follows a reply as a further frame."""

    def __init__(self, config: Config) -> None:
        endpoint, allowed = control_endpoint(config), config.control.allowed_keys
        check_control_exposure(endpoint, config)
        self._door = Doorkeeper()
        self.socket: zmq.Socket[bytes] = self._door.context.socket(zmq.REP)
        self.socket.linger, self.socket.rcvhwm, self.socket.sndhwm = 0, QUEUED_MESSAGES, QUEUED_MESSAGES
        try:
            if allowed:
                self._door.guard(self.socket, config.publish.secret_key, allowed)
            bind(self.socket, endpoint, OWNER_AND_GROUP)
        except BaseException:
            self.close()
            raise

    def answer(self, obey: Callable[[Command], Reply]) -> None:
        """Reply to the request that is waiting."""
        try:
            request = self.socket.recv_multipart(zmq.NOBLOCK)[0]
        except zmq.Again:  # ZeroMQ dropped a message that was not a request at all
            return
        reply: Reply
        try:
            command = _DECODER.decode(request)
        except (ValueError, RecursionError) as error:
            reply = {"error": f"{error}; the commands are: {_NAMES}"}, []
        else:
            try:
                reply = obey(command)
            except EdgeidxError as error:
                reply = {"error": str(error)}, []
        self.socket.send_multipart([msgspec.json.encode(reply[0]), *reply[1]])

    def close(self) -> None:
        self._door.close()
