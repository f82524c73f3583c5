"""Each fault is done to the real daemon, which listens through the real PortAudio."""

import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile
from harness import eventually, moment, of

from bench.sound_server import FakeCard
from edgeidx import commands
from edgeidx.config import places

# Where turns of two of the demo's voices begin, and the quiet that a clip has before one.
FIRST, SECOND, LEAD_IN = 1.0, 13.0, 0.3
WALL_CLOCK_THAT_STEPS = """
import signal, sys, time
from edgeidx.cli import main
real, steps = time.time, []
time.time = lambda: real() + sum(steps)
signal.signal(signal.SIGUSR1, lambda *_: steps.append(-86400))
sys.exit(main(sys.argv[1:]))
"""
HANGS = """
import sys, threading
from edgeidx.audio import capture
from edgeidx.cli import main
capture.Microphone.close, capture.HUNG_LOOKS = lambda _: threading.Event().wait(), 6
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def card(sound_server):
    return sound_server(FakeCard)


def clip(demo, start, seconds=3.3):
    return demo[int((start - LEAD_IN) * 16000) :][: int(seconds * 16000)]


def speaks(room, card, demo, start):
    """Who is said to take the floor, and how far the event's time is from the truth."""
    began = card.say(clip(demo, start)) + LEAD_IN
    change = room.until("speaker.change")
    return change["speaker"], moment(change["time"]) - began


def exact(speaker):
    """The engine's own error at a turn's start is in this too."""
    return speaker, pytest.approx(0, abs=0.2)


def hears_again_within_5_s(room):
    since = time.time()
    assert moment(room.until("status", state="listening")["time"]) < since + 5


def check_order(events):
    for run in {event["run"] for event in events}:
        own = [event for event in events if event["run"] == run]
        assert [event["seq"] for event in own] == list(range(own[0]["seq"], own[0]["seq"] + len(own)))
    clock = [status["start"] for status in of("status", events) if status["meeting"]]
    assert clock == sorted(clock)


def test_absent_at_boot_then_unplugged_then_back_under_another_index(room, card, sound_server, demo, tmp_path):
    other = sound_server()
    inputs = (
        f'pcm.{name} {{ type pulse; server "{each.address}" }}\n' for name, each in (("a", other), ("table", card))
    )
    (tmp_path / ".asoundrc").write_text("".join(inputs))
    environment = other.environment | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(places.cache_folder().parent)}
    room.configure("audio.device = 'table'")
    room.start("run", env=environment)
    assert "table" in room.until("status", state="no device")["problem"]
    card.start()
    hears_again_within_5_s(room)
    assert room.edgeidx("devices", env=environment).stdout.startswith("table\t")
    assert [speaks(room, card, demo, at) for at in (FIRST, SECOND)] == [exact("S1"), exact("S2")]
    card.stop()
    room.until("status", state="no device")
    other.start()
    assert not room.edgeidx("devices", env=environment).stdout.startswith("table\t")
    card.start()
    hears_again_within_5_s(room)
    assert speaks(room, card, demo, FIRST) == exact("S1")
    assert room.catch_up()["dropped_seconds"] == pytest.approx(
        sum(gap["seconds"] for gap in of("gap", room.events)), abs=0.1
    )
    assert len(of("meeting.start", room.events)) == 1
    check_order(room.events)


def test_a_call_stays_out_of_the_meeting_when_the_microphone_goes_behind_the_daemons_back(room, sound_server):
    """The daemon is stopped meanwhile, so the monitor's sound is waiting for it when it wakes."""
    server = sound_server().start()
    daemon = room.start("run", env=server.environment)
    room.until("status", state="no signal")
    eventually(server.recorders)
    call = ["paplay", "--latency-msec=100", "-d", "loudspeaker", places.DEMO_RECORDING]
    room.processes.append(subprocess.Popen(call, env=server.environment))
    daemon.send_signal(signal.SIGSTOP)
    server.unplug()
    time.sleep(3)
    daemon.send_signal(signal.SIGCONT)
    assert "no microphone" in room.until("status", state="no device")["problem"]
    server.plug()
    room.until("status", state="no signal")
    assert {status["state"] for status in of("status", room.events)} == {"no signal", "no device"}
    assert of("meeting.start", room.events) == []


def test_a_stall_without_an_error(room, card, demo):
    room.start("run", env=card.start().environment)
    room.until("status", state="listening")
    assert speaks(room, card, demo, FIRST) == exact("S1")
    card.stalled, since = True, time.time()
    assert "sends no audio" in room.until("status", state="no device")["problem"]
    card.stalled, stalled = False, time.time() - since
    assert stalled - 0.2 < room.until("gap")["seconds"] < stalled + 5
    assert [speaks(room, card, demo, at) for at in (SECOND, FIRST)] == [exact("S2"), exact("S1")]


def test_when_portaudio_hangs_the_daemon_exits_and_leaves_its_meeting_to_the_next(room, card, demo):
    room.processes.append(
        subprocess.Popen([sys.executable, "-c", HANGS, "run", "--config", room.config], env=card.start().environment)
    )
    room.until("status", state="listening")
    assert speaks(room, card, demo, FIRST) == exact("S1")
    card.stalled = True
    meeting = room.until("status", state="no device")["meeting"]
    assert room.processes[-1].wait(30) == 1
    room.start("run", env=card.environment)
    assert room.until("snapshot")["meeting"] == meeting


def test_stopped_for_ten_seconds(room, card, demo):
    daemon = room.start("run", env=card.start().environment)
    room.until("status", state="listening")
    assert speaks(room, card, demo, FIRST) == exact("S1")
    daemon.send_signal(signal.SIGSTOP)
    time.sleep(10)
    daemon.send_signal(signal.SIGCONT)
    time.sleep(1.5)
    assert speaks(room, card, demo, SECOND) == exact("S2")
    status, lost = room.catch_up(), sum(gap["seconds"] for gap in of("gap", room.events))
    assert moment(status["time"]) == pytest.approx(time.time(), abs=0.5)
    assert status["dropped_seconds"] == pytest.approx(lost, abs=0.02)
    assert lost + max(each["lag_seconds"] for each in of("status", room.events)) == pytest.approx(10, abs=1)
    assert status["start"] == pytest.approx(
        moment(status["time"]) - moment(of("meeting.start", room.events)[0]["time"]), abs=0.2
    )
    check_order(room.events)


@pytest.mark.parametrize("speed", [0.98, 1.02])
def test_a_drifting_card_and_a_stepping_wall_clock(room, card, demo, speed):
    """Ten times the worst real drift, so that twenty seconds would put the time out by 0.4 s."""
    card.speed, command = speed, [sys.executable, "-c", WALL_CLOCK_THAT_STEPS, "run", "--config", room.config]
    room.processes.append(daemon := subprocess.Popen(command, env=card.start().environment))
    room.until("status", state="listening")
    assert speaks(room, card, demo, FIRST) == exact("S1")
    time.sleep(10)
    assert speaks(room, card, demo, SECOND)[0] == "S2"
    daemon.send_signal(signal.SIGUSR1)
    assert speaks(room, card, demo, FIRST) == ("S1", pytest.approx(-86400, abs=0.25))
    check_order(room.events)


def test_kill_9_resumes_the_meeting(room, card, demo):
    daemon = room.start("run", env=card.start().environment)
    room.until("status", state="listening")
    assert [speaks(room, card, demo, at) for at in (FIRST, SECOND)] == [exact("S1"), exact("S2")]
    before = room.tell(commands.Name("S1", "First"))
    room.tell(commands.GetStatus())
    daemon.kill()
    daemon.wait()
    room.start("run", env=card.environment)
    resumed = room.until("snapshot")
    assert (resumed["seq"], resumed["meeting"], resumed["names"]) == (1, before["meeting"], {"S1": "First"})
    room.until("gap")
    assert [speaks(room, card, demo, at) for at in (FIRST, SECOND)] == [exact("S1"), exact("S2")]
    check_order(room.events)


def test_a_pause_closes_the_microphone_through_a_crash_and_a_reboot(room, card, demo, tmp_path):
    daemon = room.start("run", env=card.start().environment)
    room.until("status", state="listening")
    assert speaks(room, card, demo, FIRST) == exact("S1")
    assert (card.recorders(), room.tell(commands.Pause())["state"], card.recorders()) == (1, "paused", 0)
    room.tell(commands.Resume())
    room.until("gap")
    assert (speaks(room, card, demo, SECOND), room.catch_up()["dropped_seconds"]) == (exact("S2"), 0)
    room.tell(commands.Pause())
    daemon.kill()
    daemon.wait()
    shutil.rmtree(room.runtime)
    room.start("run", env=card.environment)
    room.until("status", state="paused", meeting=None)
    room.until("status", state="paused")
    assert card.recorders() == 0
    room.tell(commands.Resume())
    hears_again_within_5_s(room)


@pytest.mark.parametrize("daemon_first", [True, False])
def test_beside_a_second_recorder(room, card, demo, tmp_path, daemon_first):
    def start_recorder():
        command = ["parecord", "--latency-msec=100", "--rate=16000", "--channels=1", tmp_path / "call.wav"]
        room.processes.append(subprocess.Popen(command, env=card.environment))
        return room.processes[-1]

    card.start()
    recorder = None if daemon_first else start_recorder()
    room.start("run", env=card.environment)
    room.until("status", state="listening")
    recorder = recorder or start_recorder()
    eventually(lambda: card.recorders() == 2)
    assert speaks(room, card, demo, FIRST) == exact("S1")
    recorder.send_signal(signal.SIGINT)
    recorder.wait()
    assert (soundfile.read(tmp_path / "call.wav")[0] ** 2).sum() == pytest.approx(
        (clip(demo, FIRST) ** 2).sum(), rel=0.2
    )


def test_enrolment_goes_through_a_daemon_that_holds_the_device(room, card, demo):
    room.start("run", env=card.start().environment)
    room.until("status", state="listening")
    enrolling = room.start("enroll", "First", "--seconds", 5)  # with no sound server of its own
    room.until("status", recording=True)
    card.say(demo[16000:92000], wait=False)
    assert enrolling.wait() == 0
    card.say(np.tile(demo[16000:92000], 3), wait=False)
    assert room.until("speaker.named")["name"] == "First"
