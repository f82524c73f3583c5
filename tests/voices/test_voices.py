import contextlib
import itertools
import os
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import soundfile
import soxr
from harness import edgeidx, of

from bench.running import run
from bench.sound_server import eventually
from edgeidx.cli import main
from edgeidx.config import parse_config
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.config.settings import Config, Method, Voices
from edgeidx.enrolment.fingerprint import COPY_LIKENESS, fingerprint, likeness
from edgeidx.events import SpeakerChange, SpeakerMerge, SpeakerNamed
from edgeidx.formats.labels import read_labels
from edgeidx.models.mixture import Mixture
from edgeidx.models.model import save_model
from edgeidx.models.ubm import Partition, Ubm
from edgeidx.service.voices import VoiceWatcher
from edgeidx.voices.loader import GalleryLoader
from edgeidx.voices.speech import speech_in
from edgeidx.voices.store import Voice, VoiceStore, read_voice, voice_file
from edgeidx.voices.utterance import UtteranceEncoder

TURNS = read_labels(Path(__file__).parents[1] / "demo.rttm")
# The demo's first three turns are by three people. Its next three are by the second, the first and the third.
LATER = {"First": 4, "Second": 6, "Third": 5}


@pytest.fixture(scope="module")
def clips(tmp_path_factory, demo):
    folder = tmp_path_factory.mktemp("clips")
    for index, (start, end, _) in enumerate(TURNS):
        soundfile.write(folder / f"{index}.wav", demo[int(start * 16000) : int(end * 16000)], 16000)
    return [folder / f"{index}.wav" for index in range(len(TURNS))]


@pytest.fixture
def cli(capsys):
    def call(*arguments, code=0):
        assert main(list(map(str, arguments))) == code
        output = capsys.readouterr()
        return output.err if code else output.out

    return call


@pytest.fixture
def store():
    return VoiceStore(Voices())


def enrol(cli, clips, count=3):
    for name, clip in zip(list(LATER)[:count], clips, strict=False):
        cli("enroll", name, clip)


def identified(cli, clips, *options):
    rows = [
        line.split("\t") for line in cli("identify", *(clips[index] for index in LATER.values()), *options).splitlines()
    ]
    assert [path for path, _, _ in rows] == [str(clips[index]) for index in LATER.values()]
    return [name for _, name, _ in rows], [float(score) for *_, score in rows]


def test_the_enrolled_are_named_and_a_stranger_is_not(cli, clips):
    enrol(cli, clips, 2)
    assert identified(cli, clips)[0] == ["First", "Second", "unknown"]


@pytest.mark.parametrize("refinement", ["none", "mce", "improved-mce"])
@pytest.mark.parametrize("adaptation", get_args(Method))
def test_every_method_tells_the_voices_apart_by_its_gmms_alone(cli, clips, tmp_path, adaptation, refinement):
    enrol(cli, clips)
    (tmp_path / "c.toml").write_text(
        f"voices = {{adaptation = '{adaptation}', refinement = '{refinement}', gmm_weight = 1, threshold = -9}}"
    )
    assert identified(cli, clips, "--config", tmp_path / "c.toml")[0] == list(LATER)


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


@pytest.mark.parametrize("name", ["../up/one", "声 その一", "صوت أول", "[b]old & <i>", "-", "Voix dé 1"])
def test_any_name_stays_text(cli, clips, store, tmp_path, name):
    cli("enroll", name, clips[0])
    assert [path.parent for path in tmp_path.rglob("*.voice")] == [store.directory]
    assert cli("voices").split("\t")[0] == identified(cli, clips)[0][0] == name
    cli("index", clips[7], "--out", tmp_path)
    assert {turn.speaker for turn in read_labels(tmp_path / "7.rttm")} == {name.replace(" ", "_")}
    cli("forget", f" {name.replace('é', 'e' + chr(0x301)).upper()} ")
    assert list(store.directory.iterdir()) == []


@pytest.mark.parametrize("name", ["", " ", "a\x1b[2J", "unknown", "S3", "x" * 101])
def test_a_name_that_would_mislead_is_refused(cli, clips, name):
    assert "cannot be a name" in cli("enroll", name, clips[0], code=1)


def test_forgetting_leaves_the_others_as_if_the_voice_had_never_been(cli, clips, store, demo, model):
    def score():
        return loader.load().match(speech).score

    loader, speech = (
        GalleryLoader(Config(), model, pytest.fail),
        UtteranceEncoder(model)(speech_in(demo[:96000], model)),
    )
    enrol(cli, clips, 2)
    alone = score()
    cli("enroll", "Third", clips[2])
    assert score() != alone  # MCE has moved the first voice away from the third
    (store.directory / ".crashed.partial").write_bytes(store.path("Third").read_bytes())
    cli("forget", "Third")
    assert score() == alone
    assert len(list(store.directory.iterdir())) == 2
    assert "nobody named 'Third'" in cli("forget", "Third", code=1)


def test_a_copy_in_the_folder_is_the_same_voice(cli, clips, store, tmp_path):
    enrol(cli, clips, 2)
    original = store.path("First").read_bytes()
    store.path("First").rename(store.directory / "000 kept.voice")
    assert "already enrolled" in cli("enroll", "first", clips[4], code=1)
    shutil.copy(store.directory / "000 kept.voice", store.directory / "again.voice")
    assert [line.split("\t")[0] for line in cli("voices").splitlines()] == ["First", "Second"]
    assert identified(cli, clips)[0] == ["First", "Second", "unknown"]
    cli("voices", "--export", "First", tmp_path / "carried")
    assert np.array_equal(read_voice(tmp_path / "carried").pcm, read_voice(store.directory / "again.voice").pcm)

    cli("enroll", "FIRST", clips[0], clips[4], "--replace")
    assert set(store.files()) == {store.path("First"), store.path("Second")}
    (store.directory / "000 restored.voice").write_bytes(original)
    assert cli("voices").startswith("FIRST\t10 s\nSecond")
    assert identified(cli, clips)[0][0] == "FIRST"


def test_forgetting_reaches_every_copy_in_the_folder_and_nothing_else(cli, clips, store):
    enrol(cli, clips, 2)
    hers = store.path("First").read_bytes()
    for name, content in {"a.voice": hers, "a.voice.bak": hers, "cut.voice": hers[:50000], "notes": b"First"}.items():
        (store.directory / name).write_bytes(content)
    (store.directory / "dangling.voice").symlink_to("nowhere")
    cli("forget", "first")
    assert {path.name for path in store.directory.iterdir()} == {store.path("Second").name, "notes", "dangling.voice"}
    assert identified(cli, clips)[0] == ["unknown", "Second", "unknown"]


def test_a_voice_under_another_persons_file_name_stays_its_own(cli, clips, store):
    cli("enroll", "Second", clips[1])
    store.path("Second").rename(store.path("First"))
    assert "nobody named 'First'" in cli("forget", "First", code=1)
    cli("enroll", "First", clips[0])
    assert identified(cli, clips)[0] == ["First", "Second", "unknown"]


def test_the_watcher_knows_who_is_enrolled_before_it_has_a_gallery(cli, clips, store, model):
    enrol(cli, clips, 2)
    store.path("First").rename(store.directory / "hers.voice")
    watcher = VoiceWatcher(Config(), model)
    assert (watcher.enrolled(), watcher.gallery) == ({"first", "second"}, None)
    eventually(watcher.poll)

    store.path("Second").rename(store.directory / "his.voice")
    cli("forget", "First")
    eventually(watcher.poll)
    assert (watcher.gallery.names, watcher.has_lost_someone) == (["Second"], True)
    assert [watcher.take_forgotten(), watcher.take_forgotten()] == [{"first"}, set()]


def test_a_voice_travels_to_another_room(cli, clips, tmp_path):
    enrol(cli, clips, 1)
    (tmp_path / "other.toml").write_text("voices.directory = 'other'")
    other = "--config", tmp_path / "other.toml"
    cli("voices", "--export", "First", tmp_path / "carried")
    assert "exists" in cli("voices", "--export", "First", tmp_path / "carried", code=1)
    cli("voices", "--import", tmp_path / "carried", *other)
    assert identified(cli, clips, *other) == identified(cli, clips)
    assert "not an edgeidx voice" in cli("voices", "--import", clips[0], *other, code=1)


@pytest.mark.parametrize("pcm", [np.zeros(0, "i2"), np.zeros(160000, "i2"), np.arange(160000, dtype="i2") % 100])
def test_importing_a_voice_without_speech_keeps_the_good_one(cli, clips, store, tmp_path, pcm):
    enrol(cli, clips, 1)
    before = store.path("First").read_bytes()
    (tmp_path / "empty.voice").write_bytes(voice_file(Voice("First", pcm)))
    assert "empty.voice: too little speech" in cli("voices", "--import", tmp_path / "empty.voice", "--replace", code=1)
    assert store.path("First").read_bytes() == before


def test_an_export_destroys_nothing(cli, clips, store, tmp_path):
    enrol(cli, clips, 2)
    stored = {path: path.read_bytes() for path in store.files()}
    (tmp_path / "kept").write_text("notes")
    (tmp_path / "link").symlink_to("kept")
    assert "--force" in cli("voices", "--export", "First", tmp_path / "link", code=1)
    assert (tmp_path / "kept").read_text() == "notes"
    cli("voices", "--export", "First", tmp_path / "link", "--force")
    assert (tmp_path / "link").is_symlink()
    assert read_voice(tmp_path / "kept").name == "First"
    assert "never replaced" in cli("voices", "--export", "First", store.path("Second"), "--force", code=1)
    assert "voices folder" in cli("voices", "--export", "First", store.directory / "copy.voice", code=1)
    assert {path: path.read_bytes() for path in store.files()} == stored

    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["cp", tmp_path / "pipe", tmp_path / "piped"]):
        cli("voices", "--export", "First", tmp_path / "pipe")
    assert read_voice(tmp_path / "piped").name == "First"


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


def test_a_voice_stored_in_format_1_opens(cli, clips, store, demo):
    store.directory.mkdir(parents=True)
    with (store.directory / "16a3d9b8dbdb0a4d1b27.voice").open("wb") as file:
        np.savez(file, version=1, name="First", pcm=(demo[:96000] * 32768).astype("<i2"))
    assert identified(cli, clips)[0][0] == "First"


def test_a_damaged_voice_is_named_and_the_rest_still_work(cli, clips, store):
    enrol(cli, clips, 2)
    store.path("Second").write_bytes(store.path("Second").read_bytes()[:5000])
    assert f"{store.path('Second')}: damaged" in cli("voices", code=1)
    assert identified(cli, clips)[0] == ["First", "unknown", "unknown"]


def test_voices_are_rebuilt_under_another_model(cli, clips, model, tmp_path):
    """The other model has half the Gaussians, and its networks' outputs lie in another space."""
    enrol(cli, clips)
    old, turn = model.ubm, np.linalg.qr(np.random.default_rng(0).normal(size=(128, 128)))[0]
    mixture = Mixture(
        old.mixture.weights[::2] / old.mixture.weights[::2].sum(), old.mixture.means[::2], old.mixture.variances[::2]
    )
    partitions = [Partition(each.classes[::2], each.eigenvoices[::2]) for each in old.partitions]
    networks = {
        name: getattr(model, name) | {"output": getattr(model, name)["output"] @ turn}
        for name in ("voice_network", "recognition_network")
    }
    save_model(replace(model, ubm=Ubm(mixture, partitions, old.discriminant), **networks), tmp_path / "later.npz")
    (tmp_path / "later.toml").write_text("model.path = 'later.npz'")
    before, after = identified(cli, clips), identified(cli, clips, "--config", tmp_path / "later.toml")
    assert before[0] == after[0] == list(LATER)
    assert before[1] != after[1]


def test_events_carry_names_once_they_are_announced(cli, clips, demo, either_model):
    """Voices that were enrolled under the small model serve the large ones too."""
    enrol(cli, clips, 2)
    gallery = GalleryLoader(Config(), either_model, pytest.fail).load()
    stream, names = run(demo, Config(), either_model, voices=gallery), {}
    for event in stream:
        if isinstance(event, SpeakerNamed):
            names[event.speaker] = event.name
        elif isinstance(event, SpeakerChange):
            assert event.name == names.get(event.speaker)
    assert [total.name for total in stream[-1].totals] == ["First", "Second", None]


def test_two_ids_with_one_name_become_one(cli, clips, demo, model):
    """A tracker that is far too strict splits people, and their names put them together again."""
    enrol(cli, clips)
    config = parse_config("tracker.same_voice = 1")
    audio = np.concatenate([demo, np.convolve(demo, [0.3, 0.3, 0, 0, 0, -0.2, 0, 0, 0.2], "same")])
    plain, named = (
        run(audio, config, model, voices=voices) for voices in (None, GalleryLoader(config, model, pytest.fail).load())
    )
    assert len(named[-1].totals) < len(plain[-1].totals)
    assert sorted(total.name for total in named[-1].totals if total.name) == list(LATER)
    assert any(isinstance(event, SpeakerMerge) for event in named)


def test_a_running_daemon_follows_enrolment_and_forgetting(cli, clips, room, store):
    daemon = room.start("run", "--input", DEMO_RECORDING, "--speed", 2, stderr=subprocess.PIPE, text=True)
    room.until("speaker.change")
    assert not store.directory.exists()
    enrol(cli, clips, 1)
    assert room.until("speaker.named", name="First")["speaker"] == "S1"
    cli("forget", "First")
    assert room.until("speaker.named", name=None)["speaker"] == "S1"
    forgotten = len(room.events)
    daemon.send_signal(signal.SIGTERM)
    room.until("meeting.end")
    assert "First" not in repr(room.events[forgotten:]) + daemon.communicate()[1]
    assert len(of("speaker.named", room.events)) == 2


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


def test_enrolment_parts_voices_that_would_share_an_id(cli, clips, demo, model):
    """Even with a threshold at which nobody is named."""
    enrol(cli, clips)
    config = parse_config("tracker.same_voice = 0.5\nvoices.threshold = 9")
    gallery = GalleryLoader(config, model, pytest.fail).load()
    assert [len(run(demo, config, model, voices=voices)[-1].totals) for voices in (None, gallery)] == [2, 3]


def test_many_voices_are_cached_until_one_is_forgotten(cli, clips, store, room, demo, monkeypatch):
    enrol(cli, clips, 2)
    for number in range(6):
        store.save(Voice(f"Other {number}", (np.tile(demo[208000:288000][:: (-1) ** number], 12) * 30000).astype("i2")))
    room.start_piped()  # it has another process fill the cache
    eventually(store.cache_path.exists)
    assert store.cache_path.stat().st_mode & 0o777 == 0o600
    eventually(lambda: room.play(demo) or room.catch_up()["totals"][0]["name"] == "First")
    room.daemon.communicate()
    with monkeypatch.context() as patch:
        patch.setattr("edgeidx.voices.store.read_voice", pytest.fail)
        cached = identified(cli, clips)
    os.truncate(store.cache_path, 5000)
    assert identified(cli, clips) == cached
    cli("forget", "First")
    assert not store.cache_path.exists()
    assert identified(cli, clips)[0][:2] == ["unknown", "Second"]
