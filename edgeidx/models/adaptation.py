"""Ways to turn the UBM into one speaker's, from little speech."""

import numpy as np

from edgeidx.config.settings import Adaptation, Method
from edgeidx.models.mixture import Mixture, Statistics
from edgeidx.models.ubm import Partition, Ubm
from edgeidx.timing import FRAME_SECONDS

# How many frames a Gaussian's old parameters are worth against new ones.
RELEVANCE = 8.0
MLED_ITERATIONS = 2
MLLR_PRIOR_FRAMES = 200.0
PLAIN_GAUSSIANS = 32


def map_means(prior: Mixture, statistics: Statistics, relevance: float = RELEVANCE) -> Mixture:
    """Maximum a posteriori: each mean moves towards its own frames, the further the more it has."""
    return prior.with_means((statistics.sums + relevance * prior.means) / (statistics.counts + relevance)[:, None])


def em_step(mixture: Mixture, statistics: Statistics) -> Mixture:
    """Correct the weights and variances. They keep a prior, as most Gaussians see only a few frames."""
    counts, weight = statistics.counts[:, None], 4 * RELEVANCE
    scatter = statistics.squares - 2 * statistics.sums * mixture.means + counts * mixture.means**2
    weights = statistics.counts + weight * len(counts) * mixture.weights
    return Mixture(weights / weights.sum(), mixture.means, (scatter + weight * mixture.variances) / (counts + weight))


def finest_partition(ubm: Ubm, statistics: Statistics, class_frames: float) -> Partition:
    """The finest one in which every class has this many frames, or else the one with a single class."""
    enough = [each for each in ubm.partitions if np.bincount(each.classes, statistics.counts).min() >= class_frames]
    return enough[-1] if enough else ubm.partitions[0]


def mled(mixture: Mixture, partition: Partition, statistics: Statistics, prior_weight: float) -> Mixture:
    """Solve each class's maximum-likelihood eigen-decomposition for the mean voice's and the eigenvoices' weights.

    `prior_weight` pulls the weights towards the average speaker's. The paper has none.
    """
    deviations, means = np.sqrt(mixture.variances), np.empty_like(mixture.means)
    voices = np.concatenate([(mixture.means / deviations)[:, :, None], partition.eigenvoices], axis=2)
    size = voices.shape[2]
    prior = (prior_weight + 1e-6) * np.eye(size)
    for members in partition.members:
        basis = voices[members].reshape(-1, size)
        counts = np.repeat(statistics.counts[members], mixture.means.shape[1])
        observed = (statistics.sums[members] / deviations[members]).ravel()
        weights = np.linalg.solve(basis.T * counts @ basis + prior, observed @ basis + prior[0])
        means[members] = voices[members] @ weights * deviations[members]
    return mixture.with_means(means)


def rc_mes(ubm: Ubm, frames: np.ndarray, statistics: Statistics, settings: Adaptation) -> Mixture:
    """Fu and Zhang's speaker model: eigenvoices within each regression class, then one EM step."""
    partition = finest_partition(ubm, statistics, settings.class_seconds / FRAME_SECONDS)
    for _ in range(MLED_ITERATIONS):
        speaker = mled(ubm.mixture, partition, statistics, settings.prior_weight)
        statistics = speaker.statistics(frames)
    return em_step(speaker, statistics)


def mllr(mixture: Mixture, statistics: Statistics) -> Mixture:
    """One linear transform for all the means, with a prior of a few seconds' weight on the identity."""
    extended = np.hstack([mixture.means, np.ones((len(mixture.means), 1))])
    prior = MLLR_PRIOR_FRAMES * mixture.weights[:, None]
    occupancy = (statistics.counts[:, None] + prior) / mixture.variances
    targets = (statistics.sums + prior * mixture.means) / mixture.variances
    rows = np.linalg.solve(occupancy.T[:, None, :] * extended.T @ extended, (targets.T @ extended)[:, :, None])
    return mixture.with_means(extended @ rows[:, :, 0].T)


def plain_gmm(frames: np.ndarray, features: int) -> Mixture:
    """A small mixture fitted by EM to the speaker's frames alone, as a baseline."""
    spread = frames[:, :features].var(axis=0)
    means = frames[np.linspace(0, len(frames) - 1, PLAIN_GAUSSIANS).astype(int), :features]
    mixture = Mixture(np.full(PLAIN_GAUSSIANS, 1 / PLAIN_GAUSSIANS), means, np.tile(spread, (PLAIN_GAUSSIANS, 1)))
    for _ in range(10):
        found = mixture.statistics(frames)
        counts = found.counts[:, None] + 1e-3
        variances = np.maximum(found.squares / counts - (found.sums / counts) ** 2, spread / 10)
        mixture = Mixture(counts[:, 0] / counts.sum(), found.sums / counts, variances)
    return mixture


def adapt(method: Method, ubm: Ubm, frames: np.ndarray, statistics: Statistics, settings: Adaptation) -> Mixture:
    """A speaker's model by any method. `statistics` are those of `frames` (frames, columns) under the UBM."""
    mixture = ubm.mixture
    match method:
        case "map":
            return map_means(mixture, statistics)
        case "mllr":
            return mllr(mixture, statistics)
        case "mllr-map":
            return map_means(mllr(mixture, statistics), statistics)
        case "eigenvoices":
            return mled(mixture, ubm.partitions[0], statistics, settings.prior_weight)
        case "rc-mes":
            return rc_mes(ubm, frames, statistics, settings)
        case "gmm":
            return plain_gmm(frames, mixture.means.shape[1])
