"""The live view in a terminal: who has the floor, a timeline, talk time and the input level."""

import time
from collections import deque
from collections.abc import Mapping
from itertools import pairwise

from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from edgeidx import events
from edgeidx.events import REMOTE
from edgeidx.meeting import Meeting
from edgeidx.views.lines import condition, minutes

COLOURS = ("dodger_blue2", "dark_orange", "green3", "magenta3", "gold3", "dark_turquoise", "red3", "medium_purple")
TIMELINE_SECONDS = 60
LEVEL_RANGE_DB = 70
STALE_SECONDS = 30


def _colour(speaker: str) -> str:
    return "grey62" if speaker == REMOTE else COLOURS[(int(speaker[1:]) - 1) % len(COLOURS)]


def bar(share: float, width: int) -> str:
    filled = round(min(max(share, 0), 1) * width)
    return "█" * filled + "·" * (width - filled)


def level_meter(level_db: float) -> str:
    return f"{bar(1 + level_db / LEVEL_RANGE_DB, 20)} {level_db:.0f} dB"


class _Room:
    def __init__(self, meeting: Meeting) -> None:
        self.meeting = meeting
        self.now = 0.0
        self.status: events.Status | None = None
        self.heard_at = time.monotonic()
        # From when, and who: the room's talkers, and the loudspeaker's.
        self.local: deque[tuple[float, list[str]]] = deque(maxlen=600)
        self.remote: deque[tuple[float, list[str]]] = deque(maxlen=100)

    def apply(self, event: events.Event) -> None:
        self.heard_at = time.monotonic()
        if isinstance(event, events.MeetingStart | events.Snapshot):
            self.local.clear()
            self.remote.clear()
        match event:
            case events.Status():
                self.status = event
                self.now = event.start
            case events.SpeakerActive():
                self.local.append((event.start, event.speakers))
                self.now = event.decided
            case events.RemoteStart() | events.RemoteEnd():
                self.remote.append((event.start, [REMOTE] if self.meeting.remote else []))
            case events.Snapshot():
                for turn in event.turns[-100:]:
                    history = self.remote if turn.speaker == REMOTE else self.local
                    history += [(turn.start, [turn.speaker]), (turn.end, [])]
                self.local.append((self.local[-1][0] if self.local else 0, event.talking))

    def lane(self, speaker: str, width: int) -> Text:
        cells = [" "] * width
        left = max(self.now - TIMELINE_SECONDS, 0)
        for (start, talkers), (end, _) in pairwise(
            [*(self.remote if speaker == REMOTE else self.local), (self.now, [])]
        ):
            if speaker in map(self.meeting.resolve, talkers):
                first, last = (round((at - left) / TIMELINE_SECONDS * width) for at in (start, end))
                for cell in range(max(first, 0), min(max(last, first + 1), width)):
                    cells[cell] = "▆"
        return Text("".join(cells), _colour(speaker))

    def health(self) -> Text:
        if self.status is None:
            return Text()
        if (silent := time.monotonic() - self.heard_at) > STALE_SECONDS:
            return Text(f"nothing from the daemon for {silent:.0f} s", "red")
        state = condition(self.status)
        return Text.assemble((state, "" if state == "listening" else "red"), f"  {level_meter(self.status.level_db)}")

    def floor(self) -> Text:
        meeting = self.meeting
        speaker = REMOTE if meeting.remote and not meeting.talking else meeting.speaker
        if speaker is None:
            return Text("Nobody has the floor.")
        badge = Text(f" {meeting.label(speaker)} ", f"bold reverse {_colour(meeting.resolve(speaker))}")
        doing = "is speaking" if meeting.talking or meeting.remote else "spoke last"
        return Text.assemble(badge, f" {doing}   {minutes(self.now)}")

    def lanes(self, width: int) -> Table:
        totals = self.status.totals if self.status else []
        seconds = {self.meeting.resolve(total.speaker): total.seconds for total in totals}
        recent = {self.meeting.resolve(each) for _, talkers in (*self.local, *self.remote) for each in talkers}
        table = Table("", "the last minute", "talk time" if totals else "", "", box=None, header_style="dim")
        for speaker in sorted(recent | seconds.keys(), key=lambda each: (len(each), each)):
            label = Text(self.meeting.label(speaker), _colour(speaker))
            share = Text()
            spoken = ""
            label.truncate(16, overflow="ellipsis")
            if speaker in seconds:
                share = Text(bar(seconds[speaker] / max(sum(seconds.values()), 1), 12), _colour(speaker))
                spoken = minutes(seconds[speaker])[:-2]
            table.add_row(label, self.lane(speaker, width), share, spoken)
        return table


class Dashboard:
    """One room in full, or several at a line each."""

    def __init__(self, endpoint: str, meetings: Mapping[str, Meeting]) -> None:
        self._endpoint = endpoint
        self._meetings = meetings
        self._rooms: dict[str, _Room] = {}

    def apply(self, event: events.Event) -> None:
        rival = f"{event.room}/{event.run}"
        name = rival if rival in self._meetings else event.room
        if name not in self._rooms:
            self._rooms[name] = _Room(self._meetings[name])
        self._rooms[name].apply(event)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self._rooms = {name: room for name, room in self._rooms.items() if name in self._meetings}
        if not self._rooms:
            yield Text(f"Waiting for edgeidx on {self._endpoint}")
        elif len(self._rooms) > 1:
            table = Table(box=None, show_header=False)
            for name, room in sorted(self._rooms.items()):
                table.add_row(Text(name, "bold"), room.health(), room.floor())
            yield table
        else:
            [(name, room)] = self._rooms.items()
            yield Text.assemble((name, "bold"), "  ", room.health(), f"  {room.meeting.title or ''}\n")
            yield room.floor()
            if room.meeting.speaker or room.meeting.remote:
                yield Text()
                yield room.lanes(max(options.max_width - 44, 10))
