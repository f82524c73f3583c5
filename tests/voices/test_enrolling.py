import contextlib
import itertools
import os
import signal
import subprocess

import numpy as np
import pytest
import soundfile
import soxr
from enrolled import enrol, identified
from harness import edgeidx

from edgeidx.cli import main
from edgeidx.enrolment.fingerprint import COPY_LIKENESS, fingerprint, likeness
from edgeidx.voices.store import Voice, voice_file


def test_three_seconds_are_enough_and_the_user_is_told_what_is_kept(tmp_path, demo, store, capsys):
    soundfile.write(tmp_path / "a.wav", demo[16000:64000], 16000)
    assert main(["enroll", "First", str(tmp_path / "a.wav")]) == 0
    assert "recording will be kept" in capsys.readouterr().err
    assert [path.stat().st_mode & 0o777 for path in (store.directory, *store.directory.iterdir())] == [0o700, 0o600]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda demo: demo[:44000], "too little speech"),
        (lambda demo: np.zeros(160000), "too little speech"),
        (lambda demo: np.clip(demo[:96000] * 20, -1, 1), "clipping"),
        (lambda demo: demo[:200000], "two voices"),
        (lambda demo: np.tile(demo, 6), "the most is 300 s"),
    ],
)
def test_a_bad_recording_is_refused_with_the_reason(cli, tmp_path, demo, store, make, message):
    soundfile.write(tmp_path / "a.wav", make(demo), 16000)
    assert message in cli("enroll", "First", tmp_path / "a.wav", code=1)
    assert store.files() == []


def test_a_voice_is_replaced_only_on_request(cli, clips, store):
    cli("enroll", "First", clips[0])
    before = store.path("First").read_bytes()
    assert "already enrolled" in cli("enroll", "first", clips[1], code=1)
    assert store.path("First").read_bytes() == before
    cli("enroll", "First", clips[0], clips[4], "--replace")
    assert cli("voices") == "First\t10 s\n"


@pytest.mark.parametrize("name", ["", " ", "a\x1b[2J", "unknown", "S3", "x" * 101])
def test_a_name_that_would_mislead_is_refused(cli, clips, name):
    assert "cannot be a name" in cli("enroll", name, clips[0], code=1)


def test_one_recording_cannot_have_two_names(cli, clips, store, tmp_path):
    enrol(cli, clips, 1)
    samples = soundfile.read(clips[0])[0]
    soundfile.write(tmp_path / "copy.mp3", soxr.resample(samples[7777:] / 4, 16000, 44100), 44100)
    for files in ([clips[0]], [tmp_path / "copy.mp3"], [clips[4], clips[0]]):
        assert "already enrolled as 'First'" in cli("enroll", "Other", *files, "--replace", code=1)
    (tmp_path / "other.voice").write_bytes(voice_file(Voice.of("Other", samples)))
    assert "already enrolled as 'First'" in cli("voices", "--import", tmp_path / "other.voice", code=1)
    assert store.files() == [store.path("First")]
    cli("enroll", "first", tmp_path / "copy.mp3", "--replace")


def test_two_people_over_the_same_background_are_not_one_recording(clips):
    hum = np.random.default_rng(0).normal(size=64000)
    voices = (soundfile.read(clip, 64000)[0] for clip in clips[:2])
    assert likeness(*(fingerprint(voice + hum * voice.std() / 4) for voice in voices)) < COPY_LIKENESS


@pytest.fixture
def call(clips, tmp_path):
    """A config with a reference channel, and a call in which the second voice plays before and after the first."""
    local, far_end = (soundfile.read(clips[index])[0] for index in (0, 1))
    reference = np.concatenate([far_end, np.zeros(len(local) + 16000), far_end, np.zeros(8000)])
    room = 0.8 * np.roll(reference, 2000)
    room[len(far_end) + 12000 :][: len(local)] += local
    soundfile.write(tmp_path / "call.wav", np.stack([room, reference], 1), 16000)
    soundfile.write(tmp_path / "far_end.wav", np.stack([room, reference], 1)[: len(far_end) + 8000], 16000)
    (tmp_path / "call.toml").write_text("audio.reference_channel = 2")
    return "--config", tmp_path / "call.toml"


def test_the_loudspeaker_is_neither_enrolled_nor_identified(cli, clips, call, store, tmp_path):
    assert "too little speech" in cli("enroll", "First", tmp_path / "far_end.wav", *call, code=1)
    cli("enroll", "First", tmp_path / "call.wav", *call)
    cli("enroll", "Second", clips[1], *call)  # it has no second channel, and no part of it was stored as the first
    assert identified(cli, clips)[0] == ["First", "Second", "unknown"]
    rows = cli("identify", tmp_path / "call.wav", tmp_path / "far_end.wav", *call).splitlines()
    assert [row.split("\t")[1] for row in rows] == ["First", "unknown"]


def test_the_loudspeaker_is_not_enrolled_from_the_input(cli, clips, call, room, tmp_path):
    room.configure("audio.reference_channel = 2")
    room.start_piped("--channels", 2)
    enrolling = room.start("enroll", "First", "--seconds", int(soundfile.info(tmp_path / "call.wav").duration))
    room.until("status", recording=True)
    for second in itertools.cycle(soundfile.blocks(tmp_path / "call.wav", 16000)):
        room.play(second)
        with contextlib.suppress(subprocess.TimeoutExpired):
            enrolling.wait(0.2)  # a borrower may fall only a few seconds behind
            break
    assert enrolling.wait() == 0
    assert identified(cli, clips)[0] == ["First", "unknown", "unknown"]


def test_enrolment_from_the_microphone(cli, clips, pulse, store):
    environment = pulse | {"XDG_DATA_HOME": str(store.directory.parents[1])}
    playing = f"for i in 1 2 3 4 5 6; do paplay --latency-msec=100 -d room {clips[0]}; done"
    with subprocess.Popen(playing, shell=True, env=pulse, start_new_session=True) as player:
        result = edgeidx("enroll", "First", "--seconds", 6, env=environment)
        os.killpg(player.pid, signal.SIGTERM)
    assert result.returncode == 0
    assert "Recording for 6 s" in result.stderr
    assert " dB  0 s left" in result.stderr
    assert [line.split("\t")[1] for line in cli("identify", *clips[:2]).splitlines()] == ["First", "unknown"]
