import pytest

from edgeidx.errors import EdgeidxError
from edgeidx.formats.manifest import read_manifest

CLEAN = """path\tuse\tspeaker\ttext
a.wav\ttrain\tZoë\t"well he said
b.wav\tnoise\t\t
c.wav\troom\t\t
d.wav\ttest\tB\tno"
"""
SAVED_AS = {
    "clean": CLEAN.encode(),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "capitals": CLEAN.replace("train", "Train").replace("path", "Path").replace("room", "ROOM").encode(),
    "padded": ("\n" + CLEAN.replace("\t", " \t ").replace("\n", "\t\n\t\t\n")).encode(),
    "short rows": CLEAN.replace("\t\t\n", "\n").encode(),
    "quoted": CLEAN.replace('"well he said', '"""well he said"').replace("b.wav", '"b.wav"').encode(),
    "joined": CLEAN.replace("b.wav", "\ufeffpath\tuse\tspeaker\ttext\nb.wav").encode("utf-8-sig"),
}


@pytest.fixture
def manifest(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.wav").touch()
    return tmp_path / "m.tsv"


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_manifest_as_people_save_it_reads_like_a_clean_one(manifest, how):
    manifest.write_bytes(SAVED_AS[how])
    assert [(row.path.name, *row[1:]) for row in read_manifest(manifest)] == [
        ("a.wav", "train", "Zoë", '"well he said'),
        ("b.wav", "noise", "", ""),
        ("c.wav", "room", "", ""),
        ("d.wav", "test", "B", 'no"'),
    ]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("train", "trian", "line 2: the use is 'trian'; is that 'train'"),
        ("train", "", "line 2: it has no use"),
        ("b.wav", "", "line 3: it has no path"),
        ("c.wav", "e.wav", "line 4: there is no file"),
        ("well he", "well\the", "line 2: it has 5 cells"),
        ("use", "uses", "is that 'use'"),
        ("text", "speaker", "speaker twice"),
        ("room", "spare", "no row has the use 'room'"),
    ],
)
def test_a_mistake_is_named_with_its_line(manifest, right, wrong, message):
    manifest.write_text(CLEAN.replace(right, wrong))
    with pytest.raises(EdgeidxError, match=message):
        read_manifest(manifest)
