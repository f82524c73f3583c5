"""Puts one room's events in order for a subscriber, and says what to ask for when some are missing."""

from collections import deque

from msgspec.structs import replace

from edgeidx import events
from edgeidx.events import Ask, Event

ASK_AGAIN_SECONDS = 1.0
# After so many unanswered requests, the missing events are given up.
MOST_ASKS = 5
HELD_EVENTS = 5000


class Follower:
    """Live events that come after a hole wait until it is filled. Those of a late joiner do not wait."""

    def __init__(self, room: str) -> None:
        self._room, self._run, self._seq = room, "", 0
        self._held: deque[Event] = deque(maxlen=HELD_EVENTS)
        self._parts: list[events.Snapshot] = []
        self._wants_snapshot, self._asks, self._ask_due = False, 0, 0.0

    @property
    def behind(self) -> bool:
        return bool(self._held) or self._wants_snapshot

    def take(self, event: Event) -> list[Event]:
        """The events that can now be handed on, in order."""
        if event.run != self._run:
            out, is_first = self._give_up(), not self._run
            self._run, self._seq = event.run, event.seq - 1 if is_first else 0
            self._wants_snapshot = is_first and event.seq > 1
            return out + self.take(event)
        if isinstance(event, events.Snapshot) and (snapshot := self._assemble(event)):
            # One that opens a run carries a meeting over from the run before.
            is_too_late = self._seq < event.replayable and event.seq > self._seq + 1
            if self._wants_snapshot or is_too_late or event.seq == event.parts:
                self._seq, self._wants_snapshot = event.seq, False
                return [snapshot, *self._release()]
        out = list[Event]()
        if isinstance(event, events.Replay) and event.after <= self._seq < event.through:
            out = [each for each in map(events.decode, event.events) if each.seq > self._seq]
            self._seq = event.through
        self._held.append(event)
        return _for_users(out) + self._release()

    def _assemble(self, part: events.Snapshot) -> events.Snapshot | None:
        if part.part == 1 or not (self._parts and self._parts[-1].seq + 1 == part.seq):
            self._parts = []
        self._parts.append(part)
        if len(self._parts) < part.parts:
            return None
        turns, self._parts = [turn for each in self._parts for turn in each.turns], []
        return replace(part, turns=turns, part=1, parts=1)

    def _release(self) -> list[Event]:
        out = []
        while self._held and self._held[0].seq <= self._seq + 1:
            if (event := self._held.popleft()).seq > self._seq:
                out.append(event)
                self._seq = event.seq
        if not self.behind:
            self._asks, self._ask_due = 0, 0.0
        return _for_users(out)

    def _give_up(self) -> list[Event]:
        out, self._seq = list(self._held), self._held[-1].seq if self._held else self._seq
        self._held.clear()
        self._wants_snapshot, self._asks = False, 0
        return _for_users(out)

    def chase(self, now: float) -> Ask | list[Event]:
        """While `behind`: what to ask for now, or else the events that will wait no longer, if any."""
        if now < self._ask_due:
            return []
        if self._asks == MOST_ASKS:
            return self._give_up()
        self._asks, self._ask_due = self._asks + 1, now + ASK_AGAIN_SECONDS
        return Ask(self._room) if self._wants_snapshot else Ask(self._room, self._run, self._seq)


def _for_users(stream: list[Event]) -> list[Event]:
    """Without the answers that other subscribers asked for."""
    return [event for event in stream if not isinstance(event, events.Snapshot | events.Replay | events.Unknown)]
