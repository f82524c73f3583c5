"""Getting and choosing the large models."""

import json
import shutil

import onnx
import pytest

from edgeidx.config.places import DEMO_RECORDING
from edgeidx.config.settings import ModelFile
from edgeidx.errors import EdgeidxError
from edgeidx.models import installing
from edgeidx.models.large import digest_of
from edgeidx.models.large_files import EMBEDDING, SEGMENTATION, models_folder


@pytest.fixture
def folder():
    return models_folder(ModelFile())


def contents(folder):
    return {path.name: digest_of(path) for path in folder.iterdir()}


def test_every_command_says_which_model_is_in_use(cli, large_folder, tmp_path):
    def said():
        cli("index", DEMO_RECORDING, "--format", "json", "--out", tmp_path, "--force")
        checked = cli("check", "--no-microphone").partition("model: good (")[2]
        return cli("models")[:5], checked[:5], json.loads((tmp_path / "demo.json").read_text())["model"]

    assert said() == ("small",) * 3
    assert "need" in cli("models", "get", "--from", large_folder, "--if-fast-enough")
    assert said() == ("large",) * 3
    (tmp_path / "small.toml").write_text("model.size = 'small'")
    assert cli("models", "--config", tmp_path / "small.toml").startswith("small")


def test_large_without_its_models_refuses_to_start(room):
    room.configure("model.size = 'large'")
    result = room.edgeidx("run", "--input", DEMO_RECORDING)
    assert result.returncode == 78
    assert "edgeidx models get" in result.stderr


def test_half_an_installation_is_not_passed_over(cli, folder, large_folder):
    folder.mkdir(parents=True)
    shutil.copy(large_folder / SEGMENTATION.name, folder)
    assert "lacks embedding.onnx" in cli("models", code=78)


def without_weights(path):
    """It runs, and gives every voice the same embedding."""
    graph = onnx.load(path)
    last = [tensor for tensor in graph.graph.initializer if tuple(tensor.dims) == (192, 1024, 1)]
    last[0].raw_data = bytes(len(last[0].raw_data))
    return graph.SerializeToString()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("segmentation.onnx", lambda _: b"<html>Sign in</html>", "not pyannote's segmentation"),
        ("segmentation.onnx", lambda good: (good / "embedding.onnx").read_bytes(), "it has other layers"),
        ("embedding.onnx", lambda good: (good / "embedding.onnx").read_bytes()[:9999], "not a CAM++ model"),
        ("embedding.onnx", lambda good: (good / "segmentation.onnx").read_bytes(), "not a CAM++ model"),
        ("embedding.onnx", lambda good: without_weights(good / "embedding.onnx"), "not the expected models"),
    ],
)
def test_another_file_is_refused_and_what_was_there_stays(cli, folder, large_folder, tmp_path, name, content, message):
    shutil.copytree(large_folder, folder)
    shutil.copytree(large_folder, source := tmp_path / "stick")
    (source / name).write_bytes(content(large_folder))
    error = cli("models", "get", "--from", source, code=78)
    assert message in error and ".incoming" not in error
    assert contents(folder) == contents(large_folder)


def test_a_slow_board_keeps_the_small_model(cli, folder, large_folder, monkeypatch):
    monkeypatch.setattr("edgeidx.cli.models.MOST_LOAD", 1e-6)
    assert "of a core here" in cli("models", "get", "--from", large_folder, "--if-fast-enough", code=1)
    assert contents(folder) == {}


@pytest.mark.usefixtures("large_folder")
def test_a_download_is_pinned_and_checked(folder, monkeypatch):
    """From huggingface.co, with the smaller of the two files."""
    monkeypatch.setattr(installing, "FILES", [SEGMENTATION])
    with installing.staged(folder, None):
        pass
    assert contents(folder) == {SEGMENTATION.name: SEGMENTATION.sha256}

    monkeypatch.setattr(installing, "FILES", [SEGMENTATION._replace(sha256=EMBEDDING.sha256)])
    with pytest.raises(EdgeidxError, match="wrong checksum"), installing.staged(folder, None):
        pass
    assert contents(folder) == {SEGMENTATION.name: SEGMENTATION.sha256}


def test_a_failed_or_interrupted_download_leaves_what_was_there(folder, large_folder, monkeypatch):
    folder.mkdir(parents=True)
    (folder / EMBEDDING.name).write_bytes(b"earlier")
    before = contents(folder)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(EdgeidxError, match=r"cannot download.*--from FOLDER"), installing.staged(folder, None):
        pass
    with pytest.raises(KeyboardInterrupt), installing.staged(folder, large_folder):
        raise KeyboardInterrupt
    assert contents(folder) == before
