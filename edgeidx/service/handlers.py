"""Carries out commands."""

import logging

from edgeidx import commands
from edgeidx.audio.capture import Capture
from edgeidx.config import load_config
from edgeidx.errors import CommandError
from edgeidx.names import clean_name
from edgeidx.service.announcer import Announcer
from edgeidx.service.control import Reply
from edgeidx.service.parts import Parts
from edgeidx.service.reloading import reconcile

log = logging.getLogger(__name__)


class Operator:
    def __init__(self, parts: Parts, announcer: Announcer) -> None:
        self._parts, self._announcer = parts, announcer

    def obey(self, command: commands.Command) -> Reply:
        indexer, publish = self._parts.indexer, self._announcer.publish
        match command:
            case commands.GetStatus():
                return self._announcer.report(), []
            case commands.GetIndex():
                return self._announcer.index(indexer.turns(), indexer.meeting_seconds, indexer.label), []
            case commands.Reload():
                return {"need_restart": self.reload()}, []
            case commands.Listen():
                return self._lend(command)
            case commands.NewMeeting():
                publish(indexer.new_meeting(command.label or None))
            case commands.EndMeeting():
                publish(indexer.end_meeting())
            case commands.Pause() | commands.Resume():
                self._pause(isinstance(command, commands.Pause))
            case commands.Name():
                if not self._parts.config.publish.names:
                    raise CommandError("[publish] names is false")
                publish(indexer.name(command.speaker, clean_name(command.name) if command.name else None))
            case commands.Merge():
                publish(indexer.merge(command.speaker, command.into))
            case commands.Expect():
                indexer.expect_speakers(command.count)
            case commands.Remote():
                indexer.set_remote(command.talking)
        self._parts.checkpoint.save_soon()
        return self._announcer.report(), []

    def reload(self) -> list[str]:
        """Returns the changed settings that need a restart."""
        parts = self._parts
        source, before = parts.intake.source, parts.config
        config, waiting = reconcile(before, load_config(parts.config_path), can_reopen=isinstance(source, Capture))
        parts.config, parts.meeting_log.settings = config, config.meetings
        if isinstance(source, Capture):
            source.configure(config.audio)
        parts.indexer.configure(config)
        parts.voices.configure(config)
        if not config.publish.names:
            self._announcer.publish(parts.indexer.withdraw_names())
        if config.publish != before.publish:
            parts.outlet.forget_history()
        log.info("reloaded the config%s", f"; these need a restart: {', '.join(waiting)}" if waiting else "")
        self._announcer.report()
        return waiting

    def _lend(self, command: commands.Listen) -> Reply:
        intake = self._parts.intake
        if command.action == "stop":
            intake.lender.stop(command.token)
            return {}, []
        if intake.paused:
            raise CommandError("the daemon is paused; `edgeidx ctl resume` opens the microphone again")
        if intake.source.problem:
            raise CommandError(f"the daemon has no input: {intake.source.problem}")
        return intake.lender.more(command.token) if command.action == "more" else ({"token": intake.lender.start()}, [])

    def _pause(self, paused: bool) -> None:
        if paused != self._parts.intake.paused:
            log.info("paused" if paused else "resumed")
        try:
            self._parts.pause_marker.set(paused)
        finally:
            self._parts.intake.pause(paused)
