import os
import signal
import subprocess
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from enrolled import LATER, enrol, identified
from harness import of

from bench.running import run
from bench.sound_server import eventually
from edgeidx.config import parse_config
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.config.settings import Config, Method
from edgeidx.events import SpeakerChange, SpeakerMerge, SpeakerNamed
from edgeidx.models.mixture import Mixture
from edgeidx.models.model import save_model
from edgeidx.models.ubm import Partition, Ubm
from edgeidx.service.voices import VoiceWatcher
from edgeidx.voices.loader import GalleryLoader
from edgeidx.voices.store import Voice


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
