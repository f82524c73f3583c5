"""What `Indexer` asks of a tracker."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from edgeidx.config.settings import Config
from edgeidx.kernels.evidence import Evidence
from edgeidx.kernels.roster import find, merge, new_roster
from edgeidx.kernels.timeline import Timeline
from edgeidx.voices.gallery import Gallery

# Longer than the longest latency.
TIMELINE_TICKS = 130


def refill(tables: Iterable[np.ndarray], saved: Iterable[np.ndarray]) -> None:
    """Copy saved rows back, into arrays that keep their size and alignment."""
    for table, rows in zip(tables, saved, strict=True):
        table[: len(rows)] = rows


class Tracker(ABC):
    """Keeps its opinion of the latest ticks in `timeline`, and writes those `lag_ticks` old into `roster`."""

    lag_ticks: int

    def __init__(self, config: Config, evidence: Evidence) -> None:
        self.roster = new_roster(config.tracker.max_speakers, config.tracker.memory_segments, len(evidence.vector))
        self.timeline = Timeline(np.zeros((TIMELINE_TICKS, 2), np.int64), np.zeros(TIMELINE_TICKS))
        self._evidence = evidence

    def expect(self, gallery: Gallery | None) -> None:
        """These enrolled people may be in the room."""
        self.roster = self.roster._replace(known=gallery.directions if gallery else self.roster.known[:0].copy())

    def join(self, absorbed: int, survivor: int) -> None:
        """These two speakers are known to be one person."""
        merge(self.roster, find(self.roster, absorbed), find(self.roster, survivor), self.timeline)
        self.roster.speakers["joined"][find(self.roster, survivor)] = 1

    def _tables(self, segments: int | None = None) -> list[np.ndarray]:
        roster = self.roster
        speakers = [roster.counts, roster.speakers, roster.voices, roster.merges]
        return [*speakers, roster.segments[:segments], roster.vectors[:segments], *self.timeline]

    def state(self) -> dict[str, Any]:
        return {"tables": self._tables(self.roster.counts[0]["segments"])}

    def restore(self, state: dict[str, Any]) -> None:
        """From a tracker with the same settings."""
        refill(self._tables(), state["tables"])

    @abstractmethod
    def step(self, now: int, reconsider: bool) -> None:
        """Take the evidence of the block that ends at tick `now`. `reconsider` is true once a second."""

    @abstractmethod
    def conclude(self, now: int) -> None:
        """The meeting is over: settle every tick, and give the index its last revision."""
