"""The real daemon in its own process, heard by a subscriber that has nothing but pyzmq."""

import json
import socket
import subprocess
import sys

import zmq

EDGEIDX = [sys.executable, "-m", "edgeidx"]


def edgeidx(*arguments, **options):
    return subprocess.run([*EDGEIDX, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def free_endpoint():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"tcp://127.0.0.1:{server.getsockname()[1]}"


def of(kind, events):
    return [event for event in events if event["type"] == kind]


class Room:
    def __init__(self, folder):
        self.config, self.endpoint = folder / "config.toml", free_endpoint()
        self.configure()
        self.processes, self.topics, self.events = [], [], []
        self.socket = zmq.Context.instance().socket(zmq.SUB)
        self.socket.subscribe(b"")
        self.socket.rcvtimeo = 120_000
        self.socket.connect(self.endpoint)

    def configure(self, text=""):
        self.config.write_text(
            f"publish = {{endpoint = '{self.endpoint}', room = 'board', status_seconds = 0.5}}\n{text}"
        )

    def start(self, command, *arguments, **options):
        self.processes.append(
            subprocess.Popen([*EDGEIDX, command, "--config", self.config, *map(str, arguments)], **options)
        )
        return self.processes[-1]

    def until(self, kind, **wanted):
        for _ in range(5000):
            topic, body = self.socket.recv_multipart()
            self.topics.append(topic)
            self.events.append(event := json.loads(body))
            if event["type"] == kind and wanted.items() <= event.items():
                return event
        raise AssertionError(f"no {kind} came")

    def close(self):
        self.socket.close(0)
        for process in self.processes:
            process.kill()
            process.wait()
