"""Numbers and sends events, remembers the latest, and answers subscribers who are catching up."""

import time
from collections import deque
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from edgeidx import events
from edgeidx.events import Ask, Event
from edgeidx.indexing.indexer import Indexer
from edgeidx.service.publisher import Publisher
from edgeidx.service.stamper import Stamper

KEPT_EVENTS, KEPT_SECONDS = 1000, 600.0
# An answer reaches every subscriber, and waits for those who do not read, so its messages are small.
TURNS_IN_PART, EVENTS_IN_PART = 50, 16
# Requests are gathered for this long after an answer, and for longer if answering takes over a twentieth of the time.
LEAST_REST_SECONDS, REST_RATIO = 0.1, 20


class Outlet:
    def __init__(self, publisher: Publisher, stamper: Stamper, indexer: Indexer) -> None:
        self._publisher, self.stamper, self._indexer = publisher, stamper, indexer
        self.socket = publisher.socket
        self._history: deque[tuple[int, float, bytes]] = deque()
        self._replayable = 0
        self._replay_after: int | None = None
        self._snapshot_wanted = self._status_wanted = False
        self._rested = 0.0

    def _send(self, event: Event) -> bytes:
        frames = events.encode(self.stamper.stamp(event, self._indexer.position))
        self._publisher.send(frames)
        return frames[1]

    def publish(self, event: Event) -> None:
        body, now = self._send(event), time.monotonic()
        self._history.append((event.seq, now, body))
        while len(self._history) > KEPT_EVENTS or self._history[0][1] < now - KEPT_SECONDS:
            self._replayable = self._history.popleft()[0]

    def forget_history(self) -> None:
        """So that a name that has been withdrawn is not sent again. Those who are behind get a snapshot."""
        self._history.clear()
        self._replayable = self.stamper.seq

    def snapshot(self, later_by: float = 0.0) -> None:
        whole = self._indexer.snapshot()
        whole.start = round(whole.start + later_by, 3)
        firsts = range(0, max(len(whole.turns), 1), TURNS_IN_PART)
        for part, first in enumerate(firsts, 1):
            turns = whole.turns[first : first + TURNS_IN_PART]
            self._send(replace(whole, turns=turns, replayable=self._replayable, part=part, parts=len(firsts)))

    def _replay(self, after: int) -> None:
        missed = [(seq, msgspec.Raw(body)) for seq, _, body in self._history if seq > after]
        for first in range(0, max(len(missed), 1), EVENTS_IN_PART):
            part, is_last = missed[first : first + EVENTS_IN_PART], first + EVENTS_IN_PART >= len(missed)
            through, bodies = self.stamper.seq + 1 if is_last else part[-1][0], [body for _, body in part]
            self._send(events.Replay(start=self._indexer.meeting_seconds, after=after, through=through, events=bodies))
            after = through

    def read_requests(self) -> None:
        stamper = self.stamper
        for subscription in self._publisher.subscriptions():
            ask = Ask.parse(subscription)
            if ask is None:
                self._status_wanted |= events.topic("status", stamper.room).startswith(subscription)
            elif ask.room in ("", stamper.room):
                if ask.run == stamper.run and self._replayable <= ask.after <= stamper.seq:
                    self._replay_after = ask.after if self._replay_after is None else min(ask.after, self._replay_after)
                else:
                    self._snapshot_wanted = self._status_wanted = True

    def delay(self) -> float:
        """How long until there is something to `answer`."""
        is_wanted = self._status_wanted or self._replay_after is not None
        return max(self._rested - time.monotonic(), 0) if is_wanted else float("inf")

    def answer(self, report: Callable[[], object]) -> None:
        """Every waiting request, with one answer of each kind."""
        if self.delay():
            return
        began = time.monotonic()
        if self._replay_after is not None:
            if self._replay_after >= self._replayable:
                self._replay(self._replay_after)
            else:
                self._snapshot_wanted = True
        if self._snapshot_wanted and self.stamper.seq:  # before the first event there is nothing to have missed
            self.snapshot()
        if self._status_wanted:
            report()
        self._replay_after, self._snapshot_wanted, self._status_wanted = None, False, False
        self._rested = time.monotonic() + max(LEAST_REST_SECONDS, REST_RATIO * (time.monotonic() - began))
