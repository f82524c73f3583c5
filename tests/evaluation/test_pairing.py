from pathlib import Path

import pytest

from edgeidx.errors import LabelError
from edgeidx.evaluation.pairing import pair_up


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def paired(present, command):
    """`x.rttm=a,b` is a file with lines for the recordings a and b."""
    for entry in ["a.wav", "b.wav", *present.split()]:
        name, _, ids = entry.partition("=")
        path = Path(name)
        line = {".rttm": "SPEAKER {} 1 0 9 <NA> <NA> A <NA> <NA>\n", ".uem": "{} 1 0 9\n"}.get(
            path.suffix.lower(), "0\t9\tA\n"
        )
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(map(line.format, (ids or path.stem).split(","))))
    files, _, labels = command.partition(" --labels ")
    pairings = pair_up(list(map(Path, files.split())), Path(labels) if labels else None)
    return " ".join(str(path) for each in pairings for path in each[1:] if path)


@pytest.mark.parametrize(
    ("present", "command", "used"),
    [
        ("a.rttm b.labels.txt", "a.wav b.wav", "a.rttm b.labels.txt"),
        ("a.RTTM=a b.txt b.uem", ".", "a.RTTM b.txt b.uem"),
        ("a.rttm a.labels.txt", "a.wav a.labels.txt", "a.labels.txt"),
        ("a.rttm fixed.txt fixed.uem=a", "a.wav fixed.txt", "fixed.txt fixed.uem"),
        ("a.rttm b.rttm x/a.txt x/b.txt", "a.wav b.wav x/b.txt x/a.txt", "x/a.txt x/b.txt"),
        ("a.rttm b.rttm x/a.txt x/b.txt x/b.uem", "a.wav a.rttm b.wav --labels x", "x/a.txt x/b.txt x/b.uem"),
        ("a.rttm all.rttm=a,b all.uem=a,b", "a.wav b.wav all.rttm", "all.rttm all.uem all.rttm all.uem"),
        ("a.rttm=old_name", "a.wav", "a.rttm"),
        ("a.rttm x/a.wav x/a.rttm", "a.wav a.rttm x/a.wav x/a.rttm", "a.rttm x/a.rttm"),
    ],
)
def test_each_recording_gets_its_own_labels(present, command, used):
    assert paired(present, command) == used


@pytest.mark.parametrize(
    ("present", "command", "message"),
    [
        ("a.rttm a.labels.txt", "a.wav", "choice between a.labels.txt and a.rttm"),
        ("a.rttm a.labels.txt", "a.wav a.rttm a.labels.txt", "choice"),
        ("x/a.rttm x/a.uem a.uem", "a.wav --labels x", "choice"),
        ("a.rttm", "a.wav b.wav --labels a.rttm", "b.wav: no labels"),
        ("fixed.txt", "a.wav b.wav --labels fixed.txt", "a.wav: no labels"),
        ("a.rttm b.rttm fixed.txt", "a.wav b.wav fixed.txt", "fixed.txt: belongs to none"),
        ("x/c.rttm", "b.wav x/c.rttm", "is for the recording 'c'"),
        ("a.labels.txt", "b.wav a.labels.txt", "is for the recording 'a'"),
        ("b.rttm=a", "b.wav", "is for the recording 'a'"),
        ("b.rttm b.uem=a", "b.wav", "is for the recording 'a'"),
        ("a.rttm x/a.wav", "a.wav x/a.wav --labels .", "labels of both"),
        ("a.rttm", "a.rttm", "name the recordings too"),
    ],
)
def test_a_choice_or_another_recordings_labels_are_refused(present, command, message):
    with pytest.raises(LabelError, match=message):
        paired(present, command)
