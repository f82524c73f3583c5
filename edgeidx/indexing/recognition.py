"""Collects what each of a meeting's speakers says, for matching against the known voices."""

import numpy as np

from edgeidx.evidence.evidence import Evidence
from edgeidx.models.model import Model
from edgeidx.timing import STEP_TICKS, TICK_FRAMES
from edgeidx.tracking.table import SpeakerTable
from edgeidx.tracking.timeline import NOBODY
from edgeidx.voices.utterance import CHUNK_FRAMES, Utterance, UtteranceEncoder

# Enough for a segment to be settled and finished before its frames are overwritten.
RING_TICKS = 150
# A speaker's older speech fades, so that a wrong start is outgrown.
MEMORY_SECONDS = 30.0
# After that much, only one chunk in so many is examined.
LATER_CHUNKS = 5


class Recogniser:
    def __init__(self, model: Model, now: int) -> None:
        self._encode = UtteranceEncoder(model)
        self._spectra = np.zeros((RING_TICKS, TICK_FRAMES, model.spectrum_bands), np.float32)
        self._spoken = np.zeros(RING_TICKS, bool)
        self._taken = now - STEP_TICKS  # segments before this tick have been shared out
        self._waiting: dict[int, np.ndarray] = {}
        self._heard: dict[int, Utterance] = {}
        self._chunks: dict[int, int] = {}

    def keep(self, evidence: Evidence, now: int) -> None:
        """The block that ends at tick `now`."""
        ticks = np.arange(now - STEP_TICKS, now) % RING_TICKS
        self._spectra[ticks] = evidence.spectra
        self._spoken[ticks] = evidence.clean_speech()

    def _gather(self, segments: np.ndarray, now: int) -> None:
        """Share the newly finished segments' frames out among their speakers."""
        for start, end, first, second, _ in segments[np.searchsorted(segments["start"], self._taken) :].tolist():
            if end == segments[-1]["end"] and now - start < RING_TICKS // 2:
                break  # it may still grow
            self._taken = end
            if second == NOBODY:
                ticks = np.arange(max(start, now - RING_TICKS), end) % RING_TICKS
                frames = self._spectra[ticks[self._spoken[ticks]]].reshape(-1, self._spectra.shape[2])
                self._waiting[first] = np.concatenate([self._waiting.get(first, frames[:0]), frames])

    def _examine(self, number: int) -> bool:
        spectra, before = self._waiting.pop(number), self._heard.get(number)
        self._chunks[number] = self._chunks.get(number, 0) + 1
        if before and before.seconds >= MEMORY_SECONDS and self._chunks[number] % LATER_CHUNKS:
            return False
        fresh = self._encode(spectra)
        if before:
            kept = min(MEMORY_SECONDS / before.seconds, 1)
            frames = np.concatenate([before.frames, fresh.frames])[-2 * CHUNK_FRAMES :]
            fresh = Utterance(
                kept * before.embeddings + fresh.embeddings, kept * before.seconds + fresh.seconds, frames
            )
        self._heard[number] = fresh
        return True

    def update(self, table: SpeakerTable, now: int, everyone: bool = False) -> dict[int, Utterance]:
        """All that is known of the speakers of whom more has been heard, or of `everyone` who has been."""
        self._gather(table.used_segments(), now)
        present = table.used_speakers()["number"].tolist()
        for by_speaker in (self._waiting, self._heard, self._chunks):
            for merged in by_speaker.keys() - present:
                del by_speaker[merged]
        ready = [number for number, spectra in self._waiting.items() if len(spectra) >= CHUNK_FRAMES]
        examined = list(filter(self._examine, ready))
        return {number: self._heard[number] for number in (self._heard if everyone else examined)}
