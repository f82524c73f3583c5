"""Keeps the names in a meeting in step with who is enrolled."""

from edgeidx.config.settings import Config
from edgeidx.errors import CommandError
from edgeidx.indexing.indexer import Indexer
from edgeidx.names import clean_name
from edgeidx.service.announcer import Announcer
from edgeidx.service.voices import VoiceWatcher


class Naming:
    def __init__(self, config: Config, indexer: Indexer, voices: VoiceWatcher, announcer: Announcer) -> None:
        self._indexer = indexer
        self._voices = voices
        self._announcer = announcer
        self._allowed = config.publish.names

    def configure(self, config: Config) -> None:
        self._voices.configure(config)
        self._allowed = config.publish.names
        if not self._allowed and (withdrawals := self._indexer.withdraw_names()):
            self._announcer.retract(withdrawals)

    def resume(self) -> None:
        """Drop the names that went while no daemon ran. The snapshot that follows stands for the events."""
        if not self._allowed:
            self._indexer.withdraw_names()
        if self._voices.poll():
            self._indexer.set_voices(self._voices.gallery)

    def poll(self) -> None:
        if self._voices.poll():
            changes = self._indexer.set_voices(self._voices.gallery)
            if self._voices.has_lost_someone:
                self._announcer.retract(changes)
            else:
                self._announcer.publish(changes)

    def give(self, speaker: str, name: str | None) -> None:
        if not self._allowed:
            raise CommandError("[publish] names is false")
        self._announcer.publish(self._indexer.name(speaker, clean_name(name) if name else None))
