"""A few seconds of the input, for commands. If a daemon holds it, they come through the daemon."""

import os
import select
import time
from collections.abc import Generator
from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np

from edgeidx.audio.microphone import Microphone
from edgeidx.commands import Controller, GetStatus, Listen, private_endpoint
from edgeidx.config.settings import Audio, Config
from edgeidx.errors import AudioError, CommandError, NoAnswerError

PATIENCE_SECONDS = 5.0
POLL_SECONDS = 0.1


class Excerpt(NamedTuple):
    device: str
    rate: int
    frames: np.ndarray
    lost_seconds: float


def _from_device(settings: Audio) -> Generator[Excerpt, None, None]:
    wake = os.eventfd(0)
    try:
        with closing(Microphone(settings, wake)) as microphone:
            device = microphone.device
            heard_at = time.monotonic()
            while time.monotonic() < heard_at + PATIENCE_SECONDS:
                if select.select([wake], [], [], POLL_SECONDS)[0]:
                    os.eventfd_read(wake)
                _, written = microphone.progress
                if written > microphone.ring.taken:
                    lost, frames = microphone.ring.read(written)
                    yield Excerpt(device.name, device.rate, frames, lost / device.rate)
                    heard_at = time.monotonic()
                microphone.check()
            raise AudioError(f"{device.name!r} opens, but sends no audio")
    finally:
        os.close(wake)


def _from_daemon(daemon: Controller, token: str) -> Generator[Excerpt, None, None]:
    try:
        heard_at = time.monotonic()
        while time.monotonic() < heard_at + PATIENCE_SECONDS:
            time.sleep(POLL_SECONDS)
            reply, audio = daemon.request(Listen("more", token))
            if audio:
                frames = np.frombuffer(audio[0], "<f4").reshape(-1, reply["channels"])
                heard_at = time.monotonic()
                yield Excerpt("the daemon's input", reply["rate"], frames, reply["lost_seconds"])
        problem = daemon.send(GetStatus())["problem"]
        raise AudioError(f"the daemon is getting no audio: {problem}" if problem else "the daemon is getting no audio")
    finally:
        with suppress(CommandError):
            daemon.request(Listen("stop", token), timeout=0.5)


def listen(config: Config, seconds: float) -> Generator[Excerpt, None, None]:
    """Exactly so many seconds, a block at a time."""
    endpoint = private_endpoint(config)
    token = ""
    with Controller(endpoint) as daemon:
        if os.path.exists(endpoint.removeprefix("ipc://")):
            with suppress(NoAnswerError):
                token = daemon.request(Listen("start"), timeout=1.0)[0]["token"]
        with closing(_from_daemon(daemon, token) if token else _from_device(config.audio)) as excerpts:
            taken = 0
            for excerpt in excerpts:
                frames = excerpt.frames[: round(seconds * excerpt.rate) - taken]
                taken += len(frames)
                yield excerpt._replace(frames=frames)
                if taken >= round(seconds * excerpt.rate):
                    return
