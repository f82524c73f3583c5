"""A meeting as a subscriber sees it, rebuilt from events alone."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from edgeidx import events
from edgeidx.events import REMOTE, Event, Span, Total


def totals_of(turns: list[Span]) -> list[Total]:
    """For the people in the room, in order of their first turns."""
    totals: dict[str, Total] = {}
    for span in turns:
        total = totals.setdefault(span.speaker, Total(span.speaker, span.name, 0.0, 0))
        total.seconds = round(total.seconds + span.end - span.start, 2)
        total.turns += 1
    return [total for total in totals.values() if total.speaker != REMOTE]


@dataclass
class Meeting:
    """Give it every event with `apply`. It starts afresh when another meeting does."""

    id: str | None = None
    title: str | None = None  # the label that the meeting was started with
    speaker: str | None = None  # who has the floor
    remote: bool = False  # whether someone talks through the loudspeaker
    talking: list[str] = field(default_factory=list)
    names: dict[str, str | None] = field(default_factory=dict)
    merged: dict[str, str] = field(default_factory=dict)
    _turns: dict[int, Span] = field(default_factory=dict)

    def become(self, other: "Meeting") -> None:
        """Take over all that `other` holds, which is not to be used again."""
        vars(self).update(vars(other))

    def apply(self, event: Event) -> None:
        is_whole = isinstance(event, events.MeetingStart) or (isinstance(event, events.Snapshot) and event.part == 1)
        # A daemon that lost its meeting in a crash never ends it.
        if is_whole or (event.meeting != self.id and (event.meeting or self.speaker or self.remote)):
            self.become(Meeting(event.meeting))
        match event:
            case events.MeetingStart():
                self.title = event.label
            case events.Snapshot():
                self.title = event.label
                self.speaker = event.speaker
                self.talking = event.talking
                self.remote = event.remote
                self.names = dict(event.names)
                self.merged = dict(event.merged)
                self._turns |= {span.id: span for span in event.turns}
            case events.RemoteStart() | events.RemoteEnd():
                self.remote = isinstance(event, events.RemoteStart)
            case events.SpeakerChange():
                self.speaker = event.speaker
                self.names[event.speaker] = event.name
            case events.SpeakerActive():
                self.talking = event.speakers
            case events.SpeakerNamed():
                self.names[event.speaker] = event.name
            case events.SpeakerMerge():
                self.merged[event.speaker] = event.into
            case events.SpeakerUnmerge():
                self.merged.pop(event.speaker, None)
                self.names.pop(event.speaker, None)
            case events.Turn():
                span = Span(event.id, event.speaker, event.name, event.start, event.end, event.time, event.end_time)
                self._turns[event.id] = span
            case events.TurnRevise():
                for replaced in event.replaces:
                    self._turns.pop(replaced, None)
                self._turns |= {span.id: span for span in event.turns}
            case events.Status():
                self.title = event.label
                self.speaker = event.speaker
                self.remote = event.remote
                self.names |= {total.speaker: total.name for total in event.totals}
            case events.MeetingEnd():
                self.speaker = None

    def resolve(self, speaker: str) -> str:
        """The id that this one goes by after every merge so far."""
        while speaker in self.merged:
            speaker = self.merged[speaker]
        return speaker

    def label(self, speaker: str) -> str:
        """The speaker's name, or else their id."""
        return self.names.get(self.resolve(speaker)) or self.resolve(speaker)

    def turns(self) -> list[Span]:
        """The revised index, in order of time."""
        spans = sorted(self._turns.values(), key=lambda span: (span.start, span.end))
        return [replace(span, speaker=(who := self.resolve(span.speaker)), name=self.names.get(who)) for span in spans]

    def totals(self) -> list[Total]:
        return totals_of(self.turns())


class LiveTurns:
    """The live index: who was said to be talking at the time, with no later correction or merge."""

    def __init__(self) -> None:
        self._finished: list[Span] = []
        self._since: dict[str, float] = {}

    def apply(self, event: Event) -> None:
        if isinstance(event, events.Turn) and event.speaker == REMOTE:  # these are never revised
            self._finished.append(Span(len(self._finished) + 1, REMOTE, None, event.start, event.end))
        elif isinstance(event, events.SpeakerActive):
            for speaker, start in self._since.items():
                if speaker not in event.speakers:
                    self._finished.append(Span(len(self._finished) + 1, speaker, None, start, event.start))
            self._since = {speaker: self._since.get(speaker, event.start) for speaker in event.speakers}

    def turns(self) -> list[Span]:
        return sorted(self._finished, key=lambda span: (span.start, span.end))
