"""Passes many rooms' events on to many subscribers.

It takes every event from every room, and filters them itself. So a subscription costs the rooms nothing, and all
that goes on to them is each request to catch up, at a bounded rate.
"""

import logging
import math
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing

import msgspec
import zmq
from msgspec.structs import replace

from edgeidx import events
from edgeidx.config.settings import Config
from edgeidx.errors import ConfigError
from edgeidx.events import Ask
from edgeidx.transport import notices
from edgeidx.transport.authentication import CurveAuthenticator
from edgeidx.transport.endpoints import check_exposure, is_local
from edgeidx.transport.runs import Runs, clash_message
from edgeidx.transport.sockets import bind
from edgeidx.transport.subscriptions import LARGEST_MESSAGE, SUBSCRIBE, UNSUBSCRIBE, Subscriptions

# For each subscriber: a hundred rooms' events for a few minutes.
QUEUED_EVENTS = 100_000
LARGEST_EVENT = 4_000_000
# Some 3,000 subscribers that each take one room, and at worst 100 MiB of memory.
SUBSCRIBED_BYTES = 2 * 1024 * 1024
# After a restart, everyone connects at once.
PENDING_CONNECTIONS = 4096
EVENTS_AT_ONCE = 500
# Far below what a room would take for a flood.
TICK_SECONDS, REQUESTS_IN_TICK, REQUEST_BYTES_IN_TICK = 0.1, 50, 2000
QUEUED_REQUESTS = 2000
NOTICE_SECONDS, LOG_SECONDS = 5.0, 600.0

log = logging.getLogger(__name__)


def check_proxy(config: Config, rooms_endpoint: str) -> None:
    settings, room_keys = config.publish, config.proxy.room_keys
    check_exposure(replace(settings, connect=False))
    if not room_keys:
        if settings.allowed_keys:
            raise ConfigError(
                "[publish] allowed_keys admits only subscribers;"
                ' move each room\'s key from there to [proxy] room_keys, as "its name" = "its key"'
            )
        if not is_local(rooms_endpoint) and not settings.unencrypted:
            raise ConfigError(
                f"--rooms {rooms_endpoint} is open to other hosts;"
                " set [publish] secret_key and [proxy] room_keys (see `edgeidx keys`), or else unencrypted = true"
            )
    elif not settings.secret_key:
        raise ConfigError("[proxy] room_keys needs [publish] secret_key too; `edgeidx keys` makes one")
    owners: dict[str, str] = {}
    for room, key in room_keys.items():
        if owners.setdefault(key, room) != room:
            raise ConfigError(f"[proxy] room_keys gives {owners[key]!r} and {room!r} one key; each needs its own")
        if key in settings.allowed_keys:
            raise ConfigError(
                f"the key of the room {room!r} is also in [publish] allowed_keys, so it could read every room;"
                " take it out there, and give a subscriber a key of its own"
            )


class _Envelope(msgspec.Struct):
    """As much of an event as says whose it is."""

    type: str
    room: str
    run: str = ""
    events: "list[_Envelope]" = []

    def is_all_of(self, room: str) -> bool:
        return self.room == room and all(each.is_all_of(room) for each in self.events)


_DECODER = msgspec.json.Decoder(_Envelope)


def _envelope(frames: list[zmq.Frame]) -> _Envelope | None:
    """None unless the message is one event, under its own topic."""
    try:
        topic, body = frames
        envelope = _DECODER.decode(body.buffer)
    except (ValueError, RecursionError):
        return None
    return envelope if topic.bytes == events.topic(envelope.type, envelope.room) else None


class _Requests:
    """What subscribers want of the rooms. They take turns, so that one who asks without end delays no other."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[int, dict[tuple[str, str], bytes]] = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, connection: int, subscription: bytes) -> None:
        ask = Ask.parse(subscription)
        if not (ask or b"status/".startswith(subscription) or subscription.startswith(b"status/")):
            return
        own = self._waiting.setdefault(connection, {})
        if len(own) >= QUEUED_REQUESTS:
            return
        if ask:
            own[ask.room, ask.run] = subscription
        else:
            topic = max(subscription, b"status/", key=len)
            room = topic.split(b"/")[1].decode(errors="replace")
            own.setdefault((room, ""), topic)  # an ask for a snapshot brings a status too

    def take(self) -> list[bytes]:
        """One tick's worth."""
        taken = list[bytes]()
        while self._waiting and len(taken) < REQUESTS_IN_TICK and sum(map(len, taken)) < REQUEST_BYTES_IN_TICK:
            connection, own = self._waiting.popitem(last=False)
            taken.append(own.pop(next(iter(own))))
            if own:
                self._waiting[connection] = own
        return taken


class _Admission:
    """Decides which messages of the rooms go on, and tells the log and the room what is wrong."""

    def __init__(self, room_keys: Mapping[str, str], notify: Callable[[bytes], object]) -> None:
        self._rooms = {key: room for room, key in room_keys.items()}
        self._notify = notify
        self._runs: defaultdict[str, Runs] = defaultdict(Runs)
        self._notified_at: dict[str, float] = {}
        self._logged_at: dict[str, float] = {}

    def _complain(self, culprit: str, message: str, notice: bytes | None) -> None:
        now = time.monotonic()
        if now > self._logged_at.get(culprit, -math.inf) + LOG_SECONDS:
            self._logged_at[culprit] = now
            log.warning("%s", message)
        if notice and now > self._notified_at.get(culprit, -math.inf) + NOTICE_SECONDS:
            self._notified_at[culprit] = now
            self._notify(notice)

    def admits(self, frames: list[zmq.Frame]) -> bool:
        envelope = _envelope(frames)
        if self._rooms:
            key = str(frames[0].get("User-Id"))
            room = self._rooms.get(key)
            if not (room and envelope and envelope.is_all_of(room)):
                claimed = envelope.room[:100] if envelope else ""
                message = f"dropped what the key {key} published as {claimed!r}; [proxy] room_keys has it as {room!r}"
                self._complain(f"key {key}", message, notices.wrong_name(claimed, key) if claimed else None)
                return False
        if envelope and self._runs[envelope.room].note(envelope.run, time.monotonic()):
            room = envelope.room[:100]
            self._complain(f"room {room}", clash_message(room), notices.clash(room))
        return True


class Proxy:
    """Rooms connect to `rooms_endpoint`, and subscribers to the config's [publish] endpoint."""

    def __init__(self, config: Config, rooms_endpoint: str) -> None:
        check_proxy(config, rooms_endpoint)
        settings, room_keys = config.publish, config.proxy.room_keys
        with ExitStack() as stack:
            self._rooms = _open(stack, zmq.XSUB, settings.secret_key, list(room_keys.values()), "[proxy] room_keys")
            self._rooms.send(SUBSCRIBE)
            bind(self._rooms, rooms_endpoint, largest=LARGEST_EVENT)
            allowed = list(settings.allowed_keys)
            self._subscribers = _open(stack, zmq.XPUB, settings.secret_key, allowed, "[publish] allowed_keys")
            self._subscribers.sndhwm = QUEUED_EVENTS
            self._subscriptions = stack.enter_context(closing(Subscriptions(self._subscribers, SUBSCRIBED_BYTES)))
            bind(self._subscribers, settings.endpoint, largest=LARGEST_MESSAGE)
            self._opened = stack.pop_all()
        self._admission = _Admission(room_keys, self._rooms.send)
        self._requests = _Requests()
        self._tick_due = 0.0
        self._stopping = False

    def stop(self, *_: object) -> None:
        """A signal handler, or from another thread."""
        self._stopping = True

    def run(self) -> None:
        """Until `stop`."""
        both = [(self._rooms, zmq.POLLIN), (self._subscribers, zmq.POLLIN)]
        while not self._stopping:
            zmq.zmq_poll(both, round(1000 * TICK_SECONDS))
            for connection, message in self._subscriptions.read():
                if message.startswith(SUBSCRIBE):
                    self._requests.add(connection, message[1:])
            self._pass_requests()
            self._pass_events()

    def _pass_requests(self) -> None:
        if self._requests and time.monotonic() >= self._tick_due:
            self._tick_due = time.monotonic() + TICK_SECONDS
            for subscription in self._requests.take():
                # Cancelled at once, so that nothing piles up in the rooms or is sent to each that connects.
                self._rooms.send(SUBSCRIBE + subscription)
                self._rooms.send(UNSUBSCRIBE + subscription)

    def _pass_events(self) -> None:
        for _ in range(EVENTS_AT_ONCE):
            try:
                frames = self._rooms.recv_multipart(zmq.NOBLOCK, copy=False)
            except zmq.Again:
                return
            if self._admission.admits(frames):
                # Copies, as a frame would keep its whole read buffer alive in a slow subscriber's queue.
                self._subscribers.send_multipart([frame.bytes for frame in frames])

    def close(self) -> None:
        self._opened.close()


def _open(stack: ExitStack, kind: int, secret_key: str, allowed: list[str], setting: str) -> "zmq.Socket[bytes]":
    authenticator = stack.enter_context(closing(CurveAuthenticator(setting)))
    side: zmq.Socket[bytes] = authenticator.context.socket(kind)
    side.linger = 0
    side.backlog = PENDING_CONNECTIONS
    if allowed:
        authenticator.guard(side, secret_key, allowed)
    return side
