"""Scoring frames under a mixture of diagonal Gaussians, and the statistics that adaptation needs."""

import numpy as np

from edgeidx.kernels.dense import add_scaled, affine, pack
from edgeidx.kernels.jit import kernel
from edgeidx.kernels.simd import WIDTH, exp, largest, load, maximum, padded, splat, store, total

# A frame belongs to a handful of Gaussians. Passing over the rest makes statistics ten times cheaper.
NEGLIGIBLE = 1e-3


def pack_mixture(weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Each Gaussian's weighted log density is an affine map of a frame and its square."""
    count, size = means.shape
    matrix = np.zeros((2, padded(size), padded(count)))
    matrix[0, :size, :count] = (means / variances).T
    matrix[1, :size, :count] = -0.5 / variances.T
    bias = np.full(padded(count), -1e30)
    bias[:count] = np.log(weights) - 0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
    return pack(matrix.reshape(-1, padded(count)), bias)


@kernel
def score_frames(
    frames: np.ndarray, mixture: np.ndarray, powers: np.ndarray, posteriors: np.ndarray, likelihoods: np.ndarray
) -> None:
    """Fill `posteriors` (frames, Gaussians) and the log `likelihoods` (frames).

    Columns are padded to a multiple of 16. `powers` (frames, twice the columns) receives each frame and its square.
    """
    size, count = frames.shape[1], posteriors.shape[1]
    for t in range(len(frames)):
        for at in range(0, size, WIDTH):
            values = load(frames[t], at)
            store(powers[t], at, values)
            store(powers[t], size + at, values * values)
    affine(powers, 1, mixture, -np.inf, posteriors[: len(frames)])
    for t in range(len(frames)):
        row = posteriors[t]
        best = splat(-np.inf)
        mass = splat(0)
        for at in range(0, count, WIDTH):
            best = maximum(best, load(row, at))
        top = largest(best)
        for at in range(0, count, WIDTH):
            density = exp(load(row, at) - top)
            store(row, at, density)
            mass += density
        likelihoods[t] = top + np.log(total(mass))
        scale = 1 / total(mass)
        for at in range(0, count, WIDTH):
            store(row, at, load(row, at) * scale)


@kernel
def accumulate(values: np.ndarray, posteriors: np.ndarray, counts: np.ndarray, sums: np.ndarray) -> None:
    """Add each row of `values` to `sums` (Gaussians, columns), shared out by its posteriors."""
    for t in range(len(values)):
        row = posteriors[t]
        for at in range(0, len(row), WIDTH):
            if largest(load(row, at)) > NEGLIGIBLE:
                for gaussian in range(at, at + WIDTH):
                    if row[gaussian] > NEGLIGIBLE:
                        counts[gaussian] += row[gaussian]
                        add_scaled(sums[gaussian], values[t], row[gaussian])


@kernel
def project(counts: np.ndarray, sums: np.ndarray, means: np.ndarray, basis: np.ndarray, out: np.ndarray) -> None:
    """How far the statistics lie from `means`, along `basis` (Gaussians, features, directions).

    This is the right-hand side of the eigenvoice equations, so the results for two stretches add up.
    """
    for at in range(0, len(out), WIDTH):
        distance = splat(0)
        for gaussian in range(len(means)):
            if counts[gaussian] > 0.05:
                part, directions = splat(0), basis[gaussian]
                for feature in range(means.shape[1]):
                    offset = sums[gaussian, feature] - counts[gaussian] * means[gaussian, feature]
                    part += load(directions[feature], at) * offset
                distance += part
        store(out, at, distance)
