"""Any mixture of speech, gaps, commands and crashes gives a stream that adds up."""

import io
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from invariants import check_consistency, of

from edgeidx import events
from edgeidx.config import parse_config
from edgeidx.errors import CommandError
from edgeidx.indexing.indexer import Indexer
from edgeidx.meeting import Meeting

IDS = st.sampled_from(["S1", "S2", "S3", "S4", "remote"])
SPEECH = st.tuples(st.just("feed"), st.integers(0, 800_000), st.sampled_from([900, 20_000, 70_000, 200_000]))
ACTIONS = st.one_of(
    SPEECH,
    SPEECH.map(tuple),
    SPEECH.map(list),
    st.tuples(st.just("gap"), st.sampled_from([0.01, 0.7, 9, 100])),
    st.tuples(st.just("merge"), IDS, IDS),
    st.tuples(st.just("name"), IDS, st.sampled_from(["A", "B", None])),
    st.tuples(st.just("expect_speakers"), st.integers(0, 3)),
    st.tuples(st.just("set_remote"), st.booleans()),
    st.tuples(st.just("new_meeting"), st.sampled_from([None, "booked"])),
    st.tuples(st.just("configure"), st.sampled_from([0.5, 1, 3])),
    st.just(("undo",)),
    st.tuples(st.just("undo")),
    st.just(("crash",)),
)


def names(meeting):
    return {speaker: name for speaker, name in meeting.names.items() if name and speaker not in meeting.merged}


def index(meeting):
    return [(turn.id, turn.start, turn.end) for turn in sorted(meeting.turns(), key=lambda turn: turn.id)]


@pytest.mark.parametrize("method", ["delayed", "paper"])
@settings(max_examples=60)
@given(actions=st.lists(ACTIONS, min_size=8, max_size=25))
def test_the_stream_adds_up_and_a_snapshot_is_its_sum(demo, model, method, actions):
    def config(latency=1):
        return parse_config(
            f"meetings.silence_minutes = 1\ntracker = {{method = '{method}', latency_seconds = {latency}}}"
        )

    indexer, follower, stream = Indexer(config(), model), Meeting(), []
    for action, *arguments in actions:
        fresh = []
        if action == "feed":
            fresh = indexer.feed(demo[arguments[0] :][: arguments[1]])
        elif action == "configure":
            indexer.configure(config(*arguments))
        elif action == "crash":
            indexer.save(saved := io.BytesIO())
            (indexer := Indexer(config(), model)).restore(io.BytesIO(saved.getvalue()))
        else:
            with suppress(CommandError):
                fresh = getattr(indexer, action)(*arguments) or []
        for event in fresh:
            follower.apply(event)
        stream += fresh
        if indexer.in_meeting:
            (joiner := Meeting()).apply(indexer.snapshot())
            assert (index(joiner), joiner.speaker, joiner.talking) == (
                index(follower),
                follower.speaker,
                follower.talking,
            )
            assert names(joiner) == names(follower)
            assert len(set(names(joiner).values())) == len(names(joiner))
    stream += indexer.finish()
    edges = [at for at, event in enumerate(stream) if isinstance(event, events.MeetingStart | events.MeetingEnd)]
    assert [stream[at].kind for at in edges] == ["meeting.start", "meeting.end"] * (len(edges) // 2)
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        check_consistency(meeting := stream[first : last + 1])
        live = [event.start for event in of(events.SpeakerActive, meeting)]
        assert live == sorted(live)


def test_a_restored_meeting_goes_on_as_it_would_have(demo, model):
    first, second, cut = Indexer(model=model), Indexer(model=model), 99200
    first.feed(demo[:cut])
    first.save(saved := io.BytesIO())
    second.restore(io.BytesIO(saved.getvalue()))
    kept, restored = (of(events.SpeakerChange, each.gap(2) + each.feed(demo[cut:])) for each in (first, second))
    assert [change.speaker for change in restored] == [change.speaker for change in kept]
    assert [change.start for change in restored] == pytest.approx([change.start for change in kept], abs=0.1)
    assert len(kept) == 10
