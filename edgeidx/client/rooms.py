"""Each room's meeting, with daemons that share a room's name kept apart."""

import logging
from collections import defaultdict
from copy import deepcopy

from edgeidx.events import Event, Status
from edgeidx.meeting import Meeting
from edgeidx.transport.runs import Runs, clash_message

log = logging.getLogger(__name__)


class Rooms:
    """A room's current run is listed under the room's name, and a rival as `<room>/<run>`."""

    def __init__(self, first: Meeting) -> None:
        self.meetings: dict[str, Meeting] = {}
        self.clashes: set[str] = set()
        self._first = first
        self._runs: defaultdict[str, Runs] = defaultdict(Runs)
        # Until an earlier run is heard again, there is no telling a restart from a rival.
        self._earlier: defaultdict[str, dict[str, Meeting]] = defaultdict(dict)

    def apply(self, event: Event, now: float) -> Meeting:
        """Returns the meeting that the event belongs to."""
        room, runs = event.room, self._runs[event.room]
        before = runs.current
        is_clash = runs.note(event.run, now)
        if before is None:
            self.meetings[room] = Meeting() if self.meetings else self._first
        elif runs.current != before:
            self._hand_over(room, before, event.run)
        self._report(event, is_clash)
        if event.run == runs.current:
            meeting = self.meetings[room]
        else:
            meeting = self.meetings[f"{room}/{event.run}"] = self._earlier[room][event.run]
        meeting.apply(event)
        return meeting

    def _hand_over(self, room: str, old: str, new: str) -> None:
        """The room keeps its one `Meeting`, which a program may hold on to."""
        earlier, meeting = self._earlier[room], self.meetings[room]
        earlier[old] = deepcopy(meeting)
        if new in earlier:
            meeting.become(earlier.pop(new))
        self._unlist_rivals(room)
        self._earlier[room] = {run: each for run, each in earlier.items() if run in self._runs[room].heard_at}

    def _unlist_rivals(self, room: str) -> None:
        for name in [name for name in self.meetings if name.startswith(f"{room}/")]:
            del self.meetings[name]

    def _report(self, event: Event, is_clash: bool) -> None:
        if is_clash and event.room not in self.clashes:
            self.clashes.add(event.room)
            log.warning("%s", clash_message(event.room))
        elif not is_clash and event.room in self.clashes:
            self.clashes.remove(event.room)
            self._unlist_rivals(event.room)
        if is_clash and isinstance(event, Status) and not event.problem:
            event.problem = clash_message(event.room)
