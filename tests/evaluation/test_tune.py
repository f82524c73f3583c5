import re
import shutil

import pytest
from harness import ROOT, edgeidx

from edgeidx.config import parse_config
from edgeidx.config.places import DEMO_RECORDING


@pytest.fixture
def recording(tmp_path):
    shutil.copy(ROOT / "tests/demo.rttm", tmp_path)
    return shutil.copy(DEMO_RECORDING, tmp_path)


def test_it_says_so_when_the_defaults_are_as_good(recording):
    output = edgeidx("tune", recording).stdout
    assert "The defaults are as good" in output
    assert parse_config(output) == parse_config("")


def test_it_mends_a_setting_that_joins_two_people(recording, tmp_path):
    (tmp_path / "c.toml").write_text("tracker.same_voice = 0.5")
    output = edgeidx("tune", recording, "--config", tmp_path / "c.toml").stdout
    before, after = map(float, re.findall(r"held out: +([\d.]+)% and ([\d.]+)%", output)[0])
    assert before > 15 > after
    assert "same_voice" in output and parse_config(output).tracker.same_voice > 0.6


@pytest.mark.parametrize(
    ("labels", "message"),
    [(None, "no labels; looked for"), ("0\t30\tA", "labelled in the last third"), ("0\t300\tA", "runs to 300 s")],
)
def test_labels_that_cannot_serve_are_refused(recording, tmp_path, labels, message):
    (tmp_path / "demo.rttm").unlink()
    if labels:
        (tmp_path / "demo.txt").write_text(labels)
    result = edgeidx("tune", recording)
    assert (result.returncode, message in result.stderr) == (1, True)
