"""The real daemon in its own process, heard by a subscriber that has nothing but pyzmq."""

import fcntl
import json
import os
import subprocess
import sys
import termios
import time
from datetime import datetime
from pathlib import Path

import jsonschema
import pytest
import zmq

from bench.processes import EDGEIDX, free_endpoint
from bench.sound_server import eventually
from edgeidx.commands import Controller, GetStatus
from edgeidx.config import identity, load_config

ROOT = Path(__file__).parents[1]
_SCHEMA = json.loads((ROOT / "docs/events.schema.json").read_text())
_VALIDATORS = {
    kind: jsonschema.Draft202012Validator(_SCHEMA).evolve(schema={"$ref": reference})
    for kind, reference in _SCHEMA["discriminator"]["mapping"].items()
}


def edgeidx(*arguments, **options):
    return subprocess.run([*EDGEIDX, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def of(kind, events):
    return [event for event in events if event["type"] == kind]


def moment(text):
    return datetime.fromisoformat(text).timestamp()


def subscribe(endpoint, *topics, **options):
    subscriber = zmq.Context.instance().socket(zmq.SUB)
    for name, value in {"rcvtimeo": 120_000, "linger": 0, **options}.items():
        setattr(subscriber, name, value)
    for topic in topics or [b""]:
        subscriber.subscribe(topic)
    subscriber.connect(endpoint)
    return subscriber


class Room:
    """Every event that it reads is checked against the published schema."""

    def __init__(self, folder):
        self.config, self.endpoint = folder / "config.toml", free_endpoint()
        self.configure()
        self.processes, self.topics, self.events = [], [], []
        self.socket = subscribe(self.endpoint)

    @property
    def runtime(self):
        return identity.runtime_folder(load_config(self.config))

    def configure(self, text="", status_seconds=0.5):
        fixed = f"publish.endpoint = '{self.endpoint}'\npublish.room = 'board'\n"
        self.config.write_text(f"{fixed}publish.status_seconds = {status_seconds}\n{text}")

    def start(self, command, *arguments, **options):
        self.processes.append(
            subprocess.Popen([*EDGEIDX, command, "--config", self.config, *map(str, arguments)], **options)
        )
        return self.processes[-1]

    def start_piped(self, *flags, **options):
        """A daemon that hears only what `play` gives it."""
        self.daemon = self.start("run", "--input", "-", "--speed", 0, *flags, stdin=subprocess.PIPE, **options)
        known = {event["run"] for event in self.events}
        while self.until("status")["run"] in known:
            pass
        return self.daemon

    def play(self, samples):
        """Returns once the daemon has taken it all."""
        self.daemon.stdin.write((samples.clip(-1, 0.9999) * 32768).astype("<i2").tobytes())
        self.daemon.stdin.flush()
        eventually(lambda: not _unread(self.daemon.stdin))

    def edgeidx(self, command, *arguments, **options):
        return edgeidx(command, "--config", self.config, *arguments, **options)

    def tell(self, command):
        with Controller.for_config(load_config(self.config)) as daemon:
            return daemon.send(command)

    def until(self, kind, **wanted):
        deadline = time.monotonic() + (40 if self.events else 120)  # the first may wait for the compiler
        while self.socket.poll(max(1000 * (deadline - time.monotonic()), 0)):
            topic, body = self.socket.recv_multipart()
            self.topics.append(topic)
            self.events.append(event := json.loads(body))
            _VALIDATORS[event["type"]].validate(event)
            if event["type"] == kind and wanted.items() <= event.items():
                return event
        raise AssertionError(f"no {kind} came with {wanted}; the last was {self.events[-1:]}")

    def catch_up(self):
        """Read all that has been published, and return a fresh status."""
        status = self.tell(GetStatus())
        return self.until("status", run=status["run"], seq=status["seq"])

    def close(self):
        self.socket.close(0)
        for process in self.processes:
            process.kill()
            process.wait()


def _unread(pipe):
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def lacking(reason):
    """Skip, unless everything is meant to be there."""
    (pytest.fail if os.environ.get("EDGEIDX_TEST_ALL") else pytest.skip)(reason)
