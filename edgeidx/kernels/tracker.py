"""The default tracker. Each step it decides the latest blocks afresh, and settles the oldest of them.

Its states are the known speakers and, in the roster's next row, a newcomer.
"""

from typing import Any

import numpy as np

from edgeidx.kernels.evidence import Evidence
from edgeidx.kernels.hmm import Chain, best, infer
from edgeidx.kernels.jit import helper, kernel
from edgeidx.kernels.likeness import USUAL_TIGHTNESS, maturity, score_stretch, tight_length
from edgeidx.kernels.overlap import second_talker
from edgeidx.kernels.roster import Roster, admit, find, note_merge, record
from edgeidx.kernels.simd import dot
from edgeidx.kernels.timeline import NOBODY, Timeline, advance, bridge_pauses
from edgeidx.kernels.window import Window, take
from edgeidx.timing import STEP_SECONDS, STEP_TICKS

# Below this probability of overlap, no evidence from the voices could make up for it.
FAINT_OVERLAP = 0.01


@helper
def _expect_switches(window: Window, chain: Chain, tuning: Any) -> None:
    for block in range(len(window.blocks)):
        pause = 0.0
        for tick in range(max(block * STEP_TICKS - 2, 0), block * STEP_TICKS + 3):
            pause = max(pause, window.activity[tick, 0])
        odds = tuning.switch_odds + tuning.pause_odds * pause + tuning.glr_odds * window.blocks[block].boundary
        chain.switches[block] = 1 / (1 + np.exp(-odds))


@helper
def _score(window: Window, roster: Roster, chain: Chain, tuning: Any) -> None:
    speakers = roster.counts[0].speakers
    for k in range(speakers):
        voice, seconds = roster.voices[k], roster.speakers[k].seconds
        known, length = maturity(seconds, tuning.young_seconds), np.sqrt(dot(voice, voice) + 1e-9)
        tightness = tight_length(voice, seconds, tuning) / (seconds + 1e-3)
        threshold = tuning.newcomer_similarity + tuning.tightness_slope * (tightness - USUAL_TIGHTNESS)
        chain.prior[k] = 1
        for block in range(len(window.blocks)):
            window.similarities[block, k] = similarity = dot(window.vectors[block], voice) / length
            weight = window.blocks[block].seconds / STEP_SECONDS
            chain.scores[block, k] = tuning.sharpness * score_stretch(similarity * weight, weight, known, threshold)
    chain.prior[speakers] = tuning.newcomer_prior / max(speakers, 1) ** 2
    chain.scores[:, speakers], window.similarities[:, speakers] = 0, tuning.newcomer_similarity


@helper
def _last_speaker(roster: Roster) -> int:
    segments = roster.counts[0].segments
    return find(roster, roster.segments[segments - 1].first) if segments else -1


@helper
def _is_newcomer_heard(window: Window, roster: Roster, chain: Chain, tuning: Any) -> bool:
    """Only speech that is surely one person's can create a speaker."""
    newcomer, seconds = roster.counts[0].speakers, 0.0
    for block in range(len(window.blocks)):
        if best(chain.posteriors[block, : newcomer + 1]) == newcomer:
            seconds += window.blocks[block].sure_seconds
    return seconds >= (tuning.newcomer_seconds if newcomer else tuning.first_speaker_seconds)


@helper
def _confidence(window: Window, roster: Roster, chain: Chain, block: int, k: int, tuning: Any) -> float:
    odds = tuning.confidence_odds + tuning.confidence_posterior_odds * chain.posteriors[block, k]
    odds += tuning.confidence_maturity_odds * maturity(roster.speakers[k].seconds, 10.0)
    return 1 / (1 + np.exp(-odds - tuning.confidence_similarity_odds * window.similarities[block, k]))


@helper
def _is_speech(window: Window, tick: int, after_speech: bool, tuning: Any) -> bool:
    surest = 0.0
    for ahead in range(tick, min(tick + STEP_TICKS, len(window.activity))):
        surest = max(surest, 1 - window.activity[ahead, 0])
    is_edge = 1 - window.activity[tick, 0] > tuning.edge_share * tuning.speech_threshold
    return is_edge and (after_speech or surest > tuning.speech_threshold)


@helper
def _paint(
    window: Window, roster: Roster, chain: Chain, states: int, timeline: Timeline, now: int, tuning: Any
) -> None:
    origin = len(timeline.talkers) - len(window.blocks) * STEP_TICKS
    for block in range(len(window.blocks)):
        first, second, odds = best(chain.posteriors[block, :states]), -1, 0.0
        confidence = _confidence(window, roster, chain, block, first, tuning)
        for tick in range(block * STEP_TICKS, (block + 1) * STEP_TICKS):
            talkers, overlap = timeline.talkers[origin + tick], window.activity[tick, 2]
            talkers[:], timeline.confidence[origin + tick] = NOBODY, confidence
            if states and _is_speech(window, tick, timeline.talkers[origin + tick - 1, 0] != NOBODY, tuning):
                talkers[0] = roster.speakers[first].number
                if overlap > FAINT_OVERLAP:
                    if second < 0:
                        before = timeline.talkers[origin + tick - 1]
                        second, odds = second_talker(window, roster, chain, block, first, states, before, now, tuning)
                    if np.log(overlap / (1.001 - overlap)) + odds > 0:
                        talkers[1] = roster.speakers[second].number
    bridge_pauses(timeline.talkers, origin, int(tuning.pause_ticks))


@helper
def _follow_suspect(window: Window, roster: Roster, timeline: Timeline, now: int) -> None:
    """A newcomer who was suspected, and perhaps announced, may turn out to be someone known."""
    newcomer, running, talkers = roster.speakers[roster.counts[0].speakers], window.running[0], timeline.talkers
    for at in range(len(talkers) - len(window.blocks) * STEP_TICKS, len(talkers)):
        if newcomer.number in (talkers[at, 0], talkers[at, 1]):
            running.suspect, running.suspect_tick = newcomer.number, now - len(talkers) + at
            return
    if running.suspect == newcomer.number:
        survivor = talkers[running.suspect_tick - now, 0]
        if survivor == NOBODY and roster.counts[0].speakers:
            survivor = roster.speakers[_last_speaker(roster)].number
        note_merge(roster, newcomer.number, survivor)
        newcomer.number += 1


@kernel
def settle(window: Window, block: int, roster: Roster, timeline: Timeline, now: int) -> None:
    """Write one block of the window into the roster."""
    back = (len(window.blocks) - block) * STEP_TICKS
    talkers, spoken = timeline.talkers[-back:], 0
    for tick in range(STEP_TICKS):
        spoken += talkers[tick, 0] != NOBODY
    for tick in range(STEP_TICKS):
        first, second = talkers[tick, 0], talkers[tick, 1]
        if first != NOBODY:
            if roster.speakers[roster.counts[0].speakers].number in (first, second):
                admit(roster)
            record(
                roster,
                now - back + tick,
                first,
                second,
                window.vectors[block],
                window.blocks[block].sure_seconds / spoken,
            )


@kernel
def track(
    evidence: Evidence, window: Window, roster: Roster, chain: Chain, tunings: np.ndarray, timeline: Timeline, now: int
) -> bool:
    """Take the block that ends at tick `now`. Returns whether a newcomer is suspected."""
    tuning, speakers = tunings[0], roster.counts[0].speakers
    take(window, evidence, tuning)
    advance(timeline)
    _expect_switches(window, chain, tuning)
    _score(window, roster, chain, tuning)
    has_room = speakers < roster.counts[0].limit
    infer(chain, len(window.blocks), speakers + has_room, _last_speaker(roster))
    suspected = has_room and _is_newcomer_heard(window, roster, chain, tuning)
    _paint(window, roster, chain, speakers + suspected, timeline, now, tuning)
    _follow_suspect(window, roster, timeline, now)
    settle(window, 0, roster, timeline, now)
    return suspected
