"""Who the second talker is, and whether there is one."""

from typing import Any

import numpy as np

from edgeidx.kernels.hmm import Chain
from edgeidx.kernels.jit import helper
from edgeidx.kernels.likeness import cosine
from edgeidx.kernels.roster import Roster
from edgeidx.kernels.window import Window
from edgeidx.timing import STEP_SECONDS, STEP_TICKS


@helper
def _nearness(window: Window, roster: Roster, chain: Chain, block: int, k: int, now: int, tuning: Any) -> float:
    """From 0 to 1: does speaker `k` talk alone near this block? Most overlap is where a turn changes hands."""
    blocks, nearest = len(window.blocks), 0.0
    if k < roster.counts[0].speakers:
        nearest = np.exp(
            (blocks - block - (now - roster.speakers[k].last_tick) / STEP_TICKS) / tuning.overlap_nearby_blocks
        )
    for other in range(blocks):
        talks = chain.posteriors[other, k] * min(3 * window.blocks[other].seconds / STEP_SECONDS, 1.0)
        nearest = max(nearest, talks * np.exp(-abs(other - block) / tuning.overlap_nearby_blocks))
    return nearest


@helper
def _residue(window: Window, roster: Roster, block: int, k: int, first: int) -> float:
    """How much of speaker `k`'s voice is left around this block once the first talker's is taken out."""
    shared, residue = cosine(roster.voices[k], roster.voices[first]), 0.0
    for other in range(max(block - 1, 0), min(block + 2, len(window.blocks))):
        residue += (0.5 if other == block else 0.25) * (
            window.similarities[other, k] - shared * window.similarities[other, first]
        )
    return residue / np.sqrt(1.001 - shared**2)


@helper
def second_talker(
    window: Window,
    roster: Roster,
    chain: Chain,
    block: int,
    first: int,
    states: int,
    before: np.ndarray,
    now: int,
    tuning: Any,
) -> tuple[int, float]:
    """The likeliest one's row, and the odds that they add to the activity network's. `before` talked just earlier."""
    chosen, highest = first, -np.inf
    for k in range(states):
        if k != first:
            odds = tuning.overlap_odds + tuning.overlap_prior_odds * np.log(chain.prior[k])
            odds += tuning.overlap_nearby_odds * _nearness(window, roster, chain, block, k, now, tuning)
            odds += tuning.overlap_going_on_odds * (roster.speakers[k].number in (before[0], before[1]))
            if max(k, first) < roster.counts[0].speakers:
                odds += tuning.overlap_likeness_odds * _residue(window, roster, block, k, first)
            if odds > highest:
                chosen, highest = k, odds
    return chosen, highest
