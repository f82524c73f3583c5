"""The socket that events leave by, and on which subscriptions come in."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing

import zmq

from edgeidx.config.settings import Publish
from edgeidx.transport.authentication import CurveAuthenticator
from edgeidx.transport.endpoints import check_exposure
from edgeidx.transport.sockets import bind, connect
from edgeidx.transport.subscriptions import LARGEST_MESSAGE, SUBSCRIBE, Subscriptions
from edgeidx.transport.uplink import Uplink

# What waits for a subscriber that does not read, before its events are dropped: about half an hour.
QUEUED_EVENTS = 5000
# A proxy speaks for many subscribers, and is the only peer.
QUEUED_FROM_PROXY = 1000
LINGER_MS = 2000
# Some 700 subscribers that each take the room by name, and at worst 25 MiB of memory.
SUBSCRIBED_BYTES = 512 * 1024


def room_name(settings: Publish) -> str:
    return settings.room or socket.gethostname()


class Publisher:
    def __init__(self, settings: Publish) -> None:
        check_exposure(settings)
        self._uplink = Uplink(settings, room_name(settings)) if settings.connect else None
        with ExitStack() as stack:
            authenticator = stack.enter_context(closing(CurveAuthenticator("[publish] allowed_keys")))
            self.socket: zmq.Socket[bytes] = authenticator.context.socket(zmq.XPUB)
            self.socket.sndhwm = QUEUED_EVENTS
            on_event = self._uplink.note_event if self._uplink else None
            self._subscriptions = stack.enter_context(closing(Subscriptions(self.socket, SUBSCRIBED_BYTES, on_event)))
            if settings.connect:
                self.socket.immediate = True  # subscribers catch up by asking, not from a stale queue
                self.socket.rcvhwm = QUEUED_FROM_PROXY
                connect(self.socket, settings.endpoint, settings.proxy_key, settings.secret_key)
            else:
                if settings.allowed_keys:
                    authenticator.guard(self.socket, settings.secret_key, settings.allowed_keys)
                bind(self.socket, settings.endpoint, largest=LARGEST_MESSAGE)
            self.socket.linger = LINGER_MS
            self._opened = stack.pop_all()

    @property
    def problem(self) -> str | None:
        """Why subscribers cannot hear this room, if that is known."""
        return self._uplink.problem if self._uplink else None

    def keep_up(self) -> None:
        """Call it every second or so."""
        if self._uplink:
            self._uplink.keep_up(self.socket)

    def send(self, frames: list[bytes]) -> None:
        self.socket.send(frames[0], zmq.SNDMORE)
        self.socket.send(frames[1])

    def subscriptions(self) -> Iterator[bytes]:
        """Those that have been made since the last call."""
        for _, message in self._subscriptions.read():
            if message.startswith(SUBSCRIBE):
                yield message[1:]
            elif self._uplink:
                self._uplink.note_message(message)

    def close(self) -> None:
        self._opened.close()
