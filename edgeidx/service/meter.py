"""The input's level and clipping, for `status`."""

import time

import numpy as np

from edgeidx.audio.convert import Block
from edgeidx.audio.levels import clipped_samples, decibels, power_of

# A reading covers at least this long, however often it is asked for.
LEAST_SECONDS = 0.9


class Meter:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        # Each holds energy and its samples, then clipped samples and theirs.
        self._earlier, self._recent, self._since = np.zeros(4), [0.0] * 4, time.monotonic()

    def add(self, block: Block) -> None:
        count = len(block.samples)
        fresh = power_of(block.samples) * count, count, clipped_samples(block.heard), block.heard.size
        self._recent = [old + new for old, new in zip(self._recent, fresh, strict=True)]

    def read(self) -> tuple[float, float]:
        """The level in dB, and the share of samples that clip."""
        totals = self._earlier + self._recent
        if time.monotonic() - self._since >= LEAST_SECONDS:
            totals = np.array(self._recent)
            self._earlier, self._recent, self._since = totals, [0.0] * 4, time.monotonic()
        return decibels(totals[0] / max(totals[1], 1)), float(totals[2] / max(totals[3], 1))
