import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np
import soxr
from msgspec.structs import replace

from edgeidx.audio.recording import Recording
from edgeidx.client import Subscriber
from edgeidx.config.places import DEMO_RECORDING, data_folder
from edgeidx.config.settings import Audio, Config, Control, Meetings, Proxy, Publish
from edgeidx.errors import EdgeidxError
from edgeidx.models.large_files import models_folder
from edgeidx.timing import SAMPLE_RATE

RATE = 48000
BLOCKS_A_SECOND = 5
# Long enough for the engine to notice that the room has emptied.
SETTLE_SECONDS = 6


def cpu_seconds(pid: int) -> float:
    """Of all of a process's threads. Linux numbers a process's CPU clock like this."""
    return time.clock_gettime(~pid << 3 | 2)


def peak_mib(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def _play(daemon: "subprocess.Popen[bytes]", sound: np.ndarray, seconds: float) -> float:
    """In real time, as a stereo microphone would. Returns the daemon's share of a core."""
    assert daemon.stdin
    blocks = (
        (sound[: len(sound) // RATE * RATE] * 32767).astype("<i2").repeat(2).reshape(-1, 2 * RATE // BLOCKS_A_SECOND)
    )
    began = time.monotonic()
    used = cpu_seconds(daemon.pid)
    for index in range(round(seconds * BLOCKS_A_SECOND)):
        daemon.stdin.write(blocks[index % len(blocks)].tobytes())
        daemon.stdin.flush()
        time.sleep(max(began + (index + 1) / BLOCKS_A_SECOND - time.monotonic(), 0))
    return (cpu_seconds(daemon.pid) - used) / seconds


def _private_config(config: Config, folder: str) -> Path:
    """The user's engine settings and voices, on sockets that no other daemon has."""
    publish = replace(Publish(), endpoint=f"ipc://{folder}/events", names=config.publish.names)
    voices = replace(config.voices, directory=config.voices.directory or str(data_folder() / "voices"))
    model = replace(config.model, directory=str(models_folder(config.model)))
    private = replace(
        config, audio=Audio(), publish=publish, control=Control(), meetings=Meetings(), voices=voices, model=model
    )
    model = replace(config.model, directory=str(models_folder(config.model)))
    private = replace(private, proxy=Proxy())
    lines = [
        f"{section}.{key} = {msgspec.json.encode(value).decode()}\n"
        for section, table in msgspec.to_builtins(private).items()
        for key, value in table.items()
    ]
    Path(folder, "config.toml").write_text("".join(lines), encoding="utf-8")
    return Path(folder, "config.toml")


def run(arguments: argparse.Namespace, config: Config) -> None:
    talk = soxr.resample(Recording(DEMO_RECORDING).whole(120), SAMPLE_RATE, RATE).clip(-1, 1)
    quiet = np.random.default_rng(0).normal(0, 0.001, 10 * RATE)
    print(
        f"Running the daemon for {2 * arguments.seconds + SETTLE_SECONDS:g} s, after it has compiled.", file=sys.stderr
    )
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, Subscriber(f"ipc://{folder}/events") as subscriber:
        pcm = ["--input", "-", "--rate", str(RATE), "--channels", "2", "--speed", "0"]
        command = [sys.executable, "-m", "edgeidx", "run", "--config", str(_private_config(config, folder)), *pcm]
        private = os.environ | {"STATE_DIRECTORY": folder, "RUNTIME_DIRECTORY": folder}
        began = time.monotonic()
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=private) as daemon:
            while not subscriber.receive(0.2):
                if daemon.poll() is not None:
                    raise EdgeidxError("the daemon stopped before it was ready")
            ready = time.monotonic() - began
            talking = _play(daemon, talk, arguments.seconds)
            _play(daemon, quiet, SETTLE_SECONDS)
            empty = _play(daemon, quiet, arguments.seconds)
            memory = peak_mib(daemon.pid)
    print(f"{platform.machine()}, {os.cpu_count()} cores; a 48 kHz stereo input, without the sound card's driver")
    print(f"ready after:       {ready:.1f} s")
    print(f"CPU, with talk:    {talking:.2%} of one core")
    print(f"CPU, empty room:   {empty:.2%} of one core")
    print(f"peak memory:       {memory:.0f} MiB")
