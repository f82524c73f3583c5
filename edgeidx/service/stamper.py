"""Adds to each event what the engine cannot know: the room, the run, its number and the time of day."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from edgeidx import events
from edgeidx.events import Event, Span
from edgeidx.service.clock import AudioClock


@dataclass
class Calendar:
    """The part that a resumed meeting carries over to the next run."""

    clock: AudioClock = field(default_factory=AudioClock)
    meeting: str | None = None
    offset: float = 0.0

    def time(self, seconds: float) -> str:
        return self.clock.at(self.offset + seconds).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def date(self, spans: Iterable[Span]) -> None:
        for span in spans:
            span.time, span.end_time = self.time(span.start), self.time(span.end)


class Stamper:
    def __init__(self, room: str, source: str, calendar: Calendar) -> None:
        self.room = room
        self.run = os.urandom(4).hex()
        self.seq = 0
        self.calendar = calendar
        self._source = source

    def stamp(self, event: Event, position: float) -> Event:
        """`position` is how far into the audio an event outside any meeting happens."""
        calendar = self.calendar
        if isinstance(event, events.MeetingStart):
            calendar.offset = event.offset
            calendar.meeting = f"{calendar.clock.at(event.offset):%Y%m%dT%H%M%SZ}-{os.urandom(2).hex()}"
        elif calendar.meeting is None:
            calendar.offset = position
        self.seq += 1
        event.room = self.room
        event.source = self._source
        event.run = self.run
        event.seq = self.seq
        event.meeting = calendar.meeting
        event.time = calendar.time(event.start)
        match event:
            case events.Turn():
                event.end_time = calendar.time(event.end)
            case events.TurnRevise() | events.Snapshot():
                calendar.date(event.turns)
            case events.MeetingEnd():
                calendar.meeting = None
        return event
