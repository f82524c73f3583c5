"""Every event goes through here, to the subscribers, the checkpoint and the meeting log."""

import time
from collections.abc import Iterable

from edgeidx import events
from edgeidx.events import Event, Span
from edgeidx.formats.index import MeetingIndex
from edgeidx.meeting import totals_of
from edgeidx.service.parts import Parts


class Announcer:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._status_due, self._condition = 0.0, ("", False)
        self._final_turns: list[list[Span]] = []
        parts.indexer.on_index = lambda turns: self._final_turns.append(turns() if parts.config.meetings.log else [])

    def index(self, turns: list[Span], seconds: float, label: str | None) -> MeetingIndex:
        stamper = self._parts.outlet.stamper
        stamper.calendar.date(turns)
        return MeetingIndex(
            room=stamper.room,
            meeting=stamper.calendar.meeting,
            label=label,
            time=stamper.calendar.time(0),
            seconds=seconds,
            totals=totals_of(turns) if self._parts.config.publish.totals else [],
            turns=turns,
        )

    def publish(self, fresh: Iterable[Event]) -> None:
        parts = self._parts
        for event in fresh:
            if isinstance(event, events.Status | events.MeetingEnd) and not parts.config.publish.totals:
                event.totals = []
            if isinstance(event, events.MeetingEnd):
                parts.checkpoint.remove()
                if turns := self._final_turns.pop(0):
                    parts.meeting_log.add(self.index(turns, event.start, event.label))
            parts.outlet.publish(event)
            parts.checkpoint.note(event)

    def _current_condition(self) -> tuple[str, bool]:
        return self._parts.intake.source.problem or "", self._parts.intake.lender.lending

    def report(self) -> events.Status:
        self._condition, status = self._current_condition(), self._parts.intake.status()
        self.publish([status])
        self._status_due = time.monotonic() + self._parts.config.publish.status_seconds
        self._parts.systemd.say(status.problem or status.state)
        return status

    def delay(self) -> float:
        """How long until the next `report` is due."""
        return max(self._status_due - time.monotonic(), 0) if self._current_condition() == self._condition else 0
