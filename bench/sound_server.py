"""Private sound servers, which give PortAudio a real capture path on a host with no sound card."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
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
    """PulseAudio. Its `microphone` hears what is played to the sink `room`, and the default sink is `loudspeaker`."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self.folder = self._folder.name
        self.processes: list[subprocess.Popen[bytes]] = []
        self.address = f"unix:{self.folder}/pulse/native"
        self.environment = os.environ | {"PULSE_SERVER": self.address, "PIPEWIRE_RUNTIME_DIR": self.folder}
        self._plugged: dict[str, str] = {}

    def pactl(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(["pactl", *arguments], env=self.environment, capture_output=True, text=True)

    def _spawn(self, *command: str) -> None:
        """Clear of the user's own settings, saved state and message buses."""
        folders = dict.fromkeys(["XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"], self.folder)
        buses = dict.fromkeys(["DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"], f"unix:path={self.folder}/none")
        private = self.environment | folders | buses
        self.processes.append(subprocess.Popen(command, env=private, stderr=subprocess.DEVNULL))

    def _launch(self) -> None:
        self._spawn("pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--load=module-native-protocol-unix")

    def _load(self, *module: str) -> str:
        loaded = self.pactl("load-module", *module)
        loaded.check_returncode()
        return loaded.stdout.strip()

    def make_default(self, kind: str, name: str) -> None:
        def is_default() -> bool:
            self.pactl(f"set-default-{kind}", name)
            return self.pactl(f"get-default-{kind}").stdout.strip() == name

        eventually(is_default)

    def _microphone_module(self, channels: int) -> list[str]:
        return ["module-remap-source", "master=room.monitor", f"channels={channels}"]

    def start(self) -> Self:
        self._launch()
        eventually(lambda: self.pactl("info").returncode == 0)
        for sink in ("loudspeaker", "room"):
            self._load("module-null-sink", f"sink_name={sink}", "rate=48000", "norewinds=1")
        self.make_default("sink", "loudspeaker")
        self.plug()
        return self

    def plug(self, name: str = "microphone", channels: int = 2) -> None:
        """A real source, which becomes the default."""
        self._plugged[name] = self._load(*self._microphone_module(channels), f"source_name={name}")
        self.make_default("source", name)

    def unplug(self, name: str = "microphone") -> None:
        self.pactl("unload-module", self._plugged.pop(name)).check_returncode()

    def recorders(self) -> int:
        """The streams of programs. A virtual microphone has one too."""
        return self.pactl("list", "source-outputs").stdout.count("application.process.id")

    def stop(self) -> None:
        while self.processes:
            process = self.processes.pop()
            process.kill()
            process.wait()

    def close(self) -> None:
        self.stop()
        self._folder.cleanup()


class PipeWire(SoundServer):
    """The same, from PipeWire and WirePlumber."""

    def _launch(self) -> None:
        # WirePlumber must not seize the host's own devices, and has no message bus.
        scripts = Path(self.folder, "wireplumber")
        (scripts / "main.lua.d").mkdir(parents=True, exist_ok=True)
        (scripts / "main.lua.d/90-enable-all.lua").write_text('load_module("metadata")\ndevice_defaults.enable()\n')
        (scripts / "bluetooth.lua.d").mkdir(exist_ok=True)
        (scripts / "bluetooth.lua.d/90-enable-all.lua").touch()
        self._spawn("pipewire")
        eventually(Path(self.folder, "pipewire-0").exists)
        self._spawn("wireplumber")
        self._spawn("pipewire-pulse")


class FakeCard(SoundServer):
    """Its mono microphone has a clock of its own, which can run at another `speed` or be `stalled`."""

    speed = 1.0
    stalled = False

    def _microphone_module(self, channels: int) -> list[str]:
        return ["module-pipe-source", f"file={self.folder}/card", "format=float32le", "rate=48000", "channels=1"]

    def start(self) -> Self:
        Path(self.folder, "card").unlink(missing_ok=True)
        super().start()
        self._waiting = []
        self._began = {}
        threading.Thread(target=self._run, args=(self.processes[0],), daemon=True).start()
        return self

    def _run(self, process: "subprocess.Popen[bytes]") -> None:
        hiss = np.random.default_rng(0).normal(0, 1e-4, 960).astype("<f4")
        due = time.monotonic()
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
