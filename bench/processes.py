"""Running edgeidx as users do, away from anything of theirs, and measuring what that costs."""

import os
import re
import resource
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from edgeidx.client import Subscriber
from edgeidx.events import Status

EDGEIDX = [sys.executable, "-m", "edgeidx"]


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mib: float


def cost(command: list[Any], **options: Any) -> Cost:
    """GNU time starts it, as a child of this large process would inherit its peak memory."""
    with tempfile.NamedTemporaryFile("r") as report:
        began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        timed = ["time", "-o", report.name, "-f", "%M", *map(str, command)]
        result = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)
        wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
        if result.returncode:
            raise SystemExit(f"{command[:5]} failed: {result.stderr}")
        return Cost(wall, sum(after[:2]) - sum(before[:2]), int(report.read()) / 1024)


def resident_mib(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


class Site(NamedTuple):
    folder: Path
    config: Path
    endpoint: str
    environment: dict[str, str]

    def command(self, name: str, *arguments: Any) -> list[str]:
        return [*EDGEIDX, name, "--config", str(self.config), *map(str, arguments)]

    def cost(self, name: str, *arguments: Any) -> Cost:
        return cost(self.command(name, *arguments), env=self.environment)

    @contextmanager
    def daemon(
        self, *flags: Any, program: list[str] = EDGEIDX, **variables: str
    ) -> Iterator[tuple["subprocess.Popen[bytes]", Subscriber, float]]:
        """The process, a subscriber, and the seconds that it took to publish a status."""
        command, began = [*program, *self.command("run", *flags)[len(EDGEIDX) :]], time.perf_counter()
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=self.environment | variables, **pipes) as process:
            try:
                with Subscriber(self.endpoint) as subscriber:
                    while not isinstance(subscriber.receive(1), Status):
                        assert process.poll() is None, "the daemon has stopped"
                    yield process, subscriber, time.perf_counter() - began
            finally:
                process.terminate()


@contextmanager
def site(settings: str = "") -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory(dir="/dev/shm") as runtime:
        config, endpoint = Path(folder, "config.toml"), free_endpoint()
        config.write_text(f"publish.endpoint = '{endpoint}'\n{settings}")
        yield Site(
            Path(folder), config, endpoint, os.environ | {"STATE_DIRECTORY": folder, "RUNTIME_DIRECTORY": runtime}
        )


def free_endpoint() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"tcp://127.0.0.1:{server.getsockname()[1]}"
