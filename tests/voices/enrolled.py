"""Enrols and identifies the demo's three voices."""

from pathlib import Path

from edgeidx.formats.labels import read_labels

TURNS = read_labels(Path(__file__).parents[1] / "demo.rttm")
# The demo's first three turns are by three people. Its next three are by the second, the first and the third.
LATER = {"First": 4, "Second": 6, "Third": 5}


def enrol(cli, clips, count=3):
    for name, clip in zip(list(LATER)[:count], clips, strict=False):
        cli("enroll", name, clip)


def identified(cli, clips, *options):
    rows = [
        line.split("\t") for line in cli("identify", *(clips[index] for index in LATER.values()), *options).splitlines()
    ]
    assert [path for path, _, _ in rows] == [str(clips[index]) for index in LATER.values()]
    return [name for _, name, _ in rows], [float(score) for *_, score in rows]
