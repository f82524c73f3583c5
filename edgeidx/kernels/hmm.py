"""Who speaks in each of a run of stretches, as a hidden Markov chain over the speakers."""

from typing import NamedTuple

import numpy as np

from edgeidx.kernels.jit import helper


class Chain(NamedTuple):
    scores: np.ndarray  # (stretches, speakers) log-likelihoods, which `infer` overwrites
    switches: np.ndarray  # the chance, before each stretch, that the speaker is drawn afresh from `prior`
    prior: np.ndarray
    belief: np.ndarray
    posteriors: np.ndarray


def new_chain(stretches: int, speakers: int) -> Chain:
    table = np.zeros((stretches, speakers))
    return Chain(table, np.zeros(stretches), np.zeros(speakers), np.zeros(speakers), table.copy())


@helper
def _normalize(values: np.ndarray) -> None:
    scale = 1 / values.sum()
    for index in range(len(values)):
        values[index] *= scale


@helper
def infer(chain: Chain, stretches: int, speakers: int, before: int) -> None:
    """The forward-backward algorithm. `before` spoke just before the run, or is negative if that is unknown."""
    prior, belief = chain.prior[:speakers], chain.belief[:speakers]
    _normalize(prior)
    for k in range(speakers):
        belief[k] = prior[k] if before < 0 else k == before
    for t in range(stretches):
        scores, switch = chain.scores[t, :speakers], chain.switches[t]
        top = scores[best(scores)]
        for k in range(speakers):
            scores[k] = np.exp(max(scores[k] - top, -40.0))
            belief[k] = scores[k] * ((1 - switch) * belief[k] + switch * prior[k])
        _normalize(belief)
        for k in range(speakers):
            chain.posteriors[t, k] = belief[k]
    belief[:] = 1
    for t in range(stretches - 1, -1, -1):
        afresh = 0.0
        for k in range(speakers):
            chain.posteriors[t, k] *= belief[k]
            belief[k] *= chain.scores[t, k]
            afresh += prior[k] * belief[k]
        _normalize(chain.posteriors[t, :speakers])
        for k in range(speakers):
            belief[k] = (1 - chain.switches[t]) * belief[k] + chain.switches[t] * afresh
        _normalize(belief)


@helper
def best(values: np.ndarray) -> int:
    top = 0
    for index in range(1, len(values)):
        if values[index] > values[top]:
            top = index
    return top
