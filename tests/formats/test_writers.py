import csv
import io
import json

import pytest
from harness import edgeidx

from edgeidx.config.places import DEMO_RECORDING
from edgeidx.errors import LabelError
from edgeidx.events import Span
from edgeidx.formats.index import MeetingIndex, read_index
from edgeidx.formats.labels import read_labels
from edgeidx.formats.writers import WRITERS
from edgeidx.limits import INDEX_SUFFIXES

AWKWARD = '=1+1, "<b>" --> & é'
INDEX = MeetingIndex(seconds=4000, totals=[], turns=[Span(1, "S1", AWKWARD, 59.9996, 3723.5)])


def test_every_format_holds_the_same_turns(tmp_path):
    assert (
        edgeidx("index", DEMO_RECORDING, "--out", tmp_path, *(f"--format={name}" for name in WRITERS)).returncode == 0
    )
    assert {path.name for path in tmp_path.iterdir()} == {f"demo{suffix}" for suffix in INDEX_SUFFIXES.values()}
    turns = read_labels(tmp_path / "demo.rttm")
    assert len(turns) == 11
    assert turns == read_labels(tmp_path / "demo.labels.txt")
    assert turns == [(turn.start, turn.end, turn.speaker) for turn in read_index(tmp_path / "demo.json").turns]
    rows = csv.DictReader(io.StringIO((tmp_path / "demo.csv").read_text()))
    assert turns == [(float(row["start"]), float(row["end"]), row["speaker"]) for row in rows]
    assert (tmp_path / "demo.vtt").read_text().count(" --> ") == 11


def test_a_name_stays_text():
    assert list(csv.reader(io.StringIO(WRITERS["csv"]("", INDEX))))[1][3] == f"'{AWKWARD}"
    escaped = '=1+1, "&lt;b&gt;" --&gt; &amp; é'
    assert WRITERS["vtt"]("", INDEX) == f"WEBVTT\n\n00:01:00.000 --> 01:02:03.500\n<v {escaped}>{escaped}\n"


def test_an_index_stored_in_format_1_opens(tmp_path):
    text = """{"version":1,"room":"board","meeting":"20270102T090312Z-5b2e","label":"Plan",
        "time":"2027-01-02T09:03:12.000Z",
        "seconds":9.0,"totals":[{"speaker":"S1","name":null,"seconds":2.0,"turns":1}],
        "turns":[{"id":1,"speaker":"S1",
        "name":null,"start":1.0,"end":3.0,"time":"2027-01-02T09:03:13.000Z","end_time":"2027-01-02T09:03:15.000Z"}]}"""
    (tmp_path / "a.json").write_text(text)
    assert json.loads(read_index(tmp_path / "a.json").as_json()) == json.loads(text) | {"model": "small"}
    (tmp_path / "a.json").write_text('{"version": 2}')
    with pytest.raises(LabelError, match="needs a later edgeidx"):
        read_index(tmp_path / "a.json")
