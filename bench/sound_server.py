"""A private PulseAudio, which gives PortAudio a real capture path on a host with no sound card."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import soxr


def eventually(condition: Callable[[], Any], seconds: float = 20) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class SoundServer:
    source = "module-null-sink sink_name=room rate=48000 norewinds=1"

    def __init__(self) -> None:
        self._folder, self.process = tempfile.TemporaryDirectory(), None
        self.folder = self._folder.name
        self.address = f"unix:{self.folder}/pulse/native"
        self.environment = os.environ | {"PULSE_SERVER": self.address}

    def pactl(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(["pactl", *arguments], env=self.environment, capture_output=True, text=True)

    def start(self) -> Self:
        modules = "module-native-protocol-unix", self.source.format(folder=self.folder)
        command = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", *(f"--load={each}" for each in modules)]
        private = os.environ | {"XDG_RUNTIME_DIR": self.folder}
        self.process = subprocess.Popen(command, env=private, stderr=subprocess.DEVNULL)
        eventually(lambda: self.pactl("list", "short", "sources").stdout)
        return self

    def recorders(self) -> int:
        return len(self.pactl("list", "short", "source-outputs").stdout.splitlines())

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def close(self) -> None:
        self.stop()
        self._folder.cleanup()


class FakeCard(SoundServer):
    """Its microphone has a clock of its own, which can run at another `speed` or be `stalled`."""

    source = "module-pipe-source file={folder}/card format=float32le rate=48000 channels=1"
    speed, stalled = 1.0, False

    def start(self) -> Self:
        if os.path.exists(f"{self.folder}/card"):
            os.unlink(f"{self.folder}/card")
        super().start()
        self._waiting, self._began = [], {}
        threading.Thread(target=self._run, args=(self.process,), daemon=True).start()
        return self

    def _run(self, process: "subprocess.Popen[bytes]") -> None:
        hiss, due = np.random.default_rng(0).normal(0, 1e-4, 960).astype("<f4"), time.monotonic()
        try:
            with open(f"{self.folder}/card", "wb", 0) as card:
                while process.poll() is None:
                    due += 0.02 / self.speed
                    time.sleep(max(due - time.monotonic(), 0))
                    if not self.stalled:
                        block = self._waiting.pop(0) if self._waiting else hiss
                        if block is not hiss:
                            self._began.setdefault("sound", time.time() - 0.02)
                        card.write(block.tobytes())
        except OSError:  # the server is gone
            pass

    def say(self, samples: np.ndarray, wait: bool = True) -> float:
        """Returns the wall-clock time at which the 16 kHz samples began."""
        fast = soxr.resample(samples, 16000, 48000).astype("<f4")
        self._began.clear()
        self._waiting += list(fast[: len(fast) // 960 * 960].reshape(-1, 960))
        began = eventually(lambda: self._began.get("sound"))
        eventually(lambda: not (wait and self._waiting), 90)
        return began
