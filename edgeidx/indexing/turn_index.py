"""The turns that have been published of one meeting, and the revisions that keep them true to the tracker's table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edgeidx.indexing.archive import Archive, TurnKey
from edgeidx.indexing.ids import REMOTE_NUMBER
from edgeidx.timing import NEVER
from edgeidx.tracking.table import SpeakerTable, drop_segments
from edgeidx.tracking.turns import list_turns

# The table is thinned while it still has room for all that can settle before the next update.
SPARE_SEGMENTS = 128

Turn = tuple[int, TurnKey]  # with its id first


class Revision(NamedTuple):
    replaces: list[int]
    turns: list[Turn]


@dataclass
class TurnIndex:
    origin: int = 0  # the tick at which the meeting began
    ticks: Counter[int] = field(default_factory=Counter)  # of each speaker's talk
    counts: Counter[int] = field(default_factory=Counter)  # of each speaker's turns
    _last_id: int = 0
    _settled: int = 0  # every turn that ended before this tick has been published
    _revisable: dict[TurnKey, int] = field(default_factory=dict)
    _archive: Archive = field(default_factory=Archive)

    def __iter__(self) -> Iterator[Turn]:
        yield from self._archive
        yield from ((turn_id, key) for key, turn_id in self._revisable.items())

    def skip_ids(self) -> None:
        """A process that died may have published a few turns after its state was taken."""
        self._last_id += 1000

    def ids_of(self, number: int) -> np.ndarray:
        """(turns,) of one speaker."""
        return np.array([turn_id for turn_id, key in self if key[2] == number], np.int32)

    def add_remote(self, start: int, end: int) -> Turn:
        self._last_id += 1
        self._archive.add(self._last_id, (start, end, REMOTE_NUMBER))
        return self._last_id, (start, end, REMOTE_NUMBER)

    def merge(self, absorbed: int, survivor: int) -> None:
        self._archive.rename(absorbed, survivor)
        for tally in (self.ticks, self.counts):
            tally[survivor] += tally.pop(absorbed, 0)
        for key in [key for key in self._revisable if key[2] == absorbed]:
            renamed = key[0], key[1], survivor
            if renamed in self._revisable:  # then this one stays under its old number, and is revised away
                self._count(renamed, -1)
                self._count(key, 1)
            else:
                self._revisable[renamed] = self._revisable.pop(key)

    def give_back(self, turn_ids: np.ndarray, number: int) -> Revision:
        """Those of these turns that have become final go back to the speaker who had them."""
        revision = Revision([], [])
        for turn_id, key in self._archive.remove(turn_ids):
            self._last_id += 1
            restored = key[0], key[1], number
            self._count(key, -1)
            self._count(restored, 1)
            self._archive.add(self._last_id, restored)
            revision.replaces.append(turn_id)
            revision.turns.append((self._last_id, restored))
        return revision

    def corrections(self, table: SpeakerTable) -> Revision | None:
        """What the tracker has changed its mind about since the last call."""
        counts = table.counts
        low = int(counts["changed_from"][0])
        if low == NEVER:
            return None
        high = int(counts["changed_to"][0])
        counts["changed_from"], counts["changed_to"] = NEVER, 0
        return self._revise(table, low, high)

    def finished(self, table: SpeakerTable, settled: int) -> list[Turn]:
        """The turns that have ended since the last call, and before tick `settled`."""
        keys = self._list(table, self._settled, settled, settled)
        self._settled = settled
        return [self._publish(key) for key in keys]

    def make_room(self, table: SpeakerTable) -> Revision | None:
        """If the table is nearly full, its oldest eighth becomes final, up to a pause if there is one near."""
        segments = table.segments
        if table.counts["segments"][0] <= len(segments) - SPARE_SEGMENTS:
            return None
        first = len(segments) // 8
        pauses = segments["end"][first - 1 : 2 * first - 1] != segments["start"][first : 2 * first]
        rows = first + int(pauses.argmax())
        cut = int(segments["end"][rows - 1])
        revision = self._revise(table, cut, cut, cut)
        drop_segments(table, rows)
        for key in [key for key in self._revisable if key[1] <= cut]:
            self._archive.add(self._revisable.pop(key), key)
        return revision

    def _count(self, key: TurnKey, sign: int) -> None:
        start, end, number = key
        self.ticks[number] += sign * (end - max(start, self.origin))
        self.counts[number] += sign

    def _list(self, table: SpeakerTable, low: int, high: int, settled: int, cut: int = -1) -> list[TurnKey]:
        segments = table.used_segments()
        found = np.empty((2 * len(segments), 3), np.int64)
        count = list_turns(segments, max(low, self.origin + 1), high, settled, cut, found)
        return [(start, end, number) for start, end, number in found[:count].tolist()] if count else []

    def _publish(self, key: TurnKey) -> Turn:
        self._last_id += 1
        self._revisable[key] = self._last_id
        self._count(key, 1)
        return self._last_id, key

    def _revise(self, table: SpeakerTable, low: int, high: int, cut: int = -1) -> Revision:
        current = self._list(table, low, high, self._settled, cut)
        stale = {key for key in self._revisable if key[1] >= low and key[0] <= high}.difference(current)
        for key in stale:
            self._count(key, -1)
        replaces = sorted(self._revisable.pop(key) for key in stale)
        return Revision(replaces, [self._publish(key) for key in current if key not in self._revisable])
