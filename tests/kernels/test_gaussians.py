import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from edgeidx.kernels.glr import VARIANCE_FLOOR, glr, glr_plan
from edgeidx.kernels.gmm import project
from edgeidx.models.mixture import Mixture


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    frames = rng.normal(size=(1500, 26)) * rng.uniform(0.3, 3, 26) + rng.normal(size=(10, 26)).repeat(150, axis=0)
    fit = GaussianMixture(21, covariance_type="diag", random_state=0).fit(frames)
    return fit, Mixture(fit.weights_, fit.means_, fit.covariances_), np.pad(frames, ((0, 0), (0, 6))).astype("f4")


def test_likelihoods_match_scikit_learn(fitted):
    fit, mixture, frames = fitted
    np.testing.assert_allclose(mixture.log_likelihoods(frames), fit.score_samples(frames[:, :26]), rtol=1e-5)
    np.testing.assert_allclose(
        mixture.log_likelihoods(frames * 100), fit.score_samples(frames[:, :26] * 100), rtol=1e-4
    )


def test_statistics_match_scikit_learns_posteriors(fitted):
    fit, mixture, frames = fitted
    posteriors, found = fit.predict_proba(frames[:, :26]), mixture.statistics(frames)
    posteriors[posteriors <= 1e-3] = 0
    np.testing.assert_allclose(found.counts, posteriors.sum(axis=0), atol=0.01)
    np.testing.assert_allclose(found.sums, posteriors.T @ frames[:, :26], atol=0.02)
    np.testing.assert_allclose(found.squares, posteriors.T @ frames[:, :26] ** 2, rtol=1e-3)


def test_projection_matches_numpy():
    rng = np.random.default_rng(0)
    counts, sums, means = (rng.uniform(0.1, 2, shape).astype("f4") for shape in (9, (9, 16), (9, 11)))
    basis, out = rng.normal(size=(9, 11, 32)).astype("f4"), np.empty(32, "f4")
    project(counts, sums, means, basis, out)
    np.testing.assert_allclose(out, np.einsum("gf,gfk->k", sums[:, :11] - counts[:, None] * means, basis), atol=1e-4)


def reference_glr(frames, split, iterations, full):
    sides = frames[:split], frames[split:]
    covariances = [np.cov(side.T, bias=True) for side in sides]
    covariances = [
        (each if full else np.diag(np.diag(each))) + VARIANCE_FLOOR * np.eye(len(each)) for each in covariances
    ]
    gaussians = [multivariate_normal(side.mean(axis=0), each) for side, each in zip(sides, covariances, strict=True)]
    apart = sum(gaussian.logpdf(side).sum() for gaussian, side in zip(gaussians, sides, strict=True))
    weights = np.array([len(side) / len(frames) for side in sides])
    if iterations == 0:
        return apart / len(frames) - logsumexp([each.logpdf(frames) for each in gaussians], 0, weights[:, None]).mean()
    mixture = GaussianMixture(
        2,
        covariance_type="full" if full else "diag",
        max_iter=iterations,
        tol=0,
        reg_covar=VARIANCE_FLOOR,
        weights_init=weights,
        means_init=[gaussian.mean for gaussian in gaussians],
        precisions_init=[np.linalg.inv(each) if full else 1 / np.diag(each) for each in covariances],
    )
    return apart / len(frames) - mixture.fit(frames).score(frames)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("iterations", [0, 1, 5])
@pytest.mark.parametrize("shift", [0, 0.7])
def test_glr_matches_scikit_learns_em(shift, iterations, full):
    rng = np.random.default_rng(1)
    frames = (rng.normal(size=(333, 16)) @ (np.eye(16) + rng.normal(0, 0.2, (16, 16)))).astype("f4")
    frames[140:] += shift
    found = glr(frames, 140, glr_plan(400, 12, iterations, float(full)))
    assert found == pytest.approx(reference_glr(frames[:, :12].astype(float), 140, iterations, full), abs=2e-4)


def test_glr_of_wholly_separate_sides_is_log_two():
    frames = np.random.default_rng(0).normal(size=(200, 16)).astype("f4")
    frames[100:] += 50
    assert glr(frames, 100, glr_plan(200, 16, 3, 1)) == pytest.approx(np.log(2), abs=1e-4)
