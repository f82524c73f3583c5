"""The daemon's loop: a source in, the engine, events out."""

import logging
import math
import time

import zmq

from edgeidx import events
from edgeidx.audio.convert import level_db
from edgeidx.audio.sources import Delivery, Source
from edgeidx.indexing.indexer import Indexer
from edgeidx.service.clock import AudioClock
from edgeidx.service.control import ControlSocket
from edgeidx.service.publisher import Publisher
from edgeidx.service.stamper import Stamper
from edgeidx.service.voices import VoiceWatcher
from edgeidx.settings import Config

# The longest that the loop waits before it looks again at whether to stop.
WAIT_SECONDS = 0.25
NO_SIGNAL_DB = -90.0

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self,
        config: Config,
        indexer: Indexer,
        voices: VoiceWatcher,
        source: Source,
        publisher: Publisher,
        control: ControlSocket,
    ) -> None:
        self._config, self._indexer, self._source, self._publisher = config, indexer, source, publisher
        self._voices, self._control = voices, control
        self._status: events.Status | None = None
        self._clock = AudioClock(config.meetings.max_hours * 3600)
        self._stamper = Stamper(config.publish.room, source.name, self._clock)
        self._stopping = False
        self._status_due, self._dropped_seconds = 0.0, 0.0
        self._latest: Delivery | None = None

    def stop(self) -> None:
        """Safe to call from a signal handler."""
        self._stopping = True

    def run(self) -> None:
        """Until the source ends or fails, or `stop` is called. In every case the open turn is closed."""
        if not self._source.live:  # so that times in events are times in the recording
            self._publish(self._indexer.start_meeting())
        try:
            while not self._stopping:
                self._publish(self._voices.poll())
                if self._wait():
                    delivery = self._source.read()
                    if delivery is None:
                        break
                    self._take(delivery)
                if time.monotonic() >= self._status_due:
                    self._report()
        finally:
            self._publish(self._indexer.finish())

    def _wait(self) -> bool:
        """Whether the source is ready. Requests are answered meanwhile."""
        delay, descriptor = self._source.delay(), self._source.descriptor
        awaited = [] if delay or descriptor is None else [descriptor]
        timeout = WAIT_SECONDS if awaited else min(delay, WAIT_SECONDS)
        poller = zmq.Poller()
        for each in (self._control.socket, *awaited):
            poller.register(each, zmq.POLLIN)
        ready = dict(poller.poll(math.ceil(1000 * timeout)))
        if self._control.socket in ready:
            self._control.answer({"status": lambda: self._status or self._report()})
        return descriptor in ready if awaited else not delay

    def _take(self, delivery: Delivery) -> None:
        if delivery.lost_seconds:
            log.warning("lost %.2f s of audio", delivery.lost_seconds)
            self._dropped_seconds += delivery.lost_seconds
            self._publish(self._indexer.gap(delivery.lost_seconds))
        fresh = self._indexer.feed(delivery.samples)
        if self._source.live:
            self._clock.tie(self._indexer.position)
        self._publish(fresh)
        self._latest = delivery

    def _report(self) -> events.Status:
        level = level_db(self._latest.samples) if self._latest else -120.0
        self._status = status = events.Status(
            start=self._indexer.meeting_seconds,
            state="listening" if level > NO_SIGNAL_DB else "no signal",
            level_db=round(level, 1),
            dropped_seconds=round(self._dropped_seconds, 2),
            speaker=self._indexer.speaker,
            totals=self._indexer.totals(),
        )
        self._publish([status])
        self._latest, self._status_due = None, time.monotonic() + self._config.publish.status_seconds
        return status

    def _publish(self, fresh: list[events.Event]) -> None:
        for event in fresh:
            self._publisher.send(self._stamper.stamp(event, self._indexer.position))
