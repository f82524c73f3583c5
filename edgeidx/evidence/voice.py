"""The voice network's embedding of each block."""

import numpy as np

from edgeidx.evidence.source import Observation, Source, Spec, Step
from edgeidx.kernels.dense import add_scaled
from edgeidx.kernels.jit import kernel, steady
from edgeidx.kernels.simd import aligned_zeros, dot
from edgeidx.kernels.tables import Tables
from edgeidx.kernels.tdnn import embed, voice_network
from edgeidx.models.model import Model
from edgeidx.timing import DELAY_TICKS, STEP_TICKS

_TOTALS = np.dtype([("length", "f8"), ("ticks", "f8")])


@kernel
def _pool(
    ticks: np.ndarray,
    activity: np.ndarray,
    within: tuple[int, int],
    totals: np.ndarray,
    out: np.ndarray,
    blocks: np.ndarray,
) -> None:
    """The network's embedding is short when it is unsure, so its length against the meeting's usual is its clarity."""
    embedding, total = out[0], totals[0]
    silence = activity[-STEP_TICKS - DELAY_TICKS : -DELAY_TICKS, 0]
    embedding[:] = 0
    spoken = 1e-3
    for tick in range(STEP_TICKS):
        add_scaled(embedding, ticks[tick], 1 - silence[tick])
        if within[0] <= tick < within[1]:
            spoken += 1 - silence[tick]
    length = np.sqrt(dot(embedding, embedding) + 1e-12)
    total.length += length
    total.ticks += spoken
    blocks[0].first = 0
    blocks[0].clarity = min(length / spoken / (total.length / total.ticks), 2.0)


class VoiceSource(Source):
    def __init__(self, model: Model) -> None:
        self.spec = Spec("voice", size=model.voice_size)
        self._network = voice_network(model.packed_voice)
        self._ticks = aligned_zeros(STEP_TICKS, model.voice_size)
        self._totals = np.zeros(1, _TOTALS)
        self._embed, self._pool = steady(embed), steady(_pool)

    def process(self, step: Step, out: Observation) -> None:
        # What the network heard before it rested is the same quiet room as what it misses, so it need not catch up.
        if not step.resting:
            self._embed(self._network, step.mel, self._ticks)
        self._pool(self._ticks, step.activity, step.within, self._totals, out.embeddings, out.blocks)

    def state(self) -> Tables:
        return {"totals": self._totals}

    def forget(self) -> None:
        self._totals[:] = 0
