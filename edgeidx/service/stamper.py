"""Adds to each event what the engine cannot know: the room, the run, its number and the time of day."""

import secrets
import socket

from edgeidx import events
from edgeidx.events import Event
from edgeidx.service.clock import AudioClock


class Stamper:
    def __init__(self, room: str, source: str, clock: AudioClock) -> None:
        self.room, self.run = room or socket.gethostname(), secrets.token_hex(4)
        self._source, self._clock = source, clock
        self._seq, self._offset = 0, 0.0
        self._meeting: str | None = None

    def _time(self, seconds: float) -> str:
        return self._clock.at(self._offset + seconds).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def stamp(self, event: Event, position: float) -> Event:
        """`position` is how far into the audio an event outside any meeting happens."""
        if isinstance(event, events.MeetingStart):
            self._offset = event.offset
            self._meeting = f"{self._clock.at(event.offset):%Y%m%dT%H%M%SZ}-{secrets.token_hex(2)}"
        elif self._meeting is None:
            self._offset = position
        self._seq += 1
        event.room, event.source, event.run, event.seq = self.room, self._source, self.run, self._seq
        event.meeting, event.time = self._meeting, self._time(event.start)
        match event:
            case events.Turn():
                event.end_time = self._time(event.end)
            case events.TurnRevise():
                for span in event.turns:
                    span.time, span.end_time = self._time(span.start), self._time(span.end)
            case events.MeetingEnd():
                self._meeting = None
        return event
