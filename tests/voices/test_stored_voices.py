import os
import shutil
import subprocess

import numpy as np
import pytest
from enrolled import enrol, identified

from edgeidx.config.settings import Config
from edgeidx.formats.labels import read_labels
from edgeidx.voices.loader import GalleryLoader
from edgeidx.voices.speech import speech_in
from edgeidx.voices.store import Voice, read_voice, voice_file
from edgeidx.voices.utterance import UtteranceEncoder


@pytest.mark.parametrize("name", ["../up/one", "声 その一", "صوت أول", "[b]old & <i>", "-", "Voix dé 1"])
def test_any_name_stays_text(cli, clips, store, tmp_path, name):
    cli("enroll", name, clips[0])
    assert [path.parent for path in tmp_path.rglob("*.voice")] == [store.directory]
    assert cli("voices").split("\t")[0] == identified(cli, clips)[0][0] == name
    cli("index", clips[7], "--out", tmp_path)
    assert {turn.speaker for turn in read_labels(tmp_path / "7.rttm")} == {name.replace(" ", "_")}
    cli("forget", f" {name.replace('é', 'e' + chr(0x301)).upper()} ")
    assert list(store.directory.iterdir()) == []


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
