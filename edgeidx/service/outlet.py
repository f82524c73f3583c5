"""Numbers and sends events, and answers subscribers who are catching up."""

import math
import time
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from edgeidx import events
from edgeidx.events import Ask, Event
from edgeidx.indexing.indexer import Indexer
from edgeidx.service.history import History
from edgeidx.service.publisher import Publisher
from edgeidx.service.stamper import Stamper

# An answer reaches every subscriber, and waits for those who do not read, so its messages are small.
TURNS_IN_PART, EVENTS_IN_PART = 50, 16
# Requests are gathered for this long after an answer, and for longer if answering takes over a twentieth of the time.
LEAST_REST_SECONDS, REST_RATIO = 0.1, 20
# An answer costs a second, or more if it is large. Time unspent is saved up, for a burst.
BYTES_PER_SECOND, LEAST_COST_SECONDS = 10_000, 1.0
BURST_SECONDS = 30.0
# So that one huge snapshot does not keep the next late subscriber waiting for minutes.
LONGEST_WAIT_SECONDS = 30.0


class _Demand:
    """Whether one kind of answer is wanted, and a token bucket for it.

    Each kind has its own, so that asks for large answers never hold up a subscriber who lost a few events.
    """

    def __init__(self) -> None:
        self.after: int | None = None  # the lowest `seq` asked from, or None if nobody has asked
        self._allowed_at = -math.inf

    def want(self, after: int = 0) -> None:
        self.after = after if self.after is None else min(after, self.after)

    def due(self) -> float:
        return math.inf if self.after is None else self._allowed_at

    def settle(self, sent_bytes: int, now: float) -> None:
        self.after = None
        cost = max(sent_bytes / BYTES_PER_SECOND, LEAST_COST_SECONDS)
        self._allowed_at = min(max(self._allowed_at, now - BURST_SECONDS) + cost, now + LONGEST_WAIT_SECONDS)


class Outlet:
    def __init__(self, publisher: Publisher, stamper: Stamper, indexer: Indexer) -> None:
        self.stamper = stamper
        self.socket = publisher.socket
        self._publisher = publisher
        self._indexer = indexer
        self._history = History()
        self._short_replay = _Demand()
        self._long_replay = _Demand()
        self._snapshot = _Demand()
        self._status = _Demand()
        self._sent_bytes = 0
        self._rested = 0.0

    def _send(self, event: Event) -> bytes:
        topic, body = events.encode(self.stamper.stamp(event, self._indexer.position))
        self._publisher.send([topic, body])
        self._history.follow(event)
        self._sent_bytes += len(body)
        return body

    def publish(self, event: Event) -> None:
        body = self._send(event)
        self._history.keep(event.seq, body, time.monotonic())

    def forget_history(self) -> None:
        """Nothing that has been published is sent again. Those who are behind get a snapshot."""
        self._history.clear(self.stamper.seq)

    def snapshot(self, later_by: float = 0.0) -> None:
        whole = self._indexer.snapshot()
        whole.start = round(whole.start + later_by, 3)
        firsts = range(0, max(len(whole.turns), 1), TURNS_IN_PART)
        for part, first in enumerate(firsts, 1):
            turns = whole.turns[first : first + TURNS_IN_PART]
            self._send(replace(whole, turns=turns, replayable=self._history.replayable, part=part, parts=len(firsts)))

    def _replay(self, after: int) -> None:
        if after < self._history.replayable:  # the events went while the ask waited
            self._snapshot.want()
            return
        missed = self._history.after(after)
        for first in range(0, max(len(missed), 1), EVENTS_IN_PART):
            part = missed[first : first + EVENTS_IN_PART]
            is_last = first + EVENTS_IN_PART >= len(missed)
            through = self.stamper.seq + 1 if is_last else part[-1][0]
            bodies = [msgspec.Raw(body) for _, body in part]
            self._send(events.Replay(start=self._indexer.meeting_seconds, after=after, through=through, events=bodies))
            after = through

    def _take(self, ask: Ask) -> None:
        if ask.run != self.stamper.run or not self._history.replayable <= ask.after <= self.stamper.seq:
            self._snapshot.want()
            self._status.want()
        elif self._history.count_after(ask.after) <= 2 * EVENTS_IN_PART:
            self._short_replay.want(ask.after)
        else:
            self._long_replay.want(ask.after)

    def read_requests(self) -> None:
        room = self.stamper.room
        for subscription in self._publisher.subscriptions():
            if ask := Ask.parse(subscription):
                if ask.room in ("", room):
                    self._take(ask)
            elif events.topic("status", room).startswith(subscription):
                self._status.want()

    def delay(self) -> float:
        """How long until there is something to `answer`."""
        due = min(each.due() for each in (self._short_replay, self._long_replay, self._snapshot, self._status))
        return max(max(due, self._rested) - time.monotonic(), 0)

    def answer(self, report: Callable[[], object]) -> None:
        """The waiting requests, with one answer of each kind as its rate allows. Call it on each turn of a loop."""
        self._publisher.keep_up()
        if self.delay():
            return
        began = time.monotonic()
        for demand in (self._long_replay, self._short_replay, self._snapshot, self._status):
            if demand.after is None or demand.due() > began:
                continue
            before = self._sent_bytes
            if demand is self._status:
                report()
            elif demand is not self._snapshot:
                self._replay(demand.after)
            elif self.stamper.seq:  # before the first event there is nothing to have missed
                self.snapshot()
            demand.settle(self._sent_bytes - before, began)
        ended = time.monotonic()
        self._rested = ended + max(LEAST_REST_SECONDS, REST_RATIO * (ended - began))
