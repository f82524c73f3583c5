"""What people tell a meeting of its speakers, and taking that back."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edgeidx import events
from edgeidx.errors import CommandError
from edgeidx.events import Event
from edgeidx.indexing.live_meeting import LiveMeeting
from edgeidx.indexing.naming import Naming
from edgeidx.names import name_key
from edgeidx.tracking.floor import rename_speaker
from edgeidx.tracking.timeline import NOBODY
from edgeidx.tracking.unmerge import Absorbed

MOST_UNDOS = 20


class _Merge(NamedTuple):
    speaker: str
    before: Absorbed
    turn_ids: np.ndarray  # (turns,) that the speaker had


@dataclass
class Undo:
    """How things stood before one correction."""

    tick: int
    expected: int
    namings: dict[str, Naming] = field(default_factory=dict)  # by id, as numbers do not outlast merges
    merges: list[_Merge] = field(default_factory=list)


class Corrections:
    def __init__(self, meeting: LiveMeeting, history: deque[Undo] | None = None) -> None:
        self._meeting = meeting
        self.history = history or deque[Undo](maxlen=MOST_UNDOS)

    def _number(self, speaker: str) -> int:
        self._meeting.collect_merges()
        number = self._meeting.state.ids.number_of(speaker)
        if number == NOBODY:
            raise CommandError(f"there is no speaker {speaker[:100]!r} in this meeting")
        return number

    def _catch_up(self) -> list[Event]:
        """Publish the tracker's own merges first, so that a correction finds each person under one number."""
        meeting, state = self._meeting, self._meeting.state
        meeting.collect_merges()
        out = list[Event]()
        for absorbed, survivor in list(state.ids.pending.items()):
            if survivor != NOBODY:
                rename_speaker(meeting.floor, absorbed, survivor)
                out += state.hand_over(absorbed, survivor, meeting.heard)
        return out + state.release_merges(meeting.heard) + (meeting.corrections() if state.begun else [])

    def _new_undo(self) -> Undo:
        return Undo(self._meeting.clock.now - self._meeting.tracker.lag_ticks, self._meeting.state.expected)

    def _note_namings(self, undo: Undo, numbers: list[int]) -> None:
        state = self._meeting.state
        for number in numbers:
            undo.namings.setdefault(state.ids.id_of(number), state.names.naming_of(number))

    def name(self, speaker: str, name: str | None) -> list[Event]:
        meeting, names = self._meeting, self._meeting.state.names
        number, naming = self._number(speaker), Naming(name, given=True)
        out = self._catch_up()
        if names.naming_of(number) == naming:
            return out
        self.history.append(undo := self._new_undo())
        self._note_namings(undo, [number, *(names.holders(name) if name else [])])
        meeting.tracker.confirm(number)
        return out + meeting.renamed(names.assign(number, naming))

    def _join(self, absorbed: int, survivor: int, undo: Undo) -> list[Event]:
        meeting, state = self._meeting, self._meeting.state
        self._note_namings(undo, [absorbed, survivor])
        meeting.tracker.confirm(absorbed)
        meeting.tracker.confirm(survivor)
        turn_ids = state.turns.ids_of(absorbed)
        undo.merges.append(_Merge(state.ids.id_of(absorbed), meeting.tracker.join(absorbed, survivor), turn_ids))
        out = self._catch_up()
        meeting.tracker.identify(state.people())
        return out

    def merge(self, speaker: str, into: str) -> list[Event]:
        absorbed, survivor = self._number(speaker), self._number(into)
        out = self._catch_up()
        if absorbed == survivor:
            return out
        self.history.append(undo := self._new_undo())
        return out + self._join(absorbed, survivor, undo)

    def _closest_pair(self) -> tuple[int, int] | None:
        """Of those who may be one person. The second has more speech, or the only name."""
        pair, people = self._meeting.tracker.closest_pair(), self._meeting.state.people()
        return pair[::-1] if pair and pair[0] in people and pair[1] not in people else pair

    def _limit(self, speakers: int) -> None:
        self._meeting.state.expected = speakers
        self._meeting.tracker.limit(speakers or self._meeting.config.tracker.max_speakers)

    def expect(self, speakers: int) -> list[Event]:
        meeting = self._meeting
        most = meeting.config.tracker.max_speakers
        if not 0 <= speakers <= most:
            raise CommandError(f"cannot expect {speakers} speakers: [tracker] max_speakers is {most}")
        out = self._catch_up()
        undo = self._new_undo()
        self._limit(speakers)
        while 0 < speakers < len(meeting.tracker.numbers()) and (pair := self._closest_pair()):
            out += self._join(*pair, undo)
        if undo.merges or undo.expected != speakers:
            self.history.append(undo)
        return out

    def _part(self, merge: _Merge) -> list[Event]:
        meeting, state = self._meeting, self._meeting.state
        number = merge.before.number
        meeting.tracker.part(merge.before, state.ids.number_of(merge.speaker), meeting.clock.now)
        into = state.ids.revive(merge.speaker, number)
        unmerged = events.SpeakerUnmerge(start=state.seconds(meeting.heard), speaker=merge.speaker, into=into)
        return [unmerged, *state.revised(state.turns.give_back(merge.turn_ids, number), meeting.heard)]

    def undo(self) -> list[Event]:
        meeting, state = self._meeting, self._meeting.state
        if not self.history:
            raise CommandError("there is nothing to undo in this meeting")
        most = meeting.config.tracker.max_speakers
        if len(meeting.tracker.numbers()) + len(self.history[-1].merges) > most:
            raise CommandError(f"undoing that would make more speakers than [tracker] max_speakers, which is {most}")
        out = self._catch_up()
        undo = self.history.pop()
        self._limit(undo.expected)
        for merge in reversed(undo.merges):
            out += self._part(merge)
        if undo.merges:
            meeting.tracker.revise_since(undo.tick, meeting.clock.now)
        renamed = list[int]()
        # If the tracker has since merged two of them, a name outranks the lack of one.
        for speaker, naming in sorted(undo.namings.items(), key=lambda item: bool(item[1].name)):
            if (number := state.ids.number_of(speaker)) != NOBODY:
                renamed += state.names.assign(number, naming)
        meeting.tracker.identify(state.people())
        return out + meeting.renamed(list(dict.fromkeys(renamed))) + self._catch_up()

    def withdraw(self, name: str | None) -> list[Event]:
        """One name, or all. No undo brings it back."""
        for undo in self.history:
            for speaker, naming in undo.namings.items():
                if naming.name and (name is None or name_key(naming.name) == name_key(name)):
                    undo.namings[speaker] = Naming()
        names = self._meeting.state.names
        return self._meeting.renamed(names.withdraw_all() if name is None else names.withdraw(name))
