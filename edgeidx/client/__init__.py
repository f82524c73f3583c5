"""Subscribing to a daemon, or to many through a proxy. This module needs only pyzmq and msgspec."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import zmq

from edgeidx import events
from edgeidx.client.follower import Follower
from edgeidx.client.rooms import Rooms
from edgeidx.events import Ask, Event
from edgeidx.meeting import Meeting
from edgeidx.transport.runs import FORGET_SECONDS
from edgeidx.transport.sockets import Client, connect

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5556"
_CHASE_SECONDS = 0.25
# A proxy would take the asks for hundreds of rooms at once for a flood.
_ASKS_AT_ONCE = 50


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
        self._rooms = Rooms(self.meeting)
        self.meetings = self._rooms.meetings
        self.clashes = self._rooms.clashes
        self._followers: defaultdict[str, dict[str, Follower]] = defaultdict(dict)  # by room, then by run
        # Each with the subscription that carries its latest request.
        self._behind: dict[Follower, bytes | None] = {}
        self._ready: deque[Event] = deque()
        super().__init__(zmq.SUB)
        for topic in [events.topic(kind, room) for kind in events.KINDS] if room else [b""]:
            self._socket.subscribe(topic)
        # This brings a first event at once even behind a proxy that has passed the others on before.
        self._socket.subscribe(Ask(room).subscription())
        connect(self._socket, endpoint, server_key, secret_key)

    def _ask(self, follower: Follower, ask: Ask | None) -> None:
        if asked := self._behind.pop(follower):
            self._socket.unsubscribe(asked)
        if ask:
            self._behind[follower] = subscription = ask.subscription()
            self._socket.subscribe(subscription)

    def _chase(self) -> None:
        # Those that have asked keep their places, and the rest wait for one.
        for follower in sorted(self._behind, key=lambda each: self._behind[each] is None)[:_ASKS_AT_ONCE]:
            outcome = follower.chase(time.monotonic()) if follower.behind else None
            if isinstance(outcome, list):
                self._ready += outcome
            else:
                self._ask(follower, outcome)

    def _follower(self, event: Event, now: float) -> Follower:
        runs = self._followers[event.room]
        if event.run not in runs:
            newcomer = Follower(event, is_restart=bool(runs))
            for run, follower in list(runs.items()):
                self._ready += follower.give_up()
                if follower.heard_at < now - FORGET_SECONDS:
                    del runs[run]
            runs[event.run] = newcomer
        return runs[event.run]

    def _read(self) -> bool:
        """Take one message, if one is waiting."""
        try:
            event = events.decode(self._socket.recv_multipart(zmq.NOBLOCK)[-1])
        except zmq.Again:
            return False
        except (ValueError, RecursionError):  # another program publishes through the same proxy
            return True
        now = time.monotonic()
        follower = self._follower(event, now)
        self._ready += follower.take(event, now)
        if follower.behind:
            self._behind.setdefault(follower)
        return True

    def _next(self) -> Event | None:
        """Without waiting."""
        while not self._ready and self._read():
            pass
        self._chase()
        if not self._ready:
            return None
        event = self._ready.popleft()
        self.meeting = self._rooms.apply(event, time.monotonic())
        return event

    def _patience_ms(self, deadline: float) -> int | None:
        seconds = min(deadline - time.monotonic(), _CHASE_SECONDS if self._behind else math.inf)
        return None if seconds == math.inf else max(math.ceil(1000 * seconds), 0)


def _deadline(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout


class Subscriber(_Subscription):
    """Iterate over it for typed events, in order and with those that were missed fetched again.

    `meetings` has each room's meeting, and `meeting` is that of the latest event. Both reflect every event that
    has been returned. `clashes` has the names that more than one daemon publishes under. For CURVE, give
    the server's public key and the path of your own secret key.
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

        deadline = _deadline(timeout)
        poller = zmq.asyncio.Poller()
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
