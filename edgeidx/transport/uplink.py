"""A room's connection to a proxy: keeps it up, and says what is wrong with it."""

import logging
import math
import threading
import time
from contextlib import suppress

import zmq

from edgeidx.config.settings import Publish
from edgeidx.transport import notices
from edgeidx.transport.keys import read_keys
from edgeidx.transport.runs import clash_message

RETRY_SECONDS = 2.0
# A proxy repeats a notice as the room's events come, for as long as it is true.
NOTICE_SECONDS, NOTICE_HEARTBEATS = 20.0, 3
# A fault that comes and goes is logged no more often than this.
LOG_SECONDS = 60.0

_FAILED_HANDSHAKE = (zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL, zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL)

log = logging.getLogger(__name__)


class Uplink:
    def __init__(self, settings: Publish, room: str) -> None:
        self._endpoint = settings.endpoint
        self._notice_seconds = max(NOTICE_SECONDS, NOTICE_HEARTBEATS * settings.status_seconds)
        key = read_keys(settings.secret_key)[0].decode() if settings.proxy_key else ""
        proxy = f"the proxy at {settings.endpoint}"
        self._unreachable = f"cannot reach {proxy}"
        self._lost = f"lost {proxy}: it stopped, or passed on too many or too long subscriptions"
        self._rejected = f"{proxy} rejects this room's key, {key}; add it to [proxy] room_keys there"
        self._mismatched = f"the handshake with {proxy} failed; [publish] proxy_key must be its key, if it has one"
        self._meanings = {
            notices.wrong_name(room, key): f"{proxy} has this room's key under another name than {room!r}",
            notices.clash(room): clash_message(room),
        }
        self._lock = threading.Lock()
        self._fault: str | None = None
        self._fault_until = math.inf
        self._retry_at = math.inf
        self._logged_at: dict[str, float] = {}
        self._owes_all_clear = False

    @property
    def problem(self) -> str | None:
        return self._fault if time.monotonic() < self._fault_until else None

    def _report(self, fault: str | None, seconds: float = math.inf) -> None:
        with self._lock:
            now = time.monotonic()
            if fault and fault != self.problem and now > self._logged_at.get(fault, -math.inf) + LOG_SECONDS:
                log.warning("%s", fault)
                self._logged_at[fault] = now
                self._owes_all_clear = True
            elif not fault and self._owes_all_clear:
                log.info("connected to the proxy at %s", self._endpoint)
                self._owes_all_clear = False
            self._fault = fault
            self._fault_until = now + seconds

    def note_event(self, event: int, _value: int) -> None:
        """One of ZeroMQ's monitor events, from any thread."""
        if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
            self._report(None)
        elif event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            self._report(self._rejected)
        elif event in _FAILED_HANDSHAKE:
            self._report(self._mismatched)
        elif event == zmq.EVENT_CLOSED:
            self._report(self._unreachable)
        elif event == zmq.EVENT_DISCONNECTED:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            self._report(self.problem or self._lost)
        elif event == zmq.EVENT_CONNECT_RETRIED:
            self._retry_at = math.inf
            self._report(self.problem or self._unreachable)

    def note_message(self, message: bytes) -> None:
        if fault := self._meanings.get(message):
            self._report(fault, self._notice_seconds)

    def keep_up(self, xpub: zmq.Socket) -> None:
        """ZeroMQ gives a peer up for good after a rejected key or a message that is too long."""
        if time.monotonic() >= self._retry_at:
            self._retry_at = math.inf
            with suppress(zmq.ZMQError):
                xpub.disconnect(self._endpoint)
            xpub.connect(self._endpoint)
