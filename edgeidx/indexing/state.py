"""What subscribers have been told of one meeting, and the events that tell them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from edgeidx import events
from edgeidx.events import Event, Span, Total
from edgeidx.indexing.ids import SpeakerIds
from edgeidx.indexing.naming import Names
from edgeidx.indexing.remote import RemoteTurn
from edgeidx.indexing.turn_index import Revision, Turn, TurnIndex
from edgeidx.timing import TICK_SECONDS
from edgeidx.tracking.timeline import NOBODY


class Decision(NamedTuple):
    """Who talks from `tick` on. Unless `confidence` is negative, the floor moved to `first` at tick `changed_at`."""

    tick: int
    first: int = NOBODY
    second: int = NOBODY
    changed_at: int = 0
    confidence: float = -1.0


@dataclass
class MeetingState:
    """Plain data, so it is saved as it is. Speakers are the tracker's numbers, and `heard` is the audio's tick."""

    decided: int  # who talks has been announced up to this tick
    last_speech: int
    begun: bool = False
    label: str | None = None
    expected: int = 0  # speakers, or 0 if that is not known
    holder: int = NOBODY  # of the floor
    holder_id: str | None = None
    talking: tuple[int, ...] = ()
    ids: SpeakerIds = field(default_factory=SpeakerIds)
    names: Names = field(default_factory=Names)
    turns: TurnIndex = field(default_factory=TurnIndex)
    remote: RemoteTurn = field(default_factory=RemoteTurn)

    def seconds(self, tick: float) -> float:
        """Since the meeting began."""
        return round(max(tick - self.turns.origin, 0) * TICK_SECONDS, 3)

    def begin(self, tick: int, label: str | None = None) -> Event:
        self.begun = True
        self.label = label
        self.turns.origin = self.last_speech = tick
        return events.MeetingStart(offset=round(tick * TICK_SECONDS, 3), label=label)

    def _span(self, turn: Turn) -> Span:
        turn_id, (start, end, number) = turn
        return Span(turn_id, self.ids.id_of(number), self.names.of(number), self.seconds(start), self.seconds(end))

    def index(self) -> list[Span]:
        """The turns that have been published, as last revised."""
        return sorted(map(self._span, self.turns), key=lambda span: (span.start, span.end))

    def totals(self) -> list[Total]:
        ticks = self.turns.ticks
        return [
            Total(self.ids.id_of(number), self.names.of(number), round(ticks[number] * TICK_SECONDS, 2), count)
            for number, count in self.turns.counts.items()
            if count
        ]

    def snapshot(self, seconds: float) -> events.Snapshot:
        return events.Snapshot(
            start=seconds,
            label=self.label,
            speaker=self.speaker(),
            talking=[self.ids.id_of(number) for number in self.talking],
            remote=self.remote.talking,
            names={self.ids.id_of(number): name for number, name in self.names.current().items()},
            merged=dict(self.ids.merged),
            turns=self.index(),
        )

    def speaker(self) -> str | None:
        return None if self.holder == NOBODY else self.ids.id_of(self.holder)

    def turn(self, turn: Turn) -> Event:
        span = self._span(turn)
        return events.Turn(id=span.id, speaker=span.speaker, name=span.name, start=span.start, end=span.end)

    def revised(self, revision: Revision | None, heard: int) -> list[Event]:
        if not (revision and (revision.replaces or revision.turns)):
            return []
        spans = list(map(self._span, revision.turns))
        return [events.TurnRevise(start=self.seconds(heard), replaces=revision.replaces, turns=spans)]

    def renamed(self, numbers: Iterable[int], heard: int) -> list[Event]:
        start = self.seconds(heard)
        return [
            events.SpeakerNamed(start=start, speaker=self.ids.id_of(number), name=self.names.of(number))
            for number in numbers
        ]

    def _change(self, tick: int, heard: int, holder: int, confidence: float) -> Event:
        previous = self.holder_id
        self.holder = holder
        self.holder_id = self.ids.id_of(holder)
        return events.SpeakerChange(
            start=self.seconds(tick),
            decided=self.seconds(heard),
            speaker=self.holder_id,
            name=self.names.of(holder),
            previous=previous,
            confidence=round(confidence, 2),
        )

    def announce(self, decision: Decision, heard: int) -> list[Event]:
        """One live decision."""
        start, decided = self.seconds(decision.tick), self.seconds(heard)
        talking = tuple(number for number in (decision.first, decision.second) if number != NOBODY)
        out = list[Event]()
        if talking and not self.talking:
            out.append(events.SpeechStart(start=start, decided=decided))
        if decision.confidence >= 0:
            out.append(self._change(decision.changed_at, heard, talking[0], decision.confidence))
        out.append(events.SpeakerActive(start=start, decided=decided, speakers=list(map(self.ids.id_of, talking))))
        if not talking:
            out.append(events.SpeechEnd(start=start, decided=decided))
        self.talking = talking
        return out + self.release_merges(heard)

    def hand_over(self, absorbed: int, survivor: int, heard: int) -> list[Event]:
        """Stop using a speaker's id live from now on, so that their merge need not wait."""
        out = list[Event]()
        if self.holder == absorbed:
            out.append(self._change(self.decided, heard, survivor, 1.0))
        if absorbed in self.talking:
            talking = dict.fromkeys(survivor if number == absorbed else number for number in self.talking)
            out += self.announce(Decision(self.decided, *talking), heard)
        return out

    def note_merges(self, merges: list[list[int]]) -> None:
        for absorbed, survivor in merges:
            self.ids.note_merge(absorbed, survivor)
            self.turns.merge(absorbed, survivor)

    def release_merges(self, heard: int, everything: bool = False) -> list[Event]:
        """A merge waits while the absorbed id is in use live, so that no event names an id after its merge."""
        out = list[Event]()
        for absorbed, survivor in list(self.ids.pending.items()):
            if everything or (absorbed != self.holder and absorbed not in self.talking):
                if speaker := self.ids.retire(absorbed):
                    into = self.ids.id_of(survivor)
                    out.append(events.SpeakerMerge(start=self.seconds(heard), speaker=speaker, into=into))
                out += self.renamed(self.names.inherit(absorbed, survivor if speaker else None), heard)
        return out

    def people(self) -> dict[int, str]:
        """Who the named speakers are. A name that waits for its merge already counts for the survivor."""
        people = self.names.people()
        waiting = {self.ids.pending[number]: key for number, key in people.items() if number in self.ids.pending}
        return waiting | people
