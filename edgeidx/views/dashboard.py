"""The live view in a terminal: who has the floor, a timeline, talk time and the input level."""

from collections import deque

from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from edgeidx import events
from edgeidx.meeting import Meeting
from edgeidx.views.lines import minutes

COLOURS = ("dodger_blue2", "dark_orange", "green3", "magenta3", "gold3", "dark_turquoise", "red3", "medium_purple")
TIMELINE_SECONDS = 60
LEVEL_RANGE_DB = 70


def _colour(speaker: str) -> str:
    return COLOURS[(int(speaker[1:]) - 1) % len(COLOURS)]


def bar(share: float, width: int) -> str:
    filled = round(min(max(share, 0), 1) * width)
    return "█" * filled + "·" * (width - filled)


def level_meter(level_db: float) -> str:
    return f"{bar(1 + level_db / LEVEL_RANGE_DB, 20)} {level_db:.0f} dB"


class Dashboard:
    def __init__(self, endpoint: str, meeting: Meeting) -> None:
        self._endpoint, self._meeting = endpoint, meeting
        self._status: events.Status | None = None
        self._activity: deque[events.SpeakerActive] = deque(maxlen=600)
        self._now = 0.0

    def apply(self, event: events.Event) -> None:
        match event:
            case events.Status():
                self._status, self._now = event, event.start
            case events.SpeakerActive():
                self._activity.append(event)
                self._now = event.decided
            case events.MeetingStart():
                self._activity.clear()

    def _lane(self, speaker: str, width: int) -> Text:
        cells, left = [" "] * width, max(self._now - TIMELINE_SECONDS, 0)
        ends = [*(later.start for later in self._activity), self._now][1:]
        for active, end in zip(self._activity, ends, strict=False):
            if speaker in map(self._meeting.resolve, active.speakers):
                first, last = (round((at - left) / TIMELINE_SECONDS * width) for at in (active.start, end))
                for cell in range(max(first, 0), min(max(last, first + 1), width)):
                    cells[cell] = "▆"
        return Text("".join(cells), _colour(speaker))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        status, meeting = self._status, self._meeting
        if status is None:
            yield Text(f"Waiting for edgeidx on {self._endpoint}")
            return
        yield Text.assemble((status.room, "bold"), f"  {status.state}  {level_meter(status.level_db)}\n")
        if meeting.speaker is None:
            yield Text("Nobody has the floor.")
            return
        floor = Text(f" {meeting.label(meeting.speaker)} ", f"bold reverse {_colour(meeting.speaker)}")
        yield Text.assemble(floor, " is speaking" if meeting.talking else " spoke last", f"   {minutes(self._now)}\n")
        seconds = {meeting.resolve(meeting.speaker): 0.0} | {total.speaker: total.seconds for total in status.totals}
        width = max(options.max_width - 44, 10)
        table = Table("", "the last minute", "talk time", "", box=None, header_style="dim")
        for speaker in sorted(seconds, key=lambda each: int(each[1:])):
            label = Text(meeting.label(speaker), _colour(speaker))
            label.truncate(16, overflow="ellipsis")
            share = Text(bar(seconds[speaker] / max(sum(seconds.values()), 1), 12), _colour(speaker))
            table.add_row(label, self._lane(speaker, width), share, minutes(seconds[speaker])[:-2])
        yield table
