"""A meeting as a subscriber sees it, rebuilt from events alone."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from edgeidx import events
from edgeidx.events import Event, Span, Total


@dataclass
class Meeting:
    """Give it every event with `apply`. It starts afresh when another meeting does."""

    speaker: str | None = None  # who has the floor
    talking: list[str] = field(default_factory=list)
    names: dict[str, str | None] = field(default_factory=dict)
    merged: dict[str, str] = field(default_factory=dict)
    _turns: dict[int, Span] = field(default_factory=dict)

    def apply(self, event: Event) -> None:
        match event:
            case events.MeetingStart():
                vars(self).update(vars(Meeting()))
            case events.SpeakerChange():
                self.speaker, self.names[event.speaker] = event.speaker, event.name
            case events.SpeakerActive():
                self.talking = event.speakers
            case events.SpeakerNamed():
                self.names[event.speaker] = event.name
            case events.SpeakerMerge():
                self.merged[event.speaker] = event.into
            case events.Turn():
                span = Span(event.id, event.speaker, event.name, event.start, event.end, event.time, event.end_time)
                self._turns[event.id] = span
            case events.TurnRevise():
                for replaced in event.replaces:
                    self._turns.pop(replaced, None)
                self._turns |= {span.id: span for span in event.turns}
            case events.Status():
                self.speaker = event.speaker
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
        totals: dict[str, Total] = {}
        for span in self.turns():
            total = totals.setdefault(span.speaker, Total(span.speaker, span.name, 0.0, 0))
            total.seconds, total.turns = round(total.seconds + span.end - span.start, 2), total.turns + 1
        return list(totals.values())


class LiveTurns:
    """The live index: who was said to be talking at the time, with no later correction or merge."""

    def __init__(self) -> None:
        self._finished: list[Span] = []
        self._since: dict[str, float] = {}

    def apply(self, event: Event) -> None:
        if isinstance(event, events.SpeakerActive):
            for speaker, start in self._since.items():
                if speaker not in event.speakers:
                    self._finished.append(Span(len(self._finished) + 1, speaker, None, start, event.start))
            self._since = {speaker: self._since.get(speaker, event.start) for speaker in event.speakers}

    def turns(self) -> list[Span]:
        return sorted(self._finished, key=lambda span: (span.start, span.end))
