"""The daemon's loop: a source in, the engine, events out."""

import logging
import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zmq

from edgeidx import commands, events
from edgeidx.audio.capture import Capture
from edgeidx.audio.sources import Delivery
from edgeidx.config import load_config
from edgeidx.errors import AudioError, CommandError, ConfigError
from edgeidx.events import Event, Span
from edgeidx.index_file import MeetingIndex
from edgeidx.indexing.indexer import Indexer
from edgeidx.meeting import totals_of
from edgeidx.names import clean_name
from edgeidx.service.checkpoint import Checkpoint
from edgeidx.service.control import ControlSockets, Reply
from edgeidx.service.intake import Intake
from edgeidx.service.meeting_log import MeetingLog
from edgeidx.service.outlet import Outlet
from edgeidx.service.pausing import PauseMarker
from edgeidx.service.publisher import Publisher
from edgeidx.service.reloading import reconcile
from edgeidx.service.stamper import Stamper
from edgeidx.service.systemd import Notifier
from edgeidx.service.voices import VoiceWatcher
from edgeidx.settings import Config

# The longest that the loop waits before it looks again at signals, voices and the source's health.
WAIT_SECONDS = 0.25

log = logging.getLogger(__name__)


@dataclass
class Daemon:
    config: Config
    config_path: Path | None
    indexer: Indexer
    intake: Intake
    publisher: Publisher
    control: ControlSockets
    stamper: Stamper
    voices: VoiceWatcher
    checkpoint: Checkpoint
    meeting_log: MeetingLog
    pause_marker: PauseMarker
    # Signal handlers set these.
    stopping: bool = False
    reloading: bool = False

    def __post_init__(self) -> None:
        self._outlet, self._systemd = Outlet(self.publisher, self.stamper, self.indexer), Notifier()
        self._status_due, self._condition = 0.0, ("", False)
        self._final_turns: list[list[Span]] = []
        self.indexer.on_index = lambda turns: self._final_turns.append(turns() if self.config.meetings.log else [])

    def run(self, absent_seconds: float | None) -> None:
        """Until the source ends or `stopping` is set. A crash leaves the meeting open, for the next process.

        `absent_seconds` is for such a meeting: how long nobody has been listening to it.
        """
        if absent_seconds is not None:
            if not self.config.publish.names:
                self.indexer.withdraw_names()
            self._outlet.snapshot(absent_seconds)
            self._outlet.forget_history()
            self._publish(self.intake.take(Delivery(None, absent_seconds)))
        elif not isinstance(self.intake.source, Capture):  # so that times in events are times in the recording
            self._publish(self.indexer.start_meeting())
        self._systemd.send("READY=1")
        try:
            while not self.stopping and self._turn():
                pass
        except AudioError:  # a file that is cut off
            self._publish(self.indexer.finish())
            raise
        self._systemd.send("STOPPING=1")
        self._publish(self.indexer.finish())

    def _turn(self) -> bool:
        """One turn of the loop. False at the end of the source."""
        if self.voices.poll():
            self._publish(self.indexer.set_voices(self.voices.gallery))
            self._outlet.forget_history()
        ready, has_audio = self._wait()
        if has_audio:
            if (delivery := self.intake.source.read()) is None:
                return False
            self._publish(self.intake.take(delivery))
            self.intake.account(delivery)
        for each in ready.keys() & self.control.sockets:
            self.control.answer(each, self._obey)
        if self.publisher.socket in ready:
            self._outlet.read_requests()
        if self.reloading:
            self._reload_on_signal()
        self._outlet.answer(self._report)
        condition = self.intake.source.problem or "", self.intake.lender.lending
        if time.monotonic() >= self._status_due or condition != self._condition:
            self._report()
        self.checkpoint.save_if_due(self.stamper.calendar, self.intake.reached)
        self.meeting_log.poll()
        self._systemd.feed_watchdog()
        return True

    def _wait(self) -> tuple[dict[Any, int], bool]:
        """Which sockets have messages, and whether the source is ready."""
        delay, descriptor = self.intake.source.delay(), self.intake.source.descriptor
        awaited = [] if delay or descriptor is None else [descriptor]
        others = WAIT_SECONDS, self._outlet.delay(), max(self._status_due - time.monotonic(), 0)
        timeout = min(math.inf if awaited else delay, *others)
        watched: list[Any] = [(each, zmq.POLLIN) for each in (*self.control.sockets, self.publisher.socket, *awaited)]
        ready = dict(zmq.zmq_poll(watched, math.ceil(1000 * timeout)))
        return ready, descriptor in ready if awaited else not delay

    def _index(self, turns: list[Span], seconds: float, label: str | None) -> MeetingIndex:
        calendar = self.stamper.calendar
        calendar.date(turns)
        return MeetingIndex(
            room=self.stamper.room,
            meeting=calendar.meeting,
            label=label,
            time=calendar.time(0),
            seconds=seconds,
            totals=totals_of(turns) if self.config.publish.totals else [],
            turns=turns,
        )

    def _publish(self, fresh: Iterable[Event]) -> None:
        for event in fresh:
            if isinstance(event, events.Status | events.MeetingEnd) and not self.config.publish.totals:
                event.totals = []
            if isinstance(event, events.MeetingEnd):
                self.checkpoint.remove()
                if turns := self._final_turns.pop(0):
                    self.meeting_log.add(self._index(turns, event.start, event.label))
            self._outlet.publish(event)
            self.checkpoint.note(event)

    def _report(self) -> events.Status:
        status = self.intake.status()
        self._publish([status])
        self._condition = self.intake.source.problem or "", status.recording
        self._status_due = time.monotonic() + self.config.publish.status_seconds
        self._systemd.say(status.problem or status.state)
        return status

    def _reload(self) -> list[str]:
        """Returns the changed settings that need a restart."""
        source, before = self.intake.source, self.config
        wanted = load_config(self.config_path)
        self.config, waiting = reconcile(before, wanted, can_reopen=isinstance(source, Capture))
        if isinstance(source, Capture):
            source.configure(self.config.audio)
        self.indexer.configure(self.config)
        self.voices.configure(self.config)
        self.meeting_log.settings = self.config.meetings
        if not self.config.publish.names:
            self._publish(self.indexer.withdraw_names())
        if self.config.publish != before.publish:
            self._outlet.forget_history()
        log.info("reloaded the config%s", f"; these need a restart: {', '.join(waiting)}" if waiting else "")
        self._status_due = 0.0
        return waiting

    def _reload_on_signal(self) -> None:
        self.reloading = False
        try:
            self._reload()
        except ConfigError as error:
            log.error("%s; the old config stays", error)

    def _lend(self, command: commands.Listen) -> Reply:
        lender = self.intake.lender
        if command.action == "stop":
            lender.stop(command.token)
            return {}, []
        if self.intake.paused:
            raise CommandError("the daemon is paused; `edgeidx ctl resume` opens the microphone again")
        if self.intake.source.problem:
            raise CommandError(f"the daemon has no input: {self.intake.source.problem}")
        return ({"token": lender.start()}, []) if command.action == "start" else lender.more(command.token)

    def _obey(self, command: commands.Command) -> Reply:
        indexer = self.indexer
        match command:
            case commands.GetIndex():
                return self._index(indexer.turns(), indexer.meeting_seconds, indexer.label), []
            case commands.Reload():
                return {"need_restart": self._reload()}, []
            case commands.Listen():
                return self._lend(command)
            case commands.NewMeeting():
                self._publish(indexer.new_meeting(command.label or None))
            case commands.EndMeeting():
                self._publish(indexer.end_meeting())
            case commands.Pause() | commands.Resume():
                self._pause(isinstance(command, commands.Pause))
            case commands.Name():
                if not self.config.publish.names:
                    raise CommandError("[publish] names is false")
                self._publish(indexer.name(command.speaker, clean_name(command.name) if command.name else None))
            case commands.Merge():
                self._publish(indexer.merge(command.speaker, command.into))
            case commands.Expect():
                indexer.expect_speakers(command.count)
            case commands.Remote():
                indexer.set_remote(command.talking)
        if not isinstance(command, commands.GetStatus):
            self.checkpoint.save_soon()
        return self._report(), []

    def _pause(self, paused: bool) -> None:
        if paused != self.intake.paused:
            log.info("paused" if paused else "resumed")
        try:
            self.pause_marker.set(paused)
        finally:
            self.intake.pause(paused)
