"""Which daemon a command reaches, and whose pause and checkpoint a daemon takes up."""

import hashlib
import os
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from harness import Room, edgeidx

from bench.processes import free_endpoint
from bench.sound_server import eventually
from edgeidx import commands
from edgeidx.config import load_config, places
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.errors import EdgeidxError
from edgeidx.service.pausing import PauseMarker
from edgeidx.service.runtime import RuntimeFolder


@pytest.fixture
def config(tmp_path):
    def load(endpoint, file="room.toml"):
        (tmp_path / file).write_text(f"publish.endpoint = 'tcp://{endpoint}'")
        return load_config(tmp_path / file)

    return load


@pytest.fixture
def marker(config, tmp_path_factory):
    """As after a reboot: the runtime folder is new."""
    return lambda *where: PauseMarker(config(*where), tmp_path_factory.mktemp("runtime"))


@pytest.mark.parametrize(
    "later", [("localhost:5556",), ("127.0.0.1:6000",), ("*:5556", "moved.toml"), ("127.0.0.1:5556", "moved.toml")]
)
def test_a_pause_outlasts_an_edit_or_a_move_of_the_config(marker, later):
    marker("127.0.0.1:5556").set(True)
    assert marker(*later).is_set()
    marker(*later).set(False)
    assert not marker(*later).is_set()
    assert not marker("127.0.0.1:5556").is_set()


def test_one_daemons_pause_is_not_anothers(marker):
    marker("127.0.0.1:5556").set(True)
    other = marker("127.0.0.1:5557", "other.toml")
    assert not other.is_set()
    other.set(False)
    assert marker("127.0.0.1:5556").is_set()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_pause_from_0_2_0_holds(marker, host):
    places.data_folder().mkdir(parents=True)
    (places.data_folder() / f"paused-{hashlib.sha256(f'tcp://{host}:5556 '.encode()).hexdigest()[:8]}").touch()
    assert not marker("127.0.0.1:5557", "other.toml").is_set()
    assert marker("127.0.0.1:5556").is_set()
    assert marker("127.0.0.1:6000").is_set()
    marker("127.0.0.1:6000").set(False)
    assert not list(places.data_folder().iterdir())


def test_the_services_pause_from_0_2_0_holds(marker, tmp_path, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path))
    (tmp_path / "paused").touch()
    assert marker("localhost:6000").is_set()


def test_two_daemons_never_have_one_runtime_folder(config, tmp_path, monkeypatch):
    with closing(RuntimeFolder(config("localhost:5556"))) as first:
        with pytest.raises(EdgeidxError, match="a daemon that runs with this config"):
            RuntimeFolder(config("localhost:6000"))
        (first.path / "meeting").touch()
        with closing(RuntimeFolder(config("localhost:5556", "other.toml"))) as second:
            assert not (second.path / "meeting").exists()
        assert (first.path / "meeting").exists()
    # The first is dead now, so its meeting's voices go when another takes its address.
    RuntimeFolder(config("127.0.0.1:5556", "other.toml")).close()
    assert not list(places.runtime_base().iterdir())
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(tmp_path / "run"))
    with closing(RuntimeFolder(config("localhost:5556"))), pytest.raises(EdgeidxError, match="already in use"):
        RuntimeFolder(config("localhost:6000", "other.toml"))


def test_commands_find_the_daemon_after_its_endpoints_are_edited(room, tmp_path):
    room.configure(f"control.endpoint = 'ipc://{tmp_path}/orders'")
    room.start_piped()
    (tmp_path / "bare.toml").write_text(f"publish.endpoint = '{room.endpoint.replace('127.0.0.1', 'localhost')}'")
    assert room.events[0]["run"] in edgeidx("ctl", "status", "--config", tmp_path / "bare.toml").stdout
    room.endpoint = free_endpoint()
    room.configure(f"control.endpoint = '{free_endpoint()}'")
    assert room.tell(commands.Reload()) == {"need_restart": ["[publish] endpoint", "[control] endpoint"]}
    assert '"paused"' in room.edgeidx("ctl", "pause").stdout
    room.daemon.communicate()
    with closing(Room(tmp_path)) as again:
        again.start_piped()
        assert again.catch_up()["state"] == "paused"


def is_waiting_for_sigterm(process):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return int(status["SigCgt"], 16) >> (signal.SIGTERM - 1) & 1


@pytest.mark.parametrize("later", ["file", "stopped"])
def test_a_later_run_leaves_no_checkpoint_and_keeps_the_crashed_meetings_log(room, demo, later):
    room.configure("meetings.log = true")
    room.start_piped()
    room.play(demo[:336000])
    meeting = room.tell(commands.Name("S1", "First"))["meeting"]
    room.catch_up()
    room.daemon.kill()
    room.daemon.wait()
    room.configure()
    if later == "file":
        daemon = room.start("run", "--input", DEMO_RECORDING, "--speed", 0)
    else:
        daemon = room.start("run", "--input", "-", stdin=subprocess.PIPE)
        eventually(lambda: is_waiting_for_sigterm(daemon))
        daemon.terminate()
    assert (daemon.wait(), os.listdir(places.runtime_base())) == (0, [])
    assert '"name":"First"' in (places.data_folder() / f"meetings/{meeting}.json").read_text()
