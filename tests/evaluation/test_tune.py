import re
import shutil

import pytest
from harness import ROOT, edgeidx

from edgeidx.cli import main
from edgeidx.config import parse_config
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.config.settings import Config
from edgeidx.evaluation.examples import read_examples
from edgeidx.evaluation.pairing import pair_up
from edgeidx.evaluation.search import error
from edgeidx.formats.labels import read_labels


@pytest.fixture
def recording(tmp_path):
    shutil.copy(ROOT / "tests/demo.rttm", tmp_path)
    return shutil.copy(DEMO_RECORDING, tmp_path)


def test_it_says_so_when_the_defaults_are_as_good(recording):
    output = edgeidx("tune", recording).stdout
    assert "The defaults are as good" in output
    assert f"{recording}: labels from {recording.removesuffix('.ogg')}.rttm" in output
    assert parse_config(output) == parse_config("")


def test_it_mends_a_setting_that_joins_two_people(recording, tmp_path):
    (tmp_path / "c.toml").write_text("tracker.same_voice = 0.5")
    output = edgeidx("tune", recording, "--config", tmp_path / "c.toml").stdout
    before, after = map(float, re.findall(r"held out: +([\d.]+)% and ([\d.]+)%", output)[0])
    assert before > 15 > after
    assert "same_voice" in output and parse_config(output).tracker.same_voice > 0.6


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (None, "no labels; looked for"),
        ("", "labels only 0 of the"),
        ("0\t10\tA\n50\t54\tB", "label it all, or list the spans that are labelled in demo.uem"),
        ("0\t39\tA", "speech in the last third of"),
        ("0\t300\tA", "runs to 300 s"),
    ],
)
def test_labels_that_cannot_serve_are_refused(recording, tmp_path, capsys, labels, message):
    (tmp_path / "demo.rttm").unlink()
    if labels is not None:
        (tmp_path / "demo.txt").write_text(labels)
    assert main(["tune", recording]) == 1
    assert message in capsys.readouterr().err


def test_only_the_spans_of_a_uem_are_scored(recording, tmp_path, model):
    kept = [turn for turn in read_labels(tmp_path / "demo.rttm") if turn.start < 14 or 40 < turn.end < 60]
    (tmp_path / "part.txt").write_text("".join(f"{start}\t{end}\t{who}\n" for start, end, who in kept))
    (tmp_path / "demo.uem").write_text("demo 1 0 14\ndemo 1 40 47\n")
    (example,) = read_examples(pair_up([tmp_path / "demo.ogg"], tmp_path / "part.txt"), Config(), model)
    assert (example.scored(held_out=False), example.scored(held_out=True)) == ([(0, 14)], [(40, 47)])
    assert max(error([example], model, Config(), held_out) for held_out in (False, True)) < 30
