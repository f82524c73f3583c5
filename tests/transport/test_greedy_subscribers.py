import json
import time
from contextlib import ExitStack, closing

import pytest
import zmq
from harness import free_endpoint, subscribe

from bench.network import SimulatedRoom, flood, peak_mib, proxy, serve_until, waiting
from bench.processes import resident_mib
from edgeidx import events
from edgeidx.client import Subscriber
from edgeidx.config.settings import Publish
from edgeidx.events import Ask
from edgeidx.indexing.indexer import Indexer


@pytest.fixture
def board(model):
    with closing(SimulatedRoom(Publish(endpoint=free_endpoint(), room="board"), Indexer(model=model))) as room:
        room.endpoint = room.publisher.socket.last_endpoint.decode()
        yield room


def dropped(greedy):
    """A socket that is readable once `greedy` has lost its connection."""
    return greedy.get_monitor_socket(zmq.EVENT_DISCONNECTED)


def test_floods_leave_the_daemon_small_and_serving(room):
    room.configure(status_seconds=0.1)
    daemon = room.start_piped()
    before = max(peak_mib(daemon.pid), resident_mib(daemon.pid))
    for size in (4000, 500):
        with flood(room.endpoint, 8000, size):
            for _ in range(8):
                room.until("status")
    assert peak_mib(daemon.pid) < before + 40
    assert [event["seq"] for event in room.events] == list(range(1, len(room.events) + 1))


def test_a_flood_stops_at_the_proxy(model):
    with proxy() as (hub, inward, outward), Subscriber(outward, "board") as bystander:
        settings = Publish(endpoint=inward, connect=True, room="board")
        with closing(SimulatedRoom(settings, Indexer(model=model))) as room:
            serve_until([room], lambda: waiting(bystander))
            before = peak_mib(hub.pid)
            with flood(outward, 8000, 4000), flood(outward, 8000, 500):
                assert b"too many subscriptions" in hub.stderr.readline()
                assert all(len(each) < 50 for each in room.publisher.subscriptions())
                room.outlet.publish(events.Gap(seconds=1))
                serve_until([room], lambda: "gap" in [event.kind for event in waiting(bystander)])
            assert peak_mib(hub.pid) < before + 40
            assert room.publisher.problem is None


def test_floods_from_many_local_peers_are_cut_off_before_they_are_stored(tmp_path, model):
    settings = Publish(endpoint=f"ipc://{tmp_path}/events")
    with closing(SimulatedRoom(settings, Indexer(model=model))) as room, ExitStack() as stack:
        for _ in range(5):
            stack.enter_context(flood(settings.endpoint, 600, 500))
        assert room.publisher.socket.poll(10_000)
        stored = 0
        while room.publisher.socket.poll(500):
            stored += len(list(room.publisher.subscriptions()))
        assert stored < 5 * 300


def test_long_asks_without_end_neither_cut_a_room_off_nor_starve_a_newcomer(model, caplog):
    with proxy() as (_, inward, outward), closing(subscribe(outward, b"x")) as asker:
        settings = Publish(endpoint=inward, connect=True, room="board")
        with closing(SimulatedRoom(settings, Indexer(model=model))) as room:
            serve_until([room], lambda: room.outlet.stamper.seq)
            for number in range(1500):
                asker.subscribe(subscription := Ask(str(number).ljust(400)).subscription())
                asker.unsubscribe(subscription)
                asker.poll(1)
            with Subscriber(outward, "board") as late:
                serve_until([room], lambda: waiting(late))
            assert (room.publisher.problem, caplog.records) == (None, [])


@pytest.mark.parametrize(("peers", "each"), [(1, 300), (6, 200)], ids=["alone", "together"])
def test_subscriptions_that_trickle_in_are_bounded_too(board, peers, each):
    with ExitStack() as stack:
        bystander = stack.enter_context(closing(subscribe(board.endpoint)))
        greedy = [stack.enter_context(closing(subscribe(board.endpoint, b"x"))) for _ in range(peers)]
        innocent, *guilty = (stack.enter_context(closing(dropped(peer))) for peer in (bystander, *greedy))
        for peer in (bystander, *greedy):
            stack.callback(peer.disable_monitor)
        for number in range(each):
            for index, peer in enumerate(greedy):
                peer.subscribe(f"{index} {number}".encode().ljust(500))
            board.publisher.socket.poll(10)
            board.serve()
        serve_until([board], lambda: any(monitor.poll(0) for monitor in guilty))
        assert not innocent.poll(0)


def test_subscriptions_that_are_cancelled_do_not_count(board, caplog):
    with closing(subscribe(board.endpoint, b"x")) as asker:
        for number in range(400):
            asker.subscribe(topic := str(number).encode().ljust(500))
            asker.unsubscribe(topic)
            while topic not in list(board.publisher.subscriptions()):
                assert board.publisher.socket.poll(10_000)
    assert not caplog.records


def test_the_longest_room_name_can_still_be_asked_for(model):
    name = "🎤" * 100
    settings = Publish(endpoint=free_endpoint(), room=name)
    with closing(SimulatedRoom(settings, Indexer(model=model))) as room:
        room.report()
        with Subscriber(settings.endpoint, name) as late:
            serve_until([room], lambda: "snapshot" in [event.kind for event in waiting(late)])
            assert list(late.meetings) == [name]


def test_endless_asks_cost_the_others_little_and_do_not_hold_up_a_short_replay(board, monkeypatch):
    """Half a minute of 20 asks a second, on the outlet's own clock."""

    class Clock:
        now = time.monotonic()
        monotonic = classmethod(lambda cls: cls.now)

    def ask(after):
        asker.subscribe(subscription := Ask("board", board.outlet.stamper.run, after).subscription())
        asker.unsubscribe(subscription)
        asker.poll(0)  # or it would never learn that its queue has room again
        assert board.publisher.socket.poll(10_000)
        Clock.now += 0.05
        board.serve()

    monkeypatch.setattr("edgeidx.service.outlet.time", Clock)
    for _ in range(900):
        board.report()
    with closing(subscribe(board.endpoint, rcvhwm=0)) as asker:
        for number in range(600):
            ask([0, board.outlet.stamper.seq, 10**9][number % 3])
        board.outlet.publish(events.Gap(seconds=1))
        missed = board.outlet.stamper.seq
        for _ in range(40):
            ask(missed - 1)
        board.outlet.publish(events.SpeechEnd(decided=0))
        bodies = [asker.recv_multipart()[1]]
        while json.loads(bodies[-1])["type"] != "speech.end":
            bodies.append(asker.recv_multipart()[1])
    assert sum(map(len, bodies)) < 1_500_000
    assert len(bodies) < 500
    assert any(b'"gap"' in body and b'"replay"' in body for body in bodies)
