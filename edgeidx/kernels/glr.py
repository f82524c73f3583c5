"""Fu and Zhang's generalized likelihood ratio between two runs of frames. Each lane holds one frame."""

from typing import NamedTuple

import numpy as np

from edgeidx.kernels.jit import helper, kernel
from edgeidx.kernels.simd import WIDTH, aligned_zeros, dot, exp, load, log, maximum, padded, splat, store, total

VARIANCE_FLOOR = 1e-3


class GlrPlan(NamedTuple):
    """Settings and scratch space for `glr`."""

    iterations: int
    correlation: float
    columns: np.ndarray  # (features, frames)
    centred: np.ndarray  # (features, frames)
    weighted: np.ndarray  # (frames,)
    factor: np.ndarray  # (features, features) a Cholesky factor, with the reciprocals of its diagonal
    shares: np.ndarray  # (component, frames)
    densities: np.ndarray  # (component, frames) logarithms


def glr_plan(most_frames: int, features: int, iterations: int, correlation: float) -> GlrPlan:
    """`correlation` scales the covariances off the diagonal: 0 is diagonal and 1 is full."""
    size = padded(most_frames)
    tables = aligned_zeros(features, size), aligned_zeros(features, size), aligned_zeros(size)
    return GlrPlan(
        iterations,
        float(correlation),
        *tables,
        aligned_zeros(features, features),
        aligned_zeros(2, size),
        aligned_zeros(2, size),
    )


@helper
def _fit(plan: GlrPlan, shares: np.ndarray, densities: np.ndarray) -> float:
    """Fit a Gaussian to the frames by their shares, give every frame's log density, and return the mass."""
    size = len(shares)
    factor = plan.factor
    centred = plan.centred
    mass = 1e-6
    for at in range(0, size, WIDTH):
        mass += total(load(shares, at))
    log_scale = -0.5 * len(factor) * np.log(2 * np.pi)
    for i in range(len(factor)):
        mean = dot(shares, plan.columns[i]) / mass
        for at in range(0, size, WIDTH):
            deviation = load(plan.columns[i], at) - mean
            store(centred[i], at, deviation)
            store(plan.weighted, at, deviation * load(shares, at))
        for j in range(0 if plan.correlation else i, i + 1):
            covariance = dot(plan.weighted[:size], centred[j]) / mass
            rest = covariance + VARIANCE_FLOOR if i == j else covariance * plan.correlation
            for k in range(j if plan.correlation else 0):
                rest -= factor[i, k] * factor[j, k]
            factor[i, j] = 1 / np.sqrt(max(rest, VARIANCE_FLOOR)) if i == j else rest * factor[j, j]
        log_scale += np.log(factor[i, i])
    for at in range(0, size, WIDTH):
        distance = splat(0)
        for i in range(len(factor)):
            white = load(centred[i], at)
            for j in range(i if plan.correlation else 0):
                white -= load(centred[j], at) * factor[i, j]
            white *= factor[i, i]
            store(centred[i], at, white)
            distance += white * white
        store(densities, at, log_scale - 0.5 * distance)
    return mass


@kernel
def glr(frames: np.ndarray, split: int, plan: GlrPlan) -> float:
    """The paper's d for each frame: at most log 2, and higher when the sides are different voices.

    It sets a Gaussian for `frames[:split]` and one for the rest against a two-component mixture for
    both, which EM refines from those same Gaussians. Of (frames, columns), the plan's first features are used.
    """
    count = len(frames)
    size = -(-count // WIDTH) * WIDTH
    left, right = plan.shares[0][:size], plan.shares[1][:size]
    for t in range(size):
        left[t], right[t] = t < split, split <= t < count
        for feature in range(len(plan.columns)):
            plan.columns[feature, t] = frames[min(t, count - 1), feature]
    apart = together = 0.0
    for iteration in range(plan.iterations + 1):
        left_weight = np.log(_fit(plan, left, plan.densities[0]) / count)
        right_weight = np.log(_fit(plan, right, plan.densities[1]) / count)
        if iteration == 0:
            apart = dot(left, plan.densities[0]) + dot(right, plan.densities[1])
        likelihood = splat(0)
        for at in range(0, size, WIDTH):
            present = load(left, at) + load(right, at)
            first = load(plan.densities[0], at) + left_weight
            second = load(plan.densities[1], at) + right_weight
            top = maximum(first, second)
            first, second = exp(first - top), exp(second - top)
            likelihood += present * (top + log(first + second))
            store(left, at, present * first / (first + second))
            store(right, at, present * second / (first + second))
        together = total(likelihood)
    return (apart - together) / count
