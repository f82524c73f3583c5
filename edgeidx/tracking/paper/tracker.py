"""Segments by GLR, a pool of short ones, RC-MES models and MAP updates."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np

from edgeidx.config.settings import Config
from edgeidx.evidence.evidence import Evidence
from edgeidx.kernels.simd import WIDTH, aligned_zeros, padded
from edgeidx.models.adaptation import adapt, map_means
from edgeidx.models.constants import Constants
from edgeidx.models.mixture import Mixture, Statistics
from edgeidx.models.model import Model
from edgeidx.timing import FRAME_SECONDS, STEP_FRAMES, STEP_TICKS, TICK_FRAMES, TICK_SECONDS
from edgeidx.tracking.paper.changes import ChangeDetector
from edgeidx.tracking.table import admit, reassign, record
from edgeidx.tracking.timeline import NOBODY, advance, bridge_pauses
from edgeidx.tracking.tracker import Tracker, TrackerState
from edgeidx.tracking.unmerge import Absorbed

LONGEST_SEGMENT_FRAMES = 1000
RECENT_FRAMES = 100
# The table keeps embeddings, and this tracker has none.
_NO_EMBEDDING = aligned_zeros(WIDTH)


@dataclass
class Cluster:
    """In the pool while `trained` is None, and a speaker after that."""

    frames: np.ndarray  # (frames, columns) of cepstra, while it is in the pool
    model: Mixture
    trained: Mixture | None = None
    statistics: Statistics | None = None


@dataclass
class _Progress:
    clusters: dict[int, Cluster] = field(default_factory=dict)
    open_frames: int = 0  # of the segment that has not ended
    guess: int = NOBODY
    confidence: float = 0.5


class PaperTracker(Tracker):
    """The paper names a segment only once it has ended. Until then, the latest second goes to the best model."""

    lag_ticks = 6 * STEP_TICKS

    def __init__(self, config: Config, model: Model, constants: Constants) -> None:
        super().__init__(config.tracker, len(_NO_EMBEDDING), constants)
        self._settings, self._adaptation = config.paper, config.adaptation
        self._ubm = model.ubm
        self._detector = ChangeDetector(config.paper, model.features.size)
        capacity = LONGEST_SEGMENT_FRAMES + 2 * self._detector.window + STEP_FRAMES
        self._frames = np.zeros((capacity, padded(model.features.size)), np.float32)
        self._frame_ticks = np.zeros(capacity, np.int64)
        self._progress = _Progress()
        self._pause_ticks = round(config.speech.pause_seconds / TICK_SECONDS)

    def step(self, evidence: Evidence, now: int, recluster: bool) -> None:
        progress, talkers = self._progress, self.timeline.talkers
        speech = evidence.clean_speech()
        ticks = np.repeat(now - STEP_TICKS + np.flatnonzero(speech), TICK_FRAMES)
        advance(self.timeline)
        if len(ticks):
            fresh = slice(progress.open_frames, progress.open_frames + len(ticks))
            self._frames[fresh] = evidence.cepstra[-len(ticks) :]
            self._frame_ticks[fresh] = ticks
            progress.open_frames = fresh.stop
            self._guess_speaker()
        talkers[-STEP_TICKS:, 0] = speech
        talkers[-STEP_TICKS:, 1] = NOBODY
        latest = talkers[-3 * STEP_TICKS if len(ticks) else -STEP_TICKS :, 0]
        latest[latest != NOBODY] = progress.guess
        self.timeline.confidence[-len(latest) :] = progress.confidence
        bridge_pauses(talkers, len(talkers) - self.lag_ticks, self._pause_ticks)
        self._settle(now, now - self.lag_ticks - STEP_TICKS, now - self.lag_ticks)
        change = self._detector.find(self._frames[: progress.open_frames])
        if change or progress.open_frames > len(self._frames) - STEP_FRAMES:
            self._close_segment(change or LONGEST_SEGMENT_FRAMES, now)

    def conclude(self, now: int) -> None:
        self._settle(now, now - self.lag_ticks, now)
        if self._progress.open_frames:
            self._close_segment(self._progress.open_frames, now)

    def similarity(self, left: int, right: int) -> float:
        """The cosine between their models' offsets from the UBM."""
        clusters, ubm = self._progress.clusters, self._ubm.mixture
        if left not in clusters or right not in clusters:
            return 0.0
        scale = np.sqrt(ubm.weights[:, None] / ubm.variances)
        first, second = (((clusters[each].model.means - ubm.means) * scale).ravel() for each in (left, right))
        return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))

    def expect(self, known: np.ndarray | None) -> None:
        """The paper has no enrolled voices."""

    def _tables(self) -> dict[str, np.ndarray]:
        return super()._tables() | {"frames": self._frames, "frame_ticks": self._frame_ticks}

    def state(self) -> TrackerState:
        frames = {"frames": self._frames[: self._progress.open_frames]}
        return TrackerState({**super().state().tables, **frames}, self._progress)

    def restore(self, state: TrackerState) -> None:
        super().restore(state)
        self._progress = cast(_Progress, state.own)

    def join(self, absorbed: int, survivor: int) -> Absorbed:
        progress = self._progress
        if progress.guess == absorbed:
            progress.guess = survivor
        return super().join(absorbed, survivor)._replace(own=progress.clusters.pop(absorbed, None))

    def part(self, before: Absorbed, survivor: int, now: int) -> None:
        super().part(before, survivor, now)
        if before.own:
            self._progress.clusters[before.number] = cast(Cluster, before.own)

    def _settle(self, now: int, start: int, stop: int) -> None:
        for tick in range(start, stop):
            if speaker := int(self.timeline.talkers[tick - now, 0]):
                record(self.table, tick, speaker, NOBODY, _NO_EMBEDDING, 0.0)

    def _ratios(self, frames: np.ndarray, numbers: list[int]) -> np.ndarray:
        """Each cluster's mean log-likelihood ratio against the UBM."""
        baseline = self._ubm.mixture.log_likelihoods(frames).mean()
        models = [self._progress.clusters[number].model for number in numbers]
        return np.array([model.log_likelihoods(frames).mean() - baseline for model in models])

    def _guess_speaker(self) -> None:
        progress = self._progress
        if not progress.clusters:
            progress.guess = progress.guess or self._newcomer()
            return
        numbers = list(progress.clusters)
        ratios = self._ratios(self._frames[: progress.open_frames][-RECENT_FRAMES:], numbers)
        progress.guess = numbers[ratios.argmax()]
        progress.confidence = float(1 / np.exp(2 * (ratios - ratios.max())).sum())

    def _newcomer(self) -> int:
        return int(self.table.speakers[admit(self.table)]["number"])

    def _identify(self, frames: np.ndarray) -> int | None:
        """The trained speaker whom these frames match, who is then adapted to them."""
        clusters = self._progress.clusters
        numbers = [number for number, cluster in clusters.items() if cluster.trained]
        ratios = self._ratios(frames, numbers)
        if not numbers or ratios.max() <= self._settings.identify_threshold:
            return None
        cluster = clusters[numbers[ratios.argmax()]]
        assert cluster.trained and cluster.statistics
        cluster.statistics += cluster.model.statistics(frames)
        cluster.model = map_means(cluster.trained, cluster.statistics)
        return numbers[ratios.argmax()]

    def _pool(self, frames: np.ndarray) -> int:
        """Join the nearest cluster or start one. Ten seconds of speech turn a cluster into a speaker."""
        clusters = self._progress.clusters
        pool = {n: self._detector.distance(each.frames, frames) for n, each in clusters.items() if not each.trained}
        number = min(pool, key=pool.__getitem__, default=NOBODY)
        if number != NOBODY and pool[number] < self._settings.cluster_threshold:
            frames = np.concatenate([clusters[number].frames, frames])
        elif not clusters:
            number = self._progress.guess
        elif len(self.table.used_speakers()) >= self.table.counts[0]["limit"]:
            return list(clusters)[self._ratios(frames, list(clusters)).argmax()]
        else:
            number = self._newcomer()
        statistics = self._ubm.mixture.statistics(frames)
        model = adapt(self._settings.adaptation, self._ubm, frames, statistics, self._adaptation)
        cluster = Cluster(frames.copy(), model)
        if len(frames) * FRAME_SECONDS >= self._settings.new_speaker_seconds:
            known = self._identify(frames)
            if known and not self.are_known_apart(number, known):
                self.join(number, known)
                return known
            cluster = Cluster(frames[:0], model, model, model.statistics(frames))
        clusters[number] = cluster
        return number

    def _close_segment(self, length: int, now: int) -> None:
        frames = self._frames[:length]
        start, end = self._frame_ticks[0], self._frame_ticks[length - 1] + 1
        number = self._identify(frames) or self._pool(frames)
        segments = self.table.used_segments()
        middles = (segments["start"] + segments["end"]) // 2
        for index in range(*np.searchsorted(middles, [start, end])):
            reassign(self.table, index, number, self.timeline, now)
        left = self._progress.open_frames = self._progress.open_frames - length
        for buffer in (self._frames, self._frame_ticks):
            buffer[:left] = buffer[length : length + left]
        self._detector.restart()
