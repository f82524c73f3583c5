"""Keeps the names in a meeting in step with who is enrolled."""

from edgeidx.config.settings import Config
from edgeidx.errors import CommandError
from edgeidx.events import Event
from edgeidx.indexing.indexer import Indexer
from edgeidx.service.announcer import Announcer
from edgeidx.service.saving import MeetingSaver
from edgeidx.service.voices import VoiceWatcher
from edgeidx.voices.store import name_key


class Naming:
    """Someone who is forgotten loses their name, whether it was recognised or given, without waiting for a gallery."""

    def __init__(
        self, config: Config, indexer: Indexer, voices: VoiceWatcher, announcer: Announcer, saver: MeetingSaver
    ) -> None:
        self._indexer = indexer
        self._voices = voices
        self._announcer = announcer
        self._saver = saver
        self._allowed = config.publish.names
        self._enrolled = frozenset[str]()

    def configure(self, config: Config) -> None:
        self._voices.configure(config)
        self._allowed = config.publish.names
        if not self._allowed:
            self._announcer.publish(self._indexer.withdraw_names())

    def resume(self, enrolled: frozenset[str]) -> None:
        """Drop the names that went since these were enrolled. The snapshot that follows stands for the events."""
        self._enrolled = enrolled
        if not self._allowed:
            self._indexer.withdraw_names()
        self._withdraw(self._newly_forgotten())
        if self._voices.poll():
            self._indexer.set_voices(self._voices.gallery)

    def poll(self) -> None:
        has_new_gallery = self._voices.poll()
        if has_new_gallery:
            self._announcer.publish(self._indexer.set_voices(self._voices.gallery))
        forgotten = self._voices.take_forgotten()
        if has_new_gallery or forgotten:
            self._retract(forgotten | self._newly_forgotten())

    def refresh(self) -> None:
        """Look at the folder now, before something that must not show a name that was forgotten a moment ago."""
        self._retract(self._newly_forgotten())

    def give(self, speaker: str, name: str | None) -> None:
        if not self._allowed:
            raise CommandError("[publish] names is false")
        self._announcer.publish(self._indexer.name(speaker, name))

    def _newly_forgotten(self) -> set[str]:
        enrolled = self._voices.enrolled() if self._allowed else set()
        forgotten = set(self._enrolled - enrolled)
        # The engine can give a name for as long as it is in the gallery.
        gallery = self._voices.gallery
        self._enrolled = frozenset(enrolled.union(map(name_key, gallery.names if gallery else [])))
        self._saver.note_enrolled(self._enrolled)
        return forgotten

    def _withdraw(self, forgotten: set[str]) -> list[Event]:
        return [event for key in sorted(forgotten) for event in self._indexer.withdraw_name(key)]

    def _retract(self, forgotten: set[str]) -> None:
        if forgotten:
            self._announcer.publish(self._withdraw(forgotten))
            self._saver.save_soon()  # the name may have been in the undo history alone
