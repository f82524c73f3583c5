import ctypes.util
import os
import shutil
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import soundfile
from harness import Room, lacking
from hypothesis import settings

from bench.sound_server import PipeWire, SoundServer
from edgeidx.cli import main
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.models.model import load_model

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "sound_server" in item.fixturenames:
            item.add_marker("real_time")


@pytest.fixture(scope="session")
def model():
    return load_model()


@pytest.fixture(scope="session")
def large_folder():
    if "EDGEIDX_TEST_MODELS" not in os.environ:
        lacking("EDGEIDX_TEST_MODELS does not name a folder with the large models")
    return Path(os.environ["EDGEIDX_TEST_MODELS"])


@pytest.fixture(scope="session")
def large(model, large_folder):
    return model.with_large(large_folder)


@pytest.fixture(scope="session", params=["model", "large"], ids=["small", "large"])
def either_model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def demo():
    return soundfile.read(DEMO_RECORDING, dtype="float32")[0]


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


@pytest.fixture
def sound_server(own_voices):
    """Makes private sound servers, each with one microphone."""
    if not (shutil.which("pulseaudio") and shutil.which("paplay") and ctypes.util.find_library("portaudio")):
        lacking("needs Debian's pulseaudio, pulseaudio-utils, libasound2-plugins and libportaudio2")
    with ExitStack() as stack:
        yield lambda kind=SoundServer: stack.enter_context(closing(kind()))


@pytest.fixture(params=[SoundServer, PipeWire], ids=["pulseaudio", "pipewire"])
def either_server(request, sound_server):
    if request.param is PipeWire and not (shutil.which("pipewire-pulse") and shutil.which("wireplumber")):
        lacking("needs Debian's pipewire, pipewire-pulse and wireplumber")
    return sound_server(request.param).start()


@pytest.fixture
def pulse(sound_server):
    """The environment of a server whose microphone hears what is played to the sink `room`."""
    return sound_server().start().environment


@pytest.fixture(autouse=True)
def own_voices(tmp_path, monkeypatch):
    """Keep clear of whatever is enrolled or configured on this host."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.delenv("RUNTIME_DIRECTORY", raising=False)
    monkeypatch.setattr("edgeidx.config.places.SYSTEM_CONFIG", tmp_path / "absent.toml")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as runtime:
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        yield


@pytest.fixture
def cli(capsys):
    def call(*arguments, code=0):
        assert main(list(map(str, arguments))) == code
        output = capsys.readouterr()
        return output.err if code else output.out

    return call
