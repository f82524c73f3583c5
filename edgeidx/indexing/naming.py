"""Gives a meeting's speakers the names of known voices, once it is sure."""

import numpy as np

from edgeidx.indexing.listener import Listener, block_speech
from edgeidx.indexing.tracker import Tracker
from edgeidx.kernels.roster import find
from edgeidx.kernels.timeline import NOBODY
from edgeidx.timing import STEP_TICKS
from edgeidx.voices.gallery import Gallery, Match
from edgeidx.voices.utterance import CHUNK_FRAMES, Utterance, UtteranceEncoder

# Enough for a segment to be settled and finished before its frames are overwritten.
RING_TICKS = 150
# A speaker's older speech fades, so that a wrong start is outgrown.
MEMORY_SECONDS = 30.0
# After that much, only one chunk in so many is examined.
LATER_CHUNKS = 5
# A name that has been given stays until its score falls this far below the threshold.
HYSTERESIS = 0.1


class Namer:
    def __init__(self, describe: UtteranceEncoder, listener: Listener, tracker: Tracker, start: int) -> None:
        self._describe, self._listener, self._tracker = describe, listener, tracker
        self._mel = np.zeros((RING_TICKS, *listener.block_mel.shape[1:]), np.float32)
        self._spoken, self._taken = np.zeros(RING_TICKS, bool), start
        self._waiting: dict[int, np.ndarray] = {}
        self._heard: dict[int, Utterance] = {}
        self._chunks: dict[int, int] = {}

    def listen(self, now: int) -> None:
        """Keep the block that ends at tick `now`."""
        ticks = np.arange(now - STEP_TICKS, now) % RING_TICKS
        evidence = self._listener.evidence
        self._mel[ticks] = self._listener.block_mel
        self._spoken[ticks] = block_speech(evidence.activity) & evidence.clean

    def _gather(self, now: int) -> None:
        """Share the newly finished segments' frames out among their speakers."""
        segments = self._tracker.roster.segments[: self._tracker.roster.counts[0]["segments"]]
        for start, end, first, second, _ in segments[np.searchsorted(segments["start"], self._taken) :].tolist():
            if end == segments[-1]["end"] and now - start < RING_TICKS // 2:
                break  # it may still grow
            ticks, self._taken = np.arange(max(start, now - RING_TICKS), end) % RING_TICKS, end
            if second == NOBODY:
                frames = self._mel[ticks[self._spoken[ticks]]].reshape(-1, self._mel.shape[2])
                self._waiting[first] = np.concatenate([self._waiting.get(first, frames[:0]), frames])

    def _examine(self, number: int) -> bool:
        mel, before = self._waiting.pop(number), self._heard.get(number)
        self._chunks[number] = self._chunks.get(number, 0) + 1
        if before and before.seconds >= MEMORY_SECONDS and self._chunks[number] % LATER_CHUNKS:
            return False
        fresh = self._describe(mel)
        if before:
            kept = min(MEMORY_SECONDS / before.seconds, 1)
            frames = np.concatenate([before.frames, fresh.frames])[-2 * CHUNK_FRAMES :]
            fresh = Utterance(kept * before.vectors + fresh.vectors, kept * before.seconds + fresh.seconds, frames)
        self._heard[number] = fresh
        return True

    def update(self, now: int, gallery: Gallery, everyone: bool = False) -> dict[int, Match]:
        """Matches for the speakers of whom more has been heard, or for `everyone` who has been."""
        self._gather(now)
        present = self._tracker.roster.speakers["number"][: self._tracker.roster.counts[0]["speakers"]].tolist()
        for table in (self._waiting, self._heard, self._chunks):
            for merged in table.keys() - present:
                del table[merged]
        ready = [number for number, mel in self._waiting.items() if len(mel) >= CHUNK_FRAMES]
        examined = list(filter(self._examine, ready))
        return {number: gallery.match(self._heard[number]) for number in (self._heard if everyone else examined)}


def chosen_name(match: Match, current: str | None, threshold: float) -> str | None:
    """A wrong name is worse than none."""
    return match.name if match.sure or (match.name == current and match.score >= threshold - HYSTERESIS) else None


def note_people(tracker: Tracker, names: dict[int, str]) -> None:
    """Tell the tracker who is who: two speakers with one name are joined, and two with different names never are."""
    roster, holders = tracker.roster, dict[str, int]()
    speakers = roster.speakers[: roster.counts[0]["speakers"]]
    for number in speakers["number"][np.argsort(-speakers["seconds"], kind="stable")].tolist():
        holder = holders.setdefault(names[number], number) if number in names else NOBODY
        roster.speakers["person"][find(roster, number)] = holder
        if holder not in (NOBODY, number):
            tracker.join(number, holder)
