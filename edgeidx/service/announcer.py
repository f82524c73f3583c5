"""Every event goes through here, to the subscribers, the checkpoint and the meeting log."""

from collections.abc import Iterable

from edgeidx import events
from edgeidx.config.settings import Config
from edgeidx.events import Event, Span
from edgeidx.formats.index import MeetingIndex
from edgeidx.indexing.indexer import Indexer
from edgeidx.meeting import totals_of
from edgeidx.service.checkpoint import Checkpoint
from edgeidx.service.meeting_log import MeetingLog
from edgeidx.service.outlet import Outlet
from edgeidx.service.stamper import Stamper


class Announcer:
    def __init__(
        self,
        config: Config,
        indexer: Indexer,
        outlet: Outlet,
        stamper: Stamper,
        checkpoint: Checkpoint,
        meeting_log: MeetingLog,
    ) -> None:
        self._config = config
        self._indexer = indexer
        self._outlet = outlet
        self._room = stamper.room
        self._calendar = stamper.calendar
        self._checkpoint = checkpoint
        self._meeting_log = meeting_log
        # Of each meeting that the engine has ended, and whose `meeting.end` is yet to come through here.
        self._final_turns: list[list[Span]] = []
        indexer.on_index = lambda turns: self._final_turns.append(turns() if self._config.meetings.log else [])

    def configure(self, config: Config) -> None:
        if config.publish != self._config.publish:
            self._outlet.forget_history()
        self._config = config

    def publish(self, fresh: Iterable[Event]) -> None:
        for event in fresh:
            if isinstance(event, events.Status | events.MeetingEnd) and not self._config.publish.totals:
                event.totals = []
            if isinstance(event, events.MeetingEnd):
                self._close_meeting(event)
            self._outlet.publish(event)
            self._checkpoint.note(event)

    def retract(self, withdrawals: Iterable[Event]) -> None:
        """Publish the events that withdraw names, and keep nothing from before them."""
        self.publish(withdrawals)
        self._outlet.forget_history()
        self.save_soon()

    def resume(self, absent_seconds: float) -> None:
        """Tell subscribers of a meeting that the last process left."""
        self._outlet.snapshot(absent_seconds)
        self._outlet.forget_history()

    def current_index(self) -> MeetingIndex:
        return self._index(self._indexer.turns(), self._indexer.meeting_seconds, self._indexer.label)

    def save_soon(self) -> None:
        """The meeting has changed in a way that no event may show."""
        self._checkpoint.save_soon()

    def save_if_due(self, reached: float) -> None:
        """`reached` is the `uptime` that the engine has come to."""
        self._checkpoint.save_if_due(self._calendar, reached)
        self._meeting_log.poll()

    def _close_meeting(self, end: events.MeetingEnd) -> None:
        self._checkpoint.remove()
        if turns := self._final_turns.pop(0):
            self._meeting_log.add(self._index(turns, end.start, end.label))

    def _index(self, turns: list[Span], seconds: float, label: str | None) -> MeetingIndex:
        self._calendar.date(turns)
        return MeetingIndex(
            room=self._room,
            meeting=self._calendar.meeting,
            label=label,
            time=self._calendar.time(0),
            seconds=seconds,
            totals=totals_of(turns) if self._config.publish.totals else [],
            turns=turns,
        )
