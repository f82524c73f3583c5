"""The `status` heartbeat, which gathers every part's problem."""

import time
from collections.abc import Sequence
from typing import Protocol

from edgeidx import events
from edgeidx.config.settings import Config
from edgeidx.service.announcer import Announcer
from edgeidx.service.intake import Intake
from edgeidx.service.systemd import Notifier


class Fallible(Protocol):
    @property
    def problem(self) -> str | None:
        """What keeps this part from its job, if anything does."""


class StatusReporter:
    def __init__(
        self, config: Config, intake: Intake, parts: Sequence[Fallible], announcer: Announcer, systemd: Notifier
    ) -> None:
        self._intake = intake
        self._parts = parts
        self._announcer = announcer
        self._systemd = systemd
        self._due = 0.0
        self._reported: tuple[str | None, bool] = None, False
        self.configure(config)

    def configure(self, config: Config) -> None:
        self._interval_seconds = config.publish.status_seconds

    def _condition(self) -> tuple[str | None, bool]:
        """The problems, and whether the room is being recorded. Subscribers hear of a change in either at once."""
        problems = filter(None, (part.problem for part in self._parts))
        return "; ".join(problems) or None, self._intake.is_lending

    def report(self) -> events.Status:
        self._reported = self._condition()
        status = self._intake.status()
        status.problem = self._reported[0]
        self._announcer.publish([status])
        self._due = time.monotonic() + self._interval_seconds
        self._systemd.say(status.problem or status.state)
        return status

    def report_if_due(self) -> None:
        if not self.delay():
            self.report()

    def delay(self) -> float:
        """Seconds until the next report is due."""
        return max(self._due - time.monotonic(), 0) if self._condition() == self._reported else 0
