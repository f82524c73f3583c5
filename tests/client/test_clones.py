from contextlib import closing

import zmq
from harness import free_endpoint
from rich.console import Console

from bench.network import SimulatedRoom, proxy, serve_until, waiting
from edgeidx import events
from edgeidx.client import Subscriber
from edgeidx.client.rooms import Rooms
from edgeidx.config.settings import Publish
from edgeidx.indexing.indexer import Indexer
from edgeidx.meeting import Meeting
from edgeidx.views.dashboard import Dashboard


def turn(number, speaker, **fields):
    return events.Turn(id=number, speaker=speaker, name=None, start=number, end=number + 1, **fields)


def speakers(meeting):
    return [span.speaker for span in meeting.turns()]


def test_two_boxes_with_one_name_are_kept_apart_and_reported(model, caplog):
    idle, got = Indexer(model=model), []

    def has_all():
        got.extend(waiting(subscriber))
        return all(any((event.run, event.seq) == (each.run, each.seq) for event in got) for each in stampers)

    with proxy() as (_, inward, outward), Subscriber(outward) as subscriber:
        settings = Publish(endpoint=inward, connect=True, room="pi")
        with closing(SimulatedRoom(settings, idle)) as first, closing(SimulatedRoom(settings, idle)) as second:
            clones = [first, second]
            stampers = [clone.outlet.stamper for clone in clones]
            serve_until(clones, lambda: got.extend(waiting(subscriber)) or len({event.run for event in got}) == 2)
            for clone in clones:
                clone.outlet.publish(events.MeetingStart(offset=0))
            for number in range(20):
                first.outlet.publish(turn(number, "S1"))
                second.outlet.publish(turn(number, "S2"))
                serve_until(clones, lambda count=2 * number + 2: has_all() and kinds(got).count("turn") >= count)
            first.report()
            got += [subscriber.receive(20)]
    assert len(got) == len({(event.run, event.seq) for event in got})
    assert sorted(map(speakers, subscriber.meetings.values())) == [["S1"] * 20, ["S2"] * 20]
    assert subscriber.clashes == {"pi"}
    assert "more than one daemon publishes as the room 'pi'" in got[-1].problem
    assert [record.name for record in caplog.records].count("edgeidx.client.rooms") == 1


def kinds(stream):
    return [event.kind for event in stream]


def test_a_restart_is_no_clash_and_a_rival_that_stops_gives_the_name_back():
    rooms = Rooms(held := Meeting())
    dashboard = Dashboard("", rooms.meetings)

    def hear(run, number, now):
        rooms.apply(event := turn(number, "S1" if run == "a" else "S2", room="pi", run=run, meeting=run), now)
        dashboard.apply(event)
        with (console := Console()).capture() as shown:
            console.print(dashboard)
        return shown.get()

    hear("a", 1, now=0)
    hear("b", 1, now=1)
    assert (list(rooms.meetings), rooms.clashes, speakers(held)) == (["pi"], set(), ["S2"])
    assert "pi/a" in hear("a", 2, now=2)
    assert rooms.clashes == {"pi"}
    assert "pi/a" not in hear("a", 3, now=100)
    assert (list(rooms.meetings), rooms.clashes, speakers(held)) == (["pi"], set(), ["S1"] * 3)


def test_a_hole_that_was_given_up_is_mended_by_a_later_snapshot(monkeypatch):
    monkeypatch.setattr("edgeidx.client.follower.ASK_AGAIN_SECONDS", 0.01)
    state = {"label": None, "speaker": "S2", "talking": [], "remote": False, "names": {}, "merged": {}, "turns": []}
    with zmq.Context.instance().socket(zmq.XPUB) as daemon:
        daemon.bind(endpoint := free_endpoint())
        with Subscriber(endpoint) as subscriber:
            daemon.recv(), daemon.recv()
            for event in (events.Gap(seq=1, seconds=1), events.Gap(seq=3, seconds=1), events.Snapshot(seq=4, **state)):
                daemon.send_multipart(events.encode(event))
                assert subscriber.receive(20).seq == event.seq
            assert subscriber.meeting.speaker == "S2"
