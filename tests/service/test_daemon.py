import json
import re
import signal
import subprocess
import time

import pytest
import soundfile
import soxr
from harness import edgeidx, moment, of

from bench.scoring import floor_changes
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.formats.labels import read_labels


def changes(events):
    return [(event["start"], event["speaker"]) for event in of("speaker.change", events)]


def test_a_file_gives_the_floor_changes_of_its_live_index(room, tmp_path):
    began = time.time()
    daemon = room.start("run", "--input", DEMO_RECORDING, "--speed", 0)
    room.until("meeting.end")
    assert daemon.wait() == 0
    edgeidx("index", DEMO_RECORDING, "--out", tmp_path, "--live")
    assert changes(room.events) == [
        (turn.start, turn.speaker) for turn in floor_changes(read_labels(tmp_path / "demo.rttm"))
    ]

    first = room.events[0]
    assert re.fullmatch(r"\d{8}T\d{6}Z-[0-9a-f]{4}", first["meeting"])
    assert began < moment(first["time"]) < time.time()
    assert room.topics == [f"{event['type']}/board/".encode() for event in room.events]
    for seq, event in enumerate(room.events, 1):
        expected = {
            "version": 1,
            "room": "board",
            "source": "file",
            "seq": seq,
            "run": first["run"],
            "meeting": first["meeting"],
        }
        assert expected.items() <= event.items()
        assert moment(event["time"]) == pytest.approx(moment(first["time"]) + event["start"], abs=0.01)
    for turn in of("turn", room.events):
        assert moment(turn["end_time"]) == pytest.approx(moment(first["time"]) + turn["end"], abs=0.01)


@pytest.mark.parametrize(
    ("rate", "flags"), [(16000, []), (48000, ["--rate", 48000, "--channels", 2, "--format", "f32"])]
)
def test_a_pipe_is_read_however_it_is_chopped(room, demo, rate, flags):
    pcm = soxr.resample(demo, 16000, rate).repeat(2) if flags else (demo * 32768).astype("<i2")
    daemon = room.start("run", "--input", "-", "--speed", 0, *flags, stdin=subprocess.PIPE, bufsize=0)
    room.until("status")
    content = pcm.tobytes()
    for first in range(0, len(content), 4001):
        daemon.stdin.write(content[first : first + 4001])
    daemon.stdin.close()
    end = room.until("meeting.end")
    assert (len(end["totals"]), end["source"], daemon.wait()) == (3, "pipe", 0)
    assert end["start"] == pytest.approx(len(demo) / 16000, abs=0.05)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_closes_the_open_turn(room, demo, stop):
    daemon = room.start("run", "--input", "-", "--speed", 0, stdin=subprocess.PIPE, bufsize=0)
    room.until("status")
    daemon.stdin.write((demo[:64000] * 32768).astype("<i2").tobytes())
    room.until("status", start=4.0, speaker="S1")
    assert not of("turn", room.events)
    daemon.send_signal(stop)
    end = room.until("meeting.end")
    assert daemon.wait() == 0
    assert [(turn["speaker"], turn["end"]) for turn in of("turn", room.events)] == [("S1", pytest.approx(4, abs=0.3))]
    assert (of("speech.end", room.events)[-1]["start"], end["reason"]) == (pytest.approx(4, abs=0.3), "stopped")


def test_a_second_daemon_on_the_endpoint_is_refused(room):
    first = room.start("run", "--input", "-", stdin=subprocess.PIPE)
    run = room.until("status")["run"]
    second = edgeidx("run", "--config", room.config, "--input", DEMO_RECORDING)
    assert (second.returncode, "Address already in use" in second.stderr) == (1, True)
    first.terminate()
    assert room.until("meeting.end")["run"] == run


def test_watch_prints_what_a_subscriber_receives(room):
    watchers = [room.start("watch", *flags, stdout=subprocess.PIPE, text=True) for flags in ([], ["--json"])]
    room.start("run", "--input", DEMO_RECORDING, "--speed", 10)
    end = room.until("meeting.end")
    assert next(event for event in map(json.loads, watchers[1].stdout) if event["type"] == "meeting.end") == end
    assert "3 speakers: S1" in next(line for line in watchers[0].stdout if "meeting ended" in line)


def test_a_real_meeting_through_a_48_khz_microphone(room, pulse, meeting, tmp_path):
    clip = meeting[: 30 * 16000]
    soundfile.write(tmp_path / "clip.wav", soxr.resample(clip, 16000, 48000), 48000)
    room.configure("audio.device = 'pulse'")
    daemon = room.start("run", env=pulse)
    assert room.until("status")["state"] == "no signal"
    began = time.time()
    subprocess.run(["paplay", "--latency-msec=200", "-d", "room", tmp_path / "clip.wav"], env=pulse, check=True)
    daemon.terminate()
    room.until("meeting.end")
    assert daemon.wait() == 0
    assert {event["source"] for event in room.events} == {"microphone"}
    assert "listening" in {status["state"] for status in of("status", room.events)}
    # By the corpus's transcript, one person starts at once, another answers at 13.4 s, and the first resumes at 20.1 s.
    heard = [(moment(event["time"]) - began, event["speaker"]) for event in of("speaker.change", room.events)]

    def holder(seconds):
        return [speaker for since, speaker in heard if since <= seconds][-1]

    assert 0 < heard[0][0] < 3
    assert holder(5) == holder(12) == holder(27) != holder(18)


def test_a_missing_device_never_falls_back(room, pulse):
    room.configure("audio.device = 'Ceiling array'")
    message, result = (
        "no input matches [audio] device 'Ceiling array'; found: 'pulse'",
        room.edgeidx("check", env=pulse),
    )
    assert (result.returncode, message in result.stderr) == (1, True)
    room.start("run", env=pulse)
    assert message in room.until("status", state="no device")["problem"]


def test_another_input_does_not_stand_in_for_a_missing_default(room, pulse, tmp_path):
    (tmp_path / ".asoundrc").write_text(f'pcm.webcam {{ type pulse; server "{pulse["PULSE_SERVER"]}" }}')
    result = room.edgeidx("check", env=pulse | {"HOME": str(tmp_path), "PULSE_SERVER": f"unix:{tmp_path}/none"})
    assert "no default input; found: 'webcam'" in result.stderr


def test_devices_and_check_see_the_microphone(room, pulse):
    assert edgeidx("devices", env=pulse).stdout.startswith("pulse\t")
    assert "is silent" in edgeidx("check", "--seconds", 3, env=pulse).stderr
    with subprocess.Popen(["paplay", "-d", "room", DEMO_RECORDING], env=pulse) as player:
        result = edgeidx("check", "--seconds", 3, env=pulse)
        player.terminate()
    assert (result.returncode, "microphone: good" in result.stdout) == (0, True)
