"""Gives the engine what the source delivers, and keeps account of what it does not."""

import logging
import time
from collections.abc import Iterator

from edgeidx import events
from edgeidx.audio.capture import Capture
from edgeidx.audio.levels import NO_SIGNAL_DB
from edgeidx.audio.pace import uptime
from edgeidx.audio.sources import Delivery, Source
from edgeidx.commands import Listen
from edgeidx.config.settings import Config
from edgeidx.errors import CommandError
from edgeidx.events import Event
from edgeidx.indexing.indexer import Indexer
from edgeidx.service.clock import AudioClock
from edgeidx.service.control import Reply
from edgeidx.service.lending import Lender
from edgeidx.service.meter import Meter
from edgeidx.service.pausing import PauseMarker
from edgeidx.service.throttle import Throttle
from edgeidx.timing import SAMPLE_RATE, STEP_SAMPLES

LOSS_LOG_SECONDS = 600.0
# In an empty room, the loop wakes this seldom.
LONGEST_DOZE_SECONDS = 0.55
# A backlog is indexed in pieces of this size, so that the throttle can act within it.
PIECE_SAMPLES = 3 * STEP_SAMPLES

log = logging.getLogger(__name__)


class Intake:
    def __init__(
        self, source: Source, indexer: Indexer, clock: AudioClock, marker: PauseMarker, throttle: Throttle
    ) -> None:
        self._throttle = throttle
        self._source = source
        self._indexer = indexer
        self._clock = clock
        self._marker = marker
        self._lender = Lender()
        self._meter = Meter()
        self._lag = self._worst_lag = 0.0
        self._dropped_seconds = self._open_gap = 0.0
        self._log_due = 0.0
        self._was_paused = False
        # The `uptime` that the engine has come to.
        self.reached = uptime()
        self._set_paused(marker.is_set())

    @property
    def problem(self) -> str | None:
        return None if self.paused else self._source.problem

    @property
    def is_lending(self) -> bool:
        return self._lender.lending

    @property
    def descriptor(self) -> int | None:
        return self._source.descriptor

    def delay(self) -> float:
        return self._source.delay()

    def read(self) -> Delivery | None:
        """Once `delay` has run out and `descriptor`, if there is one, is readable. None at the end."""
        return self._source.read()

    def configure(self, config: Config) -> None:
        if isinstance(self._source, Capture):
            self._source.configure(config.audio)

    def pause(self, paused: bool) -> None:
        if paused != self.paused:
            log.info("paused" if paused else "resumed")
        try:
            self._marker.set(paused)
        finally:
            self._set_paused(paused)

    def _set_paused(self, paused: bool) -> None:
        self.paused = paused
        if paused:
            self._was_paused = True
            self._lender.stop()
            self._meter.reset()
        self._source.pause(paused)

    def lend(self, command: Listen) -> Reply:
        if command.action == "stop":
            self._lender.stop(command.token)
            return {}, []
        if self.paused:
            raise CommandError("the daemon is paused; `edgeidx ctl resume` opens the microphone again")
        if self.problem:
            raise CommandError(f"the daemon has no input: {self.problem}")
        if command.action == "start":
            return {"token": self._lender.start()}, []
        return self._lender.more(command.token)

    def _close_gap(self) -> Event:
        seconds = self._open_gap
        self._open_gap = 0.0
        self._was_paused = False
        if self._dropped_seconds and time.monotonic() >= self._log_due:
            self._log_due = time.monotonic() + LOSS_LOG_SECONDS
            log.warning("no audio for %.2f s; %.2f s lost since the start", seconds, self._dropped_seconds)
        return events.Gap(start=round(max(self._indexer.meeting_seconds - seconds, 0), 3), seconds=round(seconds, 3))

    def index(self, delivery: Delivery) -> Iterator[Event]:
        block, lost, captured_at = delivery
        indexer = self._indexer
        if not (block or lost):
            return
        if lost:
            self._open_gap += lost
            self._dropped_seconds += 0 if self._was_paused else lost
            yield from indexer.wait(lost)
        self.reached = uptime() if captured_at is None else captured_at
        if captured_at is not None:
            self._clock.tie(indexer.position, captured_at - (len(block.samples) / SAMPLE_RATE if block else 0))
        if block:
            if self._open_gap:
                yield self._close_gap()
            for first in range(0, len(block.samples), PIECE_SAMPLES):
                piece = slice(first, first + PIECE_SAMPLES)
                reference = None if block.reference is None else block.reference[piece]
                yield from indexer.stream(block.samples[piece], reference)
                if captured_at is not None:
                    self._throttle.note(uptime() - captured_at)

    def account(self, delivery: Delivery) -> None:
        """What need not hold the delivery's events up."""
        if delivery.block:
            self._source.wake_after(
                0 if self._lender.lending else min(self._indexer.slack_seconds, LONGEST_DOZE_SECONDS)
            )
            self._meter.add(delivery.block)
            self._lender.add(delivery.block, delivery.lost_seconds)
            if delivery.captured_at is not None:
                self._lag = max(uptime() - delivery.captured_at, 0)
                self._worst_lag = max(self._worst_lag, self._lag + len(delivery.block.samples) / SAMPLE_RATE)

    def _state(self, level_db: float) -> events.State:
        if self.paused:
            return "paused"
        if self.problem:
            return "no device"
        return "listening" if level_db > NO_SIGNAL_DB else "no signal"

    def status(self) -> events.Status:
        indexer = self._indexer
        level, clipping = self._meter.read()
        lag = max(self._worst_lag, self._lag)
        self._worst_lag = 0.0
        return events.Status(
            start=indexer.meeting_seconds,
            state=self._state(level),
            level_db=round(level, 1),
            dropped_seconds=round(self._dropped_seconds, 2),
            speaker=indexer.speaker,
            totals=indexer.totals(),
            clipping=round(clipping, 4),
            lag_seconds=round(lag, 3),
            recording=self._lender.lending,
            remote=indexer.remote,
            label=indexer.label,
            model=indexer.model_size,
        )
