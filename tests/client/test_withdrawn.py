"""What a subscriber can get by asking for old events."""

import json
from contextlib import closing

from harness import of, subscribe

from edgeidx import commands, events
from edgeidx.service.history import History


def replay_of(room):
    """Every answer to a newcomer who asks for the whole run, as text, and the replayed events."""
    ask = f"ask/board/{room.catch_up()['run']}/0/x".encode()
    with closing(subscribe(room.endpoint, b"replay/", ask)) as newcomer:
        parts = [json.loads(newcomer.recv_multipart()[1])]
        while parts[-1]["through"] != parts[-1]["seq"]:
            parts.append(json.loads(newcomer.recv_multipart()[1]))
    return json.dumps(parts), [event for part in parts for event in part["events"]]


def test_withdrawn_names_and_those_of_an_ended_meeting_are_not_replayed_but_its_end_is(room, demo):
    room.start_piped()
    room.tell(commands.NewMeeting("Layoffs"))
    room.play(demo[:400000])
    for speaker, name in (("S1", "Alice"), ("S2", "Bob"), ("S3", "Carol")):
        room.tell(commands.Name(speaker, name))
    room.play(demo[400000:])
    room.tell(commands.Name("S2", ""))
    room.tell(commands.Name("S3", "Dora"))
    text, _ = replay_of(room)
    assert [word for word in ("Layoffs", "Alice", "Bob", "Carol", "Dora") if word in text] == [
        "Layoffs",
        "Alice",
        "Dora",
    ]
    room.tell(commands.NewMeeting("Next"))
    text, replayed = replay_of(room)
    assert [word for word in ("Layoffs", "Alice", "Dora", "Next") if word in text] == ["Next"]
    assert of("meeting.end", replayed)[-1]["seq"] == of("meeting.end", room.events)[-1]["seq"]
    assert len(of("speaker.change", replayed)) == len(of("speaker.change", room.events))


def names_replayed(*stream):
    history = History()
    for seq, event in enumerate(stream, 1):
        event.meeting = "m"
        history.follow(event)
        history.keep(seq, events.encode(event)[1], now=0)
    return [event.name for _, body in history.after(0) if isinstance(event := events.decode(body), events.SpeakerNamed)]


def named(speaker, name):
    return events.SpeakerNamed(speaker=speaker, name=name)


def test_a_name_that_moved_is_replayed_only_with_its_new_bearer():
    assert names_replayed(named("S1", "Alice"), named("S1", None), named("S2", "Alice")) == [None, None, "Alice"]


def test_a_name_follows_a_merge_and_goes_with_the_survivors():
    merged = named("S1", "Alice"), events.SpeakerMerge(speaker="S1", into="S2")
    assert names_replayed(*merged, named("S2", "Alice")) == ["Alice", "Alice"]
    assert names_replayed(*merged, named("S2", "Alice"), named("S2", "Bob")) == [None, None, "Bob"]
