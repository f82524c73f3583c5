import json
import signal
import subprocess
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from harness import of

from bench.sound_server import eventually
from edgeidx import commands
from edgeidx.config.settings import Publish
from edgeidx.errors import CommandError, EdgeidxError, NoAnswerError
from edgeidx.service.publisher import Publisher


def ctl(room, *arguments):
    result = room.edgeidx("ctl", *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_only_the_user_and_group_can_reach_the_socket(room):
    room.start_piped()
    assert [path.stat().st_mode & 0o777 for path in (room.runtime, room.runtime / "control")] == [0o750, 0o770]
    status = json.loads(ctl(room, "status"))
    assert (status["type"], status["run"], status["state"]) == ("status", room.events[0]["run"], "no signal")
    room.daemon.stdin.close()
    assert (room.daemon.wait(), room.runtime.exists()) == (0, False)
    assert "no answer on ipc://" in room.edgeidx("ctl", "status").stderr


def test_a_runtime_folder_that_others_can_write_to_is_not_trusted(room):
    room.runtime.mkdir()
    room.runtime.chmod(0o777)
    for command in (["run", "--input", "-"], ["ctl", "status"]):
        assert "is open to others" in room.edgeidx(*command, input="").stderr


def test_a_booking_starts_a_meeting_once_however_often_it_asks(room, demo):
    room.start_piped()
    room.play(demo[:320000])
    replies = [json.loads(ctl(room, "new-meeting", "Plan <b> 2")) for _ in range(2)]
    room.play(demo[208000:400000])
    replies.append(room.tell(commands.NewMeeting("Plan <b> 2")))
    assert len({(reply["meeting"], reply["label"]) for reply in replies}) == 1
    assert (room.runtime / "meeting").exists()
    ctl(room, "end-meeting")
    room.catch_up()
    first, second = of("meeting.end", room.events)
    assert [(end["reason"], end["label"]) for end in (first, second)] == [("command", None), ("command", "Plan <b> 2")]
    assert [(total["speaker"], total["turns"]) for total in first["totals"]][::2] == [("S1", 1), ("S3", 1)]
    # The demo's third voice opens the second meeting, in which nobody is known.
    assert second["totals"][0]["speaker"] == "S1"
    assert second["totals"][0]["seconds"] == pytest.approx(5, abs=0.5)
    assert not (room.runtime / "meeting").exists()


def test_a_name_lasts_for_its_meeting_and_a_merge_is_announced_at_once(room, demo):
    room.start_piped()
    room.play(demo[:272000])
    assert json.loads(ctl(room, "name", "S3", "  =Third "))["speaker"] == "S3"
    assert json.loads(ctl(room, "merge", "S3", "S1"))["speaker"] == "S1"
    assert "there is no speaker 'S9'" in room.edgeidx("ctl", "name", "S9", "Nobody").stderr
    ctl(room, "merge", "S3", "S1")
    room.play(demo[272000:])
    index = json.loads(ctl(room, "index"))
    assert {(turn["speaker"], turn["name"]) for turn in index["turns"]} == {("S1", "=Third"), ("S2", None)}
    assert ctl(room, "index", "--format", "csv").splitlines()[1].split(",")[2:4] == ["S1", "'=Third"]
    room.catch_up()
    [merge] = of("speaker.merge", room.events)
    assert "S3" not in json.dumps([event | {"previous": 0} for event in room.events[merge["seq"] :]])
    ctl(room, "new-meeting")
    room.play(demo)
    assert [total["name"] for total in room.catch_up()["totals"]] == [None] * 3


@pytest.mark.parametrize("told_after", [0, 500000])
def test_the_expected_number_of_speakers_holds_for_one_meeting(room, demo, told_after):
    room.start_piped()
    room.play(demo[:told_after])
    ctl(room, "speakers", 2)
    room.play(demo[told_after:])
    room.tell(commands.NewMeeting())
    room.play(demo)
    room.tell(commands.EndMeeting())
    room.catch_up()
    assert [len(end["totals"]) for end in of("meeting.end", room.events)] == [2, 3]
    assert "max_speakers is 16" in room.edgeidx("ctl", "speakers", 17).stderr


def test_speech_is_remote_while_a_command_says_so(room, demo):
    room.start_piped()
    room.play(demo[:104000])
    ctl(room, "remote", "on")
    room.play(demo[104000:198400])
    assert json.loads(ctl(room, "remote", "off"))["remote"]
    room.play(demo[198400:288000])
    room.tell(commands.EndMeeting())
    assert len(room.until("meeting.end")["totals"]) == 2
    [remote] = [turn for turn in of("turn", room.events) if turn["speaker"] == "remote"]
    assert (remote["start"], remote["end"]) == (pytest.approx(6.5, abs=0.3), pytest.approx(12.6, abs=0.5))
    assert [event["type"] for event in room.events if event["type"].startswith("remote")] == [
        "remote.start",
        "remote.end",
    ]


def test_names_and_totals_can_be_switched_off_even_in_a_meeting(room, demo):
    room.start_piped()
    room.play(demo[:320000])
    room.tell(commands.Name("S1", "First"))
    room.configure("publish.names = false\npublish.totals = false")
    ctl(room, "reload")
    withdrawn = room.until("speaker.named", name=None)
    with pytest.raises(CommandError, match="names is false"):
        room.tell(commands.Name("S1", "First"))
    room.socket.subscribe(f"ask/board/{withdrawn['run']}/0/again".encode())
    room.until("snapshot")
    index = room.tell(commands.GetIndex())
    room.daemon.stdin.close()
    room.until("meeting.end")
    later = room.events[withdrawn["seq"] :]
    assert "First" not in json.dumps([later, index])
    assert not any(event.get("totals") for event in [*later, index])


def test_by_default_a_meeting_leaves_nothing_on_disk(room, demo, tmp_path):
    room.start_piped()
    room.play(demo)
    room.daemon.stdin.close()
    assert (room.daemon.wait(), list(tmp_path.rglob("*"))) == (0, [room.config])


def test_a_reload_keeps_the_meeting_and_a_bad_file_changes_nothing(room, demo):
    daemon = room.start_piped(stderr=subprocess.PIPE)
    log = map(bytes.decode, daemon.stderr)
    room.play(demo[:320000])
    room.configure("tracker.latency_seconds = 9")
    daemon.send_signal(signal.SIGHUP)
    assert "is 9; allowed: a number from 0.5 to 5; the old config stays" in next(
        line for line in log if "latency" in line
    )
    room.play(demo[320000:480000])
    room.configure("tracker.latency_seconds = 2\nspeech.detector = 'energy'")
    daemon.send_signal(signal.SIGHUP)
    assert "these need a restart: [speech] detector" in next(line for line in log if "reloaded" in line)
    room.play(demo[480000:])
    room.tell(commands.EndMeeting())
    end = room.until("meeting.end")
    assert (len(end["totals"]), {event["meeting"] for event in room.events}) == (3, {end["meeting"]})
    room.play(demo[:320000])
    room.catch_up()
    for change in of("speaker.change", room.events):
        assert (change["decided"] - change["start"] < 1.01) == (change["meeting"] == end["meeting"])
    assert change["meeting"] != end["meeting"]


def test_record_and_check_borrow_the_daemons_input(room, demo, tmp_path):
    pcm = (np.stack([demo, (demo * 40).clip(-1, 0.9999)], axis=1) * 32768).astype("<i2")
    soundfile.write(tmp_path / "two.wav", pcm, 16000)
    room.start("run", "--input", tmp_path / "two.wav")
    assert not room.until("status")["recording"]
    recorder = room.start("record", tmp_path / "kept.flac", "--seconds", 2)
    assert room.until("status", recording=True)
    assert (recorder.wait(), (tmp_path / "kept.flac").stat().st_mode & 0o777) == (0, 0o600)
    assert room.until("status", recording=False)["clipping"] > 0.01
    kept = soundfile.read(tmp_path / "kept.flac", dtype="int16")[0]
    assert kept.shape == (32000, 2)
    assert kept.tobytes() in pcm.tobytes()
    assert "never overwritten" in room.edgeidx("record", tmp_path / "kept.flac", "--seconds", 1).stderr
    lines = room.edgeidx("check", "--seconds", 2).stdout.splitlines()
    assert lines[3].startswith("channel 2:") and lines[3].endswith("(clipping)")
    assert lines[4].startswith("microphone: clipping (the daemon's input")
    room.tell(commands.Pause())
    assert "the daemon is paused" in room.edgeidx("record", tmp_path / "more.flac", "--seconds", 1).stderr
    assert not (tmp_path / "more.flac").exists()


def test_an_ipc_path_is_not_taken_from_a_daemon_or_a_file(tmp_path):
    first = Publisher(Publish(endpoint=f"ipc://{tmp_path}/events"))
    (tmp_path / "notes").write_text("kept")
    for name in ("events", "notes"):
        with pytest.raises(EdgeidxError, match="Address already in use"):
            Publisher(Publish(endpoint=f"ipc://{tmp_path}/{name}"))
    first.close()
    assert (tmp_path / "notes").read_text() == "kept"
    Publisher(Publish(endpoint=f"ipc://{tmp_path}/events")).close()


def test_status_tells_of_a_proxy_that_cannot_be_reached(room, tmp_path):
    room.endpoint = f"ipc://{tmp_path}/proxy"
    room.configure("publish.connect = true")
    room.start("run", "--input", "-", stdin=subprocess.PIPE)

    def problem():
        with suppress(NoAnswerError):
            return room.tell(commands.GetStatus())["problem"]

    assert "cannot reach" in eventually(problem, 120)
