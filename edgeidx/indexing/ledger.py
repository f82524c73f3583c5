"""What subscribers have been told of one meeting, and the events that bring them up to date."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from edgeidx import events
from edgeidx.events import Event, Span, Total
from edgeidx.kernels.roster import NO_TICK, Roster, drop_segments
from edgeidx.kernels.timeline import NOBODY
from edgeidx.kernels.turns import list_turns
from edgeidx.timing import TICK_SECONDS

# The table is thinned while it still has room for all that can settle before the next update.
SPARE_SEGMENTS = 128

TurnKey = tuple[int, int, int]  # first tick, past-the-end tick, the tracker's speaker number


class Decision(NamedTuple):
    """Who talks from `tick` on. Unless `confidence` is negative, the floor moved to `first` at tick `changed_at`."""

    tick: int
    first: int = NOBODY
    second: int = NOBODY
    changed_at: int = 0
    confidence: float = -1.0


class Ledger:
    """Trackers number every suspected speaker. Only those who get published are given an id, in order."""

    def __init__(self, roster: Roster) -> None:
        self.origin = 0  # the tick at which the meeting began
        self.holder = NOBODY
        self.names: dict[int, str] = {}
        self._roster = roster
        self._scratch = np.zeros((2 * len(roster.segments), 3), np.int64)
        self.talking: tuple[int, ...] = ()
        self._ids: dict[int, str] = {}
        self._previous: str | None = None
        self._speakers_published = self._turns_published = self._settled = 0
        self._turn_ids: dict[TurnKey, int] = {}  # of the turns that can still be revised
        self._ticks: Counter[int] = Counter()
        self._turn_counts: Counter[int] = Counter()
        self._held_merges: dict[int, int] = {}

    def id_of(self, number: int) -> str:
        if number not in self._ids:
            self._speakers_published += 1
            self._ids[number] = f"S{self._speakers_published}"
        return self._ids[number]

    def seconds(self, tick: float) -> float:
        return round(max(tick - self.origin, 0) * TICK_SECONDS, 3)

    def totals(self) -> list[Total]:
        return [
            Total(self._ids[number], self.names.get(number), round(self._ticks[number] * TICK_SECONDS, 2), turns)
            for number, turns in self._turn_counts.items()
            if turns
        ]

    def announce(self, decision: Decision, heard: float) -> list[Event]:
        """One live decision, made when the audio had reached tick `heard`."""
        start, decided, out = self.seconds(decision.tick), self.seconds(heard), list[Event]()
        talking = tuple(number for number in (decision.first, decision.second) if number != NOBODY)
        if talking and not self.talking:
            out.append(events.SpeechStart(start=start, decided=decided))
        if decision.confidence >= 0:
            self.holder, speaker = talking[0], self.id_of(talking[0])
            name, previous, self._previous = self.names.get(self.holder), self._previous, speaker
            out.append(
                events.SpeakerChange(
                    start=self.seconds(decision.changed_at),
                    decided=decided,
                    speaker=speaker,
                    name=name,
                    previous=previous,
                    confidence=round(decision.confidence, 2),
                )
            )
        out.append(
            events.SpeakerActive(start=start, decided=decided, speakers=[self.id_of(number) for number in talking])
        )
        if not talking:
            out.append(events.SpeechEnd(start=start, decided=decided))
        self.talking = talking
        return out + self.release_merges(decided)

    def rename(self, number: int, name: str | None, heard: float) -> list[Event]:
        if self.names.get(number) == name:
            return []
        if name:
            self.names[number] = name
        else:
            del self.names[number]
        return [events.SpeakerNamed(start=self.seconds(heard), speaker=self.id_of(number), name=name)]

    def collect_merges(self) -> None:
        counts = self._roster.counts[0]
        for absorbed, survivor in self._roster.merges[: counts["merges"]].tolist():
            self._held_merges = {
                gone: survivor if kept == absorbed else kept for gone, kept in self._held_merges.items()
            }
            self._held_merges[absorbed] = survivor
            for tally in (self._ticks, self._turn_counts):
                tally[survivor] += tally.pop(absorbed, 0)
            for key in [key for key in self._turn_ids if key[2] == absorbed]:
                # If the survivor has the very same turn, this one stays under its old number and is revised away.
                if (*key[:2], survivor) not in self._turn_ids:
                    self._turn_ids[(*key[:2], survivor)] = self._turn_ids.pop(key)
                else:
                    self._count((*key[:2], survivor), -1)
                    self._count(key, 1)
        counts["merges"] = 0

    def release_merges(self, now: float, everything: bool = False) -> list[Event]:
        """A merge waits while the absorbed id is in use live, so that no event names an id after its merge."""
        out = list[Event]()
        for absorbed, survivor in list(self._held_merges.items()):
            if everything or (absorbed != self.holder and absorbed not in self.talking):
                del self._held_merges[absorbed]
                speaker = self._ids.pop(absorbed, None)
                self.names.pop(absorbed, None)
                if speaker and survivor != NOBODY:
                    out.append(events.SpeakerMerge(start=now, speaker=speaker, into=self.id_of(survivor)))
        return out

    def _count(self, key: TurnKey, sign: int) -> None:
        self._ticks[key[2]] += sign * (key[1] - max(key[0], self.origin))
        self._turn_counts[key[2]] += sign

    def _turns(self, low: int, high: int, settled: int, cut: int = -1) -> list[TurnKey]:
        segments = self._roster.segments[: self._roster.counts[0]["segments"]]
        count = list_turns(segments, max(low, self.origin + 1), high, settled, cut, self._scratch)
        return [(start, end, number) for start, end, number in self._scratch[:count].tolist()]

    def _publish(self, key: TurnKey) -> Span:
        self._turns_published += 1
        self._turn_ids[key] = self._turns_published
        self._count(key, 1)
        start, end, number = key
        return Span(
            self._turns_published, self.id_of(number), self.names.get(number), self.seconds(start), self.seconds(end)
        )

    def _revise(self, low: int, high: int, now: float, cut: int = -1) -> list[Event]:
        current = self._turns(low, high, self._settled, cut)
        stale = {key for key in self._turn_ids if key[1] >= low and key[0] <= high}.difference(current)
        for key in stale:
            self._count(key, -1)
        replaces = sorted(self._turn_ids.pop(key) for key in stale)
        fresh = [self._publish(key) for key in current if key not in self._turn_ids]
        return [events.TurnRevise(start=now, replaces=replaces, turns=fresh)] if replaces or fresh else []

    def _make_room(self, now: float) -> list[Event]:
        """The oldest eighth of the table becomes final, up to a pause if there is one near."""
        segments = self._roster.segments
        first = len(segments) // 8
        pauses = segments["end"][first - 1 : 2 * first - 1] != segments["start"][first : 2 * first]
        rows = first + int(pauses.argmax())
        cut = int(segments["end"][rows - 1])
        out = self._revise(cut, cut, now, cut)
        drop_segments(self._roster, rows)
        self._turn_ids = {key: number for key, number in self._turn_ids.items() if key[1] > cut}
        return out

    def update(self, settled: int, heard: float) -> list[Event]:
        """Publish corrections, and the turns that ended before tick `settled`."""
        counts, now, out = self._roster.counts[0], self.seconds(heard), list[Event]()
        if counts["changed_from"] != NO_TICK:
            out += self._revise(int(counts["changed_from"]), int(counts["changed_to"]), now)
            counts["changed_from"], counts["changed_to"] = NO_TICK, 0
        for span in map(self._publish, self._turns(self._settled, settled, settled)):
            out.append(events.Turn(id=span.id, speaker=span.speaker, name=span.name, start=span.start, end=span.end))
        self._settled = settled
        if counts["segments"] > len(self._roster.segments) - SPARE_SEGMENTS:
            out += self._make_room(now)
        return out
