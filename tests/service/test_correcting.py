"""Corrections through the real daemon, as a subscriber follows them."""

import json

import pytest

from edgeidx import commands, events
from edgeidx.config.settings import Voices
from edgeidx.errors import CommandError
from edgeidx.meeting import Meeting
from edgeidx.voices.store import Voice, VoiceStore


def people(room):
    """Each speaker's name and talk time, on which the daemon and its events must agree."""
    told = sorted((total["speaker"], total["name"], total["seconds"]) for total in room.catch_up()["totals"])
    followed = Meeting()
    for event in room.events:
        followed.apply(events.decode(json.dumps(event).encode()))
    assert sorted((total.speaker, total.name, total.seconds) for total in followed.totals()) == told
    return told


def names(room):
    return [name for _, name, _ in people(room)]


def test_names_move_and_undo_goes_back_step_by_step(room, demo):
    room.start_piped()
    room.play(demo)
    room.play(0 * demo[:80000])
    history = [people(room)]
    for command, expected in (
        (commands.Name("S3", "Alice"), [None, None, "Alice"]),
        (commands.Name("S2", "alice"), [None, "alice", None]),
        (commands.Name("S3", "Bob"), [None, "alice", "Bob"]),
        (commands.Merge("S1", "S2"), ["alice", "Bob"]),
    ):
        room.tell(command)
        assert names(room) == expected
        history.append(people(room))
    for name in ("remote", "\u200b"):
        with pytest.raises(CommandError, match="cannot be a name"):
            room.tell(commands.Name("S2", name))
    for earlier in reversed(history[:-1]):
        room.tell(commands.Undo())
        assert people(room) == earlier
    result = room.edgeidx("ctl", "undo")
    assert (result.returncode, "nothing to" in result.stderr) == (1, True)

    room.tell(commands.Name("S1", "Alice"))
    room.tell(commands.Name("S2", "Bob"))
    before = people(room)
    room.tell(commands.Expect(1))
    room.play(0 * demo[:80000])
    assert sorted(names(room)) == ["Alice", "Bob"]
    room.daemon.kill()
    room.start_piped()
    assert room.edgeidx("ctl", "undo").returncode == 0
    assert people(room) == before


def test_undo_does_not_bring_back_someone_who_is_forgotten(room, demo):
    store = VoiceStore(Voices())
    store.save(Voice.of("Alice", demo[104000:200000]))
    room.start_piped()
    room.play(demo[:96000])
    room.tell(commands.Name("S1", "Alice"))
    room.tell(commands.Name("S1", "Guest"))
    store.forget("Alice")
    room.tell(commands.Undo())
    assert "Alice" not in names(room)


def test_a_new_id_and_a_padded_label_are_taken_as_meant(room, demo):
    room.start_piped()
    meeting = room.tell(commands.NewMeeting("Budget"))["meeting"]
    assert room.tell(commands.NewMeeting("Budget "))["meeting"] == meeting
    for first in range(0, 160000, 3200):
        room.play(demo[first : first + 3200])
        if (speaker := room.catch_up()["speaker"]) == "S2":
            break
    room.tell(commands.Name(speaker, "Second"))
    assert room.until("speaker.named", name="Second")["speaker"] == "S2"


def test_remote_lapses_after_ten_minutes_unless_it_is_repeated(room, demo):
    def after_minutes(minutes):
        for _ in range(minutes):
            room.play(0 * demo[:880000])
            room.play(demo[:80000])
        return room.catch_up()["totals"]

    room.start_piped()
    room.tell(commands.Remote(True))
    assert not after_minutes(2)
    room.tell(commands.Remote(True))
    assert not after_minutes(9)
    assert after_minutes(3)
