"""Turns a tracker's revisable opinion into live decisions that are never taken back.

The floor moves at the start of a turn of half a second or more that outlasts every turn before it,
where pauses under 0.3 s do not end a turn. That depends on the future, and a change must be
announced now. So the live timeline is steered to keep each announcement true: an announced speaker
is held for half a second, and one who takes over unannounced is hidden for 0.3 s and then announced.
A small share of those are announced late instead, with the tick at which they really began.
"""

from typing import Any, NamedTuple

import numpy as np

from edgeidx.kernels.jit import helper, kernel
from edgeidx.tracking.timeline import NOBODY, Timeline

TURN_TICKS = 13
PAUSE_TICKS = 8
# Hiding someone who began more recently than this still leaves their change within a second of the truth.
WORTH_BEING_LATE_TICKS = 15
_LONG_AGO = -(10**9)

TURN = np.dtype([("speaker", "i8"), ("start", "i8"), ("last", "i8")])
STATE = np.dtype([(name, "i8") for name in ("first", "second", "changes", "late", "changed_at")])
# A row for each tick at which the talkers change. `confidence` is negative unless the floor moved too.
DECISION = np.dtype([("tick", "i8"), ("first", "i8"), ("second", "i8"), ("changed_at", "i8"), ("confidence", "f8")])
_HOLDER, _BEFORE = 0, 1


class Floor(NamedTuple):
    turns: np.ndarray  # of TURN: the latest of the holder, of the holder before, and of recent others
    state: np.ndarray  # (1,) of STATE
    decisions: np.ndarray  # of DECISION, which each call of `decide` overwrites


def new_floor(most_ticks: int) -> Floor:
    turns, state = np.zeros(2 + 2 * PAUSE_TICKS + 2, TURN), np.zeros(1, STATE)
    turns["last"], state["changed_at"] = _LONG_AGO, _LONG_AGO
    return Floor(turns, state, np.zeros(most_ticks, DECISION))


def rename_speaker(floor: Floor, absorbed: int, survivor: int) -> None:
    for numbers in (floor.turns["speaker"], floor.state["first"], floor.state["second"]):
        numbers[numbers == absorbed] = survivor
    floor.state["second"][floor.state["second"] == floor.state["first"]] = NOBODY


@helper
def _talks(talkers: np.ndarray, at: int, speaker: int) -> bool:
    return speaker != NOBODY and (talkers[at, 0] == speaker or talkers[at, 1] == speaker)


@helper
def _turn_end(talkers: np.ndarray, at: int, speaker: int) -> int:
    end = at
    for ahead in range(at, len(talkers)):
        if ahead - end >= PAUSE_TICKS:
            break
        if _talks(talkers, ahead, speaker):
            end = ahead + 1
    return end


@helper
def _takes_floor(talkers: np.ndarray, at: int, speaker: int, holder: int, ticks_left: int, constants: Any) -> bool:
    end = _turn_end(talkers, at, speaker)
    holder_end = _turn_end(talkers, at, holder)
    goes_on = end == len(talkers)
    if ticks_left < TURN_TICKS or (end - at < max(constants.claim_ticks, TURN_TICKS) and not goes_on):
        return False
    if end > holder_end + constants.lead_ticks or holder_end == at:
        return True
    louder = 0
    while louder < len(talkers) and talkers[-1 - louder, 0] == speaker:
        louder += 1
    return goes_on and louder >= constants.alone_ticks


@helper
def _open_turn(turns: np.ndarray, speaker: int, tick: int) -> int:
    for index in range(len(turns)):
        if turns[index].speaker == speaker and tick - turns[index].last <= PAUSE_TICKS:
            return index
    return -1


@helper
def _start_turn(turns: np.ndarray, index: int, speaker: int, start: int, last: int) -> None:
    turns[index].speaker, turns[index].start, turns[index].last = speaker, start, last


@helper
def _spare(turns: np.ndarray) -> int:
    oldest = _BEFORE + 1
    for index in range(oldest, len(turns)):
        if turns[index].last < turns[oldest].last:
            oldest = index
    return oldest


@helper
def _claim(floor: Floor, speaker: int, tick: int, constants: Any) -> bool:
    """Give `speaker` the floor, unless they are part way through a turn and that cannot be announced late."""
    turns, state = floor.turns, floor.state[0]
    index, start = _open_turn(turns, speaker, tick), tick
    if index >= 0:
        start = turns[index].start
        affordable = state.late + 1 <= constants.late_share * (state.changes + 1)
        if not (affordable and state.changed_at < start < tick - WORTH_BEING_LATE_TICKS):
            return False
        state.late += 1
        turns[index].last = _LONG_AGO
    for source, target in ((_BEFORE, _spare(turns)), (_HOLDER, _BEFORE)):
        _start_turn(turns, target, turns[source].speaker, turns[source].start, turns[source].last)
    # The debt to the turn's minimum length is recorded as ticks that are already spoken for.
    _start_turn(turns, _HOLDER, speaker, start, max(start + TURN_TICKS - 1, tick))
    state.changes += 1
    state.changed_at = start
    return True


@helper
def _may_join(turns: np.ndarray, speaker: int, tick: int, holder_talks: bool) -> bool:
    """Can someone who does not hold the floor be shown at this tick, without that making it theirs?"""
    index = _open_turn(turns, speaker, tick)
    if index < 0:
        _start_turn(turns, _spare(turns), speaker, tick, tick)
        return True
    turn = turns[index]
    covered = holder_talks and (index == _BEFORE or turns[_HOLDER].start < turn.start)
    if covered or (index != _BEFORE and tick + 1 - turn.start < TURN_TICKS):
        turn.last = tick
        return True
    return False


@helper
def _is_covering(floor: Floor, tick: int) -> bool:
    """Was a whole turn of someone else's just shown inside the holder's? Then the holder must end after it."""
    index = _open_turn(floor.turns, floor.state[0].second, tick)
    return floor.state[0].second != NOBODY and tick - floor.turns[index].start >= TURN_TICKS


@helper
def _mean_confidence(timeline: Timeline, at: int, speaker: int) -> float:
    """Ticks in which the speaker is only the second talker count as one half."""
    total, ticks = 0.0, 0
    for ahead in range(at, min(at + 2 * TURN_TICKS, len(timeline.talkers))):
        if _talks(timeline.talkers, ahead, speaker):
            total += timeline.confidence[ahead] if timeline.talkers[ahead, 0] == speaker else 0.5
            ticks += 1
    return total / ticks


@kernel
def decide(timeline: Timeline, now: int, start: int, stop: int, end: int, floor: Floor, packed: np.ndarray) -> int:
    """Decide ticks `start` to `stop` of a timeline that reaches `now`.

    `end` is where the meeting ends, or far away if that is not known. Returns how many decisions it wrote.
    """
    talkers, constants = timeline.talkers, packed[0]
    turns, state = floor.turns, floor.state[0]
    holder = turns[_HOLDER]
    count = 0
    for tick in range(start, stop):
        at = len(talkers) - now + tick
        confidence = -1.0
        claimant = NOBODY
        for speaker in (talkers[at, 1], talkers[at, 0]):
            if speaker not in (NOBODY, holder.speaker) and _takes_floor(
                talkers, at, speaker, holder.speaker, end - tick, constants
            ):
                claimant = speaker
        owed = holder.speaker != NOBODY and (holder.last >= tick or turns[_BEFORE].last >= holder.last == tick - 1)
        owed |= claimant != state.second and _is_covering(floor, tick)
        if claimant != NOBODY and not owed and _claim(floor, claimant, tick, constants):
            confidence = _mean_confidence(timeline, at, claimant)
            claimant = NOBODY
            owed = True
        wanted = _talks(talkers, at, holder.speaker)
        holder_talks = wanted or owed or (holder.last == tick - 1 and claimant != NOBODY)
        if holder_talks:
            holder.start = tick if tick - holder.last > PAUSE_TICKS else holder.start
            holder.last = max(holder.last, tick)
        first = holder.speaker if holder_talks else NOBODY
        second = NOBODY
        covers = wanted and tick + 1 < end
        for speaker in (talkers[at, 0], talkers[at, 1]):
            if (
                second == NOBODY
                and speaker not in (NOBODY, holder.speaker, claimant)
                and _may_join(turns, speaker, tick, covers)
            ):
                first, second = (speaker, NOBODY) if first == NOBODY else (first, speaker)
        if first != state.first or second != state.second or confidence >= 0:
            state.first, state.second = first, second
            decision = floor.decisions[count]
            decision.tick, decision.first, decision.second = tick, first, second
            decision.changed_at, decision.confidence = state.changed_at, confidence
            count += 1
    return count
