import numpy as np
import pytest

from edgeidx.voices import mce


def problem(speakers=5, gaussians=3, features=2):
    """Speakers who overlap, and models that start from noisy guesses at them."""
    rng = np.random.default_rng(0)
    truth, samples = rng.normal(size=(speakers, gaussians, features)), []
    for own in truth:
        counts = rng.dirichlet(np.ones(gaussians), 40)
        samples.append(
            mce.Samples(counts, (counts[:, :, None] * rng.normal(own, 0.7, (40, *own.shape))).reshape(40, -1))
        )
    return rng.normal(truth, 0.8), samples


def scores(own, means):
    return np.array([own.sums @ each.ravel() - own.counts @ (each**2).sum(axis=1) / 2 for each in means]).T


def errors(means, samples):
    return sum((scores(own, means).argmax(axis=1) != index).sum() for index, own in enumerate(samples))


@pytest.mark.parametrize(("loss", "rivals"), [(mce.pooled_loss, 4), (mce.pairwise_loss, 2)])
def test_gradients_match_finite_differences(loss, rivals):
    means, samples = problem()
    candidates = mce.closest_rivals(means, samples, rivals)
    gradient, expected = mce.loss_and_gradient(means, samples, candidates, loss)[1], np.zeros_like(means)
    for index in np.ndindex(means.shape):
        nudge = np.zeros_like(means)
        nudge[index] = 1e-6
        up, down = (mce.loss_and_gradient(means + each, samples, candidates, loss)[0] for each in (nudge, -nudge))
        expected[index] = (up - down) / 2e-6
    np.testing.assert_allclose(gradient, expected, atol=1e-7)


def test_the_losses_are_the_papers():
    def smooth(measure):
        return 1 / (1 + np.exp(-mce.STEEPNESS * (measure + 0.1)))

    given = np.array([[1.0, 0.5, 2.0]])
    assert mce.pooled_loss(given)[0] == pytest.approx(smooth(np.log((np.exp(0.5) + np.exp(2)) / 2) - 1))
    assert mce.pairwise_loss(given)[0] == pytest.approx(smooth(-0.5) + smooth(1))


def test_rivals_are_those_who_score_highest():
    means, samples = problem()
    for index, chosen in enumerate(mce.closest_rivals(means, samples, 2)):
        ranked = [other for other in np.argsort(-scores(samples[index], means).mean(axis=0)) if other != index]
        assert chosen.tolist() == [index, *ranked[:2]]


@pytest.mark.parametrize("rivals", [None, 2, 99])
def test_training_removes_errors(rivals):
    means, samples = problem()
    assert errors(mce.refine(means, samples, rivals, step=1), samples) < 0.85 * errors(means, samples)
