import pytest

from edgeidx.errors import LabelError
from edgeidx.formats.labels import read_labels, read_uem

CLEAN = [(1.0, 3.5, "Zoë"), (4.0, 6.0, "B")]
RTTM = "SPEAKER a 1 1.000 2.500 <NA> <NA> Zoë <NA> <NA>\nSPEAKER a 1 4.000 2.000 <NA> <NA> B <NA> <NA>\n"
AUDACITY = "1.000000\t3.500000\tZoë\n4.000000\t6.000000\tB\n"
SAVED_AS = {
    "clean": lambda text: text,
    "Windows": lambda text: "\ufeff\r\n" + text.replace("\n", " \r\n\r\n"),
    "whole numbers": lambda text: text.replace(".000000", "").replace(".000", "").rstrip(),
    "decimal commas": lambda text: text.replace(".", ","),
    "joined": lambda text: "\ufeff" + text.replace("\n", "\n\ufeff"),
    "joined without a last newline": lambda text: text.replace("\n", "\ufeff"),
    "spaces": lambda text: text.replace("\t", "  "),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("how", SAVED_AS)
@pytest.mark.parametrize(("name", "text"), [("a.rttm", RTTM), ("a.txt", AUDACITY)])
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name, text, how, encoding):
    (tmp_path / name).write_bytes(SAVED_AS[how](text).encode(encoding))
    assert read_labels(tmp_path / name, "a") == CLEAN


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rttm", f";; made by hand\nSPKR-INFO a 1 <NA> <NA> <NA> unknown B <NA>\n{RTTM}{RTTM.replace(' a ', ' b ')}"),
        ("a.txt", AUDACITY.replace("Zoë\n", "Zoë\n\\\t100.0\t900.0\n2.0\t2.0\tcough\n")),
    ],
)
def test_what_is_not_a_turn_of_this_recording_is_passed_over(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_labels(tmp_path / name, "a") == CLEAN


def test_quotes_from_a_spreadsheet_and_spaces_in_an_rttm_name(tmp_path):
    (tmp_path / "a.txt").write_text('"1"\t"2"\t"The chair"')
    (tmp_path / "a.rttm").write_text("SPEAKER a 1 1 1 <NA> <NA> The chair <NA> <NA> a remark")
    assert read_labels(tmp_path / "a.txt") == read_labels(tmp_path / "a.rttm") == [(1, 2, "The chair")]


def test_one_person_typed_two_ways_is_one_person(tmp_path):
    (tmp_path / "a.txt").write_text("0\t1\tZoë  B\n1\t2\tzoe\u0308 b\u200b \n")
    assert [stretch.speaker for stretch in read_labels(tmp_path / "a.txt")] == ["Zoë B", "Zoë B"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"\n1\tnan\tA", "line 2: 'nan' is not a number of seconds"),
        ("a.txt", b"1\t1e300\tA", "not a number of seconds"),
        ("a.txt", b"1 200,5\t1 203,0\tA", "'1 200,5' is not a number"),
        ("a.txt", b"#VALUE!\t2\tA", "not a number"),
        ("a.txt", b"3\t2\tA", "ends before it starts"),
        ("a.txt", b"1\t2\t", "label is empty"),
        ("a.txt", AUDACITY.encode("cp1252"), "save it again as UTF-8"),
        ("a.rttm", RTTM.replace("\nSPEAKER", "\nSPEKAER").encode(), "line 2: it does not begin with SPEAKER"),
        ("a.rttm", RTTM.replace("\n", "").encode(), "two turns"),
        ("a.rttm", RTTM.replace("B", "<NA>").encode(), "line 2: it names no speaker"),
        ("a.rttm", b"SPEAKER a 1 2", "fields 4, 5 and 8"),
        ("a.rttm", AUDACITY.encode(), "does not begin with SPEAKER"),
        ("a.rttm", (RTTM.replace(" a ", " b ") + RTTM.replace(" a ", " c ")).encode(), "none is called 'a'"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LabelError, match=message):
        read_labels(tmp_path / name, "a")


@pytest.mark.parametrize("recording", ["team 2", "call 2024 01 05 budget review", "a - b"])
@pytest.mark.parametrize("ending", ["", " <NA>", " <NA> <NA>", " 0.85 <NA>", " 0.85"])
def test_spaces_in_an_rttm_shift_nothing_and_join_nobody(tmp_path, recording, ending):
    lines = [
        f"SPEAKER {name} 1 {start} 2 <NA> <NA> Speaker {start}{ending}\n"
        for name, start in ((recording, 1), ("other", 2), (recording, 4))
    ]
    (tmp_path / "a.rttm").write_text("".join(lines))
    assert read_labels(tmp_path / "a.rttm", recording) == [(1, 3, "Speaker 1"), (4, 6, "Speaker 4")]


def test_a_whole_confidence_is_no_part_of_a_name(tmp_path):
    (tmp_path / "a.rttm").write_text("SPEAKER a 1 0 1 <NA> <NA> A 1 <NA>\nSPEAKER a 1 1 1 <NA> <NA> A 0.5 <NA>")
    assert [stretch.speaker for stretch in read_labels(tmp_path / "a.rttm")] == ["A", "A"]


def test_a_uem_gives_one_recordings_spans_in_order(tmp_path):
    (tmp_path / "a.uem").write_text(";; scored\nteam 2 1 20 30\nother 1 0 99\nteam_2 1 0 5,5\nteam_2 1 25 40\n")
    assert read_uem(tmp_path / "a.uem", "team 2") == [(0, 5.5), (20, 40)]
