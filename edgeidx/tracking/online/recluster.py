"""Reclustering of the meeting so far, each part at a bounded cost: resegment, merge and split speakers."""

from typing import Any

import numpy as np

from edgeidx.kernels.dense import add_scaled, copy
from edgeidx.kernels.hmm import Hmm, best, infer
from edgeidx.kernels.jit import helper, kernel
from edgeidx.kernels.simd import dot
from edgeidx.tracking.online.known import known_apart
from edgeidx.tracking.online.similarity import centroid_similarity, cosine, maturity, score_stretch
from edgeidx.tracking.table import SpeakerTable, admit, find, merge, reassign
from edgeidx.tracking.timeline import Timeline

RUN_SEGMENTS = 48
# A run's last segments lack what follows them, so they are left to the next run.
RUN_STRIDE = RUN_SEGMENTS - 4
SPLIT_SEGMENTS = 256
ROUND_WITHOUT_SPLIT, ROUND, RESEGMENT, EVERYTHING = range(4)
SEED_SECONDS, SEED_GROUPS = 0.6, 5
# A speaker with less than this has lost every segment to others.
EMPTY_SECONDS = 0.01


@helper
def _is_same_turn(table: SpeakerTable, index: int, other: int) -> bool:
    if not 0 <= other < table.counts[0].segments:
        return False
    row, neighbour = table.segments[index], table.segments[other]
    return neighbour.first == row.first and (neighbour.end == row.start or neighbour.start == row.end)


@helper
def _resegment(table: SpeakerTable, first: int, hmm: Hmm, constants: Any, timeline: Timeline, now: int) -> None:
    """Decide a run of segments again, under today's centroids."""
    speakers = table.counts[0].speakers
    rows = min(RUN_SEGMENTS, table.counts[0].segments - first)
    for k in range(speakers):
        centroid, speaker = table.centroids[k], table.speakers[k]
        hmm.prior[k] = 1
        whole_square = dot(centroid, centroid)
        for t in range(rows):
            row, embedding = table.segments[first + t], table.embeddings[first + t]
            along = dot(embedding, centroid)
            square = whole_square
            seconds = speaker.seconds
            if row.first == speaker.number:  # a segment must not vouch for itself
                own = dot(embedding, embedding)
                square = square - 2 * along + own
                along -= own
                seconds = max(seconds - row.seconds, 0.0)
            known = maturity(seconds, constants.young_seconds)
            score = score_stretch(along / np.sqrt(max(square, 1e-3)), row.seconds, known, constants.newcomer_similarity)
            hmm.scores[t, k] = constants.revision_sharpness * score
    for t in range(rows):
        row = table.segments[first + t]
        earlier = table.segments[max(first + t - 1, 0)]
        is_break = row.start != earlier.end or row.first != earlier.first
        hmm.switches[t] = 1 / (1 + np.exp(-constants.revision_switch_logit - constants.revision_break_logit * is_break))
    infer(hmm, rows, speakers, find(table, table.segments[first - 1].first) if first else -1)
    for t in range(rows if rows < RUN_SEGMENTS else RUN_STRIDE):
        chosen = best(hmm.posteriors[t, :speakers])
        current = find(table, table.segments[first + t].first)
        if hmm.posteriors[t, chosen] > 2 * hmm.posteriors[t, current]:  # so that near ties are not revised for ever
            reassign(table, first + t, table.speakers[chosen].number, timeline, now)


@helper
def _merge_closest(table: SpeakerTable, constants: Any, timeline: Timeline, is_end: bool) -> bool:
    """Merge the two speakers who are most alike, if they are alike enough. The one with more speech stays."""
    speakers, centroids = table.speakers, table.centroids
    highest = constants.merge_similarity
    gone = kept = -1
    for i in range(table.counts[0].speakers):
        for j in range(i):
            if speakers[i].person and speakers[j].person and speakers[i].person != speakers[j].person:
                continue
            alike = centroid_similarity(centroids[i], speakers[i].seconds, centroids[j], speakers[j].seconds, constants)
            small, large = (i, j) if speakers[i].seconds < speakers[j].seconds else (j, i)
            if is_end and not speakers[small].person:
                alike += constants.stray_similarity * np.exp(-speakers[small].seconds / constants.stray_seconds)
            if alike > highest:
                alike -= known_apart(table, centroids[i], centroids[j], constants)
            # The name of someone with no speech must not pass to whoever comes first.
            if speakers[small].seconds < EMPTY_SECONDS and not speakers[small].person:
                alike = np.inf
            if alike > highest:
                highest = alike
                gone, kept = small, large
    if gone >= 0:
        merge(table, gone, kept, timeline)
    return gone >= 0


@helper
def _leans(table: SpeakerTable, index: int, direction: np.ndarray) -> bool:
    """Does this segment, with its neighbours in the same turn, lie along `direction`?"""
    lean = dot(table.embeddings[index], direction)
    for other in (index - 1, index + 1):
        if _is_same_turn(table, index, other):
            lean += 0.5 * dot(table.embeddings[other], direction)
    return lean > 0


@helper
def _oddest_segment(table: SpeakerTable, which: int, first: int) -> int:
    """From a different fifth of the speaker's segments each time, so that one oddity cannot hide the rest."""
    counts = table.counts[0]
    seed, lowest = -1, np.inf
    for index in range(first + counts.rounds // counts.speakers % SEED_GROUPS, counts.segments, SEED_GROUPS):
        row = table.segments[index]
        if row.first == table.speakers[which].number and row.seconds > SEED_SECONDS:
            similarity = cosine(table.embeddings[index], table.centroids[which])
            if similarity < lowest:
                seed, lowest = index, similarity
    return seed


@helper
def _split(table: SpeakerTable, which: int, scratch: np.ndarray, constants: Any, timeline: Timeline, now: int) -> None:
    """Two-means on one speaker's latest segments. If the halves are different voices, the smaller gets a new number."""
    counts, speaker, centroid = table.counts[0], table.speakers[which], table.centroids[which]
    first = max(counts.segments - SPLIT_SEGMENTS, 0)
    seed = _oddest_segment(table, which, first)
    if seed < 0 or speaker.joined or counts.speakers >= counts.limit:
        return
    odd, rest, direction = scratch[0], scratch[1], scratch[2]
    copy(odd, table.embeddings[seed])
    copy(rest, centroid)
    odd_seconds = 0.0
    for _ in range(4):
        direction[:] = 0
        add_scaled(direction, odd, 1 / np.sqrt(dot(odd, odd) + 1e-9))
        add_scaled(direction, rest, -constants.split_lean / np.sqrt(dot(rest, rest) + 1e-9))
        odd[:] = 0
        odd_seconds = 0.0
        for index in range(first, counts.segments):
            if table.segments[index].first == speaker.number and _leans(table, index, direction):
                add_scaled(odd, table.embeddings[index], 1.0)
                odd_seconds += table.segments[index].seconds
        copy(rest, centroid)
        add_scaled(rest, odd, -1.0)
    rest_seconds = speaker.seconds - odd_seconds
    if min(odd_seconds, rest_seconds) < constants.split_seconds:
        return
    limit = constants.merge_similarity - constants.split_margin + known_apart(table, odd, rest, constants)
    if centroid_similarity(odd, odd_seconds, rest, rest_seconds, constants) < limit:
        newcomer = table.speakers[admit(table)].number
        odd_leaves = odd_seconds < rest_seconds
        for index in range(first, counts.segments):
            if table.segments[index].first == speaker.number and _leans(table, index, direction) == odd_leaves:
                reassign(table, index, newcomer, timeline, now)


@kernel
def recluster(
    table: SpeakerTable,
    hmm: Hmm,
    scratch: np.ndarray,
    packed: np.ndarray,
    timeline: Timeline,
    now: int,
    depth: int,
    first: int,
) -> None:
    """A round takes the latest run of segments or an older one, the closest pair, and one speaker's halves.

    RESEGMENT takes every segment from `first` on, and EVERYTHING every speaker and pair too. As kernels of their own,
    they would hold all this code again.
    """
    counts, constants = table.counts[0], packed[0]
    if depth >= RESEGMENT:
        for _ in range(SEED_GROUPS * counts.speakers if depth == EVERYTHING else 0):
            counts.rounds += 1
            _split(table, counts.rounds % counts.speakers, scratch, constants, timeline, now)
        for _ in range(2):
            for start in range(first, counts.segments, RUN_STRIDE):
                _resegment(table, start, hmm, constants, timeline, now)
            while depth == EVERYTHING and _merge_closest(table, constants, timeline, True):
                pass
    elif counts.speakers:
        counts.rounds += 1
        latest = max(counts.segments - RUN_SEGMENTS + 1, 0)
        older = counts.rounds // 2 % (counts.segments // RUN_STRIDE + 1) * RUN_STRIDE
        _resegment(table, latest if counts.rounds % 2 else min(older, latest), hmm, constants, timeline, now)
        if not _merge_closest(table, constants, timeline, False) and depth == ROUND:
            _split(table, counts.rounds % counts.speakers, scratch, constants, timeline, now)
