"""Steers a camera to whoever has the floor. Replace the `print` with your camera's own call.

usage: python camera.py ENDPOINT S1=1 S2=4 Chair=2

An id's preset lasts for one meeting, as the next gives that id to someone else. A name's lasts for ever.
"""

import re
import sys

from edgeidx import events
from edgeidx.client import Subscriber
from edgeidx.meeting import Meeting

WIDE = "wide"
LEAST_CONFIDENCE = 0.65
SHORTEST_SHOT_SECONDS, LONGEST_SILENCE_SECONDS, TIMEOUT_SECONDS = 3.0, 8.0, 6.0


class Director:
    def __init__(self, presets: dict[str, str]) -> None:
        self.presets, self.shot = presets, WIDE
        self._meeting_id: str | None = None
        self._sure, self._cut_at, self._spoke_at = False, -SHORTEST_SHOT_SECONDS, 0.0

    def _wanted(self, meeting: Meeting, now: float) -> str:
        if not (meeting.speaker and self._sure) or now - self._spoke_at > LONGEST_SILENCE_SECONDS:
            return WIDE
        # A preset follows its id through a merge.
        by_id = {meeting.resolve(who): preset for who, preset in self.presets.items()} | self.presets
        return self.presets.get(meeting.label(meeting.speaker)) or by_id.get(meeting.speaker, WIDE)

    def follow(self, event: events.Event, meeting: Meeting) -> str:
        """The shot that should be on after this event."""
        if meeting.id != self._meeting_id:
            if self._meeting_id:
                self.presets = {who: preset for who, preset in self.presets.items() if not re.fullmatch(r"S\d+", who)}
            self._meeting_id, self._cut_at = meeting.id, -SHORTEST_SHOT_SECONDS
        if isinstance(event, events.SpeakerChange | events.Snapshot):
            self._sure = getattr(event, "confidence", 1.0) >= LEAST_CONFIDENCE
        if isinstance(event, events.Turn | events.TurnRevise):  # these tell of the past
            return self.shot
        now = getattr(event, "decided", event.start)
        if meeting.talking:
            self._spoke_at = now
        wanted = self._wanted(meeting, now)
        if wanted != self.shot and (now - self._cut_at >= SHORTEST_SHOT_SECONDS or not meeting.speaker):
            self.shot, self._cut_at = wanted, now
        return self.shot


def main(endpoint: str, *bindings: str) -> None:
    director, shown = Director(dict(binding.rsplit("=", 1) for binding in bindings)), None
    with Subscriber(endpoint) as subscriber:
        while True:
            event = subscriber.receive(TIMEOUT_SECONDS)  # without even a heartbeat, the daemon is gone
            if (shot := director.follow(event, subscriber.meeting) if event else WIDE) != shown:
                print(shown := shot, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
