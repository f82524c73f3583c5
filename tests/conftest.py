import ctypes.util
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest
import soundfile
from harness import Room
from hypothesis import settings

from edgeidx.cli.demo import RECORDING
from edgeidx.speakers.model import load_model

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def lacking(reason):
    """Skip, unless everything is meant to be there."""
    (pytest.fail if os.environ.get("EDGEIDX_TEST_ALL") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def model():
    return load_model()


@pytest.fixture(scope="session")
def demo():
    return soundfile.read(RECORDING, dtype="float32")[0]


@pytest.fixture(scope="session")
def data():
    if "EDGEIDX_TEST_DATA" not in os.environ:
        lacking("EDGEIDX_TEST_DATA does not name a folder of real recordings")
    return Path(os.environ["EDGEIDX_TEST_DATA"])


@pytest.fixture(scope="session")
def meeting(data):
    """Four minutes of a real meeting."""
    return soundfile.read(data / "real/ami/ES2002a_0120_0720.flac", dtype="float32", frames=240 * 16000)[0]


@pytest.fixture
def room(tmp_path):
    with closing(Room(tmp_path)) as room:
        yield room


@pytest.fixture(scope="session")
def pulse():
    """The environment of a private PulseAudio, whose only microphone hears what is played to the sink `room`."""
    if not (shutil.which("pulseaudio") and shutil.which("paplay") and ctypes.util.find_library("portaudio")):
        lacking("needs Debian's pulseaudio, pulseaudio-utils, libasound2-plugins and libportaudio2")
    with tempfile.TemporaryDirectory() as folder:
        modules = "module-native-protocol-unix", "module-null-sink sink_name=room rate=48000 norewinds=1"
        command = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", *(f"--load={each}" for each in modules)]
        private = {"XDG_RUNTIME_DIR": folder, "XDG_CONFIG_HOME": folder, "PULSE_SERVER": f"unix:{folder}/pulse/native"}
        environment = os.environ | private
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
            while (
                server.poll() is None
                and subprocess.run(["pactl", "info"], env=environment, capture_output=True).returncode
            ):
                time.sleep(0.1)
            yield environment
            server.terminate()


@pytest.fixture(autouse=True)
def own_voices(tmp_path, monkeypatch):
    """Keep clear of whatever is enrolled or configured on this host."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.setattr("edgeidx.config.SYSTEM_CONFIG", tmp_path / "absent.toml")
