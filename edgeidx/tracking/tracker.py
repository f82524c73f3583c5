"""What a meeting asks of a tracker."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from edgeidx.config import settings
from edgeidx.evidence.evidence import Evidence
from edgeidx.kernels.tables import Tables, refill
from edgeidx.models.constants import Constants
from edgeidx.tracking.table import admit, find, merge, new_table
from edgeidx.tracking.timeline import NOBODY, new_timeline
from edgeidx.tracking.unmerge import Absorbed, remember, unmerge


class TrackerState(NamedTuple):
    tables: Tables
    own: object = None  # whatever else this kind of tracker keeps


class Tracker(ABC):
    """Keeps its opinion of the latest ticks in `timeline`, and writes those `lag_ticks` old into `table`.

    It knows speakers by numbers, which are never used twice.
    """

    lag_ticks: int

    def __init__(self, sizes: settings.Tracker, embedding_size: int, constants: Constants) -> None:
        self.table = new_table(sizes.max_speakers, sizes.memory_segments, embedding_size)
        self.timeline = new_timeline()
        self.constants = constants.packed()

    @abstractmethod
    def step(self, evidence: Evidence, now: int, recluster: bool) -> None:
        """Take the block that ends at tick `now`. `recluster` is true once a second."""

    @abstractmethod
    def conclude(self, now: int) -> None:
        """The meeting is over: settle every tick, and give the index its last revision."""

    @abstractmethod
    def similarity(self, left: int, right: int) -> float:
        """How alike two speakers sound, on a scale of the tracker's own."""

    def numbers(self) -> list[int]:
        """The speakers, from the one with the most speech to the one with the least."""
        speakers = self.table.used_speakers()
        return speakers["number"][np.argsort(-speakers["seconds"], kind="stable")].tolist()

    def expect(self, known: np.ndarray | None) -> None:
        """These enrolled people may be in the room: (people, size) unit embeddings of the evidence's first part."""
        self.table = self.table._replace(known=self.table.known[:0].copy() if known is None else known)

    def limit(self, speakers: int) -> None:
        """Add no speaker beyond so many."""
        self.table.counts["limit"] = speakers

    def confirm(self, number: int) -> None:
        """A newcomer is shown live before any of their speech has settled. Make them a speaker now."""
        if number == self.table.speakers["number"][len(self.table.used_speakers())]:
            admit(self.table)

    def identify(self, people: Mapping[int, str]) -> None:
        """Say who these speakers are. Two who are one person are joined, and two who differ are never merged."""
        holders = dict[str, int]()
        for number in self.numbers():
            holder = holders.setdefault(people[number], number) if number in people else NOBODY
            self.table.speakers["person"][find(self.table, number)] = holder
            if holder not in (NOBODY, number):
                self.join(number, holder)

    def are_known_apart(self, left: int, right: int) -> bool:
        first, second = (self.table.speakers["person"][find(self.table, number)] for number in (left, right))
        return bool(first and second and first != second)

    def closest_pair(self) -> tuple[int, int] | None:
        """Of those who may be one person. The first has less speech."""
        pairs = [pair for pair in itertools.combinations(self.numbers(), 2) if not self.are_known_apart(*pair)]
        return max(pairs, key=lambda pair: self.similarity(*pair))[::-1] if pairs else None

    def hold_count(self, least: int, most: int, now: int) -> None:
        """After `conclude`: have from `least` to `most` speakers, as far as this tracker and the speech allow."""
        while len(self.numbers()) > most and (pair := self.closest_pair()):
            self.join(*pair)

    def join(self, absorbed: int, survivor: int) -> Absorbed:
        """These two speakers are known to be one person. Returns what `part` needs."""
        before = remember(self.table, absorbed, survivor)
        merge(self.table, find(self.table, absorbed), find(self.table, survivor), self.timeline)
        self.table.speakers["joined"][find(self.table, survivor)] = 1
        return before

    def part(self, before: Absorbed, survivor: int, now: int) -> None:
        """Take a `join` back. `survivor` is the number that the surviving speaker goes by now."""
        unmerge(self.table, before, survivor, self.timeline, now)

    def revise_since(self, tick: int, now: int) -> None:  # noqa: B027 (the paper never revises)
        """Decide the segments from this tick on again, as the speakers have changed."""

    def take_merges(self) -> list[list[int]]:
        """The absorbed and the surviving number of each merge since the last call."""
        counts = self.table.counts["merges"]
        merges = self.table.merges[: counts[0]].tolist()
        counts[0] = 0
        return merges

    def _tables(self) -> dict[str, np.ndarray]:
        tables = self.table._asdict() | self.timeline._asdict()
        del tables["known"]
        return tables

    def state(self) -> TrackerState:
        used = len(self.table.used_segments())
        table = self.table
        return TrackerState(self._tables() | {"segments": table.segments[:used], "embeddings": table.embeddings[:used]})

    def restore(self, state: TrackerState) -> None:
        """From a tracker with the same settings."""
        refill(self._tables(), state.tables)
