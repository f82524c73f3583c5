"""The input's level and clipping, for `status`."""

import time

import numpy as np

from edgeidx.audio.convert import Block
from edgeidx.audio.levels import clipped_samples, decibels, power_of

# A reading covers at least this long, however often it is asked for.
LEAST_SECONDS = 0.9
# Blocks are measured several at a time, as the first after a sleep costs as much as ten.
MOST_WAITING = 12


class Meter:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        # Each holds energy and its samples, then clipped samples and theirs.
        self._earlier = np.zeros(4)
        self._recent = np.zeros(4)
        self._since = time.monotonic()
        self._waiting: list[Block] = []

    def add(self, block: Block) -> None:
        self._waiting.append(block)
        if len(self._waiting) == MOST_WAITING:
            self._measure()

    def _measure(self) -> None:
        if self._waiting:
            samples = np.concatenate([block.samples for block in self._waiting])
            clipped = sum(clipped_samples(block.heard) for block in self._waiting)
            raw = sum(block.heard.size for block in self._waiting)
            self._recent += power_of(samples) * len(samples), len(samples), clipped, raw
            self._waiting.clear()

    def read(self) -> tuple[float, float]:
        """The level in dB, and the share of samples that clip."""
        self._measure()
        totals = self._earlier + self._recent
        if time.monotonic() - self._since >= LEAST_SECONDS:
            totals = self._recent
            self._earlier = totals
            self._recent = np.zeros(4)
            self._since = time.monotonic()
        return decibels(totals[0] / max(totals[1], 1)), float(totals[2] / max(totals[3], 1))
