"""What a daemon can be told over its control socket, and a client for that. docs/control.md has the wire format."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
import zmq
from msgspec import Meta, Struct

from edgeidx.config import identity
from edgeidx.config.settings import Config
from edgeidx.errors import CommandError, NoAnswerError
from edgeidx.transport.endpoints import for_connecting
from edgeidx.transport.sockets import Client, connect

TIMEOUT_SECONDS = 3.0


class Command(Struct, tag_field="command", forbid_unknown_fields=True):
    pass


class GetStatus(Command, tag="status"):
    pass


class GetIndex(Command, tag="index"):
    pass


class NewMeeting(Command, tag="new-meeting"):
    label: Annotated[str, Meta(max_length=200, pattern=r"^[^\x00-\x1f\x7f-\x9f]*\Z")] | None = None


class EndMeeting(Command, tag="end-meeting"):
    pass


class Pause(Command, tag="pause"):
    pass


class Resume(Command, tag="resume"):
    pass


class Name(Command, tag="name"):
    speaker: str
    name: str | None = None


class Merge(Command, tag="merge"):
    speaker: str
    into: str


class Expect(Command, tag="speakers"):
    count: int


class Undo(Command, tag="undo"):
    """Take back the latest `Name`, `Merge` or `Expect` of this meeting."""


class Remote(Command, tag="remote"):
    talking: bool


class Reload(Command, tag="reload"):
    pass


class Listen(Command, tag="listen"):
    """Borrow the input: `start` gives a token, `more` the audio since the last call, and `stop` ends it."""

    action: Literal["start", "more", "stop"]
    token: str = ""


AnyCommand = (
    GetStatus | GetIndex | NewMeeting | EndMeeting | Pause | Resume | Name | Merge | Expect | Undo
    | Remote | Reload | Listen
)  # fmt: skip


def private_endpoint(config: Config) -> str:
    """The control socket that only the daemon's user and group can reach. A TCP one comes on top of it."""
    if running := identity.running_socket(config):
        return f"ipc://{running}"
    if config.control.endpoint.startswith("ipc://"):
        return config.control.endpoint
    return f"ipc://{identity.runtime_folder(config) / identity.CONTROL_SOCKET}"


class Controller(Client):
    """Sends commands, one at a time. For CURVE, give the daemon's public key and the path of your secret key."""

    def __init__(self, endpoint: str, server_key: str = "", secret_key: str | Path = "") -> None:
        self._endpoint = endpoint
        super().__init__(zmq.REQ)
        # So that one request without an answer neither blocks the next nor is taken for its answer.
        self._socket.set(zmq.REQ_RELAXED, 1)
        self._socket.set(zmq.REQ_CORRELATE, 1)
        connect(self._socket, endpoint, server_key, secret_key)

    @classmethod
    def for_config(cls, config: Config) -> Self:
        """For the daemon on this host that runs with `config`."""
        is_open = config.control.endpoint and not config.control.allowed_keys
        if is_open and not identity.running_socket(config):
            return cls(for_connecting(config.control.endpoint))
        return cls(private_endpoint(config))

    def request(self, command: Command, timeout: float = TIMEOUT_SECONDS) -> tuple[dict[str, Any], list[bytes]]:
        """The reply, and any frames of audio that came with it."""
        self._socket.send(msgspec.json.encode(command))
        if not self._socket.poll(int(1000 * timeout)):
            raise NoAnswerError(f"no answer on {self._endpoint}: is the daemon running, and may this user reach it?")
        body, *audio = self._socket.recv_multipart()
        reply = msgspec.json.decode(body)
        if "error" in reply:
            raise CommandError(reply["error"])
        return reply, audio

    def send(self, command: Command) -> dict[str, Any]:
        return self.request(command)[0]
