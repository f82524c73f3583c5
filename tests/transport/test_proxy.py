import json
import threading
from contextlib import ExitStack, closing, contextmanager

import pytest
import zmq
from harness import free_endpoint, subscribe
from zmq.auth.certs import create_certificates

from bench.network import SimulatedRoom, lost_events, proxy, serve_until, waiting
from bench.running import run
from edgeidx import events
from edgeidx.client import Subscriber
from edgeidx.config import parse_config
from edgeidx.config.settings import Config, Publish
from edgeidx.errors import ConfigError
from edgeidx.indexing.indexer import Indexer
from edgeidx.transport.keys import read_keys
from edgeidx.transport.proxy import Proxy, check_proxy
from edgeidx.transport.sockets import connect


@pytest.fixture(scope="module")
def idle(model):
    return Indexer(model=model)


class Site:
    """A guarded proxy on a thread, and the parties around it."""

    def __init__(self, folder, indexer, stack):
        self.inward, self.outward = free_endpoint(), free_endpoint()
        self.secrets = {name: create_certificates(folder, name)[1] for name in ("hub", "board", "attic", "friend")}
        self.keys = {name: read_keys(path)[0].decode() for name, path in self.secrets.items()}
        self._indexer, self._stack = indexer, stack

    @contextmanager
    def hub(self, *rooms):
        text = (
            f"[publish]\nendpoint = '{self.outward}'\nsecret_key = '{self.secrets['hub']}'\n"
            f"allowed_keys = ['{self.keys['friend']}']\n[proxy.room_keys]\n"
        )
        text += "".join(f"{room} = '{self.keys[room]}'\n" for room in rooms)
        with closing(Proxy(parse_config(text), self.inward)) as hub:
            thread = threading.Thread(target=hub.run)
            thread.start()
            try:
                yield
            finally:
                hub.stop()
                thread.join()

    def room(self, name, key, proxy_key="hub"):
        keys = {"secret_key": self.secrets[key], "proxy_key": self.keys[proxy_key]}
        settings = Publish(endpoint=self.inward, connect=True, room=name, **keys)
        return self._stack.enter_context(closing(SimulatedRoom(settings, self._indexer)))

    def subscriber(self, key):
        return self._stack.enter_context(Subscriber(self.outward, "", self.keys["hub"], self.secrets[key]))


@pytest.fixture
def site(tmp_path, idle):
    with ExitStack() as stack:
        yield Site(tmp_path, idle, stack)


def has_problem(room, words):
    return lambda: words in (room.publisher.problem or "")


@pytest.mark.parametrize("rooms_first", [True, False])
def test_more_rooms_than_a_high_water_mark_holds_subscriptions_for(demo, model, idle, rooms_first):
    assert 70 * len(events.KINDS) > 1000
    assert lost_events(70, rooms_first, run(demo[:160000], Config(), model), idle) == 0


def test_one_late_subscriber_catches_up_with_more_rooms_than_it_asks_at_once(idle):
    with proxy() as (_, inward, outward), ExitStack() as stack:
        settings = [Publish(endpoint=inward, connect=True, room=str(number)) for number in range(60)]
        rooms = [stack.enter_context(closing(SimulatedRoom(each, idle))) for each in settings]
        serve_until(rooms, lambda: all(room.outlet.stamper.seq for room in rooms))
        subscriber, heard = stack.enter_context(Subscriber(outward)), []
        serve_until(rooms, lambda: heard.extend(waiting(subscriber)) or len(subscriber.meetings) == 60)
        for room in rooms:
            room.outlet.stamper.seq += 1  # as if an event had been lost on the way
            room.outlet.publish(events.Gap(seconds=1))
        serve_until(rooms, lambda: heard.extend(waiting(subscriber)) or sum(each.kind == "gap" for each in heard) == 60)
        gaps = {event.room: event.seq for event in heard if event.kind == "gap"}
        assert all(room.outlet.stamper.seq > gaps[room.outlet.stamper.room] for room in rooms)  # each was asked


def test_a_busy_proxy_stops_on_sigterm():
    with proxy() as (hub, inward, outward), closing(subscribe(outward)) as subscriber:
        with zmq.Context.instance().socket(zmq.PUB) as room:
            room.linger = 0
            room.connect(inward)
            for _ in range(1_000_000):
                room.send_multipart(events.encode(events.Gap(seconds=1)))
                if hub.poll() is not None:
                    break
                if not subscriber.closed and subscriber.poll(0):
                    subscriber.close()
                    hub.terminate()
        assert hub.poll() == 0


def test_a_rejected_room_says_so_as_does_the_proxy_and_gets_in_once_it_is_listed(site, caplog):
    room = site.room("board", "board")
    serve_until([room], has_problem(room, "cannot reach"))
    with site.hub("attic"):
        serve_until([room], has_problem(room, "rejects this room's key"))
    assert f"refused the key {site.keys['board']}, which is not in [proxy] room_keys" in caplog.text
    assert f"rejects this room's key, {site.keys['board']}" in caplog.text
    with site.hub("board"):
        friend = site.subscriber("friend")
        serve_until([room], lambda: waiting(friend))
        assert room.publisher.problem is None


def test_a_room_with_the_wrong_proxy_key_says_so(site):
    with site.hub("board"):
        room = site.room("board", "board", proxy_key="friend")
        serve_until([room], has_problem(room, "proxy_key"))
        assert site.inward in room.publisher.problem


def test_a_rejected_key_is_in_the_daemons_status(site, room):
    room.endpoint = site.inward
    keys = f"publish.secret_key = '{site.secrets['board']}'\npublish.proxy_key = '{site.keys['hub']}'"
    room.configure(f"publish.connect = true\n{keys}")
    with site.hub("attic"):
        daemon = room.start("run", "--input", "-", stdin=-1, stderr=-1, text=True)
        lines = iter(daemon.stderr)
        wanted = {"rejects this room's key", "publishing on"}
        while wanted:
            line = next(lines)
            wanted = {words for words in wanted if words not in line}
        assert "rejects this room's key" in json.loads(room.edgeidx("ctl", "status").stdout)["problem"]


def test_each_key_has_one_side_and_one_name(site, caplog):
    with site.hub("board", "attic"):
        friend, snooper = site.subscriber("friend"), site.subscriber("board")
        impostor, reader = site.room("board", "attic"), site.room("board", "friend")
        real = site.room("board", "board")
        rooms, heard = [impostor, reader, real], []
        serve_until(rooms, has_problem(impostor, "under another name"))
        serve_until(rooms, has_problem(reader, "rejects"))
        serve_until(rooms, lambda: heard.extend(waiting(friend)) or heard)
        serve_until(rooms, lambda: "which is not in [publish] allowed_keys" in caplog.text)
        assert {event.run for event in heard} == {real.outlet.stamper.run}
        assert (waiting(snooper), real.publisher.problem) == ([], None)


def test_a_room_cannot_hide_another_rooms_event_in_its_own(site):
    own, forged = (events.encode(events.Gap(room=name, seconds=1)) for name in ("attic", "board"))
    replay = {"type": "replay", "room": "attic", "events": [json.loads(forged[1])]}
    attempts = [
        [own[0], forged[1]],
        [forged[0], own[1]],
        [*own, forged[1]],
        [b"replay/attic/", json.dumps(replay).encode()],
    ]
    context = zmq.Context.instance()
    with site.hub("board", "attic"), context.socket(zmq.XPUB) as attic, context.socket(zmq.SUB) as friend:
        friend.subscribe(b"")
        connect(attic, site.inward, site.keys["hub"], site.secrets["attic"])
        assert attic.poll(10_000)
        connect(friend, site.outward, site.keys["hub"], site.secrets["friend"])
        attic.rcvtimeo = friend.rcvtimeo = 10_000
        while attic.recv() != b"\x01status/":
            pass
        for frames in (*attempts, own):
            attic.send_multipart(frames)
        assert friend.recv_multipart() == own


def test_clones_are_told_of_each_other(site, caplog):
    with site.hub("board"):
        clones = [site.room("board", "board") for _ in range(2)]

        def both_know():
            for clone in clones:
                clone.report()
            return all(has_problem(clone, "more than one daemon")() for clone in clones)

        serve_until(clones, both_know)
    assert any(record.name.endswith("proxy") and "'board'" in record.message for record in caplog.records)


def test_a_room_comes_back_after_a_standard_proxy_passed_on_too_long_a_subscription(idle):
    with zmq.Context.instance().socket(zmq.XSUB) as hub:
        hub.linger = 0
        hub.bind(inward := free_endpoint())
        with closing(SimulatedRoom(Publish(endpoint=inward, connect=True, room="board"), idle)) as room:
            hub.send(b"\x01" + bytes(4000))
            serve_until([room], lambda: not hub.poll(0) and has_problem(room, "too long")())
            hub.send(b"\x00" + bytes(4000))
            hub.send(b"\x01status/")
            serve_until([room], lambda: hub.poll(0))
            assert hub.recv() == b"status/board/"


KEY = "a" * 40


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "open to other hosts"),
        (f"publish = {{secret_key = 'k', allowed_keys = ['{KEY}']}}", "move each room's key"),
        (f"proxy.room_keys.a = '{KEY}'", "needs .publish. secret_key"),
        (f"publish.secret_key = 'k'\nproxy.room_keys = {{a = '{KEY}', b = '{KEY}'}}", "each needs its own"),
        (f"publish = {{secret_key = 'k', allowed_keys = ['{KEY}']}}\nproxy.room_keys.a = '{KEY}'", "read every room"),
    ],
)
def test_lists_that_would_let_a_key_do_too_much_are_refused(text, message):
    with pytest.raises(ConfigError, match=message):
        check_proxy(parse_config(text), "tcp://no-such-interface:5555")


def test_an_abstract_socket_is_refused():
    with pytest.raises(ConfigError, match="abstract"):
        Proxy(Config(), "ipc://@edgeidx-test-rooms")
