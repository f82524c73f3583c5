"""Subscribing to a daemon. This module needs only pyzmq and msgspec."""

from collections.abc import Iterator
from typing import Self

import zmq

from edgeidx import events
from edgeidx.errors import EdgeidxError
from edgeidx.events import Event
from edgeidx.meeting import Meeting


class Subscriber:
    """Iterate over it for typed events. `meeting` reflects every event that has been returned."""

    def __init__(self, endpoint: str = "tcp://127.0.0.1:5556") -> None:
        self.meeting = Meeting()
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self._socket.set(zmq.LINGER, 0)
        self._socket.set(zmq.IPV6, "[" in endpoint)
        self._socket.subscribe(b"")
        try:
            self._socket.connect(endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise EdgeidxError(f"cannot connect to {endpoint}: {zmq.strerror(error.errno or 0)}") from None

    def receive(self, timeout: float | None = None) -> Event | None:
        """The next event, or None after `timeout` seconds without one."""
        while self._socket.poll(None if timeout is None else int(timeout * 1000)):
            if event := events.decode(self._socket.recv_multipart()):
                self.meeting.apply(event)
                return event
        return None

    def __iter__(self) -> Iterator[Event]:
        return iter(self.receive, None)

    def close(self) -> None:
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
