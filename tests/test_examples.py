import json
import subprocess
import sys
from datetime import UTC, datetime

from harness import ROOT, moment

from edgeidx import events
from edgeidx.formats.labels import read_labels
from edgeidx.meeting import Meeting
from examples.camera import Director

TRUTH = read_labels(ROOT / "tests/demo.rttm")
IDS = {"ljspeech": "S1", "john": "S2", "cori": "S3"}


def example(room, name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, room.endpoint, *arguments]
    room.processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    return map(str.strip, room.processes[-1].stdout)


def test_the_plain_subscriber_starts_with_whoever_is_talking(room, demo):
    room.start_piped()
    room.play(demo[:160000])
    lines = example(room, "plain.py")
    assert next(lines).split()[1] == "S2"
    room.play(demo[160000:400000])
    assert [next(lines).split()[1] for _ in range(3)] == ["S3", "S2", "S1"]


def test_the_camera_follows_the_floor(room, demo):
    room.start_piped()
    shots = example(room, "camera.py", "S1=door", "S2=window")
    assert next(shots) == "wide"
    room.play(demo[:480000])
    assert [next(shots) for _ in range(6)] == ["door", "window", "wide", "window", "door", "wide"]


def test_the_camera_holds_a_shot_and_goes_wide_when_unsure():
    director, meeting = Director({"S1": "1", "S2": "2", "Chair": "3"}), Meeting()

    def after(*stream, meeting_id="a"):
        for event in stream:
            event.meeting = meeting_id
            meeting.apply(event)
            director.follow(event, meeting)
        return director.shot

    def change(at, speaker, confidence=0.9, name=None):
        common = {"start": at - 1, "decided": at}
        moved = events.SpeakerChange(**common, speaker=speaker, name=name, previous=None, confidence=confidence)
        return moved, events.SpeakerActive(**common, speakers=[speaker])

    assert after(*change(1, "S1")) == "1"
    assert after(*change(2, "S2")) == after(*change(3, "S1")) == "1"
    assert after(*change(10, "S2", confidence=0.4)) == "wide"
    assert after(*change(20, "S4"), events.SpeakerMerge(start=21, speaker="S2", into="S4")) == "2"
    assert after(events.SpeakerActive(start=22, decided=23, speakers=[]), events.Gap(start=40, seconds=1)) == "wide"
    assert after(*change(1, "S1"), meeting_id="b") == "wide"
    assert after(*change(9, "S2", name="Chair"), meeting_id="b") == "3"


def test_a_transcript_is_labelled_by_the_wall_clock_even_from_a_late_start(room, demo, tmp_path):
    def clock(seconds):
        return datetime.fromtimestamp(began + seconds, UTC).isoformat()

    room.start_piped()
    began = moment(room.events[0]["time"])
    words = [{"word": who, "start": clock(start + 1), "end": clock(start + 1.3)} for start, _, who in TRUTH]
    words.append({"word": "later", "start": clock(90), "end": clock(91)})
    (tmp_path / "words").write_text("\n".join(map(json.dumps, words)))
    room.play(demo[:400000])
    lines = example(room, "transcript.py", tmp_path / "words")
    room.until("snapshot")
    room.play(demo[400000:])
    room.daemon.stdin.close()
    assert list(lines) == [f"{IDS[who]}: {who}" for _, _, who in TRUTH] + ["?: later"]
