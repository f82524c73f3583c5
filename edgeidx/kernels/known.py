"""What enrolled voices tell the tracker. They only ever keep people apart, so they cannot lead to a wrong name."""

from typing import Any

import numpy as np

from edgeidx.kernels.jit import helper
from edgeidx.kernels.roster import Roster
from edgeidx.kernels.simd import dot


@helper
def _similarity(known: np.ndarray, vector: np.ndarray) -> float:
    """Only the voice network's part of a vector carries over from one room to another."""
    learnt = vector[: len(known)]
    return dot(known, learnt) / np.sqrt(dot(learnt, learnt) + 1e-9)


@helper
def _closest(roster: Roster, vector: np.ndarray) -> tuple[int, float]:
    chosen, highest = -1, -1.0
    for index in range(len(roster.known)):
        similarity = _similarity(roster.known[index], vector)
        if similarity > highest:
            chosen, highest = index, similarity
    return chosen, highest


@helper
def known_apart(roster: Roster, left: np.ndarray, right: np.ndarray, tuning: Any) -> float:
    """How much less alike two voices count as, because they resemble two different enrolled people."""
    (first, first_similarity), (second, second_similarity) = _closest(roster, left), _closest(roster, right)
    apart = first != second and min(first_similarity, second_similarity) > tuning.known_voice_similarity
    return tuning.known_apart_margin if apart else 0.0
