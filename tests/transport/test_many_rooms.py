import json
import threading
from contextlib import ExitStack, closing

import msgspec
import pytest
import zmq
from harness import edgeidx, free_endpoint, subscribe

from bench.running import run
from edgeidx import commands, events
from edgeidx.client import Subscriber
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.config.settings import Config, Publish
from edgeidx.errors import CommandError, NoAnswerError
from edgeidx.indexing.indexer import Indexer
from edgeidx.service.outlet import Outlet
from edgeidx.service.publisher import Publisher
from edgeidx.service.stamper import Calendar, Stamper


@pytest.fixture
def keys(tmp_path):
    """Each party's public key. Its secret one is in NAME.key_secret."""
    return {name: edgeidx("keys", tmp_path / name).stdout.strip() for name in ("room", "hub", "friend", "stranger")}


def first_snapshot(subscriber):
    return next(event for event in iter(lambda: subscriber.receive(20), None) if isinstance(event, events.Snapshot))


def test_a_hundred_rooms_lose_nothing_through_a_standard_proxy(demo, model):
    """Each room is the daemon's own sockets and numbering, sending a real meeting's events as fast as it can."""
    meeting, inward, outward, idle = run(demo, Config(), model), free_endpoint(), free_endpoint(), Indexer(model=model)
    with ExitStack() as stack:
        context = zmq.Context()
        sides = context.socket(zmq.XSUB), context.socket(zmq.XPUB)
        sides[1].sndhwm = 100_000
        for side, endpoint in zip(sides, (inward, outward), strict=True):
            side.bind(endpoint)

        def proxy():
            with pytest.raises(zmq.ContextTerminated), closing(sides[0]), closing(sides[1]):
                zmq.proxy(*sides)

        threading.Thread(target=proxy).start()
        stack.callback(context.term)
        everything, one = stack.enter_context(closing(subscribe(outward))), Subscriber(outward, "room 7")
        stack.enter_context(one)
        outlets = []
        for number in range(100):
            publisher = stack.enter_context(closing(Publisher(Publish(endpoint=inward, connect=True))))
            heard = set()
            while not {b"", b"replay/room 7/"} <= heard:
                assert publisher.socket.poll(10_000)
                heard.update(publisher.subscriptions())
            outlets.append(Outlet(publisher, Stamper(f"room {number}", "pipe", Calendar()), idle))
        for event in meeting:
            for outlet in outlets:
                outlet.publish(event)
        seqs = {}
        for _ in range(100 * len(meeting)):
            event = json.loads(everything.recv_multipart()[1])
            seqs.setdefault(event["room"], []).append(event["seq"])
        assert seqs == {f"room {number}": list(range(1, len(meeting) + 1)) for number in range(100)}
        assert [(event.room, event.kind) for event in iter(lambda: one.receive(0.5), None)] == [
            ("room 7", event.kind) for event in meeting
        ]


def test_curve_admits_only_the_listed_keys(room, keys, tmp_path):
    allowed, control = msgspec.json.encode([keys["friend"]]).decode(), free_endpoint()
    room.configure(
        f"publish.secret_key = 'room.key_secret'\npublish.allowed_keys = {allowed}\n"
        f"control = {{endpoint = '{control}', allowed_keys = {json.dumps([keys['hub']])}}}"
    )
    room.start("run", "--input", DEMO_RECORDING)
    with Subscriber(room.endpoint, "", keys["room"], tmp_path / "friend.key_secret") as friend:
        assert friend.receive(60).room == "board"
    with Subscriber(room.endpoint, "", keys["room"], tmp_path / "friend.key_secret") as late:
        assert first_snapshot(late).meeting
    with Subscriber(room.endpoint, "", keys["room"], tmp_path / "stranger.key_secret") as stranger:
        assert stranger.receive(1.5) is None
    assert not room.socket.poll(0)  # it has no key at all
    assert json.loads(room.edgeidx("ctl", "status").stdout)["room"] == "board"
    assert "board" in next(room.start("watch", "--json", stdout=-1, text=True).stdout)
    with commands.Controller(control, keys["room"], tmp_path / "hub.key_secret") as booking:
        assert booking.send(commands.NewMeeting("Booked"))["label"] == "Booked"
        with pytest.raises(CommandError, match="never sent over TCP"):
            booking.send(commands.Listen("start"))
    with (
        commands.Controller(control, keys["room"], tmp_path / "friend.key_secret") as reader,
        pytest.raises(NoAnswerError),
    ):
        reader.request(commands.Pause(), timeout=1)


def test_a_room_publishes_and_catches_up_through_the_guarded_proxy(room, keys, tmp_path):
    outward, allowed = free_endpoint(), json.dumps([keys["friend"]])
    (hub := tmp_path / "hub.toml").write_text(
        f"publish = {{endpoint = '{outward}', secret_key = 'hub.key_secret', allowed_keys = {allowed}}}\n"
        f"proxy.room_keys.board = '{keys['room']}'"
    )
    room.configure(
        f"publish.connect = true\npublish.secret_key = 'room.key_secret'\npublish.proxy_key = '{keys['hub']}'"
    )
    room.start("run", "--input", DEMO_RECORDING)
    room.start("proxy", "--config", hub, "--rooms", room.endpoint)
    with Subscriber(outward, "board", keys["hub"], tmp_path / "friend.key_secret") as friend:
        assert friend.receive(60).room == "board"
    with Subscriber(outward, "board", keys["hub"], tmp_path / "friend.key_secret") as late:
        assert first_snapshot(late).room == "board"
    with Subscriber(outward, "", keys["hub"], tmp_path / "stranger.key_secret") as stranger:
        assert stranger.receive(1.5) is None


def test_what_was_published_while_the_proxy_was_down_is_fetched(room, demo, tmp_path):
    (hub := tmp_path / "hub.toml").write_text(f"publish.endpoint = '{(outward := free_endpoint())}'")
    room.configure("publish.connect = true")
    proxy = room.start("proxy", "--config", hub, "--rooms", room.endpoint)
    room.daemon = room.start("run", "--input", "-", "--speed", 0, stdin=-1)
    with Subscriber(outward) as subscriber:
        while subscriber.receive(60).kind != "status" or subscriber.receive(0.3):
            pass
        proxy.terminate()
        proxy.wait()
        room.play(demo)
        room.tell(commands.EndMeeting())
        room.start("proxy", "--config", hub, "--rooms", room.endpoint)
        kinds = list(iter(lambda: subscriber.receive(20).kind, "meeting.end"))
    assert kinds.count("speaker.change") == 11


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("publish.endpoint = 'tcp://no-such-interface:5556'", "set secret_key and allowed_keys"),
        ("publish = {endpoint = 'tcp://no-such-interface:5556', connect = true}", "set secret_key and proxy_key"),
        ("control.endpoint = 'tcp://no-such-interface:5557'\npublish.unencrypted = true", "needs allowed_keys"),
        (f"publish.allowed_keys = ['{'a' * 40}']", "needs secret_key too"),
        ("publish.secret_key = 'open.toml'", "holds no secret key"),
    ],
)
def test_an_endpoint_beyond_this_host_needs_keys(tmp_path, text, message):
    (tmp_path / "open.toml").write_text(text)
    result = edgeidx("check", "--no-microphone", "--config", tmp_path / "open.toml")
    assert (result.returncode, message in result.stderr) == (78, True)


def test_a_key_is_private_and_never_overwritten(keys, tmp_path):
    assert (tmp_path / "room.key_secret").stat().st_mode & 0o777 == 0o600
    assert "never overwritten" in edgeidx("keys", tmp_path / "room").stderr
    assert keys["room"] in (tmp_path / "room.key").read_text()
