"""The socket that events leave by, and on which subscriptions come in."""

import socket
from collections.abc import Iterator

import zmq

from edgeidx.config.settings import Publish
from edgeidx.transport.authentication import CurveAuthenticator
from edgeidx.transport.endpoints import check_exposure
from edgeidx.transport.sockets import LARGEST_INBOUND, bind, connect

# What waits for a subscriber that does not read, before its events are dropped: about half an hour.
QUEUED_EVENTS = 5000
LINGER_MS = 2000
# So that a flood of subscriptions cannot keep the loop from the audio.
SUBSCRIPTIONS_AT_ONCE = 500


def room_name(settings: Publish) -> str:
    return settings.room or socket.gethostname()


class Publisher:
    def __init__(self, settings: Publish) -> None:
        check_exposure(settings)
        self._door = CurveAuthenticator()
        # Why subscribers cannot hear this room, if that is known.
        self.problem: str | None = None
        self.socket: zmq.Socket[bytes] = self._door.context.socket(zmq.XPUB)
        self.socket.sndhwm, self.socket.xpub_verbose, self.socket.maxmsgsize = QUEUED_EVENTS, True, LARGEST_INBOUND
        try:
            if settings.connect:
                self.socket.immediate = True  # subscribers catch up by asking, not from a stale queue
                connect(self.socket, settings.endpoint, settings.proxy_key, settings.secret_key)
            else:
                if settings.allowed_keys:
                    self._door.guard(self.socket, settings.secret_key, settings.allowed_keys)
                bind(self.socket, settings.endpoint)
        except BaseException:
            self.close()
            raise
        self.socket.linger = LINGER_MS

    def send(self, frames: list[bytes]) -> None:
        self.socket.send(frames[0], zmq.SNDMORE)
        self.socket.send(frames[1])

    def subscriptions(self) -> Iterator[bytes]:
        """Those that have been made since the last call."""
        for _ in range(SUBSCRIPTIONS_AT_ONCE):
            try:
                message = self.socket.recv(zmq.NOBLOCK)
            except zmq.Again:
                return
            if message.startswith(b"\x01"):
                yield message[1:]

    def close(self) -> None:
        self._door.close()
