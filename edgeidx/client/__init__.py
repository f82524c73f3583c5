"""Subscribing to a daemon, or to many through a proxy. This module needs only pyzmq and msgspec."""

import math
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import zmq

from edgeidx import events
from edgeidx.client.follower import Follower
from edgeidx.events import Ask, Event
from edgeidx.meeting import Meeting
from edgeidx.transport.sockets import Client, connect

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5556"
_CHASE_SECONDS = 0.25


class _Subscription(Client):
    """All but the waiting."""

    def __init__(
        self,
        endpoint: str = DEFAULT_ENDPOINT,
        room: str = "",
        server_key: str = "",
        secret_key: str | Path = "",
    ) -> None:
        self.meeting = Meeting()
        self.meetings: dict[str, Meeting] = {}
        self._followers: dict[str, Follower] = {}
        self._behind: set[str] = set()
        self._asked: dict[str, bytes] = {}
        self._ready: deque[Event] = deque()
        super().__init__(zmq.SUB)
        for topic in [events.topic(kind, room) for kind in events.KINDS] if room else [b""]:
            self._socket.subscribe(topic)
        # This brings a first event at once even behind a proxy that has passed the others on before.
        self._socket.subscribe(Ask(room).subscription())
        connect(self._socket, endpoint, server_key, secret_key)

    def _ask(self, room: str, ask: Ask | None) -> None:
        if room in self._asked:
            self._socket.unsubscribe(self._asked.pop(room))
        if ask:
            self._asked[room] = ask.subscription()
            self._socket.subscribe(self._asked[room])

    def _chase(self) -> None:
        for room in list(self._behind):
            outcome = self._followers[room].chase(time.monotonic()) if self._followers[room].behind else None
            if isinstance(outcome, list):
                self._ready += outcome
            else:
                self._ask(room, outcome)
            if outcome is None:
                self._behind.remove(room)

    def _read(self) -> bool:
        """Take one message, if one is waiting."""
        try:
            event = events.decode(self._socket.recv_multipart(zmq.NOBLOCK)[-1])
        except zmq.Again:
            return False
        except (ValueError, RecursionError):  # another program publishes through the same proxy
            return True
        follower = self._followers.get(event.room) or self._followers.setdefault(event.room, Follower(event.room))
        self._ready += follower.take(event)
        if follower.behind:
            self._behind.add(event.room)
        return True

    def _next(self) -> Event | None:
        """Without waiting."""
        while not self._ready and self._read():
            pass
        self._chase()
        if not self._ready:
            return None
        event = self._ready.popleft()
        if event.room not in self.meetings:
            self.meetings[event.room] = Meeting() if self.meetings else self.meeting
        self.meeting = self.meetings[event.room]
        self.meeting.apply(event)
        return event

    def _patience_ms(self, deadline: float) -> int | None:
        seconds = min(deadline - time.monotonic(), _CHASE_SECONDS if self._behind else math.inf)
        return None if seconds == math.inf else max(math.ceil(1000 * seconds), 0)


def _deadline(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout


class Subscriber(_Subscription):
    """Iterate over it for typed events, in order and with those that were missed fetched again.

    `meetings` has each room's meeting, and `meeting` is that of the latest event. Both reflect every event that
    has been returned. For CURVE, give the server's public key and the path of your own secret key.
    """

    def receive(self, timeout: float | None = None) -> Event | None:
        """The next event, or None after `timeout` seconds without one."""
        deadline = _deadline(timeout)
        while not (event := self._next()) and time.monotonic() < deadline:
            self._socket.poll(self._patience_ms(deadline))
        return event

    def __iter__(self) -> Iterator[Event]:
        return iter(self.receive, None)


class AsyncSubscriber(_Subscription):
    """The same for asyncio: `async for event in subscriber`."""

    async def receive(self, timeout: float | None = None) -> Event | None:
        import zmq.asyncio  # asyncio takes as long to import as all the rest

        deadline, poller = _deadline(timeout), zmq.asyncio.Poller()
        poller.register(self._socket, zmq.POLLIN)
        while not (event := self._next()) and time.monotonic() < deadline:
            await poller.poll(self._patience_ms(deadline))
        return event

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        event = await self.receive()
        assert event
        return event

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()
