"""Fu and Zhang's tracker: segments by GLR, a pool of short ones, RC-MES models and MAP updates."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeidx.config.settings import Config
from edgeidx.indexing.changes import ChangeDetector
from edgeidx.indexing.listener import block_speech
from edgeidx.indexing.tracker import Tracker, refill
from edgeidx.kernels.evidence import Evidence
from edgeidx.kernels.roster import admit, reassign, record
from edgeidx.kernels.timeline import NOBODY, advance, bridge_pauses
from edgeidx.models.adaptation import adapt, map_means
from edgeidx.models.mixture import Mixture, Statistics
from edgeidx.models.model import Model
from edgeidx.timing import FRAME_SECONDS, STEP_FRAMES, STEP_TICKS, TICK_FRAMES, TICK_SECONDS

LONGEST_SEGMENT_FRAMES = 1000
RECENT_FRAMES = 100


@dataclass
class Voice:
    """A cluster in the pool while `trained` is None, and a speaker after that."""

    frames: np.ndarray
    model: Mixture
    trained: Mixture | None = None
    statistics: Statistics | None = None


class PaperTracker(Tracker):
    """The paper names a segment only once it has ended. Until then, the latest second goes to the best model."""

    lag_ticks = 6 * STEP_TICKS

    def __init__(self, config: Config, model: Model, evidence: Evidence) -> None:
        super().__init__(config, evidence)
        self._settings, self._adaptation, self._background = config.paper, config.adaptation, model.background
        self._detector = ChangeDetector(config.paper, model.features.size)
        capacity = LONGEST_SEGMENT_FRAMES + 2 * self._detector.window + STEP_FRAMES
        self._frames = np.zeros((capacity, evidence.speech.shape[1]), np.float32)
        self._frame_ticks, self._count = np.zeros(capacity, np.int64), 0
        self._voices: dict[int, Voice] = {}
        self._guess, self._confidence = NOBODY, 0.5
        self._pause_ticks = round(config.speech.pause_seconds / TICK_SECONDS)
        self._no_vector = np.zeros_like(evidence.vector)

    def step(self, now: int, reconsider: bool) -> None:
        speech = block_speech(self._evidence.activity) & self._evidence.clean
        ticks = np.repeat(now - STEP_TICKS + np.flatnonzero(speech), TICK_FRAMES)
        advance(self.timeline)
        if len(ticks):
            fresh = slice(self._count, self._count + len(ticks))
            self._frames[fresh], self._frame_ticks[fresh] = self._evidence.speech[-len(ticks) :], ticks
            self._count = fresh.stop
            self._guess_speaker()
        self.timeline.talkers[-STEP_TICKS:, 0] = speech
        self.timeline.talkers[-STEP_TICKS:, 1] = NOBODY
        latest = self.timeline.talkers[-3 * STEP_TICKS if len(ticks) else -STEP_TICKS :, 0]
        latest[latest != NOBODY] = self._guess
        self.timeline.confidence[-len(latest) :] = self._confidence
        bridge_pauses(self.timeline.talkers, len(self.timeline.talkers) - self.lag_ticks, self._pause_ticks)
        self._settle(now, now - self.lag_ticks - STEP_TICKS, now - self.lag_ticks)
        change = self._detector.find(self._frames[: self._count])
        if change or self._count > len(self._frames) - STEP_FRAMES:
            self._close_segment(change or LONGEST_SEGMENT_FRAMES, now)

    def conclude(self, now: int) -> None:
        self._settle(now, now - self.lag_ticks, now)
        if self._count:
            self._close_segment(self._count, now)

    def state(self) -> dict[str, Any]:
        kept = ("_voices", "_guess", "_confidence", "_count")
        frames = [self._frames[: self._count], self._frame_ticks[: self._count]]
        return super().state() | {"frames": frames, "paper": {name: vars(self)[name] for name in kept}}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        refill([self._frames, self._frame_ticks], state["frames"])
        vars(self).update(state["paper"])

    def join(self, absorbed: int, survivor: int) -> None:
        super().join(absorbed, survivor)
        self._voices.pop(absorbed, None)
        self._guess = survivor if self._guess == absorbed else self._guess

    def _settle(self, now: int, start: int, stop: int) -> None:
        for tick in range(start, stop):
            if speaker := int(self.timeline.talkers[tick - now, 0]):
                record(self.roster, tick, speaker, NOBODY, self._no_vector, 0.0)

    def _ratios(self, frames: np.ndarray, numbers: list[int]) -> np.ndarray:
        """Each voice's mean log-likelihood ratio against the background."""
        background = self._background.mixture.log_likelihoods(frames).mean()
        return np.array([self._voices[number].model.log_likelihoods(frames).mean() - background for number in numbers])

    def _guess_speaker(self) -> None:
        if not self._voices:
            self._guess = self._guess or self._newcomer()
            return
        numbers = list(self._voices)
        ratios = self._ratios(self._frames[max(self._count - RECENT_FRAMES, 0) : self._count], numbers)
        self._guess = numbers[ratios.argmax()]
        self._confidence = float(1 / np.exp(2 * (ratios - ratios.max())).sum())

    def _newcomer(self) -> int:
        return int(self.roster.speakers[admit(self.roster)]["number"])

    def _identify(self, frames: np.ndarray) -> int | None:
        """The trained speaker whom these frames match, who is then adapted to them."""
        numbers = [number for number, voice in self._voices.items() if voice.trained]
        ratios = self._ratios(frames, numbers)
        if not numbers or ratios.max() <= self._settings.identify_threshold:
            return None
        voice = self._voices[numbers[ratios.argmax()]]
        assert voice.trained and voice.statistics
        voice.statistics += voice.model.statistics(frames)
        voice.model = map_means(voice.trained, voice.statistics)
        return numbers[ratios.argmax()]

    def _pool(self, frames: np.ndarray) -> int:
        """Join the nearest cluster or start one. Ten seconds of speech turn a cluster into a speaker."""
        pool = {
            n: self._detector.distance(voice.frames, frames) for n, voice in self._voices.items() if not voice.trained
        }
        number = min(pool, key=pool.__getitem__, default=NOBODY)
        if number != NOBODY and pool[number] < self._settings.cluster_threshold:
            frames = np.concatenate([self._voices[number].frames, frames])
        elif len(self._voices) >= self.roster.counts[0]["limit"]:
            return list(self._voices)[self._ratios(frames, list(self._voices)).argmax()]
        else:
            number = self._newcomer() if self._voices else self._guess
        statistics = self._background.mixture.statistics(frames)
        voice = Voice(
            frames.copy(), adapt(self._settings.adaptation, self._background, frames, statistics, self._adaptation)
        )
        if len(frames) * FRAME_SECONDS >= self._settings.new_speaker_seconds:
            if known := self._identify(frames):
                self.join(number, known)
                return known
            voice = Voice(frames[:0], voice.model, voice.model, voice.model.statistics(frames))
        self._voices[number] = voice
        return number

    def _close_segment(self, length: int, now: int) -> None:
        frames, start, end = self._frames[:length], self._frame_ticks[0], self._frame_ticks[length - 1] + 1
        number = self._identify(frames) or self._pool(frames)
        segments = self.roster.segments[: self.roster.counts[0]["segments"]]
        middles = (segments["start"] + segments["end"]) // 2
        for index in range(*np.searchsorted(middles, [start, end])):
            reassign(self.roster, index, number, self.timeline, now)
        self._count -= length
        for buffer in (self._frames, self._frame_ticks):
            buffer[: self._count] = buffer[length : length + self._count]
        self._detector.restart()
