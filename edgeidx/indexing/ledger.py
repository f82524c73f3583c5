"""What subscribers have been told of one meeting, and the events that bring them up to date."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from edgeidx import events
from edgeidx.events import REMOTE, Event, Span, Total
from edgeidx.indexing.archive import Archive, TurnKey
from edgeidx.kernels.roster import NO_TICK, Roster, drop_segments
from edgeidx.kernels.simd import resident_zeros
from edgeidx.kernels.timeline import NOBODY
from edgeidx.kernels.turns import list_turns
from edgeidx.timing import TICK_SECONDS

# The table is thinned while it still has room for all that can settle before the next update.
SPARE_SEGMENTS = 128

_REMOTE_NUMBER = -1


class Decision(NamedTuple):
    """Who talks from `tick` on. Unless `confidence` is negative, the floor moved to `first` at tick `changed_at`."""

    tick: int
    first: int = NOBODY
    second: int = NOBODY
    changed_at: int = 0
    confidence: float = -1.0


def _turn(span: Span) -> Event:
    return events.Turn(id=span.id, speaker=span.speaker, name=span.name, start=span.start, end=span.end)


class Ledger:
    """Trackers number every suspected speaker. Only those who get published are given an id, in order."""

    def __init__(self, roster: Roster) -> None:
        self.origin = 0  # the tick at which the meeting began
        self.holder = NOBODY
        self.names: dict[int, str] = {}
        self.given: set[int] = set()  # speakers who were named by a command, which outranks a known voice
        self.merged: dict[str, str] = {}
        self._roster, self._archive = roster, Archive()
        self._scratch = resident_zeros(2 * len(roster.segments), 3, dtype=np.int64)
        self.talking: tuple[int, ...] = ()
        self._ids = {_REMOTE_NUMBER: REMOTE}
        self._previous: str | None = None
        self.speakers_published = self._turns_published = self._settled = 0
        self._turn_ids: dict[TurnKey, int] = {}  # of the turns that can still be revised
        self._ticks: Counter[int] = Counter()
        self._turn_counts: Counter[int] = Counter()
        self._held_merges: dict[int, int] = {}

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_roster", "_scratch")}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def skip_turn_ids(self) -> None:
        """A process that died may have published a few turns after its state was taken."""
        self._turns_published += 1000

    def number_of(self, speaker: str) -> int:
        """The tracker's number for an id, after every merge so far. `NOBODY` for an id that is not a person's."""
        while speaker in self.merged:
            speaker = self.merged[speaker]
        number = next((number for number, each in self._ids.items() if each == speaker != REMOTE), NOBODY)
        return self._held_merges.get(number, number)

    def id_of(self, number: int) -> str:
        if number not in self._ids:
            self.speakers_published += 1
            self._ids[number] = f"S{self.speakers_published}"
        return self._ids[number]

    def seconds(self, tick: float) -> float:
        return round(max(tick - self.origin, 0) * TICK_SECONDS, 3)

    def totals(self) -> list[Total]:
        return [
            Total(self.id_of(number), self.names.get(number), round(self._ticks[number] * TICK_SECONDS, 2), turns)
            for number, turns in self._turn_counts.items()
            if turns
        ]

    def _span(self, turn_id: int, key: TurnKey) -> Span:
        start, end, number = key
        return Span(turn_id, self.id_of(number), self.names.get(number), self.seconds(start), self.seconds(end))

    def index(self) -> list[Span]:
        """The turns that have been published, as last revised."""
        turns = [*self._archive, *((turn_id, key) for key, turn_id in self._turn_ids.items())]
        return sorted((self._span(*turn) for turn in turns), key=lambda span: (span.start, span.end))

    def _change(self, start: float, decided: float, holder: int, confidence: float) -> Event:
        self.holder, previous, self._previous = holder, self._previous, self.id_of(holder)
        return events.SpeakerChange(
            start=start,
            decided=decided,
            speaker=self._previous,
            name=self.names.get(holder),
            previous=previous,
            confidence=round(confidence, 2),
        )

    def hand_over(self, absorbed: int, survivor: int, tick: int, heard: float) -> list[Event]:
        """Stop using a speaker's id live, from `tick` on, so that their merge need not wait."""
        start, decided, out = self.seconds(tick), self.seconds(heard), list[Event]()
        if self.holder == absorbed:
            out.append(self._change(start, decided, survivor, 1.0))
        if absorbed in self.talking:
            talking = dict.fromkeys(survivor if number == absorbed else number for number in self.talking)
            out += self.announce(Decision(tick, *talking), heard)
        return out

    def remote_turn(self, start: int, end: int) -> Event:
        self._turns_published += 1
        self._archive.add(self._turns_published, (start, end, _REMOTE_NUMBER))
        return _turn(self._span(self._turns_published, (start, end, _REMOTE_NUMBER)))

    def announce(self, decision: Decision, heard: float) -> list[Event]:
        """One live decision, made when the audio had reached tick `heard`."""
        start, decided, out = self.seconds(decision.tick), self.seconds(heard), list[Event]()
        talking = tuple(number for number in (decision.first, decision.second) if number != NOBODY)
        if talking and not self.talking:
            out.append(events.SpeechStart(start=start, decided=decided))
        if decision.confidence >= 0:
            out.append(self._change(self.seconds(decision.changed_at), decided, talking[0], decision.confidence))
        out.append(
            events.SpeakerActive(start=start, decided=decided, speakers=[self.id_of(number) for number in talking])
        )
        if not talking:
            out.append(events.SpeechEnd(start=start, decided=decided))
        self.talking = talking
        return out + self.release_merges(decided)

    def rename(self, number: int, name: str | None, now: float) -> list[Event]:
        if self.names.get(number) == name:
            return []
        if name:
            self.names[number] = name
        else:
            del self.names[number]
        return [events.SpeakerNamed(start=now, speaker=self.id_of(number), name=name)]

    def collect_merges(self) -> None:
        counts = self._roster.counts[0]
        for absorbed, survivor in self._roster.merges[: counts["merges"]].tolist():
            self._held_merges = {
                gone: survivor if kept == absorbed else kept for gone, kept in self._held_merges.items()
            }
            self._held_merges[absorbed] = survivor
            self._archive.rename(absorbed, survivor)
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
                name = self.names.pop(absorbed, None)
                if speaker and survivor != NOBODY:
                    self.merged[speaker] = self.id_of(survivor)
                    out.append(events.SpeakerMerge(start=now, speaker=speaker, into=self.merged[speaker]))
                    if name and absorbed in self.given and survivor not in self.given:
                        self.given.add(survivor)
                        out += self.rename(survivor, name, now)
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
        return self._span(self._turns_published, key)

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
        for key in [key for key in self._turn_ids if key[1] <= cut]:
            self._archive.add(self._turn_ids.pop(key), key)
        return out

    def correct(self, now: float) -> list[Event]:
        """Publish what the tracker has changed its mind about."""
        counts, out = self._roster.counts[0], list[Event]()
        if counts["changed_from"] != NO_TICK:
            out += self._revise(int(counts["changed_from"]), int(counts["changed_to"]), now)
            counts["changed_from"], counts["changed_to"] = NO_TICK, 0
        return out

    def update(self, settled: int, now: float) -> list[Event]:
        """Publish corrections, and the turns that ended before tick `settled`."""
        out = self.correct(now)
        out += [_turn(self._publish(key)) for key in self._turns(self._settled, settled, settled)]
        self._settled = settled
        if self._roster.counts[0]["segments"] > len(self._roster.segments) - SPARE_SEGMENTS:
            out += self._make_room(now)
        return out
