"""The socket that events leave by."""

import zmq

from edgeidx import events
from edgeidx.endpoints import is_local
from edgeidx.errors import ConfigError
from edgeidx.service.binding import bind
from edgeidx.settings import Publish

# What waits for a subscriber that does not read, before its events are dropped: about half an hour.
QUEUED_EVENTS = 5000
LINGER_MS = 2000


class Publisher:
    def __init__(self, settings: Publish) -> None:
        if not is_local(settings.endpoint) and not settings.unencrypted:
            raise ConfigError(
                f"[publish] endpoint {settings.endpoint} is open to other hosts;"
                " to allow that, set [publish] unencrypted = true"
            )
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUB)
        self._socket.sndhwm, self._socket.linger = QUEUED_EVENTS, LINGER_MS
        bind(self._socket, settings.endpoint)

    def send(self, event: events.Event) -> None:
        self._socket.send_multipart(events.encode(event))

    def close(self) -> None:
        self._context.destroy()
