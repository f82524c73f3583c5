"""The latest blocks, which the default tracker may still change its mind about."""

from typing import Any, NamedTuple

import numpy as np

from edgeidx.kernels.dense import add_scaled, copy, shift
from edgeidx.kernels.evidence import BOUNDARY_BLOCKS, Evidence
from edgeidx.kernels.jit import helper
from edgeidx.kernels.simd import aligned_zeros, dot
from edgeidx.timing import DELAY_TICKS, STEP_TICKS, TICK_SECONDS

BLOCK = np.dtype(
    [
        ("boundary", "f8"),  # GLR at its start, above this room's usual
        ("clarity", "f8"),  # the voice network's vector is short when it is unsure
        ("seconds", "f8"),  # how much its voice counts as evidence
        ("sure_seconds", "f8"),  # how much of it is surely one person, and so fit to learn from
        ("clean", "f8"),
    ]
)
RUNNING = np.dtype([("usual_glr", "f8"), ("lengths", "f8"), ("ticks", "f8"), ("suspect", "i8"), ("suspect_tick", "i8")])


class Window(NamedTuple):
    """Oldest first."""

    blocks: np.ndarray
    activity: np.ndarray  # for each tick, and for the few that the audio is ahead
    vectors: np.ndarray  # of length 1
    similarities: np.ndarray  # (blocks, speakers)
    running: np.ndarray
    network_size: int  # how many of a vector's columns come from the voice network


def new_window(blocks: int, speakers: int, size: int, network_size: int) -> Window:
    activity, running = aligned_zeros(blocks * STEP_TICKS + DELAY_TICKS, 3), np.zeros(1, RUNNING)
    activity[:, 0], running["usual_glr"] = 1, 0.35
    return Window(
        np.zeros(blocks, BLOCK),
        activity,
        aligned_zeros(blocks, size),
        np.zeros((blocks, speakers)),
        running,
        network_size,
    )


@helper
def take(window: Window, evidence: Evidence, tuning: Any) -> None:
    """Move on by one block."""
    blocks, running, split = window.blocks, window.running[0], window.network_size
    shift(blocks, 1)
    shift(window.vectors, 1)
    shift(window.activity, STEP_TICKS)
    copy(window.activity[-len(evidence.activity) :], evidence.activity)
    blocks[-1].boundary, blocks[-1].clean = 0, evidence.clean[0]
    if not np.isnan(evidence.boundary[0]):
        running.usual_glr += 0.02 * (evidence.boundary[0] - running.usual_glr)
        blocks[-BOUNDARY_BLOCKS].boundary = evidence.boundary[0] - running.usual_glr

    latest, learnt, eigen = window.vectors[-1], evidence.vector[:split], evidence.vector[split:]
    length, ticks = (
        np.sqrt(dot(learnt, learnt) + 1e-12),
        STEP_TICKS + 1e-3 - window.activity[-STEP_TICKS - DELAY_TICKS : -DELAY_TICKS, 0].sum(),
    )
    latest[:] = 0
    add_scaled(latest, learnt, np.sqrt(1 - tuning.eigenvoice_share) / length)
    add_scaled(latest[split:], eigen, np.sqrt(tuning.eigenvoice_share / (dot(eigen, eigen) + 1e-12)))
    running.lengths, running.ticks = running.lengths + length, running.ticks + ticks
    blocks[-1].clarity = min(length / ticks / (running.lengths / running.ticks), 2.0)

    for index in range(len(blocks)):
        alone = sure = 0.0
        for tick in range(index * STEP_TICKS, (index + 1) * STEP_TICKS):
            alone, sure = alone + window.activity[tick, 1], sure + window.activity[tick, 1] ** 3
        blocks[index].seconds, blocks[index].sure_seconds = (
            alone * TICK_SECONDS * blocks[index].clarity,
            sure * TICK_SECONDS * blocks[index].clean,
        )
