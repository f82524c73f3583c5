"""Who the second talker is, and whether there is one."""

from typing import Any

import numpy as np

from edgeidx.kernels.hmm import Hmm
from edgeidx.kernels.jit import helper
from edgeidx.kernels.simd import dot
from edgeidx.timing import STEP_SECONDS, STEP_TICKS
from edgeidx.tracking.online.similarity import cosine
from edgeidx.tracking.online.window import Window
from edgeidx.tracking.table import SpeakerTable
from edgeidx.tracking.timeline import NOBODY


@helper
def _nearness(window: Window, table: SpeakerTable, hmm: Hmm, block: int, k: int, now: int, constants: Any) -> float:
    """From 0 to 1: does speaker `k` talk alone near this block? Most overlap is where a turn changes hands."""
    blocks, nearest = len(window.blocks), 0.0
    if k < table.counts[0].speakers:
        nearest = np.exp(
            (blocks - block - (now - table.speakers[k].last_tick) / STEP_TICKS) / constants.overlap_nearby_blocks
        )
    for other in range(blocks):
        talks = hmm.posteriors[other, k] * min(3 * window.blocks[other].seconds / STEP_SECONDS, 1.0)
        nearest = max(nearest, talks * np.exp(-abs(other - block) / constants.overlap_nearby_blocks))
    return nearest


@helper
def _mixed_dot(window: Window, left: np.ndarray, right: np.ndarray) -> float:
    """Over the parts that hear all of a block's talkers together."""
    product = 0.0
    for source in range(len(window.parts)):
        part = window.parts[source]
        if window.weights[source].mixed:
            product += dot(left[part.column :][: part.size], right[part.column :])
    return product


@helper
def _mixed_cosine(window: Window, left: np.ndarray, right: np.ndarray) -> float:
    squares = _mixed_dot(window, left, left) * _mixed_dot(window, right, right)
    return _mixed_dot(window, left, right) / np.sqrt(squares + 1e-9)


@helper
def _residue(window: Window, table: SpeakerTable, block: int, k: int, first: int) -> float:
    """How much of speaker `k`'s voice is left around this block once the first talker's is taken out."""
    own, other = table.centroids[k], table.centroids[first]
    shared, residue = _mixed_cosine(window, own, other), 0.0
    for near in range(max(block - 1, 0), min(block + 2, len(window.blocks))):
        embedding = window.embeddings[near]
        left = _mixed_cosine(window, embedding, own) - shared * _mixed_cosine(window, embedding, other)
        residue += (0.5 if near == block else 0.25) * left
    return residue / np.sqrt(1.001 - shared**2)


@helper
def _resemblance(window: Window, table: SpeakerTable, block: int, k: int, first: int, constants: Any) -> float:
    """Of speaker `k` to a block's second talker, in whose embedding the first may be heard too."""
    embedding, own, other = window.second_embeddings[block], table.centroids[k], table.centroids[first]
    shared = cosine(own, other)
    residue = (cosine(embedding, own) - shared * cosine(embedding, other)) / np.sqrt(1.001 - shared**2)
    length = np.sqrt(window.blocks[block].second_coverage)
    return length * (residue - constants.overlap_similarity * length)


@helper
def second_talker(
    window: Window,
    table: SpeakerTable,
    hmm: Hmm,
    block: int,
    first: int,
    states: int,
    before: np.ndarray,
    now: int,
    constants: Any,
) -> tuple[int, float]:
    """The likeliest one's row, and the logit that they add to the detectors'. `before` talked just earlier."""
    chosen, highest = first, -np.inf
    for k in range(states):
        if k != first:
            logit = constants.overlap_logit + constants.overlap_prior_logit * np.log(hmm.prior[k])
            logit += constants.overlap_nearby_logit * _nearness(window, table, hmm, block, k, now, constants)
            logit += constants.overlap_going_on_logit * (table.speakers[k].number in (before[0], before[1]))
            if max(k, first) < table.counts[0].speakers:
                logit += constants.overlap_residue_logit * _residue(window, table, block, k, first)
                if window.blocks[block].second_coverage:
                    resemblance = _resemblance(window, table, block, k, first, constants)
                    logit += constants.overlap_similarity_logit * resemblance
            if logit > highest:
                chosen, highest = k, logit
    goes_on = before[1] != NOBODY
    return chosen, min(highest, constants.overlap_most_logit + constants.overlap_going_on_logit * goes_on)
