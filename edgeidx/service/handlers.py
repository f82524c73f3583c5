"""Carries out commands."""

from edgeidx import commands
from edgeidx.indexing.indexer import Indexer
from edgeidx.service.announcer import Announcer
from edgeidx.service.control import Reply
from edgeidx.service.intake import Intake
from edgeidx.service.naming import Naming
from edgeidx.service.reloading import Reloader
from edgeidx.service.saving import MeetingSaver
from edgeidx.service.status import StatusReporter


class CommandHandler:
    def __init__(
        self,
        indexer: Indexer,
        intake: Intake,
        naming: Naming,
        announcer: Announcer,
        saver: MeetingSaver,
        status: StatusReporter,
        reloader: Reloader,
    ) -> None:
        self._indexer = indexer
        self._intake = intake
        self._naming = naming
        self._announcer = announcer
        self._saver = saver
        self._status = status
        self._reloader = reloader

    def handle(self, command: commands.Command) -> Reply:
        if not isinstance(command, commands.Listen | commands.Remote | commands.GetStatus):  # those come often
            self._naming.refresh()
        match command:
            case commands.GetStatus():
                return self._status.report(), []
            case commands.GetIndex():
                return self._saver.current_index(), []
            case commands.Reload():
                return {"need_restart": self.reload()}, []
            case commands.Listen():
                return self._intake.lend(command)
        self._apply(command)
        self._saver.save_soon()
        return self._status.report(), []

    def reload(self) -> list[str]:
        """Returns the changed settings that need a restart."""
        waiting = self._reloader.reload()
        self._status.report()
        return waiting

    def _apply(self, command: commands.Command) -> None:
        indexer = self._indexer
        publish = self._announcer.publish
        match command:
            case commands.NewMeeting():
                publish(indexer.new_meeting(command.label))
            case commands.EndMeeting():
                publish(indexer.end_meeting())
            case commands.Pause():
                self._intake.pause(True)
            case commands.Resume():
                self._intake.pause(False)
            case commands.Name():
                self._naming.give(command.speaker, command.name)
            case commands.Merge():
                publish(indexer.merge(command.speaker, command.into))
            case commands.Expect():
                publish(indexer.expect_speakers(command.count))
            case commands.Undo():
                publish(indexer.undo())
            case commands.Remote():
                indexer.set_remote(command.talking)
