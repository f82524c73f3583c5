"""The latest blocks, which the online tracker may still change its mind about."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from edgeidx.evidence.evidence import parts_of
from edgeidx.evidence.source import NO_ROW, Spec
from edgeidx.kernels.dense import add_scaled, copy, shift
from edgeidx.kernels.jit import helper
from edgeidx.kernels.simd import aligned_zeros, dot
from edgeidx.models.constants import Constants
from edgeidx.timing import DELAY_TICKS, STEP_TICKS, TICK_SECONDS

BLOCK = np.dtype(
    [
        ("change", "f8"),  # what the sources add to the logit of a switch at its start
        ("coverage", "f8"),  # the share of its embedding that has come; a late part is zeros until then
        ("second_coverage", "f8"),  # likewise for its second talker's
        ("seconds", "f8"),  # how much its embedding counts as evidence
        ("sure_seconds", "f8"),  # how much of it is surely one person, and so fit to learn from
        ("clean", "f8"),
    ]
)
# What one source has said of one block so far.
HEARD = np.dtype([("change", "f8"), ("clarity", "f8"), ("share", "f8"), ("second_share", "f8")])
# A `mixed` source gives one embedding for all who talk in a block.
WEIGHTS = np.dtype([("share", "f8"), ("change", "f8"), ("mixed", "?")], align=True)
# The newcomer who was last shown, and at which tick.
SUSPECT = np.dtype([("number", "i8"), ("tick", "i8")])


class Window(NamedTuple):
    """Oldest first."""

    parts: np.ndarray  # (sources,) of PART
    weights: np.ndarray  # (sources,) of WEIGHTS
    heard: np.ndarray  # (blocks, sources) of HEARD
    blocks: np.ndarray  # (blocks,) of BLOCK
    activity: np.ndarray  # (ticks, 3) for the blocks, and for the few ticks that the audio is ahead
    embeddings: np.ndarray  # (blocks, size) the parts side by side, of length 1 once all have come
    second_embeddings: np.ndarray  # (blocks, size) likewise for a second talker
    similarities: np.ndarray  # (blocks, speakers) cosines with the centroids
    scratch: np.ndarray  # (size,)
    suspect: np.ndarray  # (1,) of SUSPECT


def new_window(blocks: int, speakers: int, specs: Sequence[Spec], constants: Constants) -> Window:
    weights = np.zeros(len(specs), WEIGHTS)
    weights["share"] = [constants.shares.get(spec.name, spec.share) if spec.size else 0 for spec in specs]
    weights["share"] /= weights["share"].sum()
    weights["change"] = [constants.change_weights.get(spec.name, spec.change_weight) for spec in specs]
    weights["mixed"] = [spec.rows == 1 for spec in specs]
    activity = aligned_zeros(blocks * STEP_TICKS + DELAY_TICKS, 3)
    activity[:, 0] = 1
    return Window(
        parts=parts_of(specs),
        weights=weights,
        heard=np.zeros((blocks, len(specs)), HEARD),
        blocks=np.zeros(blocks, BLOCK),
        activity=activity,
        embeddings=aligned_zeros(blocks, sum(spec.size for spec in specs)),
        second_embeddings=aligned_zeros(blocks, sum(spec.size for spec in specs)),
        similarities=np.zeros((blocks, speakers)),
        scratch=aligned_zeros(sum(spec.size for spec in specs)),
        suspect=np.zeros(1, SUSPECT),
    )


@helper
def _move_on(window: Window, activity: np.ndarray, clean: bool) -> None:
    shift(window.heard, 1)
    shift(window.blocks, 1)
    shift(window.embeddings, 1)
    shift(window.second_embeddings, 1)
    shift(window.activity, STEP_TICKS)
    ticks = min(len(activity), len(window.activity))
    copy(window.activity[-ticks:], activity[-ticks:])
    window.blocks[-1].clean = clean
    window.embeddings[-1][:] = 0
    window.second_embeddings[-1][:] = 0
    for heard in window.heard[-1]:
        heard.change = heard.share = heard.second_share = 0
        heard.clarity = 1


@helper
def _place(embeddings: np.ndarray, part: Any, row: int, share: float, joined: np.ndarray) -> None:
    """Put one of a source's embeddings into its columns of a joined one, with `share` as its squared length."""
    columns = joined[part.column :][: part.size]
    columns[:] = 0
    if share:
        embedding = embeddings[part.offset + row * part.size :][: part.size]
        add_scaled(columns, embedding, np.sqrt(share / (dot(embedding, embedding) + 1e-12)))


@helper
def _sum_up(window: Window, index: int) -> None:
    block, clarity = window.blocks[index], 1.0
    block.change = block.coverage = block.second_coverage = 0
    for heard in window.heard[index]:
        block.change += heard.change
        block.coverage += heard.share
        block.second_coverage += heard.second_share
        clarity *= heard.clarity
    alone = sure = 0.0
    for tick in range(index * STEP_TICKS, (index + 1) * STEP_TICKS):
        alone += window.activity[tick, 1]
        sure += window.activity[tick, 1] ** 3
    block.seconds = alone * TICK_SECONDS * clarity
    block.sure_seconds = sure * TICK_SECONDS * block.clean


@helper
def take(
    window: Window, activity: np.ndarray, embeddings: np.ndarray, news: np.ndarray, clean: bool, constants: Any
) -> None:
    """Move on by one block. The arguments are `Evidence`'s, with its `blocks` as `news`."""
    _move_on(window, activity, clean)
    blocks = len(window.blocks)
    for index in range(blocks):
        for source in range(len(news)):
            said, heard = news[source, index - blocks], window.heard[index, source]
            if not np.isnan(said.change):
                heard.change = window.weights[source].change * said.change
            if said.first != NO_ROW:
                share, part = window.weights[source].share, window.parts[source]
                heard.share = share * said.first_fullness**constants.short_embedding_power
                _place(embeddings, part, said.first, heard.share, window.embeddings[index])
                heard.second_share = 0
                if said.second != NO_ROW:
                    heard.second_share = share * said.second_fullness**constants.short_embedding_power
                _place(embeddings, part, said.second, heard.second_share, window.second_embeddings[index])
                heard.clarity = said.clarity
        _sum_up(window, index)
