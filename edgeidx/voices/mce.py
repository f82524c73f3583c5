"""Minimum classification error training of speakers' means, plain and as Lv and Li improved it.

A sample is its statistics under the background model, for each frame and in units of the standard
deviations. With the alignment held fixed, its score under means `m` is `sums @ m - counts @ m**2 / 2`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

# The paper's eta, alpha and xi. It does not give the last.
SOFTNESS, OFFSET, STEEPNESS = 1.0, 0.1, 1.0
ITERATIONS, STEP = 20, 10.0

# Takes scores (samples, candidates) with the true speaker first, and gives the summed loss and its derivatives.
Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Samples(NamedTuple):
    """One speaker's, a row each."""

    counts: np.ndarray  # (samples, Gaussians)
    sums: np.ndarray  # (samples, Gaussians times features)


def _smooth_errors(measures: np.ndarray) -> tuple[float, np.ndarray]:
    errors = 0.5 + 0.5 * np.tanh(STEEPNESS * (measures + OFFSET) / 2)
    return float(errors.sum()), STEEPNESS * errors * (1 - errors)


def pooled_loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
    """MCE: one measure for each sample, the true speaker against a soft maximum of all the others."""
    top = scores[:, 1:].max(axis=1, keepdims=True)
    shares = np.exp(SOFTNESS * (scores[:, 1:] - top))
    loss, slopes = _smooth_errors(top + np.log(shares.mean(axis=1, keepdims=True)) / SOFTNESS - scores[:, :1])
    return loss, np.hstack([-slopes, slopes * shares / shares.sum(axis=1, keepdims=True)])


def pairwise_loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
    """Improved MCE: one measure for each rival."""
    loss, slopes = _smooth_errors(scores[:, 1:] - scores[:, :1])
    return loss, np.hstack([-slopes.sum(axis=1, keepdims=True), slopes])


def _halved_squares(means: np.ndarray) -> np.ndarray:
    return np.einsum("sgf,sgf->sg", means, means) / 2


def _scores(samples: Samples, means: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return samples.sums @ means.reshape(len(means), -1).T - samples.counts @ squares.T


def loss_and_gradient(
    means: np.ndarray, samples: Sequence[Samples], candidates: Sequence[np.ndarray], loss: Loss
) -> tuple[float, np.ndarray]:
    """The sum over speakers of their samples' mean loss. `means` is (speakers, Gaussians, features)."""
    squares, total = _halved_squares(means), 0.0
    pull = np.zeros_like(means).reshape(len(means), -1)
    weight = np.zeros_like(squares)
    for own, chosen in zip(samples, candidates, strict=True):
        summed, slopes = loss(_scores(own, means[chosen], squares[chosen]))
        total += summed / len(slopes)
        pull[chosen] += slopes.T / len(slopes) @ own.sums
        weight[chosen] += slopes.T / len(slopes) @ own.counts
    return total, pull.reshape(means.shape) - weight[:, :, None] * means


def closest_rivals(means: np.ndarray, samples: Sequence[Samples], rivals: int) -> list[np.ndarray]:
    """For each speaker: their own index, then those of the others whose models score their speech highest."""
    averages = Samples(*(np.array([part.mean(axis=0) for part in parts]) for parts in zip(*samples, strict=True)))
    scores = _scores(averages, means, _halved_squares(means))
    np.fill_diagonal(scores, np.inf)
    return list(np.argsort(-scores, axis=1)[:, : 1 + rivals])


def refine(means: np.ndarray, samples: Sequence[Samples], rivals: int | None, step: float = STEP) -> np.ndarray:
    """Gradient descent: improved MCE against so many `rivals`, or with None, MCE against everyone."""
    if len(means) < 2:
        return means
    candidates = closest_rivals(means, samples, rivals or len(means))
    # The pairwise loss is a sum over rivals, where the pooled one is an average.
    loss, step = (pairwise_loss, step / (len(candidates[0]) - 1)) if rivals else (pooled_loss, step)
    for _ in range(ITERATIONS):
        means = means - step * loss_and_gradient(means, samples, candidates, loss)[1]
    return means
