import importlib.util
from pathlib import Path

import numpy as np
import pytest
import soundfile
from harness import lacking
from rich.progress import Progress

from bench.running import run
from edgeidx.cli import main
from edgeidx.config.settings import Config
from edgeidx.formats.labels import read_labels
from edgeidx.formats.manifest import Row
from edgeidx.kernels.tdnn import activity_network, detect, embed, pack_network, voice_network
from edgeidx.models.model import load_model

TEXTS = {
    0: "good morning we have one thing to settle today which is where the new camera should go",
    1: "i measured the room last night and the wall above the screen is the only place that sees every chair",
    2: "that wall faces the window by the afternoon everyone at the far end will be a dark shape",
}
TINY = """
[train]
cepstra = 12
energy = true
deltas = true
phone_gaussians = 1
sessions = 32
eigenvoices = [8, 4]
voice_steps = 4
recognition_steps = 4
activity_steps = 4
"""


@pytest.fixture(scope="module", autouse=True)
def extra():
    if not all(map(importlib.util.find_spec, ("torch", "pocketsphinx", "onnxruntime"))):
        lacking("needs the `train` extra")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, demo):
    folder, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    rows = ["path\tuse\tspeaker\ttext", "hiss.wav\tnoise\t\t", "room.wav\troom\t\t", "absent.wav\tevaluate\tnobody\t"]
    for index, (start, end, speaker) in enumerate(read_labels(Path(__file__).parents[1] / "demo.rttm")):
        soundfile.write(folder / f"{index}.flac", demo[int(start * 16000) - 3000 : int(end * 16000) + 3000], 16000)
        rows.append(f"{index}.flac\ttrain\t{speaker if index < 9 else ''}\t{TEXTS.get(index, '')}")
    soundfile.write(folder / "hiss.wav", rng.normal(0, 0.1, 32000), 16000)
    soundfile.write(folder / "room.wav", rng.normal(0, 0.2, 4000) * np.exp(-np.arange(4000) / 500), 16000)
    (folder / "manifest.tsv").write_text("\r\n".join(rows), encoding="utf-8-sig")
    (folder / "tiny.toml").write_text(TINY)
    return folder


def train(folder, name, *options):
    common = ["train", folder / "manifest.tsv", "--config", folder / "tiny.toml", "--work", folder / "work"]
    assert main([*map(str, common), "--out", str(folder / name), "--force", *options]) == 0
    return load_model(folder / name)


def test_a_trained_model_with_the_papers_features_runs_and_follows_its_seed(folder, demo):
    model = train(folder, "whole.npz")
    assert model.ubm.mixture.means.shape[1] == 26
    assert [len(partition.members) for partition in model.ubm.partitions] == [1, 2]
    assert run(demo[:80000], Config(), model)[-1].start == 5
    again, other = (train(folder, "part.npz", "--only", "background", "--seed", seed) for seed in "01")
    np.testing.assert_array_equal(again.ubm.discriminant, model.ubm.discriminant)
    assert not np.array_equal(other.ubm.discriminant, model.ubm.discriminant)
    np.testing.assert_array_equal(again.voice_network["output"], load_model().voice_network["output"])


def test_decoded_audio_is_reused_only_while_the_files_are_the_same(tmp_path, demo):
    from edgeidx.training.corpus import load_corpus

    rows = [Row(tmp_path / "a.wav", use, "", "") for use in ("train", "noise", "room")]
    for sound in (demo[16000:48000], demo[48000:80000], demo[16000:48000]):
        soundfile.write(tmp_path / "a.wav", sound, 16000)
        (clip,) = load_corpus(rows, tmp_path, Progress(disable=True)).speech
        assert np.corrcoef(clip.audio(0, len(sound)), sound)[0, 1] > 0.99
    assert len(list(tmp_path.glob("train-*.pcm"))) == 2


def test_a_manifest_without_its_columns_is_explained(tmp_path, capsys):
    (tmp_path / "manifest.tsv").write_text("path,speaker\na.wav,ann\n")
    assert main(["train", str(tmp_path / "manifest.tsv"), "--out", str(tmp_path / "model.npz")]) == 1
    assert "tab-separated header lacks path and speaker" in capsys.readouterr().err


def test_the_kernels_compute_what_was_trained():
    import torch

    from edgeidx.training.activity_network import ActivityNetwork
    from edgeidx.training.voice_network import VoiceNetwork

    torch.manual_seed(0)
    mel, levels = torch.randn(2, 1000, 80) * 3 - 10, torch.rand(2, 250, 3)
    voice, activity = VoiceNetwork(80, 3), ActivityNetwork(80)
    voice(mel), activity(mel[:, 2:], levels[:, 4:], None)  # gives the batch norms statistics to fold in
    voice_kernel, activity_kernel = (
        voice_network(pack_network(voice.eval().export())),
        activity_network(pack_network(activity.eval().export())),
    )
    vectors, probabilities = np.empty((50, 5, 128), "f4"), np.empty((16, 3), "f4")
    for step in range(50):
        frames = mel[0, 20 * step : 20 * step + 20].numpy()
        embed(voice_kernel, frames, vectors[step])
        detect(activity_kernel, frames, levels[0, 5 * step : 5 * step + 5].numpy(), probabilities)
    with torch.no_grad():
        direction = vectors.reshape(250, -1)[6:].sum(axis=0)
        np.testing.assert_allclose(direction / np.linalg.norm(direction), voice(mel[:1, 2:])[0], atol=1e-4)
        scores = activity(mel[:1, 2:], levels[:1, 4:], None)[0][0, :, :, -1]
        np.testing.assert_allclose(probabilities, scores.softmax(0).T.flip(0), atol=1e-4)
