"""A correction never makes things worse."""

import io

import numpy as np
import pytest
from invariants import check_consistency, of

from edgeidx import events
from edgeidx.config import parse_config
from edgeidx.errors import CommandError, VoiceError
from edgeidx.indexing.indexer import Indexer
from edgeidx.meeting import Meeting


class Followed:
    """An indexer, and what a subscriber makes of its events."""

    def __init__(self, model, settings=""):
        self.indexer, self.meeting, self.stream = Indexer(parse_config(settings), model), Meeting(), []

    def __getattr__(self, method):
        def call(*arguments):
            fresh = getattr(self.indexer, method)(*arguments)
            self.stream += fresh
            for event in fresh:
                self.meeting.apply(event)
            return fresh

        return call

    def turns(self):
        turns = sorted((turn.start, turn.end, turn.speaker, turn.name) for turn in self.meeting.turns())
        assert turns == sorted((turn.start, turn.end, turn.speaker, turn.name) for turn in self.indexer.turns())
        return turns

    def people(self):
        return {speaker: name for _, _, speaker, name in self.turns()}


@pytest.fixture
def room(demo, model):
    room = Followed(model)
    room.feed(demo)
    room.wait(3)
    assert room.people() == {"S1": None, "S2": None, "S3": None}
    return room


def test_a_name_that_is_taken_moves(room):
    for speaker, name in (("S3", "Alice"), ("S2", "alice"), ("S2", "Bob")):
        room.name(speaker, name)
        room.wait(2)
    assert room.people() == {"S1": None, "S2": "Bob", "S3": None}


def test_two_names_can_be_swapped(room):
    for speaker, name in (("S1", "Alice"), ("S2", "Bob"), ("S1", "Bob"), ("S2", "Alice")):
        room.name(speaker, name)
        room.wait(2)
    assert room.people() == {"S1": "Bob", "S2": "Alice", "S3": None}


def test_undo_takes_back_each_correction_in_turn(room):
    corrections = [("name", "S1", "Alice"), ("name", "S3", "Alice"), ("merge", "S3", "S2"), ("expect_speakers", 1)]
    before = []
    for method, *arguments in corrections:
        before.append(room.turns())
        getattr(room, method)(*arguments)
        getattr(room, method)(*arguments)  # a repeat is no second correction
        room.wait(2)
    assert list(room.people().values()) == ["Alice"]
    for turns in reversed(before):
        room.undo()
        assert room.turns() == turns
    with pytest.raises(CommandError, match="nothing to undo"):
        room.undo()
    room.finish()
    check_consistency(room.stream)


@pytest.mark.parametrize("repeats", [1, 14], ids=["revisable", "final"])
def test_undo_returns_turns_however_much_was_said_since(demo, model, repeats):
    plain, wrong = (Followed(model, "tracker.memory_segments = 512") for _ in range(2))
    for room in (plain, wrong):
        room.feed(demo)
    early = [turn for turn in plain.turns() if turn[2] == "S3"]
    wrong.merge("S3", "S1")
    wrong.expect_speakers(2)
    wrong.feed(np.tile(demo, repeats))
    wrong.indexer.save(saved := io.BytesIO())
    wrong.indexer = Indexer(model=model)
    wrong.indexer.restore(io.BytesIO(saved.getvalue()))
    wrong.undo()
    wrong.undo()
    assert early and set(early) <= set(wrong.turns())
    said = len(wrong.stream)
    wrong.feed(demo)
    assert {change.speaker for change in of(events.SpeakerChange, wrong.stream[said:])} == {"S1", "S2", "S3"}
    wrong.finish()
    check_consistency(wrong.stream)


@pytest.mark.parametrize("named", [("S1", "S2"), ("S2", "S3"), ("S1", "S3")])
def test_a_count_never_merges_two_who_have_different_names(room, demo, named):
    for speaker, name in zip(named, ("Alice", "Bob"), strict=True):
        room.name(speaker, name)
    room.expect_speakers(1)
    room.feed(demo)
    assert room.people() == dict(zip(named, ("Alice", "Bob"), strict=True))


def test_an_id_is_accepted_as_soon_as_it_is_published(demo, model):
    room, named = Followed(model), set()
    for step in np.array_split(demo, len(demo) // 3200):
        for change in of(events.SpeakerChange, room.feed(step)):
            if change.speaker not in named:
                named.add(change.speaker)
                room.name(change.speaker, f"Person {change.speaker}")
    assert room.people() == {speaker: f"Person {speaker}" for speaker in ("S1", "S2", "S3")}


@pytest.mark.parametrize("name", ["remote", " Remote\u200b", "\u200b", "\u3164", "\u0301", "\uff332", "unknown"])
def test_what_would_pass_for_no_name_is_refused(room, name):
    with pytest.raises(VoiceError, match="cannot be a name"):
        room.name("S1", name)


def test_a_withdrawn_name_does_not_come_back_by_undo(room):
    room.name("S1", "Alice")
    room.name("S2", "Alice")
    room.withdraw_name("ALICE")
    room.undo()
    assert set(room.people().values()) == {None}


def test_a_label_is_the_same_however_it_is_spaced(room):
    room.new_meeting("Budget review")
    assert room.new_meeting(" Budget  review ") == []


def test_remote_on_lapses_unless_it_is_repeated(demo, model):
    indexer = Indexer(model=model, one_meeting=True)
    for _ in range(2):
        indexer.set_remote(True)
        indexer.wait(530)
        assert not of(events.SpeakerChange, indexer.feed(demo))
    indexer.wait(20)
    assert len(of(events.SpeakerChange, indexer.feed(demo))) >= 10


def test_a_new_latency_waits_whole_for_the_next_meeting(demo, model):
    def delays():
        return {round(event.decided - event.start) for event in of(events.SpeakerChange, indexer.feed(demo))}

    indexer = Indexer(model=model)
    indexer.start_meeting()
    indexer.configure(parse_config("tracker.latency_seconds = 4"))
    assert delays() == {1}
    indexer.end_meeting()
    assert delays() == {4}
