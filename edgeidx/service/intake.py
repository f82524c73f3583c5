"""Gives the engine what the source delivers, and keeps account of what it does not."""

import logging
import time
from collections.abc import Iterator

from edgeidx import events
from edgeidx.audio.levels import NO_SIGNAL_DB
from edgeidx.audio.pace import uptime
from edgeidx.audio.sources import Delivery, Source
from edgeidx.events import Event
from edgeidx.indexing.indexer import Indexer
from edgeidx.service.clock import AudioClock
from edgeidx.service.lending import Lender
from edgeidx.service.meter import Meter
from edgeidx.timing import SAMPLE_RATE

LOSS_LOG_SECONDS = 600.0
# In an empty room, the loop wakes this seldom.
LONGEST_DOZE_SECONDS = 0.55

log = logging.getLogger(__name__)


class Intake:
    def __init__(self, source: Source, indexer: Indexer, clock: AudioClock) -> None:
        self.source, self._indexer, self._clock = source, indexer, clock
        self.lender, self._meter = Lender(), Meter()
        self._lag = self._worst_lag = self._dropped_seconds = self._open_gap = self._log_due = 0.0
        self.paused = self._was_paused = False
        self.reached = uptime()

    def pause(self, paused: bool) -> None:
        self.paused, self._was_paused = paused, self._was_paused or paused
        if paused:
            self.lender.stop()
            self._meter.reset()
        self.source.pause(paused)

    def _close_gap(self) -> Event:
        seconds, self._open_gap, self._was_paused = self._open_gap, 0.0, False
        if self._dropped_seconds and time.monotonic() >= self._log_due:
            self._log_due = time.monotonic() + LOSS_LOG_SECONDS
            log.warning("no audio for %.2f s; %.2f s lost since the start", seconds, self._dropped_seconds)
        return events.Gap(start=round(max(self._indexer.meeting_seconds - seconds, 0), 3), seconds=round(seconds, 3))

    def take(self, delivery: Delivery) -> Iterator[Event]:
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
            yield from indexer.stream(block.samples, block.reference)

    def account(self, delivery: Delivery) -> None:
        """What need not hold the delivery's events up."""
        if delivery.block:
            self.source.wake_after(0 if self.lender.lending else min(self._indexer.slack_seconds, LONGEST_DOZE_SECONDS))
            self._meter.add(delivery.block)
            self.lender.add(delivery.block, delivery.lost_seconds)
            if delivery.captured_at is not None:
                self._lag = max(uptime() - delivery.captured_at, 0)
                self._worst_lag = max(self._worst_lag, self._lag + len(delivery.block.samples) / SAMPLE_RATE)

    def status(self) -> events.Status:
        (level, clipping), indexer, problem = self._meter.read(), self._indexer, self.source.problem
        state: events.State = "listening" if level > NO_SIGNAL_DB else "no signal"
        lag, self._worst_lag = max(self._worst_lag, self._lag), 0.0
        return events.Status(
            start=indexer.meeting_seconds,
            state="paused" if self.paused else "no device" if problem else state,
            level_db=round(level, 1),
            dropped_seconds=round(self._dropped_seconds, 2),
            speaker=indexer.speaker,
            totals=indexer.totals(),
            clipping=round(clipping, 4),
            lag_seconds=round(lag, 3),
            recording=self.lender.lending,
            remote=indexer.remote,
            label=indexer.label,
            problem=None if self.paused else problem,
        )
