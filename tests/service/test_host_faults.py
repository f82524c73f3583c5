"""Faults of the host and of other programs, each done to the real daemon."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
import zmq
from harness import ROOT, edgeidx, lacking, of, subscribe

from bench.processes import EDGEIDX, resident_mib
from bench.sound_server import eventually
from edgeidx import commands
from edgeidx.client import Subscriber
from edgeidx.config import load_config, places
from edgeidx.config.settings import Voices
from edgeidx.errors import CommandError
from edgeidx.events import MeetingEnd
from edgeidx.formats.index import read_index
from edgeidx.models.model import BUNDLED
from edgeidx.voices.store import VoiceStore

KILLED_WHILE_WRITING = """
import os, sys
from edgeidx.cli import main
os.fsync = lambda _: os.kill(os.getpid(), 9)
main(sys.argv[1:])
"""
USES_EVERYTHING = """
import sys, numpy as np, soundfile
from msgspec.structs import replace
from edgeidx.config import load_config
from edgeidx.indexing.indexer import Indexer
from edgeidx.voices.loader import GalleryLoader
from edgeidx.indexing.warmup import warm_up
from edgeidx.kernels.cache import KernelCache
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.formats.index import read_index
from edgeidx.models.model import load_model
config, model, late, real = load_config(sys.argv[1]), load_model(), [], KernelCache.load_overload
warm_up(model)
KernelCache.load_overload = lambda self, *arguments: late.append((self._name, arguments[0])) or real(self, *arguments)
indexer = Indexer(replace(config, tracker=replace(config.tracker, memory_segments=512)), model)
indexer.set_voices(GalleryLoader(config, model, print).load())
demo = soundfile.read(DEMO_RECORDING)[0]
indexer.feed(np.tile(demo, 12)), indexer.feed(demo, demo[::-1])
indexer.merge(*(total.speaker for total in indexer.totals()[:2])), indexer.finish()
print(late)
"""
JUNK = [
    b"",
    b'{"command": "\xff"}',
    b'{"command": "dance"}',
    b'{"a":' + b"[" * 4000,
    b'{"command": "name", "speaker": "S1", "name": "\\ud800"}',
    b'{"command": "name", "speaker": "remote", "name": "x"}',
    b'{"command": "name", "speaker": "S1", "name": "\\u001b[2J"}',
    b'{"command": "new-meeting", "label": "a\\nb"}',
    b'{"command": "speakers", "count": 99999999999999999999999}',
    b'{"command": "speakers", "count": -1}',
    b'{"command": "listen", "action": "more", "token": "guess"}',
]


def speakers_found(room, demo):
    room.play(demo)
    room.tell(commands.EndMeeting())
    return len(room.until("meeting.end")["totals"])


@pytest.fixture
def cache_copy(room, tmp_path):
    """An environment with a full cache that a test may spoil."""
    room.start_piped().communicate()
    room.until("meeting.end")
    shutil.copytree(places.cache_folder(), tmp_path / "cache")
    return os.environ | {"CACHE_DIRECTORY": str(tmp_path / "cache")}


def test_broken_samples_make_no_speaker_and_do_no_lasting_harm(room, demo):
    daemon = room.start_piped("--format", "f32", "--rate", 48000, "--channels", 2, stderr=subprocess.PIPE)
    square = np.sign(np.sin(np.arange(960000) / 200))
    for broken in (0, 0.5, square, np.nan, np.inf, -np.inf, 1e30, np.resize([np.nan, 0.1, np.inf, -1e38, 0], 960000)):
        daemon.stdin.write((np.zeros(960000) + broken).astype("<f4").tobytes())
        assert room.catch_up()["totals"] == []
    assert not of("speaker.change", room.events)
    log = daemon.communicate(soxr.resample(demo, 16000, 48000).repeat(2).tobytes())[1]
    assert (len(room.until("meeting.end")["totals"]), daemon.returncode, b"Warning" in log) == (3, 0, False)


def test_a_client_follows_a_meeting_through_kill_9(room, demo):
    with Subscriber(room.endpoint) as subscriber:
        room.start_piped()
        room.play(demo[:336000])
        meeting = room.tell(commands.Expect(3))["meeting"]
        room.catch_up()
        assert (room.runtime / "meeting").stat().st_mode & 0o777 == 0o600
        room.daemon.kill()
        room.start_piped()
        room.play(demo[336000:])
        while (event := subscriber.receive(10)).run != room.events[-1]["run"]:
            pass
        room.daemon.stdin.close()
        end = (
            event
            if isinstance(event, MeetingEnd)
            else next(each for each in subscriber if isinstance(each, MeetingEnd))
        )
    assert (end.meeting, [total.speaker for total in end.totals]) == (meeting, ["S1", "S2", "S3"])
    assert end.totals == subscriber.meeting.totals()
    assert [total.seconds for total in end.totals] == pytest.approx([17, 17, 14], abs=1.5)


def test_a_damaged_checkpoint_is_dropped_and_none_goes_to_a_disk(room, demo, tmp_path):
    room.start_piped()
    room.play(demo[:160000])
    first = room.tell(commands.Expect(0))["meeting"]
    room.catch_up()
    room.daemon.kill()
    os.truncate(room.runtime / "meeting", 3000)
    room.start_piped(stderr=subprocess.PIPE)
    assert room.events[-1]["meeting"] != first
    assert b"meeting: damaged" in room.daemon.communicate()[1]
    if places.is_in_memory(tmp_path):
        lacking("the temporary folder is not on a disk")
    room.start_piped(stderr=subprocess.PIPE, env=os.environ | {"RUNTIME_DIRECTORY": str(tmp_path / "run")})
    room.play(demo)
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["control"]
    assert b"is on a disk" in room.daemon.communicate()[1]


def test_200_subscribers_and_one_that_never_reads(room, demo):
    daemon = room.start_piped()
    with ExitStack() as stack:
        deaf = stack.enter_context(closing(subscribe(room.endpoint, rcvhwm=1, rcvbuf=1024)))
        crowd = [stack.enter_context(closing(subscribe(room.endpoint, b"meeting.end/"))) for _ in range(200)]
        room.socket.unsubscribe(b"")
        room.socket.subscribe(b"meeting.end/")
        with commands.Controller.for_config(load_config(room.config)) as controller:
            sizes = []
            for round_ in range(3):
                for number in range(20000):  # each is a status for the deaf one, and a request to catch up
                    controller.send(commands.GetStatus())
                    if number % 500 == 0:
                        deaf.subscribe(f"ask/board//0/{round_}-{number}".encode())
                sizes.append(resident_mib(daemon.pid))
        assert sizes[2] - sizes[1] < 1
        assert speakers_found(room, demo) == 3
        assert {len(json.loads(each.recv_multipart()[1])["totals"]) for each in crowd} == {3}


def test_junk_and_oversized_control_messages(room, demo):
    daemon, endpoint = room.start_piped(), f"ipc://{room.runtime}/control"
    room.play(demo[:160000])
    before = resident_mib(daemon.pid)
    with zmq.Context.instance().socket(zmq.REQ) as client:
        client.rcvtimeo, client.linger = 5000, 0
        client.connect(endpoint)
        for junk in JUNK:
            client.send(junk)
            assert "error" in client.recv_json(), junk
        client.send(bytes(50_000_000))
        assert not client.poll(300)
    with zmq.Context.instance().socket(zmq.DEALER) as rude, socket.socket(socket.AF_UNIX) as raw:
        rude.linger = 0
        rude.connect(endpoint)
        for _ in range(400):  # with no envelope, and with one but never read
            rude.send(b"{}")
            rude.send_multipart([b"", b'{"command": "index"}', b"more"])
        raw.connect(str(room.runtime / "control"))
        raw.send(np.random.default_rng(0).bytes(10000))
        assert speakers_found(room, demo[160000:]) == 3
    assert resident_mib(daemon.pid) - before < 5


def test_a_second_daemon_leaves_the_first_ones_files_alone(room, demo):
    room.start_piped()
    room.play(demo[:160000])
    meeting = room.tell(commands.Expect(0))["meeting"]
    second = room.edgeidx("run", "--input", "-", input="")
    assert (second.returncode, "Address already in use" in second.stderr) == (1, True)
    assert (room.catch_up()["meeting"], (room.runtime / "meeting").exists()) == (meeting, True)


@pytest.mark.parametrize(
    ("spoil", "reason"), [("cat /dev/zero > $0/fill", "No space"), ("mount -o remount,ro $0", "Read-only")]
)
def test_a_full_or_read_only_disk(room, demo, tmp_path, spoil, reason):
    (disk := tmp_path / "disk").mkdir()
    soundfile.write(clip := tmp_path / "clip.wav", demo[:96000], 16000)
    alone = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*alone, "mount -t tmpfs small $0", disk], capture_output=True).returncode:
        lacking("needs user namespaces, to mount a small disk")
    script = f"""mount -t tmpfs -o size=300k small $0 && "$@" enroll First {clip} && cp $0/voices/* {tmp_path}/before
        {spoil}; "$@" enroll First {clip} {clip} --replace; cmp $0/voices/* {tmp_path}/before || exit
        exec "$@" run --config {room.config} --input - --speed 0"""
    room.configure(f"meetings.log = true\ncontrol.endpoint = 'ipc://{tmp_path}/control'")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "env": os.environ | {"STATE_DIRECTORY": str(disk)}}
    room.processes.append(subprocess.Popen([*alone, script, disk, *EDGEIDX], **pipes))
    room.daemon = room.processes[-1]
    room.until("status")
    assert speakers_found(room, demo) == 3
    assert of("speaker.named", room.events)[0]["name"] == "First"
    assert eventually(lambda: f"meeting log: {disk}/meetings: {reason}" in (room.catch_up()["problem"] or ""))
    if reason == "Read-only":
        with pytest.raises(CommandError, match=r"paused, but a reboot will undo that: .*/paused: Read-only"):
            room.tell(commands.Pause())
        assert room.catch_up()["state"] == "paused"
    log = room.daemon.communicate()[1].decode()
    assert re.search(rf"{disk}/voices/\w+\.voice: {reason}.*{disk}/meetings\S*: {reason}", log, re.DOTALL)
    assert (room.daemon.returncode, "meetings whose log is not on disk: 1" in log) == (1, True)
    room.start_piped().communicate()  # the disk has been mended
    [kept] = (disk / "meetings").iterdir()
    assert len(read_index(kept).totals) == 3


def test_a_kill_during_a_write_and_a_damaged_voice(room, demo, tmp_path):
    for name, part in (("First", demo[:96000]), ("Second", demo[104000:200000])):
        soundfile.write(tmp_path / f"{name}.wav", part, 16000)
        edgeidx("enroll", name, tmp_path / f"{name}.wav")
    soundfile.write(tmp_path / "Third.wav", demo[208000:288000], 16000)
    replace = ["enroll", "First", tmp_path / "Third.wav", "--replace"]
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, *replace]).returncode == -9
    os.truncate(damaged := VoiceStore(Voices()).path("Second"), 5000)
    room.start_piped(stderr=subprocess.PIPE)
    room.play(demo)
    room.play(demo)
    assert [total["name"] for total in room.catch_up()["totals"]] == ["First", None, None]
    log = room.daemon.communicate()[1].decode()
    assert f"{damaged}: damaged" in log
    assert "First" not in log and damaged.exists()


def test_a_damaged_model_is_named(room, tmp_path):
    content = bytearray(BUNDLED.read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "model.npz").write_bytes(content)
    room.configure("model.path = 'model.npz'")
    result = room.edgeidx("run", "--input", "-", input="")
    assert (result.returncode, result.stderr.startswith(f"edgeidx: {tmp_path}/model.npz: damaged")) == (78, True)


def test_a_damaged_kernel_is_compiled_again_and_the_compiler_does_not_stay(room, demo, cache_copy, tmp_path):
    warm = resident_mib(room.start_piped(env=cache_copy).pid)
    room.daemon.communicate()
    room.until("meeting.end")
    for path in (tmp_path / "cache").glob("turns.*"):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
    assert resident_mib(room.start_piped(env=cache_copy, stderr=subprocess.PIPE).pid) < warm + 5
    assert speakers_found(room, demo) == 3
    assert re.search(r"cache/turns\.list_turns-\w+\.kernel: damaged", room.daemon.communicate()[1].decode())


def test_an_upgrade_of_a_kernel_in_another_file_runs_no_stale_code(room, demo, cache_copy, tmp_path):
    shutil.copytree(ROOT / "edgeidx", tmp_path / "later/edgeidx", ignore=shutil.ignore_patterns("__pycache__"))
    helper = tmp_path / "later/edgeidx/tracking/online/known.py"
    helper.write_text(helper.read_text().replace("if apart else 0.0", "if apart else 9.0"))  # every split is made
    room.start_piped(env=cache_copy, cwd=tmp_path / "later")
    assert speakers_found(room, demo) > 3
    room.daemon.communicate()
    room.start_piped(env=cache_copy)
    assert speakers_found(room, demo) == 3


def test_systemd_hears_ready_and_then_the_loop(room, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(60)
        environment = os.environ | {"NOTIFY_SOCKET": str(tmp_path / "notify"), "WATCHDOG_USEC": "400000"}
        daemon = room.start_piped(env=environment)
        messages = [systemd.recv(200) for _ in range(5)]
        assert (messages[0], set(messages[1:])) == (b"READY=1", {b"WATCHDOG=1", b"STATUS=no signal"})
        assert re.search(r"Max core file size +0 +0 ", Path(f"/proc/{daemon.pid}/limits").read_text())
        daemon.send_signal(signal.SIGTERM)
        assert eventually(lambda: systemd.recv(200) == b"STOPPING=1")


@pytest.mark.parametrize("config", ["config.toml", "examples/paper.toml"])
def test_after_the_warm_up_nothing_is_left_to_compile(config, tmp_path, demo):
    """A kernel that was first met in a meeting would hold the audio up for seconds."""
    soundfile.write(tmp_path / "first.wav", demo[:96000], 16000)
    edgeidx("enroll", "First", tmp_path / "first.wav")
    assert subprocess.check_output([sys.executable, "-c", USES_EVERYTHING, ROOT / config], text=True) == "[]\n"
