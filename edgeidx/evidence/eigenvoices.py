"""Each block's statistics under the UBM, projected on the eigenvoices."""

from typing import NamedTuple

import numpy as np

from edgeidx.evidence.source import Observation, Source, Spec, Step
from edgeidx.kernels.gmm import accumulate, project, score_frames
from edgeidx.kernels.jit import kernel, steady
from edgeidx.kernels.simd import aligned_zeros, padded
from edgeidx.models.ubm import Ubm
from edgeidx.timing import STEP_FRAMES


class _Plan(NamedTuple):
    mixture: np.ndarray  # packed
    means: np.ndarray  # (Gaussians, features)
    basis: np.ndarray  # (Gaussians, features, size)
    powers: np.ndarray  # (frames, 2 columns)
    posteriors: np.ndarray  # (frames, Gaussians)
    likelihoods: np.ndarray  # (frames,)
    counts: np.ndarray  # (Gaussians,)
    sums: np.ndarray  # (Gaussians, columns)


@kernel
def _embed(cepstra: np.ndarray, plan: _Plan, out: np.ndarray, blocks: np.ndarray) -> None:
    blocks[0].first = 0
    out[0][:] = 0
    if len(cepstra):
        plan.counts[:] = 0
        plan.sums.reshape(-1)[:] = 0
        score_frames(cepstra, plan.mixture, plan.powers, plan.posteriors, plan.likelihoods)
        accumulate(cepstra, plan.posteriors, plan.counts, plan.sums)
        project(plan.counts, plan.sums, plan.means, plan.basis, out[0])


class EigenvoiceSource(Source):
    def __init__(self, ubm: Ubm) -> None:
        gaussians, columns = map(padded, ubm.mixture.means.shape)
        self.spec = Spec("eigenvoices", size=ubm.voice_basis.shape[2])
        self._plan = _Plan(
            mixture=ubm.mixture.packed,
            means=ubm.mixture.means.astype(np.float32),
            basis=ubm.voice_basis,
            powers=aligned_zeros(STEP_FRAMES, 2 * columns),
            posteriors=aligned_zeros(STEP_FRAMES, gaussians),
            likelihoods=aligned_zeros(STEP_FRAMES),
            counts=aligned_zeros(gaussians),
            sums=aligned_zeros(gaussians, columns),
        )
        self._embed = steady(_embed)

    def process(self, step: Step, out: Observation) -> None:
        self._embed(step.cepstra, self._plan, out.embeddings, out.blocks)
