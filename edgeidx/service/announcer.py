"""Every event goes through here, to what saves the meeting and then to the subscribers."""

from collections.abc import Iterable

from edgeidx import events
from edgeidx.config.settings import Config
from edgeidx.events import Event
from edgeidx.service.outlet import Outlet
from edgeidx.service.saving import MeetingSaver


class Announcer:
    def __init__(self, config: Config, outlet: Outlet, saver: MeetingSaver) -> None:
        self._settings = config.publish
        self._outlet = outlet
        self._saver = saver

    def configure(self, config: Config) -> None:
        if config.publish != self._settings:
            self._outlet.forget_history()
        self._settings = config.publish

    def publish(self, fresh: Iterable[Event]) -> None:
        for event in fresh:
            if isinstance(event, events.Status | events.MeetingEnd) and not self._settings.totals:
                event.totals = []
            self._saver.note(event)
            self._outlet.publish(event)
