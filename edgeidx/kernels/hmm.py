"""A hidden Markov model (HMM) whose state is who speaks, over a run of stretches."""

from typing import NamedTuple

import numpy as np

from edgeidx.kernels.jit import helper


class Hmm(NamedTuple):
    scores: np.ndarray  # (stretches, speakers) log-likelihoods, which `infer` overwrites
    switches: np.ndarray  # (stretches,) the chance, before each stretch, that the speaker is drawn afresh from `prior`
    prior: np.ndarray  # (speakers,) in any scale
    belief: np.ndarray  # (speakers,) scratch space
    posteriors: np.ndarray  # (stretches, speakers)


def new_hmm(stretches: int, speakers: int) -> Hmm:
    table = np.zeros((stretches, speakers))
    return Hmm(table, np.zeros(stretches), np.zeros(speakers), np.zeros(speakers), table.copy())


@helper
def _normalize(values: np.ndarray) -> None:
    scale = 1 / values.sum()
    for index in range(len(values)):
        values[index] *= scale


@helper
def infer(hmm: Hmm, stretches: int, speakers: int, before: int) -> None:
    """The forward-backward algorithm. `before` spoke just before the run, or is negative if that is unknown."""
    prior, belief = hmm.prior[:speakers], hmm.belief[:speakers]
    _normalize(prior)
    for k in range(speakers):
        belief[k] = prior[k] if before < 0 else k == before
    for t in range(stretches):
        scores, switch = hmm.scores[t, :speakers], hmm.switches[t]
        top = scores[best(scores)]
        for k in range(speakers):
            scores[k] = np.exp(max(scores[k] - top, -40.0))
            belief[k] = scores[k] * ((1 - switch) * belief[k] + switch * prior[k])
        _normalize(belief)
        for k in range(speakers):
            hmm.posteriors[t, k] = belief[k]
    belief[:] = 1
    for t in range(stretches - 1, -1, -1):
        afresh = 0.0
        for k in range(speakers):
            hmm.posteriors[t, k] *= belief[k]
            belief[k] *= hmm.scores[t, k]
            afresh += prior[k] * belief[k]
        _normalize(hmm.posteriors[t, :speakers])
        for k in range(speakers):
            belief[k] = (1 - hmm.switches[t]) * belief[k] + hmm.switches[t] * afresh
        _normalize(belief)


@helper
def best(values: np.ndarray) -> int:
    top = 0
    for index in range(1, len(values)):
        if values[index] > values[top]:
            top = index
    return top
