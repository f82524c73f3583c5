import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.scoring import floor_changes
from edgeidx.evaluation.replay import index_of
from edgeidx.events import SpeakerChange
from edgeidx.indexing.state import Decision, MeetingState
from edgeidx.models.constants import Constants
from edgeidx.tracking.floor import decide, new_floor
from edgeidx.tracking.timeline import Timeline

stretches = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(1, 30)), min_size=1, max_size=25)


def opinion(runs):
    rows = [(first, 0 if first in (0, second) else second) for first, second, ticks in runs for _ in range(ticks)]
    return np.array(rows)


def play(opinions, latency=25, late_share=0.05):
    """The tracker's opinion alternates between those given, as if it kept changing its mind."""
    end = min(map(len, opinions))
    padded = [np.pad(each[:end], ((40, 60), (0, 0))) for each in opinions]
    floor, state, events, decided = new_floor(40), MeetingState(decided=0, last_speech=0), [], 0
    for step, heard in enumerate(range(5, end + latency, 5)):
        now, stop = heard - 3, min(heard + 5 - latency, end)
        timeline = Timeline(padded[step % len(padded)][now : now + 40], np.ones(40))
        count = decide(timeline, now, decided, stop, end, floor, Constants(late_share=late_share).packed())
        for decision in floor.decisions[:count].tolist():
            events += state.announce(Decision(*decision), heard)
        decided = max(decided, stop)
    return events + state.announce(Decision(end), end)


def announced(events):
    return [(event.start, event.speaker) for event in events if isinstance(event, SpeakerChange)]


@settings(max_examples=400)
@given(st.lists(stretches, min_size=1, max_size=2), st.sampled_from([12, 25, 37]), st.sampled_from([0, 1]))
def test_announcements_are_exactly_the_floor_changes_of_what_was_shown(runs, latency, late_share):
    events = play([opinion(each) for each in runs], latency, late_share)
    # A reader of RTTM adds start and length, so two turns that end together could come out in either order.
    for error in (0, 1e-9):
        shown = [turn._replace(end=turn.end + error * turn.start) for turn in index_of(events, live=True)]
        assert announced(events) == [(turn.start, turn.speaker) for turn in floor_changes(shown)]


def test_a_backchannel_is_shown_but_does_not_take_the_floor():
    events = play([opinion([(1, 0, 50), (2, 1, 15), (1, 0, 50), (0, 0, 20), (2, 0, 8), (0, 0, 20), (1, 0, 30)])])
    assert announced(events) == [(0, "S1")]
    assert [(turn.start, turn.end) for turn in index_of(events, live=True) if turn.speaker == "S2"] == [
        (2, 2.6),
        (5.4, 5.72),
    ]


def test_someone_who_cuts_in_takes_the_floor_from_their_first_word():
    assert announced(play([opinion([(1, 0, 50), (1, 2, 10), (2, 0, 50)])])) == [(0, "S1"), (2, "S2")]
