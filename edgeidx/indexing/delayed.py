"""The default tracker: a delayed decision over short blocks, and second thoughts every second."""

import numpy as np

from edgeidx.config.settings import Config
from edgeidx.indexing.tracker import Tracker
from edgeidx.kernels import recluster
from edgeidx.kernels.evidence import Evidence
from edgeidx.kernels.hmm import new_chain
from edgeidx.kernels.jit import steady
from edgeidx.kernels.simd import aligned_zeros
from edgeidx.kernels.tracker import settle, track
from edgeidx.kernels.window import new_window
from edgeidx.models.model import Model
from edgeidx.timing import STEP_SECONDS, STEP_TICKS

# A longer window sees further ahead, but a newcomer is learnt only from blocks that have left it.
FEWEST_BLOCKS, MOST_BLOCKS = 5, 8


class DelayedTracker(Tracker):
    def __init__(self, config: Config, model: Model, evidence: Evidence, tuning: np.ndarray) -> None:
        super().__init__(config, evidence)
        blocks = min(max(round(config.tracker.latency_seconds / STEP_SECONDS), FEWEST_BLOCKS), MOST_BLOCKS)
        states, size = len(self.roster.speakers), len(evidence.vector)
        self.lag_ticks = (blocks - 1) * STEP_TICKS
        self._window = new_window(blocks, states, size, model.voice_network["output"].shape[1])
        self._chain, self._scratch = new_chain(recluster.RUN_SEGMENTS, states), aligned_zeros(3, size)
        self._tuning, self._track, self._reconsider = tuning, steady(track), steady(recluster.reconsider)

    def _tables(self, segments: int | None = None) -> list[np.ndarray]:
        window = self._window
        return [*super()._tables(segments), window.blocks, window.activity, window.vectors, window.running]

    def _think_again(self, now: int, depth: int) -> None:
        self._reconsider(self.roster, self._chain, self._scratch, self._tuning, self.timeline, now, depth)

    def step(self, now: int, reconsider: bool) -> None:
        state = self._window, self.roster, self._chain, self._tuning, self.timeline
        suspected = self._track(self._evidence, *state, now)
        if reconsider:  # a split would take the number that the suspected newcomer is going by
            self._think_again(now, recluster.ROUND_WITHOUT_SPLIT if suspected else recluster.ROUND)

    def conclude(self, now: int) -> None:
        for block in range(1, len(self._window.blocks)):
            settle(self._window, block, self.roster, self.timeline, now)
        self._think_again(now, recluster.EVERYTHING)
