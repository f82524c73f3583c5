"""Second thoughts about the meeting so far, each at a bounded cost: correct, merge and split speakers."""

from typing import Any

import numpy as np

from edgeidx.kernels.dense import add_scaled, copy
from edgeidx.kernels.hmm import Chain, best, infer
from edgeidx.kernels.jit import helper, kernel
from edgeidx.kernels.known import known_apart
from edgeidx.kernels.likeness import cosine, likeness, maturity, score_stretch
from edgeidx.kernels.roster import Roster, admit, find, merge, reassign
from edgeidx.kernels.simd import dot
from edgeidx.kernels.timeline import Timeline

RUN_SEGMENTS = 48
# A run's last segments lack what follows them, so they are left to the next run.
RUN_STRIDE = RUN_SEGMENTS - 4
SPLIT_SEGMENTS = 256
ROUND_WITHOUT_SPLIT, ROUND, EVERYTHING = range(3)
SEED_SECONDS, SEED_GROUPS = 0.6, 5


@helper
def _correct(roster: Roster, first: int, chain: Chain, tuning: Any, timeline: Timeline, now: int) -> None:
    """Decide a run of segments again, under what is now known of each voice."""
    speakers, rows = roster.counts[0].speakers, min(RUN_SEGMENTS, roster.counts[0].segments - first)
    for k in range(speakers):
        voice, speaker = roster.voices[k], roster.speakers[k]
        chain.prior[k], square = 1.0, dot(voice, voice)
        for t in range(rows):
            row, vector = roster.segments[first + t], roster.vectors[first + t]
            along, length, seconds = dot(vector, voice), square, speaker.seconds
            if row.first == speaker.number:  # a segment must not vouch for itself
                own = dot(vector, vector)
                along, length, seconds = along - own, square - 2 * along + own, max(seconds - row.seconds, 0.0)
            known, similarity = maturity(seconds, tuning.young_seconds), along / np.sqrt(max(length, 1e-3))
            chain.scores[t, k] = tuning.revision_sharpness * score_stretch(
                similarity, row.seconds, known, tuning.newcomer_similarity
            )
    for t in range(rows):
        row, earlier = roster.segments[first + t], roster.segments[max(first + t - 1, 0)]
        is_break = row.start != earlier.end or row.first != earlier.first
        chain.switches[t] = 1 / (1 + np.exp(-tuning.revision_switch_odds - tuning.revision_break_odds * is_break))
    infer(chain, rows, speakers, find(roster, roster.segments[first - 1].first) if first else -1)
    for t in range(rows if rows < RUN_SEGMENTS else RUN_STRIDE):
        chosen, current = best(chain.posteriors[t, :speakers]), find(roster, roster.segments[first + t].first)
        if chain.posteriors[t, chosen] > 2 * chain.posteriors[t, current]:  # so that near ties are not revised for ever
            reassign(roster, first + t, roster.speakers[chosen].number, timeline, now)


@helper
def _merge_closest(roster: Roster, tuning: Any, timeline: Timeline) -> bool:
    """Merge the two speakers who are most alike, if alike enough or over the limit. The one with more speech stays."""
    speakers, highest, gone, kept = roster.speakers, tuning.merge_similarity, -1, -1
    if roster.counts[0].speakers > roster.counts[0].limit:
        highest = -np.inf
    for i in range(roster.counts[0].speakers):
        for j in range(i):
            alike = likeness(roster.voices[i], speakers[i].seconds, roster.voices[j], speakers[j].seconds, tuning)
            if alike > highest:
                alike -= known_apart(roster, roster.voices[i], roster.voices[j], tuning)
            small, large = (i, j) if speakers[i].seconds < speakers[j].seconds else (j, i)
            if speakers[i].person and speakers[j].person and speakers[i].person != speakers[j].person:
                alike = -np.inf
            if speakers[small].seconds < 0.01:  # every segment of theirs has gone to others
                alike = np.inf
            if alike > highest:
                highest, gone, kept = alike, small, large
    if gone >= 0:
        merge(roster, gone, kept, timeline)
    return gone >= 0


@helper
def _leans(roster: Roster, index: int, direction: np.ndarray) -> bool:
    """Does this segment, with its neighbours in the same turn, lie along `direction`?"""
    row, lean = roster.segments[index], dot(roster.vectors[index], direction)
    for other in (index - 1, index + 1):
        if 0 <= other < roster.counts[0].segments:
            neighbour = roster.segments[other]
            if neighbour.first == row.first and (neighbour.end == row.start or neighbour.start == row.end):
                lean += 0.5 * dot(roster.vectors[other], direction)
    return lean > 0


@helper
def _oddest_segment(roster: Roster, which: int, first: int) -> int:
    """From a different fifth of the speaker's segments each time, so that one oddity cannot hide the rest."""
    counts, seed, lowest = roster.counts[0], -1, np.inf
    for index in range(first + counts.rounds // counts.speakers % SEED_GROUPS, counts.segments, SEED_GROUPS):
        if (
            roster.segments[index].first == roster.speakers[which].number
            and roster.segments[index].seconds > SEED_SECONDS
        ):
            similarity = cosine(roster.vectors[index], roster.voices[which])
            if similarity < lowest:
                seed, lowest = index, similarity
    return seed


@helper
def _split(roster: Roster, which: int, scratch: np.ndarray, tuning: Any, timeline: Timeline, now: int) -> None:
    """Two-means on one speaker's latest segments. If the halves are different voices, the smaller gets a new number."""
    counts, speaker, voice = roster.counts[0], roster.speakers[which], roster.voices[which]
    first = max(counts.segments - SPLIT_SEGMENTS, 0)
    seed = _oddest_segment(roster, which, first)
    if seed < 0 or speaker.joined or counts.speakers >= counts.limit:
        return
    odd, rest, direction, seconds = scratch[0], scratch[1], scratch[2], 0.0
    copy(odd, roster.vectors[seed])
    copy(rest, voice)
    for _ in range(4):
        direction[:] = 0
        add_scaled(direction, odd, 1 / np.sqrt(dot(odd, odd) + 1e-9))
        add_scaled(direction, rest, -tuning.split_lean / np.sqrt(dot(rest, rest) + 1e-9))
        odd[:], seconds = 0, 0.0
        for index in range(first, counts.segments):
            if roster.segments[index].first == speaker.number and _leans(roster, index, direction):
                add_scaled(odd, roster.vectors[index], 1.0)
                seconds += roster.segments[index].seconds
        copy(rest, voice)
        add_scaled(rest, odd, -1.0)
    others = speaker.seconds - seconds
    limit = tuning.merge_similarity - tuning.split_margin + known_apart(roster, odd, rest, tuning)
    if min(seconds, others) >= tuning.split_seconds and likeness(odd, seconds, rest, others, tuning) < limit:
        newcomer = roster.speakers[admit(roster)].number
        for index in range(first, counts.segments):
            if roster.segments[index].first == speaker.number and _leans(roster, index, direction) == (
                seconds < others
            ):
                reassign(roster, index, newcomer, timeline, now)


@kernel
def reconsider(
    roster: Roster, chain: Chain, scratch: np.ndarray, tunings: np.ndarray, timeline: Timeline, now: int, depth: int
) -> None:
    """A round takes the latest run of segments or an older one, the closest pair, and one speaker's halves.

    A meeting's end takes every speaker, segment and pair. As a kernel of its own, it would hold all this code again.
    """
    counts, tuning = roster.counts[0], tunings[0]
    if depth == EVERYTHING:
        for _ in range(SEED_GROUPS * counts.speakers):
            counts.rounds += 1
            _split(roster, counts.rounds % counts.speakers, scratch, tuning, timeline, now)
        for _ in range(2):
            for first in range(0, counts.segments, RUN_STRIDE):
                _correct(roster, first, chain, tuning, timeline, now)
            while _merge_closest(roster, tuning, timeline):
                pass
    elif counts.speakers:
        counts.rounds += 1
        latest = max(counts.segments - RUN_SEGMENTS + 1, 0)
        older = counts.rounds // 2 % (counts.segments // RUN_STRIDE + 1) * RUN_STRIDE
        _correct(roster, latest if counts.rounds % 2 else min(older, latest), chain, tuning, timeline, now)
        if not _merge_closest(roster, tuning, timeline) and depth == ROUND:
            _split(roster, counts.rounds % counts.speakers, scratch, tuning, timeline, now)
