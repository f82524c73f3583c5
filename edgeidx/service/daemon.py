"""The daemon's loop: a source in, the engine, events out."""

import logging
import math
from typing import Any

import zmq

from edgeidx.audio.capture import Capture
from edgeidx.audio.sources import Delivery
from edgeidx.errors import AudioError, ConfigError
from edgeidx.service.announcer import Announcer
from edgeidx.service.handlers import Operator
from edgeidx.service.parts import Parts

# The longest that the loop waits before it looks again at signals, voices and the source's health.
WAIT_SECONDS = 0.7

log = logging.getLogger(__name__)


class Daemon:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._announcer = parts, Announcer(parts)
        self._operator, self._publish = Operator(parts, self._announcer), self._announcer.publish
        self._stopping = self._reloading = False

    def stop(self, *_: object) -> None:
        """A signal handler."""
        self._stopping = True

    def reload(self, *_: object) -> None:
        """A signal handler."""
        self._reloading = True

    def run(self, absent_seconds: float | None) -> None:
        """Until the source ends or `stop` is called. A crash leaves the meeting open, for the next process.

        `absent_seconds` is for such a meeting: how long nobody has been listening to it.
        """
        parts = self._parts
        if absent_seconds is not None:
            self._carry_on(absent_seconds)
        elif not isinstance(parts.intake.source, Capture):  # so that times in events are times in the recording
            self._publish(parts.indexer.start_meeting())
        parts.systemd.send("READY=1")
        try:
            while not self._stopping and self._turn():
                pass
        except AudioError:  # a file that is cut off
            self._publish(parts.indexer.finish())
            raise
        parts.systemd.send("STOPPING=1")
        self._publish(parts.indexer.finish())

    def _carry_on(self, absent_seconds: float) -> None:
        """The snapshot stands for the events of any names that went while no daemon ran."""
        parts = self._parts
        if not parts.config.publish.names:
            parts.indexer.withdraw_names()
        if parts.voices.poll():
            parts.indexer.set_voices(parts.voices.gallery)
        parts.outlet.snapshot(absent_seconds)
        parts.outlet.forget_history()
        self._publish(parts.intake.take(Delivery(None, absent_seconds)))

    def _turn(self) -> bool:
        """One turn of the loop. False at the end of the source."""
        parts = self._parts
        if parts.voices.poll():
            self._publish(parts.indexer.set_voices(parts.voices.gallery))
            if parts.voices.has_lost_someone:
                parts.outlet.forget_history()
        ready, has_audio = self._wait()
        if has_audio:
            if (delivery := parts.intake.source.read()) is None:
                return False
            self._publish(parts.intake.take(delivery))
            parts.intake.account(delivery)
        for each in ready.keys() & parts.control.sockets:
            parts.control.answer(each, self._operator.obey)
        if parts.outlet.socket in ready:
            parts.outlet.read_requests()
        if self._reloading:
            self._reloading = False
            try:
                self._operator.reload()
            except ConfigError as error:
                log.error("%s; the old config stays", error)
        parts.outlet.answer(self._announcer.report)
        if not self._announcer.delay():
            self._announcer.report()
        parts.checkpoint.save_if_due(parts.outlet.stamper.calendar, parts.intake.reached)
        parts.meeting_log.poll()
        parts.systemd.feed_watchdog()
        return True

    def _wait(self) -> tuple[dict[Any, int], bool]:
        """Which sockets have messages, and whether the source is ready."""
        parts = self._parts
        delay, descriptor = parts.intake.source.delay(), parts.intake.source.descriptor
        awaited = [] if delay or descriptor is None else [descriptor]
        timeout = min(math.inf if awaited else delay, WAIT_SECONDS, parts.outlet.delay(), self._announcer.delay())
        watched: list[Any] = [(each, zmq.POLLIN) for each in (*parts.control.sockets, parts.outlet.socket, *awaited)]
        ready = dict(zmq.zmq_poll(watched, math.ceil(1000 * timeout)))
        return ready, descriptor in ready if awaited else not delay
