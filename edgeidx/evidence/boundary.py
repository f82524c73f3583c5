"""GLR between the speech before and after a block's start, as evidence of a speaker change."""

import numpy as np

from edgeidx.config.settings import Features
from edgeidx.evidence.source import Observation, Source, Spec, Step
from edgeidx.kernels.dense import copy, shift
from edgeidx.kernels.glr import GlrPlan, glr, glr_plan
from edgeidx.kernels.jit import kernel, steady
from edgeidx.kernels.simd import aligned_zeros, padded
from edgeidx.kernels.tables import Tables
from edgeidx.timing import STEP_FRAMES

# The boundary that is judged has this many blocks after it.
LATER_BLOCKS = 4
# GLR depends on how many frames it sees, so each side has the same number every time.
SIDE_FRAMES = 60
MOST_CEPSTRA = 19
# A score counts by how far it is above this room's usual one, which is learnt at this rate.
FIRST_USUAL, USUAL_RATE = 0.35, 0.02


@kernel
def _judge(
    cepstra: np.ndarray, speech: np.ndarray, counts: np.ndarray, plan: GlrPlan, usual: np.ndarray, blocks: np.ndarray
) -> None:
    shift(speech, len(cepstra))
    copy(speech[len(speech) - len(cepstra) :], cepstra)
    before = min(counts[0] + counts[1], SIDE_FRAMES)
    shift(counts, 1)
    counts[0] = before
    counts[-1] = len(cepstra)
    after = counts[1:].sum()
    blocks[0].change = np.nan
    if counts[1] and min(before, after) >= SIDE_FRAMES:
        score = np.float32(glr(speech[-before - after :][: 2 * before], before, plan))
        usual[0] += USUAL_RATE * (score - usual[0])
        blocks[0].change = score - usual[0]


class GlrSource(Source):
    spec = Spec("glr", delay=LATER_BLOCKS - 1)

    def __init__(self, features: Features) -> None:
        frames = SIDE_FRAMES + LATER_BLOCKS * STEP_FRAMES
        self._speech = aligned_zeros(frames, padded(features.size))  # the latest cepstra, with pauses left out
        self._counts = np.zeros(1 + LATER_BLOCKS, np.int64)  # frames before the boundary, then in each later block
        self._usual = np.array([FIRST_USUAL])
        self._plan = glr_plan(frames, min(MOST_CEPSTRA, features.cepstra), iterations=2, correlation=0)
        self._judge = steady(_judge)

    def process(self, step: Step, out: Observation) -> None:
        self._judge(step.cepstra, self._speech, self._counts, self._plan, self._usual, out.blocks)

    def state(self) -> Tables:
        return {"usual": self._usual}

    def forget(self) -> None:
        self._speech[:] = 0
        self._counts[:] = 0
        self._usual[:] = FIRST_USUAL
