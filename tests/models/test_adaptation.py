import numpy as np
import pytest

from edgeidx.config.settings import Adaptation
from edgeidx.models.adaptation import finest_partition, map_means, mled, mllr, rc_mes
from edgeidx.models.mixture import Statistics


def sample(mixture, count, rng):
    chosen = rng.choice(len(mixture.weights), count, p=mixture.weights)
    frames = rng.normal(mixture.means[chosen], np.sqrt(mixture.variances[chosen]))
    return np.pad(frames, ((0, 0), (0, -frames.shape[1] % 16))).astype("f4")


def in_eigenspace(background, partition, rng):
    weights = rng.normal(size=(partition.classes.max() + 1, partition.eigenvoices.shape[2]))
    offsets = np.einsum("gfk,gk->gf", partition.eigenvoices, weights[partition.classes])
    return background.mixture.with_means(background.mixture.means + offsets * np.sqrt(background.mixture.variances))


def exact_statistics(mixture, frames):
    counts = mixture.weights * frames
    return Statistics(counts, counts[:, None] * mixture.means, counts[:, None] * (mixture.variances + mixture.means**2))


def test_mled_recovers_a_voice_from_each_partitions_eigenspace(model):
    background = model.ubm
    for partition in background.partitions:
        speaker = in_eigenspace(background, partition, np.random.default_rng(0))
        found = mled(background.mixture, partition, exact_statistics(speaker, 1000), prior_weight=0)
        np.testing.assert_allclose(found.means, speaker.means, atol=1e-3)


def test_more_speech_chooses_a_finer_partition(model):
    background = model.ubm
    chosen = [finest_partition(background, exact_statistics(background.mixture, n), 50) for n in (10, 1000, 10**5)]
    classes = [len(partition.members) for partition in chosen]
    assert classes[0] == 1 < classes[1] < classes[2] == 8


def test_map_moves_half_way_when_the_data_weighs_as_much_as_the_prior(model):
    prior = model.ubm.mixture
    counts = np.full(len(prior.weights), 8.0)
    found = map_means(prior, Statistics(counts, counts[:, None] * (prior.means + 2), prior.means), relevance=8)
    np.testing.assert_allclose(found.means, prior.means + 1)


def test_rc_mes_learns_more_from_three_seconds_than_map(model):
    background, rng = model.ubm, np.random.default_rng(0)
    speaker = in_eigenspace(background, background.partitions[0], rng)
    heard, unheard = sample(speaker, 300, rng), sample(speaker, 3000, rng)
    adapted = rc_mes(background, heard, background.mixture.statistics(heard), Adaptation())
    by_map = map_means(background.mixture, background.mixture.statistics(heard))
    fits = [each.log_likelihoods(unheard).mean() for each in (background.mixture, by_map, adapted, speaker)]
    assert fits == sorted(fits)
    assert adapted.weights.sum() == pytest.approx(1)
    assert not np.allclose(adapted.variances, background.mixture.variances)


def test_mllr_recovers_a_linear_transform_of_the_means(model):
    mixture, rng = model.ubm.mixture, np.random.default_rng(0)
    size = mixture.means.shape[1]
    speaker = mixture.with_means(
        mixture.means @ (np.eye(size) + rng.normal(0, 0.1, (size, size))) + rng.normal(size=size)
    )
    np.testing.assert_allclose(mllr(mixture, exact_statistics(speaker, 10**8)).means, speaker.means, atol=1e-3)
