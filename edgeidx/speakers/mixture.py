"""A Gaussian mixture, and the statistics of speech under it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeidx.kernels.gmm import accumulate, pack_mixture, score_frames
from edgeidx.kernels.lanes import padded

# Enough frames to keep the kernel busy, and few enough for their posteriors to stay in cache.
_BATCH = 120


@dataclass(frozen=True)
class Statistics:
    """For each Gaussian: how many frames it took, their sum, and the sum of their squares."""

    counts: np.ndarray
    sums: np.ndarray
    squares: np.ndarray

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(self.counts + other.counts, self.sums + other.sums, self.squares + other.squares)


@dataclass(frozen=True)
class Mixture:
    """Diagonal Gaussians. Frames given to it are float32, with columns padded to a multiple of 16."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @cached_property
    def packed(self) -> np.ndarray:
        return pack_mixture(self.weights, self.means, self.variances)

    def _score(self, frames: np.ndarray, totals: tuple[np.ndarray, np.ndarray] | None) -> np.ndarray:
        likelihoods = np.empty(len(frames), np.float32)
        powers = np.empty((_BATCH, 2 * frames.shape[1]), np.float32)
        posteriors = np.empty((_BATCH, padded(len(self.weights))), np.float32)
        for first in range(0, len(frames), _BATCH):
            batch = frames[first : first + _BATCH]
            score_frames(batch, self.packed, powers, posteriors, likelihoods[first:])
            if totals:
                accumulate(powers[: len(batch)], posteriors, *totals)
        return likelihoods

    def log_likelihoods(self, frames: np.ndarray) -> np.ndarray:
        return self._score(frames, None)

    def statistics(self, frames: np.ndarray) -> Statistics:
        (count, size), columns = self.means.shape, frames.shape[1]
        counts, sums = np.zeros(padded(count), np.float32), np.zeros((padded(count), 2 * columns), np.float32)
        self._score(frames, (counts, sums))
        return Statistics(counts[:count], sums[:count, :size], sums[:count, columns : columns + size])

    def with_means(self, means: np.ndarray) -> "Mixture":
        return Mixture(self.weights, means, self.variances)
