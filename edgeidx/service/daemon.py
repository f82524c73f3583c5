"""The daemon's loop: take audio, index it, publish, serve commands."""

import logging
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import zmq

from edgeidx.audio.sources import Delivery
from edgeidx.errors import AudioError, EdgeidxError
from edgeidx.indexing.indexer import Indexer
from edgeidx.service.announcer import Announcer
from edgeidx.service.control import ControlSockets
from edgeidx.service.handlers import CommandHandler
from edgeidx.service.intake import Intake
from edgeidx.service.naming import Naming
from edgeidx.service.outlet import Outlet
from edgeidx.service.saving import MeetingSaver
from edgeidx.service.status import StatusReporter
from edgeidx.service.systemd import Notifier

# The longest that the loop waits before it looks again at signals, voices and the source's health.
WAIT_SECONDS = 0.7

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Daemon:
    intake: Intake
    indexer: Indexer
    naming: Naming
    announcer: Announcer
    saver: MeetingSaver
    outlet: Outlet
    status: StatusReporter
    control: ControlSockets
    handler: CommandHandler
    systemd: Notifier
    _stopping = False
    _reloading = False

    def stop(self, *_: object) -> None:
        """A signal handler."""
        self._stopping = True

    def reload(self, *_: object) -> None:
        """A signal handler."""
        self._reloading = True

    def resume_meeting(self, absent_seconds: float, enrolled: frozenset[str]) -> None:
        """Carry on a meeting from the checkpoint, to which nobody has been listening for so long."""
        self.naming.resume(enrolled)
        self.outlet.snapshot(absent_seconds)
        self.outlet.forget_history()
        self.announcer.publish(self.intake.index(Delivery(None, absent_seconds)))

    def run(self) -> None:
        """Until the source ends or `stop` is called. A crash leaves the meeting open, for the next process."""
        self.naming.refresh()
        self.systemd.send("READY=1")
        try:
            self._loop()
        except AudioError:  # a file that is cut off
            self._finish()
            raise
        self.systemd.send("STOPPING=1")
        self._finish()

    def _loop(self) -> None:
        while not self._stopping:
            self.naming.poll()
            has_audio, ready = self._wait()
            if has_audio:
                delivery = self.intake.read()
                if delivery is None:
                    return
                fresh = self.intake.index(delivery)
                self.announcer.publish(fresh)
                self.intake.account(delivery)
            self._serve_commands(ready)
            self._serve_subscribers(ready)
            self.saver.save_if_due(self.intake.reached)
            self.systemd.feed_watchdog()

    def _wait(self) -> tuple[bool, Collection[Any]]:
        """Whether the source is ready, and which sockets have messages."""
        audio_delay = self.intake.delay()
        descriptor = None if audio_delay else self.intake.descriptor
        timeout = min(WAIT_SECONDS, self.outlet.delay(), self.status.delay())
        watched: list[Any] = [*self.control.sockets, self.outlet.socket]
        if descriptor is None:
            timeout = min(timeout, audio_delay)
        else:
            watched.append(descriptor)
        ready = dict(zmq.zmq_poll([(each, zmq.POLLIN) for each in watched], math.ceil(1000 * timeout)))
        has_audio = not audio_delay if descriptor is None else descriptor in ready
        return has_audio, ready

    def _serve_commands(self, ready: Collection[Any]) -> None:
        for each in self.control.sockets:
            if each in ready:
                self.control.answer(each, self.handler.handle)
        if self._reloading:
            self._reloading = False
            try:
                self.handler.reload()
            except EdgeidxError as error:
                log.error("%s; the old config stays", error)

    def _serve_subscribers(self, ready: Collection[Any]) -> None:
        if self.outlet.socket in ready:
            self.outlet.read_requests()
        self.outlet.answer(self.status.report)
        self.status.report_if_due()

    def _finish(self) -> None:
        self.naming.refresh()
        self.announcer.publish(self.indexer.finish())
