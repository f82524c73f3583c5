"""Each step, an HMM decides the window's blocks afresh, and the oldest of them is settled.

Its states are the known speakers and, in the table's next row, a newcomer.
"""

from typing import Any

import numpy as np

from edgeidx.kernels.dense import add_scaled
from edgeidx.kernels.hmm import Hmm, best, infer
from edgeidx.kernels.jit import helper, kernel
from edgeidx.kernels.simd import dot
from edgeidx.timing import STEP_SECONDS, STEP_TICKS
from edgeidx.tracking.online.overlap import second_talker
from edgeidx.tracking.online.similarity import maturity, score_stretch, unbiased_length
from edgeidx.tracking.online.window import Window, take
from edgeidx.tracking.table import SpeakerTable, admit, find, note_merge, record
from edgeidx.tracking.timeline import NOBODY, Timeline, advance, bridge_pauses

# Below this probability of overlap, no evidence from the voices could make up for it.
FAINT_OVERLAP = 0.01
# What it took to become a speaker counts towards one's prior, even before it has settled.
FIRST_SECONDS = 0.3


@helper
def _expect_switches(window: Window, hmm: Hmm, constants: Any) -> None:
    for block in range(len(window.blocks)):
        pause = 0.0
        for tick in range(max(block * STEP_TICKS - 2, 0), block * STEP_TICKS + 3):
            pause = max(pause, window.activity[tick, 0])
        logit = constants.switch_logit + constants.pause_logit * pause + window.blocks[block].change
        hmm.switches[block] = 1 / (1 + np.exp(-logit))


@helper
def _earlier_centroid(table: SpeakerTable, k: int, now: int, constants: Any, out: np.ndarray) -> float:
    """Speaker `k`'s centroid without their latest speech, as far as they have other speech. Returns its seconds."""
    speaker, recent_seconds = table.speakers[k], 0.0
    out[:] = 0
    for index in range(table.counts[0].segments - 1, -1, -1):
        row = table.segments[index]
        share = min((row.end - now + constants.recent_ticks) / (row.end - row.start), 1.0)
        if share <= 0:
            break
        if row.first == speaker.number:
            add_scaled(out, table.embeddings[index], share)
            recent_seconds += share * row.seconds
    earlier_seconds = max(speaker.seconds - recent_seconds, 0.0)
    left_out = earlier_seconds / (earlier_seconds + constants.recent_young_seconds)
    add_scaled(out, out, -1 - left_out)
    add_scaled(out, table.centroids[k], 1.0)
    return speaker.seconds - left_out * recent_seconds


@helper
def _score(window: Window, table: SpeakerTable, hmm: Hmm, now: int, constants: Any) -> None:
    speakers = table.counts[0].speakers
    for k in range(speakers):
        centroid = window.scratch
        seconds = _earlier_centroid(table, k, now - len(window.blocks) * STEP_TICKS, constants, centroid)
        known = maturity(seconds, constants.young_seconds)
        length = np.sqrt(dot(centroid, centroid) + 1e-9)
        concentration = unbiased_length(centroid, seconds, constants) / (seconds + 1e-3)
        threshold = constants.newcomer_similarity
        threshold += constants.concentration_slope * (concentration - constants.usual_concentration)
        spoken = table.speakers[k].seconds + FIRST_SECONDS
        hmm.prior[k] = spoken / (spoken + constants.prior_young_seconds)
        for index in range(len(window.blocks)):
            block = window.blocks[index]
            window.similarities[index, k] = similarity = dot(window.embeddings[index], centroid) / length
            weight = block.seconds / STEP_SECONDS
            score = score_stretch(similarity * weight, weight, known, threshold * block.coverage)
            hmm.scores[index, k] = constants.sharpness * score
    hmm.prior[speakers] = constants.newcomer_prior / max(speakers, 1) ** 2
    hmm.scores[:, speakers] = 0
    window.similarities[:, speakers] = constants.newcomer_similarity


@helper
def _last_speaker(table: SpeakerTable) -> int:
    segments = table.counts[0].segments
    return find(table, table.segments[segments - 1].first) if segments else -1


@helper
def _is_newcomer_heard(window: Window, table: SpeakerTable, hmm: Hmm, constants: Any) -> bool:
    """Only speech that is surely one person's can create a speaker."""
    newcomer, seconds = table.counts[0].speakers, 0.0
    for block in range(len(window.blocks)):
        if best(hmm.posteriors[block, : newcomer + 1]) == newcomer:
            seconds += window.blocks[block].sure_seconds
    return seconds >= (constants.newcomer_seconds if newcomer else constants.first_speaker_seconds)


@helper
def _confidence(window: Window, table: SpeakerTable, hmm: Hmm, block: int, k: int, constants: Any) -> float:
    logit = constants.confidence_logit + constants.confidence_posterior_logit * hmm.posteriors[block, k]
    logit += constants.confidence_maturity_logit * maturity(table.speakers[k].seconds, 10.0)
    logit += constants.confidence_similarity_logit * window.similarities[block, k]
    return 1 / (1 + np.exp(-logit))


@helper
def _is_speech(window: Window, tick: int, after_speech: bool, constants: Any) -> bool:
    surest = 0.0
    for ahead in range(tick, min(tick + STEP_TICKS, len(window.activity))):
        surest = max(surest, 1 - window.activity[ahead, 0])
    is_edge = 1 - window.activity[tick, 0] > constants.edge_share * constants.speech_threshold
    return is_edge and (after_speech or surest > constants.speech_threshold)


@helper
def _paint(
    window: Window, table: SpeakerTable, hmm: Hmm, states: int, timeline: Timeline, now: int, constants: Any
) -> None:
    origin = len(timeline.talkers) - len(window.blocks) * STEP_TICKS
    for block in range(len(window.blocks)):
        first = best(hmm.posteriors[block, :states])
        confidence = _confidence(window, table, hmm, block, first, constants)
        second, logit = -1, 0.0
        for tick in range(block * STEP_TICKS, (block + 1) * STEP_TICKS):
            before = timeline.talkers[origin + tick - 1]
            talkers = timeline.talkers[origin + tick]
            talkers[:] = NOBODY
            timeline.confidence[origin + tick] = confidence
            if not (states and _is_speech(window, tick, before[0] != NOBODY, constants)):
                continue
            talkers[0] = table.speakers[first].number
            overlap = window.activity[tick, 2]
            if overlap > FAINT_OVERLAP:
                if second < 0:
                    second, logit = second_talker(window, table, hmm, block, first, states, before, now, constants)
                if np.log(overlap / (1.001 - overlap)) + logit > 0:
                    talkers[1] = table.speakers[second].number
    bridge_pauses(timeline.talkers, origin, int(constants.pause_ticks))


@helper
def _follow_suspect(window: Window, table: SpeakerTable, timeline: Timeline, now: int) -> None:
    """A newcomer who was suspected, and perhaps announced, may turn out to be someone known."""
    newcomer, suspect, talkers = table.speakers[table.counts[0].speakers], window.suspect[0], timeline.talkers
    for at in range(len(talkers) - len(window.blocks) * STEP_TICKS, len(talkers)):
        if newcomer.number in (talkers[at, 0], talkers[at, 1]):
            suspect.number = newcomer.number
            suspect.tick = now - len(talkers) + at
            return
    if suspect.number == newcomer.number:
        survivor = talkers[suspect.tick - now, 0]
        if survivor == NOBODY and table.counts[0].speakers:
            survivor = table.speakers[max(_last_speaker(table), 0)].number
        note_merge(table, newcomer.number, survivor)
        newcomer.number += 1


@kernel
def settle(window: Window, block: int, table: SpeakerTable, timeline: Timeline, now: int) -> None:
    """Write one block of the window into the table."""
    back = (len(window.blocks) - block) * STEP_TICKS
    talkers, spoken = timeline.talkers[-back:], 0
    for tick in range(STEP_TICKS):
        spoken += talkers[tick, 0] != NOBODY
    for tick in range(STEP_TICKS):
        first, second = talkers[tick, 0], talkers[tick, 1]
        if first != NOBODY:
            if table.speakers[table.counts[0].speakers].number in (first, second):
                admit(table)
            seconds = window.blocks[block].sure_seconds / spoken
            record(table, now - back + tick, first, second, window.embeddings[block], seconds)


@kernel
def track(
    activity: np.ndarray,
    embeddings: np.ndarray,
    news: np.ndarray,
    clean: bool,
    window: Window,
    table: SpeakerTable,
    hmm: Hmm,
    packed: np.ndarray,
    timeline: Timeline,
    now: int,
) -> bool:
    """Take the evidence of the block that ends at tick `now`. Returns whether a newcomer is suspected."""
    constants, speakers = packed[0], table.counts[0].speakers
    take(window, activity, embeddings, news, clean, constants)
    advance(timeline)
    _expect_switches(window, hmm, constants)
    _score(window, table, hmm, now, constants)
    has_room = speakers < table.counts[0].limit
    infer(hmm, len(window.blocks), speakers + has_room, _last_speaker(table))
    suspected = has_room and _is_newcomer_heard(window, table, hmm, constants)
    _paint(window, table, hmm, speakers + suspected, timeline, now, constants)
    _follow_suspect(window, table, timeline, now)
    settle(window, 0, table, timeline, now)
    return suspected
