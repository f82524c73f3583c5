"""The real PortAudio, on private sound servers, in this process."""

import select
import subprocess
from contextlib import ExitStack, closing

import numpy as np
import pytest
import soundfile
from harness import edgeidx

from bench.sound_server import eventually
from edgeidx.audio.borrowing import listen
from edgeidx.audio.capture import Capture
from edgeidx.cli import main
from edgeidx.config import parse_config
from edgeidx.config.settings import Audio, Config
from edgeidx.errors import AudioError

# Each sink is played a constant, so that every sample says where it came from.
ROOM = 0.25
FAR_END = -0.5


@pytest.fixture
def server(either_server, monkeypatch, tmp_path):
    """A call is playing, and the room is making a sound."""
    for key in ("PULSE_SERVER", "PIPEWIRE_RUNTIME_DIR"):
        monkeypatch.setenv(key, either_server.environment[key])
    with ExitStack() as stack:
        for sink, level in (("room", ROOM), ("loudspeaker", FAR_END)):
            soundfile.write(tmp_path / f"{sink}.wav", np.full(120 * 8000, level), 8000)
            player = subprocess.Popen(["paplay", "--latency-msec=100", "-d", sink, tmp_path / f"{sink}.wav"])
            stack.enter_context(player)
            stack.callback(player.kill)
        yield either_server


class Listener:
    """Takes from a `Capture` as the daemon's loop does."""

    def __init__(self, **settings):
        self.capture = Capture(Audio(**settings), paused=False)
        self.levels = set()

    def _take(self):
        self.capture.delay()
        if select.select([self.capture.descriptor], [], [], 0)[0] and (block := self.capture.read().block):
            levels = set(np.intersect1d(block.frames.round(2), [ROOM, FAR_END]).tolist())
            self.levels |= levels
            return levels
        return set()

    def hears(self, level, blocks=1):
        for _ in range(blocks):
            eventually(lambda: level in self._take() and not self.capture.problem)

    def reports(self, text):
        def has_reported():
            self._take()
            return text in (self.capture.problem or "")

        eventually(has_reported)

    def close(self):
        self.capture.close()


def test_none_of_the_far_end_is_heard_while_the_microphone_is_away(server):
    server.unplug()
    with closing(Listener()) as listener:
        listener.reports("no microphone")
        server.plug()
        listener.hears(ROOM)
        server.unplug()
        listener.reports("no microphone")
        eventually(lambda: server.recorders() == 0)
        server.plug("another")
        listener.hears(ROOM)
        stream = server.pactl("list", "short", "source-outputs").stdout.splitlines()[-1].split()[0]
        server.pactl("move-source-output", stream, "loudspeaker.monitor").check_returncode()
        listener.reports("no microphone")
    assert listener.levels == {ROOM}


def test_the_default_is_followed_to_another_microphone_but_a_named_one_is_not(server):
    server.plug("headset")
    with closing(Listener()) as listener:
        listener.hears(ROOM)
        server.unplug("headset")
        server.make_default("source", "microphone")
        listener.hears(ROOM, blocks=6)  # more than can have been waiting
    server.plug("headset")
    with closing(Listener(device="headset")) as listener:
        listener.hears(ROOM)
        server.unplug("headset")
        listener.reports("no input matches [audio] device 'headset'")


def test_a_monitor_is_the_input_only_if_the_config_names_it(server, tmp_path, capsys):
    def heard(device):
        return np.concatenate([each.frames for each in listen(parse_config(f"audio.device = '{device}'"), 0.5)])

    eventually(lambda: np.median(heard("loudspeaker.monitor")) == pytest.approx(FAR_END, abs=0.01))
    with pytest.raises(AudioError, match="no input matches"):
        heard("loudspeaker")
    assert main(["devices"]) == 0
    assert "loudspeaker.monitor\t48000 Hz\t2 channels\tmonitor\n" in capsys.readouterr().out

    server.unplug()
    for command in (["check"], ["enroll", "First"]):
        assert main(command) == 1
        assert "no microphone" in capsys.readouterr().err
    assert "no microphone" in edgeidx("record", tmp_path / "taken.wav", "--seconds", 1).stderr
    assert not (tmp_path / "taken.wav").exists()


def test_a_command_stops_when_its_microphone_is_unplugged(server):
    excerpts = listen(Config(), 60)
    taken = [next(excerpts).frames]
    server.unplug()
    with pytest.raises(AudioError, match="microphone"):
        taken.extend(each.frames for each in excerpts)
    assert np.concatenate(taken).min() > FAR_END / 2


def test_a_channel_that_the_source_lacks_is_refused(server):
    server.plug("mono", channels=1)
    for key in ("channel", "reference_channel"):
        with pytest.raises(AudioError, match=f"{key} is 2, but there is only 1"):
            next(listen(parse_config(f"audio.{key} = 2"), 1))
    assert {each.frames.shape[1] for each in listen(Config(), 0.2)} == {1}
    server.plug("stereo")
    assert {each.frames.shape[1] for each in listen(parse_config("audio.reference_channel = 2"), 0.2)} == {2}


def test_alsa_plugins_hide_neither_a_missing_channel_nor_a_monitor(sound_server, room, tmp_path):
    """`multi` stands for a card: it has so many channels and no more."""
    server = sound_server().start()
    (tmp_path / ".asoundrc").write_text(f"""
        pcm.served {{ type pulse; server "{server.address}" }}
        pcm.call {{ type pulse; server "{server.address}"; device "loudspeaker.monitor" }}
        pcm.wrapped {{ type asym; capture.pcm {{ type empty; slave.pcm "served" }} }}
        pcm.card {{ type multi; slaves.a {{ pcm "null"; channels 1 }}; bindings.0 {{ slave a; channel 0 }} }}
        pcm.shared {{ type plug; slave.pcm "card" }}
    """)

    def check(settings):
        room.configure(f"audio = {{ {settings} }}")
        elsewhere = {"HOME": str(tmp_path), "PULSE_SERVER": f"unix:{tmp_path}/none"}
        return room.edgeidx("check", "--seconds", 1, env=server.environment | elsewhere).stderr

    assert "reference_channel is 2, but there is only 1" in check("device = 'shared', reference_channel = 2")
    server.unplug()
    assert "no microphone" in check("device = 'wrapped'")
    assert "'call' opens, but is silent" in check("device = 'call'")
