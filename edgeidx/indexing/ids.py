"""The ids that subscribers know a meeting's speakers by."""

from dataclasses import dataclass, field

from edgeidx.events import REMOTE
from edgeidx.tracking.timeline import NOBODY

REMOTE_NUMBER = -1


@dataclass
class SpeakerIds:
    """Trackers number every suspected speaker. Only those who get published are given an id, in order."""

    published: int = 0
    merged: dict[str, str] = field(default_factory=dict)  # each absorbed id's survivor, as subscribers have been told
    pending: dict[int, int] = field(default_factory=dict)  # likewise for numbers, as they have yet to be told
    _ids: dict[int, str] = field(default_factory=lambda: {REMOTE_NUMBER: REMOTE})

    def id_of(self, number: int) -> str:
        if number not in self._ids:
            self.published += 1
            self._ids[number] = f"S{self.published}"
        return self._ids[number]

    def number_of(self, speaker: str) -> int:
        """After every merge so far. `NOBODY` for an id that is not a person's."""
        while speaker in self.merged:
            speaker = self.merged[speaker]
        number = next((number for number, each in self._ids.items() if each == speaker != REMOTE), NOBODY)
        return self.pending.get(number, number)

    def note_merge(self, absorbed: int, survivor: int) -> None:
        self.pending = {gone: survivor if kept == absorbed else kept for gone, kept in self.pending.items()}
        self.pending[absorbed] = survivor

    def retire(self, absorbed: int) -> str | None:
        """Complete a pending merge. Returns the absorbed id, if there is a merge to publish."""
        survivor = self.pending.pop(absorbed)
        speaker = self._ids.pop(absorbed, None)
        if speaker is None or survivor == NOBODY:
            return None
        self.merged[speaker] = self.id_of(survivor)
        return speaker

    def revive(self, speaker: str, number: int) -> str:
        """Bring a retired id back. Returns the id that it was merged into."""
        self._ids[number] = speaker
        return self.merged.pop(speaker)
