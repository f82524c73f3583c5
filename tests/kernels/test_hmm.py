import itertools

import numba
import numpy as np

from edgeidx.kernels.hmm import infer, new_chain


def test_posteriors_match_a_sum_over_every_path():
    rng, chain = np.random.default_rng(0), new_chain(6, 4)
    scores, switches, prior = rng.normal(0, 2, (5, 3)), rng.uniform(0, 0.5, 5), np.array([0.2, 0.3, 0.5])
    chain.scores[:5, :3], chain.switches[:5], chain.prior[:3] = scores, switches, 7 * prior
    numba.njit(lambda chain: infer(chain, 5, 3, 1))(chain)

    expected = np.zeros((5, 3))
    for path in itertools.product(range(3), repeat=5):
        stays = np.diff([1, *path]) == 0
        expected[range(5), path] += np.prod(
            np.exp(scores[range(5), path]) * (switches * prior[list(path)] + (1 - switches) * stays)
        )
    np.testing.assert_allclose(chain.posteriors[:5, :3], expected / expected.sum(axis=1, keepdims=True))
