import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import soundfile

from edgeidx.cli import main
from edgeidx.errors import EdgeidxError
from edgeidx.events import Span
from edgeidx.formats.index import MeetingIndex
from edgeidx.formats.outputs import Outputs
from edgeidx.limits import INDEX_SUFFIXES, REPORT_SPEAKERS
from edgeidx.transport.keys import read_keys


def save_index(speakers):
    turns = [Span(number, f"S{number}", None, number, number + 1) for number in range(speakers)]
    Path("a.json").write_bytes(MeetingIndex(seconds=speakers, totals=[], turns=turns).as_json())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, demo):
    monkeypatch.chdir(tmp_path)
    soundfile.write("talk.flac", demo[:64000], 16000)
    save_index(2)
    Path("m.tsv").write_text("path\tuse\tspeaker\ntalk.flac\ttrain\ntalk.flac\tnoise\ntalk.flac\troom\n")
    Path("c.toml").touch()


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(capsys, command, message):
    before = contents()
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize(
    ("command", "precious"),
    [
        *[(f"index talk.flac --out . --format {name}", f"talk{suffix}") for name, suffix in INDEX_SUFFIXES.items()],
        ("report a.json", "report.html"),
        ("report a.json --out .", "a.html"),
        ("report a.json --out keep.flac", "keep.flac"),
        ("keys room", "room.key_secret"),
        ("keys room", "room.key"),
        ("keys .", ".key_secret"),
    ],
)
def test_a_file_is_replaced_only_by_force(capsys, command, precious):
    Path(precious).write_text("corrected")
    assert_refused(capsys, command, "--force")
    assert main([*command.split(), "--force"]) == 0
    assert Path(precious).read_text() != "corrected"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train m.tsv --out a.json", "--force"),
        ("train m.tsv --out .", "is a folder"),
        ("record talk.flac --seconds 1", "--force"),
        ("record absent/a.flac --seconds 1", "no folder"),
        ("report talk.flac --out absent/a.html", "no folder"),
        ("report talk.flac --out a.json/a.html", "Not a directory"),
        ("index talk.flac --out a.json --force", "not a folder"),
        ("train m.tsv --out m.tsv --force", "is an input"),
        ("train m.tsv --out talk.flac --force", "is an input"),
        ("report a.json --out a.json --force", "is an input"),
        ("report a.json --config c.toml --out c.toml --force", "is an input"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(capsys, command, message):
    assert_refused(capsys, command, message)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_under_another_name(capsys, link):
    link("talk.flac", "talk.rttm")
    assert_refused(capsys, "index talk.flac --out . --force", "is an input")


def test_one_existing_index_stops_the_whole_folder(capsys):
    shutil.copy("talk.flac", "z.flac")
    Path("z.rttm").write_text("corrected")
    assert_refused(capsys, "index . --out .", "z.rttm exists")


def test_a_file_that_appears_during_the_work_is_kept():
    outputs = Outputs([path := Path("late.html")])
    path.write_text("mine")
    with pytest.raises(EdgeidxError, match="exists"), outputs.open(path) as file:
        file.write(b"theirs")
    assert path.read_text() == "mine"


def test_a_symlink_is_written_through_and_a_private_file_stays_private(capsys):
    Path("link.html").symlink_to("real.html")
    assert main(["report", "a.json", "--out", "link.html"]) == 0
    Path("real.html").chmod(0o600)
    assert_refused(capsys, "report a.json --out link.html", "--force")
    assert main(["report", "a.json", "--out", "link.html", "--force"]) == 0
    assert Path("link.html").is_symlink()
    assert "2 speakers" in Path("real.html").read_text()
    assert stat.S_IMODE(Path("real.html").stat().st_mode) == 0o600


def test_a_fifo_is_written_through():
    os.mkfifo(fifo := Path("fifo"))
    with ThreadPoolExecutor() as pool:
        page = pool.submit(fifo.read_text)
        assert main(["report", "a.json", "--out", "fifo"]) == 0
        assert "2 speakers" in page.result()
    assert fifo.is_fifo()


def test_a_device_is_written_through():
    reader, terminal = os.openpty()
    Path("talk.rttm").symlink_to(os.ttyname(terminal))
    assert main(["index", "talk.flac", "--out", "."]) == 0
    assert os.read(reader, 12) == b"SPEAKER talk"
    assert Path("talk.rttm").is_char_device()
    os.close(reader)
    os.close(terminal)


def test_standard_output_gets_the_page_and_nothing_else(capfd):
    assert main(["report", "a.json", "--out", "/dev/fd/1"]) == 0
    page = capfd.readouterr().out
    assert page.startswith("<!doctype") and page.endswith("</html>\n")


def test_index_does_every_file_though_its_reader_has_gone():
    for number in range(5):
        shutil.copy("talk.flac", f"{number}.flac")
    Path("1.flac").write_text("not audio")
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [sys.executable, "-m", "edgeidx", "index", ".", "--out", "out"], stdout=writer, stderr=writer
    )
    os.close(writer)
    assert (result.returncode, sorted(path.stem for path in Path("out").iterdir())) == (1, ["0", "2", "3", "4", "talk"])


def test_a_secret_key_is_private_and_matches_the_public_one(capsys):
    Path("room.key_secret").write_text("readable by all")
    assert main(["keys", "room", "--force"]) == 0
    public = capsys.readouterr().out.strip()
    assert read_keys("room.key_secret")[0].decode() == public
    assert public in Path("room.key").read_text() and "secret-key" not in Path("room.key").read_text()
    assert stat.S_IMODE(Path("room.key_secret").stat().st_mode) == 0o600


def test_a_report_has_a_limit_on_speakers(capsys):
    save_index(5000)
    assert_refused(capsys, "report a.json", f"{REPORT_SPEAKERS} at most")
    save_index(REPORT_SPEAKERS)
    assert main(["report", "a.json"]) == 0
