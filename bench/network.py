"""Many rooms through `edgeidx proxy`, and subscribers that misbehave. All of it stays on loopback.

usage: python -m bench.network [--rooms N]

The simulated rooms share this process and have three threads each, so the host is busy for a minute.
"""

import argparse
import os
import re
import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
import soundfile
import zmq

from bench.processes import free_endpoint, site
from bench.running import run
from bench.tables import header, row
from edgeidx import events
from edgeidx.client import Subscriber
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.config.settings import Config, Publish
from edgeidx.events import Ask, Event
from edgeidx.indexing.indexer import Indexer
from edgeidx.models.model import load_model
from edgeidx.service.outlet import Outlet
from edgeidx.service.publisher import Publisher
from edgeidx.service.stamper import Calendar, Stamper

PATIENCE_SECONDS = 90


class SimulatedRoom:
    """The daemon's own sockets, numbering and answers, with no audio."""

    def __init__(self, settings: Publish, indexer: Indexer) -> None:
        self.publisher = Publisher(settings)
        self.outlet = Outlet(self.publisher, Stamper(settings.room, "pipe", Calendar()), indexer)

    def report(self) -> None:
        self.outlet.publish(events.Status(state="listening", level_db=0, dropped_seconds=0, speaker=None, totals=[]))

    def serve(self) -> None:
        self.outlet.read_requests()
        self.outlet.answer(self.report)

    def close(self) -> None:
        self.publisher.close()


def serve_until(rooms: list[SimulatedRoom], is_done: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_done():
        assert time.monotonic() < deadline, "it did not happen in time"
        for room in rooms:
            room.serve()
        time.sleep(0.005)


def waiting(subscriber: Subscriber) -> list[Event]:
    return list(iter(lambda: subscriber.receive(0), None))


@contextmanager
def proxy() -> Iterator[tuple["subprocess.Popen[bytes]", str, str]]:
    """The process, and the endpoints for rooms and for subscribers."""
    with site() as hub:
        inward = free_endpoint()
        command = hub.command("proxy", "--rooms", inward)
        with subprocess.Popen(command, env=hub.environment, stderr=subprocess.PIPE) as process:
            try:
                assert process.stderr
                assert b"rooms connect" in process.stderr.readline()
                yield process, inward, hub.endpoint
            finally:
                process.kill()


def lost_events(count: int, rooms_first: bool, meeting: list[Event], indexer: Indexer) -> int:
    """Each room sends the meeting as fast as it can, to a `Subscriber` of its own, and replays nothing."""
    names = [f"room {number}" for number in range(count)]
    with proxy() as (_, inward, outward), ExitStack() as stack:

        def open_rooms() -> list[SimulatedRoom]:
            settings = [Publish(endpoint=inward, connect=True, room=name) for name in names]
            rooms = [stack.enter_context(closing(SimulatedRoom(each, indexer))) for each in settings]
            serve_until(rooms, lambda: all(room.outlet.stamper.seq for room in rooms))
            return rooms

        rooms = open_rooms() if rooms_first else []
        subscribers = [stack.enter_context(Subscriber(outward, name)) for name in names]
        rooms = rooms or open_rooms()
        serve_until(rooms, lambda: all(waiting(each) or each.meetings for each in subscribers))
        for event in meeting:
            for room in rooms:
                room.outlet.publish(event)
        lost = 0
        for subscriber in subscribers:
            got: list[str] = []
            while "meeting.end" not in got and (event := subscriber.receive(10)):
                if event.kind not in ("status", "snapshot"):
                    got.append(event.kind)
            lost += len(meeting) - len(got)
        return lost


def peak_mib(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


@contextmanager
def flood(endpoint: str, count: int, size: int) -> Iterator[None]:
    """A peer that sends all its subscriptions at once, and again whenever it is dropped."""
    with zmq.Context() as context, context.socket(zmq.XSUB) as greedy:
        greedy.sndhwm = greedy.linger = 0
        # Alike but for their ends, which costs this process little memory and counts the same.
        stem = b"\x01" + bytes(size - 500) if size > 500 else b"\x01"
        for _ in range(count):
            greedy.send(stem + os.urandom(min(size, 500)))
        greedy.connect(endpoint)
        yield


def _listen(subscriber: Subscriber, seconds: float) -> int:
    """How many statuses came."""
    deadline = time.monotonic() + seconds
    heard = 0
    while (left := deadline - time.monotonic()) > 0:
        heard += isinstance(subscriber.receive(left), events.Status)
    return heard


def _show_floods() -> None:
    header("subscriptions, for 6 s", ["peak MiB", "statuses that a bystander got"])
    for count, size in ((8000, 4000), (8000, 500), (200_000, 8)):
        with site() as here, here.daemon("--input", "-") as (daemon, bystander, _):
            before = peak_mib(daemon.pid)
            with flood(here.endpoint, count, size):
                heard = _listen(bystander, 6)
            row(f"{count} of {size} bytes, daemon", [f"{before:.0f} to {peak_mib(daemon.pid):.0f}", str(heard)])
        with proxy() as (hub, inward, outward), site() as here:
            here.config.write_text(f"publish = {{endpoint = '{inward}', connect = true}}")
            with here._replace(endpoint=outward).daemon("--input", "-") as (daemon, bystander, _):
                with flood(outward, count, size):
                    heard = _listen(bystander, 6)
                peaks = f"proxy {peak_mib(hub.pid):.0f}, daemon {peak_mib(daemon.pid):.0f}"
                row(f"{count} of {size} bytes, proxy", [peaks, str(heard)])


def _show_asks(demo: np.ndarray) -> None:
    with site() as here, here.daemon("--input", "-", "--speed", 0) as (daemon, subscriber, _):
        assert daemon.stdin
        daemon.stdin.write((np.tile(demo, 15) * 32767).astype("<i2").tobytes())
        daemon.stdin.flush()
        latest = waiting(subscriber)[-1]
        with zmq.Context.instance().socket(zmq.SUB) as asker:
            asker.subscribe(b"")
            asker.connect(here.endpoint)
            sizes = []
            for _ in range(200):
                for run_, after in ((latest.run, max(latest.seq - 800, 0)), (latest.run, latest.seq), ("", 0)):
                    asker.subscribe(Ask("", run_, after).subscription())
                    time.sleep(0.05)
                while asker.poll(0):
                    sizes.append(len(asker.recv_multipart()[1]))
    print(f"\n20 asks a second for 30 s sent each subscriber {sum(sizes) / 1e6:.2f} MB in {len(sizes)} messages")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=500)
    count = parser.parse_args().rooms
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    model = load_model()
    demo = soundfile.read(DEMO_RECORDING, dtype="float32")[0]
    meeting = run(demo, Config(), model)
    header(f"{count} rooms", ["events", "lost"])
    for label, rooms_first in (("rooms first", True), ("subscribers first", False)):
        row(label, [str(count * len(meeting)), str(lost_events(count, rooms_first, meeting, Indexer(model=model)))])
    _show_floods()
    _show_asks(demo)


if __name__ == "__main__":
    main()
