"""Saves a meeting: as it goes, so that a crash loses little of it, and for good when it ends."""

import time

from edgeidx import events
from edgeidx.config.settings import Config
from edgeidx.events import Event, Span
from edgeidx.formats.index import MeetingIndex
from edgeidx.indexing.indexer import Indexer
from edgeidx.meeting import totals_of
from edgeidx.service.checkpoint import Checkpoint, Context
from edgeidx.service.logs.keeper import MeetingLog
from edgeidx.service.stamper import Calendar

# Between saves while turns are published, and while none are. A new id, name or meeting is saved at once.
LEAST_SECONDS = 1.0
MOST_SECONDS = 10.0
_AT_ONCE = (events.MeetingStart, events.SpeakerMerge, events.SpeakerUnmerge, events.SpeakerNamed)
_SOON = (events.Turn, events.TurnRevise, events.SpeakerChange)
# A draft of the log costs more as the meeting grows, so it waits for this long for each of its turns.
DRAFT_SECONDS_A_TURN = 0.01


class MeetingSaver:
    def __init__(
        self,
        config: Config,
        indexer: Indexer,
        room: str,
        calendar: Calendar,
        checkpoint: Checkpoint,
        meeting_log: MeetingLog,
    ) -> None:
        self._config = config
        self._indexer = indexer
        self._room = room
        self._calendar = calendar
        self._checkpoint = checkpoint
        self._meeting_log = meeting_log
        self._enrolled = frozenset[str]()
        self._saved_at = self._due = self._draft_due = 0.0
        self._speakers = 0
        # Of each meeting that the engine has ended, and whose `meeting.end` is yet to be noted.
        self._final_turns: list[list[Span]] = []
        indexer.on_index = lambda turns: self._final_turns.append(turns() if self._config.meetings.log else [])

    def configure(self, config: Config) -> None:
        self._config = config
        self._meeting_log.configure(config)
        self.save_soon()

    def note(self, event: Event) -> None:
        """Before it is published, so that whoever hears of a meeting's end can count on its log."""
        if isinstance(event, events.MeetingEnd):
            index = self._index(self._final_turns.pop(0), event.start, event.label)
            self._meeting_log.save(index, self._enrolled, is_final=True)
            self._checkpoint.remove()
            self._meeting_log.commit()
        elif isinstance(event, _AT_ONCE) or self._indexer.speakers_published != self._speakers:
            self.save_soon()
        elif isinstance(event, _SOON):
            self._due = min(self._due, self._saved_at + LEAST_SECONDS)

    def note_enrolled(self, enrolled: frozenset[str]) -> None:
        """Saved with the meeting, to tell later who has been forgotten since."""
        if enrolled != self._enrolled:
            self._enrolled = enrolled
            self.save_soon()

    def save_soon(self) -> None:
        self._due = self._draft_due = 0.0

    def save_if_due(self, reached: float) -> None:
        """`reached` is the `uptime` that the engine has come to."""
        self._meeting_log.poll()
        now = time.monotonic()
        if not self._indexer.in_meeting or now < self._due:
            return
        self._saved_at = now
        self._due = now + MOST_SECONDS
        self._speakers = self._indexer.speakers_published
        self._checkpoint.save(Context(self._calendar, reached, self._enrolled))
        if now >= self._draft_due:
            draft = self.current_index() if self._config.meetings.log else self._index([], 0, None)
            self._meeting_log.save(draft, self._enrolled)
            self._draft_due = now + DRAFT_SECONDS_A_TURN * len(draft.turns)

    def current_index(self) -> MeetingIndex:
        return self._index(self._indexer.turns(), self._indexer.meeting_seconds, self._indexer.label)

    def _index(self, turns: list[Span], seconds: float, label: str | None) -> MeetingIndex:
        self._calendar.date(turns)
        return MeetingIndex(
            room=self._room,
            meeting=self._calendar.meeting,
            label=label,
            time=self._calendar.time(0),
            model=self._indexer.model_size,
            seconds=seconds,
            totals=totals_of(turns) if self._config.publish.totals else [],
            turns=turns,
        )
