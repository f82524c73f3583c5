import asyncio
import json
import threading
from contextlib import closing

import jsonschema
import numpy as np
import pytest
import zmq
from harness import ROOT, free_endpoint, of, subscribe

from edgeidx import commands, events
from edgeidx.client import AsyncSubscriber, Subscriber
from edgeidx.meeting import Meeting
from tools.make_schema import schema


def read_to(subscriber, seq):
    got = []
    while not got or got[-1].seq < seq:
        got.append(subscriber.receive(20))
        assert got[-1]
    return got


def replayed(stream):
    meeting = Meeting()
    for event in stream:
        if event["type"] not in ("snapshot", "replay"):
            meeting.apply(events.decode(json.dumps(event).encode()))
    return meeting


def summary(meeting):
    turns = [(turn.id, turn.speaker, turn.name, turn.start, turn.end) for turn in meeting.turns()]
    return meeting.id, meeting.speaker, meeting.talking, meeting.merged, turns


class LossyProxy(threading.Thread):
    """A standard XSUB/XPUB pair, which drops the events that `drops` picks."""

    def __init__(self, source):
        super().__init__()
        self.endpoint, self.drops, self._running = free_endpoint(), lambda event: False, True
        self._rooms, self._subscribers = (zmq.Context.instance().socket(kind) for kind in (zmq.XSUB, zmq.XPUB))
        self._rooms.connect(source)
        self._subscribers.bind(self.endpoint)
        self.start()

    def run(self):
        while self._running:
            for ready, _ in zmq.zmq_poll([(self._rooms, zmq.POLLIN), (self._subscribers, zmq.POLLIN)], 50):
                frames = ready.recv_multipart()
                if ready is self._subscribers:
                    self._rooms.send_multipart(frames)
                elif not self.drops(json.loads(frames[1])):
                    self._subscribers.send_multipart(frames)

    def close(self):
        self._running = False
        self.join()
        self._rooms.close(0)
        self._subscribers.close(0)


def test_the_published_schema_is_that_of_the_types_and_can_refuse(room):
    published = json.loads((ROOT / "docs/events.schema.json").read_text())
    assert published == schema()
    room.start_piped()
    jsonschema.validate(status := room.events[-1], published)
    for wrong in (status | {"state": "asleep"}, {key: status[key] for key in status.keys() - {"seq"}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, published)


def test_a_late_joiner_gets_the_state_at_once_and_the_others_see_an_unbroken_stream(room, demo):
    room.configure(status_seconds=600)
    room.start_piped()
    room.play(np.tile(demo, 7)[:-40000])
    room.tell(commands.Name("S2", "Second"))
    room.tell(commands.Merge("S3", "S1"))
    speaker = room.catch_up()["speaker"]
    with closing(subscribe(room.endpoint, b"status/", rcvtimeo=5000)) as plain:
        assert json.loads(plain.recv_multipart()[1])["speaker"] == speaker
    with Subscriber(room.endpoint) as late:
        while not isinstance(late.receive(5), events.Snapshot):
            pass
        room.catch_up()
        assert summary(late.meeting) == summary(replayed(room.events))
        assert (late.meeting.label("S2"), late.meeting.resolve("S3")) == ("Second", "S1")
        assert len(late.meeting.turns()) > 50
    assert [event["seq"] for event in room.events] == list(range(1, len(room.events) + 1))
    assert len(of("meeting.start", room.events)) == 1


@pytest.mark.parametrize("only", ["", "board"])
def test_events_lost_behind_a_proxy_are_fetched_again(room, demo, only):
    with closing(LossyProxy(room.endpoint)) as proxy, Subscriber(proxy.endpoint, only) as subscriber:
        room.start_piped()
        first = read_to(subscriber, room.catch_up()["seq"])[-1].seq
        proxy.drops = lambda event: event["type"] == "speaker.change" or 30 < event["seq"] < 60
        room.play(demo)
        last = room.catch_up()["seq"]
        got = [event for event in read_to(subscriber, last) if event.seq <= last]
    wanted = [event for event in room.events[first:] if event["type"] not in ("replay", "snapshot")]
    assert [(event.seq, event.kind) for event in got] == [(event["seq"], event["type"]) for event in wanted]
    assert len(of("speaker.change", wanted)) == 11


def test_a_subscriber_too_far_behind_gets_a_snapshot(room, demo):
    with closing(LossyProxy(room.endpoint)) as proxy, Subscriber(proxy.endpoint) as subscriber:
        room.start_piped()
        read_to(subscriber, room.catch_up()["seq"])
        proxy.drops = lambda event: event["seq"] <= 1100
        for _ in range(25):
            room.play(demo)
        last = room.catch_up()["seq"]
        assert last > 1100
        assert isinstance(read_to(subscriber, last)[0], events.Snapshot)
        assert summary(subscriber.meeting) == summary(replayed(room.events))


def test_when_nobody_answers_the_hole_is_given_up(room, demo):
    with closing(LossyProxy(room.endpoint)) as proxy, Subscriber(proxy.endpoint) as subscriber:
        room.start_piped()
        read_to(subscriber, room.catch_up()["seq"])
        proxy.drops = lambda event: event["type"] in ("replay", "snapshot", "speech.start")
        room.play(demo[:160000])
        assert [event.kind for event in read_to(subscriber, room.catch_up()["seq"])].count("speaker.change") == 2


def test_a_restart_is_not_a_gap_and_asyncio_sees_the_same(room, demo):
    def run_twice():
        for part in (demo, demo[:80000]):
            daemon = room.start_piped()
            room.play(part)
            assert began.acquire(timeout=30)
            daemon.communicate()

    async def read_twice():
        async with AsyncSubscriber(room.endpoint) as subscriber:
            got, running = [], asyncio.create_task(asyncio.to_thread(run_twice))
            async for event in subscriber:
                got.append(event)
                if isinstance(event, events.MeetingStart):
                    began.release()
                if [each.kind for each in got].count("meeting.end") == 2:
                    await running
                    return got, subscriber.meeting, await subscriber.receive(0.1)

    began = threading.Semaphore(0)
    got, meeting, nothing = asyncio.run(asyncio.wait_for(read_twice(), 60))
    assert [event.seq for event in got if isinstance(event, events.MeetingStart)] == [1, 1]
    assert (len({event.run for event in got}), len(meeting.totals()), nothing) == (2, 1, None)


def test_an_event_of_a_later_release_is_passed_over_without_a_request():
    with zmq.Context.instance().socket(zmq.XPUB) as daemon:
        daemon.bind(endpoint := free_endpoint())
        with Subscriber(endpoint) as subscriber:
            daemon.recv(), daemon.recv()
            daemon.send_multipart([b"noise", b"\xff"])
            for seq, kind in enumerate(["speech.start", "applause", "speech.end"], 1):
                daemon.send_multipart(
                    [b"", json.dumps({"type": kind, "room": "", "run": "a", "seq": seq, "decided": 0}).encode()]
                )
            assert [event.kind for event in read_to(subscriber, 3)] == ["speech.start", "speech.end"]
            assert not daemon.poll(100)
