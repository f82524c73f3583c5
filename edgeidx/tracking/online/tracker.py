"""The online tracker's buffers, and the order in which its kernels run."""

from collections.abc import Sequence

import numpy as np

from edgeidx.config import settings
from edgeidx.evidence.evidence import Evidence
from edgeidx.evidence.source import Spec
from edgeidx.kernels.hmm import new_hmm
from edgeidx.kernels.jit import steady
from edgeidx.kernels.simd import aligned_zeros
from edgeidx.models.constants import Constants
from edgeidx.timing import REACH_BLOCKS, STEP_SECONDS, STEP_TICKS
from edgeidx.tracking.online.decode import settle, track
from edgeidx.tracking.online.halving import LEAST_SECONDS, best_halving, spread
from edgeidx.tracking.online.recluster import EVERYTHING, RESEGMENT, ROUND, ROUND_WITHOUT_SPLIT, RUN_SEGMENTS, recluster
from edgeidx.tracking.online.window import new_window
from edgeidx.tracking.table import admit, find, reassign
from edgeidx.tracking.tracker import Tracker

# A longer window sees further ahead, but a newcomer is learnt only from blocks that have left it.
FEWEST_BLOCKS = 5


class OnlineTracker(Tracker):
    def __init__(self, sizes: settings.Tracker, specs: Sequence[Spec], constants: Constants) -> None:
        size = sum(spec.size for spec in specs)
        super().__init__(sizes, size, constants)
        blocks = min(max(round(sizes.latency_seconds / STEP_SECONDS), FEWEST_BLOCKS), REACH_BLOCKS)
        states = len(self.table.speakers)
        self.lag_ticks = (blocks - 1) * STEP_TICKS
        self._window = new_window(blocks, states, specs, constants)
        self._hmm = new_hmm(RUN_SEGMENTS, states)
        self._scratch = aligned_zeros(3, size)
        self._track, self._recluster_kernel = steady(track), steady(recluster)

    def _tables(self) -> dict[str, np.ndarray]:
        return super()._tables() | {f"window.{name}": table for name, table in self._window._asdict().items()}

    def _recluster(self, now: int, depth: int, first: int = 0) -> None:
        self._recluster_kernel(self.table, self._hmm, self._scratch, self.constants, self.timeline, now, depth, first)

    def step(self, evidence: Evidence, now: int, recluster: bool) -> None:
        state = self._window, self.table, self._hmm, self.constants, self.timeline
        suspected = self._track(evidence.activity, evidence.embeddings, evidence.blocks, evidence.clean, *state, now)
        if recluster:  # a split would take the number that the suspected newcomer is going by
            self._recluster(now, ROUND_WITHOUT_SPLIT if suspected else ROUND)

    def conclude(self, now: int) -> None:
        for block in range(1, len(self._window.blocks)):
            settle(self._window, block, self.table, self.timeline, now)
        self._recluster(now, EVERYTHING)

    def revise_since(self, tick: int, now: int) -> None:
        self._recluster(now, RESEGMENT, int(np.searchsorted(self.table.used_segments()["start"], tick)))

    def similarity(self, left: int, right: int) -> float:
        return -spread(*(self.table.centroids[find(self.table, number)] for number in (left, right)))

    def hold_count(self, least: int, most: int, now: int) -> None:
        """Segments are decided again at the right count. That can empty a speaker, so the count is mended twice."""
        if not least <= len(self._talkers()) <= most:
            self._merge_and_split(least, most, now)
            self.revise_since(0, now)
            self._merge_and_split(least, most, now)

    def _talkers(self) -> list[int]:
        """The speakers who have a turn."""
        segments = self.table.used_segments()
        talkers = np.union1d(segments["first"], segments["second"])
        return [number for number in self.numbers() if number in talkers or self._seconds(number) > LEAST_SECONDS]

    def _seconds(self, number: int) -> float:
        return float(self.table.speakers["seconds"][find(self.table, number)])

    def _merge_and_split(self, least: int, most: int, now: int) -> None:
        table = self.table
        super().hold_count(least, most, now)
        while len(self._talkers()) < least and len(self.numbers()) < table.counts["limit"][0]:
            halvings = filter(None, (best_halving(table, number) for number in self.numbers()))
            if not (best := max(halvings, key=lambda halving: halving.gain, default=None)):
                return
            newcomer = int(table.speakers["number"][admit(table)])
            for index in best.leaving.tolist():
                reassign(table, index, newcomer, self.timeline, now)
