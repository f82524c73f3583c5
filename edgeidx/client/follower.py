"""Puts the events of one daemon's run in order for a subscriber, and says what to ask for when some are missing."""

from collections import deque

from msgspec.structs import replace

from edgeidx import events
from edgeidx.events import Ask, Event

ASK_AGAIN_SECONDS = 1.0
# After so many unanswered requests, the missing events are given up.
MOST_ASKS = 5
HELD_EVENTS = 5000


class Follower:
    """Live events that come after a hole wait until it is filled. Those of a late joiner do not wait.

    It begins at `first`, which it has yet to `take`. For a restart, all that came before that counts as missed.
    """

    def __init__(self, first: Event, is_restart: bool) -> None:
        self.heard_at = 0.0
        self._room = first.room
        self._run = first.run
        self._seq = 0 if is_restart else first.seq - 1
        self._wants_snapshot = self._seq > 0
        self._held: deque[Event] = deque(maxlen=HELD_EVENTS)
        self._parts: list[events.Snapshot] = []
        self._asks = 0
        self._ask_due = 0.0
        self._is_given_up = False

    @property
    def behind(self) -> bool:
        """A run that was given up may have stopped, so it is asked nothing until it is heard again."""
        return bool(self._held) or (self._wants_snapshot and not self._is_given_up)

    def take(self, event: Event, now: float) -> list[Event]:
        """The events that can now be handed on, in order."""
        self.heard_at = now
        self._is_given_up = False
        if isinstance(event, events.Snapshot) and (snapshot := self._assemble(event)):
            is_too_late = self._seq < event.replayable and event.seq > self._seq + 1
            # One that opens a run carries a meeting over from the run before.
            if self._wants_snapshot or is_too_late or event.seq == event.parts:
                self._seq = event.seq
                self._wants_snapshot = False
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
        turns = [turn for each in self._parts for turn in each.turns]
        self._parts = []
        return replace(part, turns=turns, part=1, parts=1)

    def _release(self) -> list[Event]:
        out = []
        while self._held and self._held[0].seq <= self._seq + 1:
            if (event := self._held.popleft()).seq > self._seq:
                out.append(event)
                self._seq = event.seq
        if not self.behind:
            self._asks = 0
            self._ask_due = 0.0
        return _for_users(out)

    def give_up(self) -> list[Event]:
        """The events that waited behind a hole. A snapshot will stand for those that are missing."""
        out = [event for event in self._held if event.seq > self._seq]
        if out:
            self._seq = out[-1].seq
            self._wants_snapshot = True
        self._held.clear()
        self._asks = 0
        self._is_given_up = True
        return _for_users(out)

    def chase(self, now: float) -> Ask | list[Event]:
        """While `behind`: what to ask for now, or else the events that will wait no longer, if any."""
        if now < self._ask_due:
            return []
        if self._asks == MOST_ASKS:
            return self.give_up()
        self._asks += 1
        self._ask_due = now + ASK_AGAIN_SECONDS
        return Ask(self._room) if self._wants_snapshot else Ask(self._room, self._run, self._seq)


def _for_users(stream: list[Event]) -> list[Event]:
    """Without the answers that other subscribers asked for."""
    return [event for event in stream if not isinstance(event, events.Snapshot | events.Replay | events.Unknown)]
