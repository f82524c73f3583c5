import itertools

import numba
import numpy as np

from edgeidx.kernels.hmm import infer, new_hmm


def test_posteriors_match_a_sum_over_every_path():
    rng, hmm = np.random.default_rng(0), new_hmm(6, 4)
    scores, switches, prior = rng.normal(0, 2, (5, 3)), rng.uniform(0, 0.5, 5), np.array([0.2, 0.3, 0.5])
    hmm.scores[:5, :3], hmm.switches[:5], hmm.prior[:3] = scores, switches, 7 * prior
    numba.njit(lambda hmm: infer(hmm, 5, 3, 1))(hmm)

    expected = np.zeros((5, 3))
    for path in itertools.product(range(3), repeat=5):
        stays = np.diff([1, *path]) == 0
        expected[range(5), path] += np.prod(
            np.exp(scores[range(5), path]) * (switches * prior[list(path)] + (1 - switches) * stays)
        )
    np.testing.assert_allclose(hmm.posteriors[:5, :3], expected / expected.sum(axis=1, keepdims=True))
