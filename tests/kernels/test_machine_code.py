import os
import platform
import re
import subprocess
import sys

import numba
import numpy as np
import pytest

from edgeidx.kernels import dense, glr, gmm, mfcc
from edgeidx.kernels.simd import WIDENS, aligned_zeros

# Arithmetic on several float32 at once.
PACKED = {
    "x86_64": r"\bv?(?:fn?m(?:add|sub)\d+|mul|add|sub)ps\b",
    "aarch64": r"\b(?:fml[as]|fmul|fadd|fsub)\s+v\d+\.4s",
}
ROWS, PANELS = aligned_zeros(20, 32), dense.pack(np.zeros((64, 32)))
CALLS = {
    "affine": (dense.affine, ROWS, 1, PANELS, 0.0, ROWS),
    "log_mel": (mfcc.log_mel, ROWS[0], mfcc.mel_plan(480, 32, 0.97), ROWS),
    "score_frames": (gmm.score_frames, ROWS, PANELS, ROWS, ROWS, ROWS[0]),
    "glr": (glr.glr, ROWS, 10, glr.glr_plan(20, 12, 1, 0)),
}
COUNTS_ALLOCATIONS = """
import numba, numpy as np, soundfile
from numba.core.runtime import rtsys
from edgeidx.indexing.indexer import Indexer
from edgeidx.config.places import DEMO_RECORDING
allocating, demo = numba.njit(lambda size: np.zeros(size)), soundfile.read(DEMO_RECORDING, dtype="float32")[0]
allocating(1)
indexer, counts = Indexer(), []
for work, *arguments in [(indexer.feed, demo[:16000]), (indexer.feed, demo), (indexer.finish,), (allocating, 1)]:
    work(*arguments)
    counts.append(rtsys.get_allocation_stats().alloc)
print(*np.diff(counts))
"""


@pytest.mark.parametrize("name", CALLS)
def test_the_machine_code_is_vectorized(name):
    kernel, *arguments = CALLS[name]
    fresh = numba.jit(**kernel.targetoptions)(kernel.py_func)  # code from the cache cannot be listed
    fresh.compile(signature := tuple(map(numba.typeof, arguments)))
    listing = fresh.inspect_asm(signature)
    assert len(re.findall(PACKED[platform.machine()], listing)) >= 10


def test_a_running_engine_allocates_nothing():
    """The last count is of a function that does allocate, to show that the counter works."""
    environment = os.environ | {"NUMBA_NRT_STATS": "1"}
    assert subprocess.check_output([sys.executable, "-c", COUNTS_ALLOCATIONS], env=environment, text=True) == "0 0 1\n"


def test_float16_weights_give_what_their_float32_values_do():
    random = np.random.default_rng(0)
    weights, source = random.normal(size=(40, 48)).astype("f2"), random.normal(size=(7, 40)).astype("f4")
    weights[0] = 1e-6  # below float16's normal range
    outs = [np.empty((7, 48), "f4") for _ in range(2)]
    for out, matrix in zip(outs, (weights, weights.astype("f4")), strict=True):
        dense.affine(source, 1, dense.pack(matrix), -np.inf, out)
    np.testing.assert_array_equal(*outs)
    assert dense.pack(weights).itemsize == (2 if WIDENS else 4)
