"""Bounds what subscribers can make an XPUB socket hold: it spends some 50 bytes on each byte subscribed."""

import logging
import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

import zmq

from edgeidx.transport.connections import ConnectionMonitor

SUBSCRIBE, UNSUBSCRIBE = b"\x01", b"\x00"
# It holds an ask for a room of 100 characters, of four bytes each.
LONGEST_SUBSCRIPTION = 512
# ZeroMQ's limit also counts the command's name and CURVE's wrapping.
LARGEST_MESSAGE = LONGEST_SUBSCRIPTION + 64
# Each subscription counts as its length and this, so that their number is bounded too.
OVERHEAD_BYTES = 16
CONNECTION_BYTES = 128 * 1024
# For each connection: all that a `Subscriber` sends on connecting, and little more.
QUEUED_MESSAGES = 64
# So that a flood cannot keep the caller's loop from its other work.
MESSAGES_AT_ONCE = 500
LOG_SECONDS = 60.0

log = logging.getLogger(__name__)


class Subscriptions:
    """Reads an XPUB socket, and drops a connection that holds too much, or the most when all pass `total_bytes`.

    Make it before binding or connecting, and close it before the socket. `on_event` is `ConnectionMonitor`'s.
    """

    def __init__(
        self, xpub: "zmq.Socket[bytes]", total_bytes: int, on_event: Callable[[int, int], None] | None = None
    ) -> None:
        self._socket = xpub
        self._total_bytes = total_bytes
        self._on_event = on_event
        self._lock = threading.RLock()
        self._held: defaultdict[int, set[bytes]] = defaultdict(set)
        self._bytes: Counter[int] = Counter()
        self._total = 0
        self._logged_at = -math.inf
        xpub.xpub_verboser = True
        xpub.maxmsgsize = LARGEST_MESSAGE
        xpub.rcvhwm = QUEUED_MESSAGES
        self._connections = ConnectionMonitor(xpub, self._note_event, self._drop)

    def _note_event(self, event: int, value: int) -> None:
        # A descriptor is used again, and its last messages can be read after it has closed.
        if event in (zmq.EVENT_ACCEPTED, zmq.EVENT_CONNECTED, zmq.EVENT_DISCONNECTED):
            self._forget(value)
        if self._on_event:
            self._on_event(event, value)

    def _forget(self, connection: int) -> None:
        with self._lock:
            self._held.pop(connection, None)
            self._total -= self._bytes.pop(connection, 0)

    def _drop(self, connection: int) -> None:
        self._forget(connection)
        if self._connections.drop(connection) and time.monotonic() > self._logged_at + LOG_SECONDS:
            self._logged_at = time.monotonic()
            log.warning("dropped a connection that made too many subscriptions")

    def _count(self, connection: int, message: bytes) -> None:
        held, topic = self._held[connection], message[1:]
        size = len(topic) + OVERHEAD_BYTES
        if message.startswith(SUBSCRIBE) and topic not in held:
            held.add(topic)
        elif message.startswith(UNSUBSCRIBE) and topic in held:
            held.remove(topic)
            size = -size
        else:
            return
        self._bytes[connection] += size
        self._total += size
        if self._bytes[connection] > CONNECTION_BYTES or self._total > self._total_bytes:
            [(heaviest, _)] = self._bytes.most_common(1)
            self._drop(heaviest)

    def read(self) -> Iterator[tuple[int, bytes]]:
        """The messages that wait, each after its connection. A subscription begins with `SUBSCRIBE`."""
        for _ in range(MESSAGES_AT_ONCE):
            try:
                frame = self._socket.recv(zmq.NOBLOCK, copy=False)
            except zmq.Again:
                return
            try:
                connection = int(frame.get(zmq.SRCFD))
            except zmq.ZMQError:  # ZeroMQ is cancelling the subscriptions of a peer that has left
                continue
            with self._lock:
                self._count(connection, frame.bytes)
            yield connection, frame.bytes

    def close(self) -> None:
        self._connections.close()
