"""The latest events, for subscribers who missed them, without the names that no longer hold."""

from bisect import bisect_right
from collections import deque
from typing import Any

import msgspec

from edgeidx import events
from edgeidx.events import Event

KEPT_EVENTS, KEPT_SECONDS = 1000, 600.0


class History:
    """A name is sent again only while its speaker bears it, and a label only while its meeting lasts."""

    def __init__(self) -> None:
        self.replayable = 0  # every event after this `seq` is kept
        self._kept: deque[tuple[int, float, bytes]] = deque()
        self._meeting: str | None = None
        self._names: dict[str, str | None] = {}
        self._merged: dict[str, str] = {}

    def follow(self, event: Event) -> None:
        """Give it every event that is sent, kept or not."""
        meeting = None if isinstance(event, events.MeetingEnd) else event.meeting
        if meeting != self._meeting:
            self._meeting = meeting
            self._names = {}
            self._merged = {}
        match event:
            case events.Snapshot():
                self._names = dict(event.names)
                self._merged = dict(event.merged)
            case events.SpeakerNamed() | events.SpeakerChange():
                self._names[event.speaker] = event.name
                self._merged.pop(event.speaker, None)
            case events.SpeakerMerge():
                self._names.pop(event.speaker, None)
                self._merged[event.speaker] = event.into
                self._merged |= {each: event.into for each, into in self._merged.items() if into == event.speaker}

    def keep(self, seq: int, body: bytes, now: float) -> None:
        self._kept.append((seq, now, body))
        while len(self._kept) > KEPT_EVENTS or self._kept[0][1] < now - KEPT_SECONDS:
            self.replayable = self._kept.popleft()[0]

    def clear(self, seq: int) -> None:
        """`seq` is that of the latest event."""
        self._kept.clear()
        self.replayable = seq

    def count_after(self, seq: int) -> int:
        return len(self._kept) - bisect_right(self._kept, seq, key=lambda kept: kept[0])

    def after(self, seq: int) -> list[tuple[int, bytes]]:
        """The later events, each after its `seq`."""
        return [(each, self._redacted(body)) for each, _, body in self._kept if each > seq]

    def _holds(self, speaker: str, name: str) -> bool:
        return self._names.get(self._merged.get(speaker, speaker)) == name

    def _redacted(self, body: bytes) -> bytes:
        event: dict[str, Any] = msgspec.json.decode(body)
        is_current = event["meeting"] == self._meeting
        for record in (event, *event.get("turns", ()), *event.get("totals", ())):
            if record.get("name") and not (is_current and self._holds(record["speaker"], record["name"])):
                record["name"] = None
        if "names" in event:
            event["names"] = {
                who: name for who, name in event["names"].items() if is_current and self._holds(who, name)
            }
        if "label" in event and not is_current:
            event["label"] = None
        return msgspec.json.encode(event)
