"""A Gaussian mixture, and the statistics of speech under it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeidx.kernels.gmm import accumulate, pack_mixture, score_frames
from edgeidx.kernels.simd import WIDTH, aligned_zeros, padded

# Enough frames to keep the kernel busy, and few enough for their posteriors to stay in cache.
_BATCH = 120


def score(packed: np.ndarray, frames: np.ndarray, totals: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
    """(frames,) log-likelihoods of (frames, columns) under a packed mixture. Counts and sums are added to `totals`."""
    likelihoods = np.empty(len(frames), np.float32)
    powers = aligned_zeros(_BATCH, 2 * frames.shape[1])
    posteriors = aligned_zeros(_BATCH, len(packed) * WIDTH)
    for first in range(0, len(frames), _BATCH):
        batch = frames[first : first + _BATCH]
        score_frames(batch, packed, powers, posteriors, likelihoods[first:])
        if totals:
            accumulate(powers[: len(batch)], posteriors, *totals)
    return likelihoods


@dataclass(frozen=True)
class Statistics:
    """For each Gaussian: how many frames it took, their sum, and the sum of their squares."""

    counts: np.ndarray  # (Gaussians,)
    sums: np.ndarray  # (Gaussians, features)
    squares: np.ndarray  # (Gaussians, features)

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(self.counts + other.counts, self.sums + other.sums, self.squares + other.squares)


@dataclass(frozen=True)
class Mixture:
    """Diagonal Gaussians. Frames are (frames, columns) of float32, with the features padded to a multiple of 16."""

    weights: np.ndarray  # (Gaussians,)
    means: np.ndarray  # (Gaussians, features)
    variances: np.ndarray  # (Gaussians, features)

    @cached_property
    def packed(self) -> np.ndarray:
        return pack_mixture(self.weights, self.means, self.variances)

    def log_likelihoods(self, frames: np.ndarray) -> np.ndarray:
        return score(self.packed, frames)

    def statistics(self, frames: np.ndarray) -> Statistics:
        (count, size), columns = self.means.shape, frames.shape[1]
        counts = np.zeros(padded(count), np.float32)
        sums = np.zeros((padded(count), 2 * columns), np.float32)
        score(self.packed, frames, (counts, sums))
        return Statistics(counts[:count], sums[:count, :size], sums[:count, columns : columns + size])

    def with_means(self, means: np.ndarray) -> "Mixture":
        return Mixture(self.weights, means, self.variances)
