"""The socket that events leave by."""

import zmq

from edgeidx import events
from edgeidx.endpoints import for_binding, is_local
from edgeidx.errors import ConfigError, EdgeidxError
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
        self._socket.sndhwm, self._socket.linger, self._socket.maxmsgsize = QUEUED_EVENTS, LINGER_MS, 4096
        self._socket.ipv6 = "[" in settings.endpoint
        try:
            self._socket.bind(for_binding(settings.endpoint))
        except zmq.ZMQError as error:
            self.close()
            raise EdgeidxError(f"cannot publish on {settings.endpoint}: {zmq.strerror(error.errno or 0)}") from None

    def send(self, event: events.Event) -> None:
        self._socket.send_multipart(events.encode(event))

    def close(self) -> None:
        self._context.destroy()
