import pytest
import soundfile
from invariants import check_consistency

from bench.running import Labelled
from bench.scoring import figures, tally
from edgeidx.cli import main
from edgeidx.config import parse_config
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.evaluation.replay import index_of
from edgeidx.formats.labels import read_labels
from edgeidx.indexing.indexer import Indexer


def found(recording, folder, *options):
    assert main(["index", str(recording), "--out", str(folder), *options]) == 0
    return len({turn.speaker for turn in read_labels(folder / f"{recording.stem}.rttm")})


@pytest.mark.parametrize(("given", "count"), [("1", 1), ("2", 2), ("5", 5), ("2-6", 3), ("4 - 9", 4), ("1-2", 2)])
def test_the_revised_index_has_that_many(tmp_path, capsys, given, count):
    assert found(DEMO_RECORDING, tmp_path, "--speakers", given) == count
    assert capsys.readouterr().err == ""


def test_too_little_speech_is_said(tmp_path, demo, capsys):
    soundfile.write(short := tmp_path / "short.wav", demo[:64000], 16000)
    assert found(short, tmp_path, "--speakers", "20") < 20
    assert "too little speech to tell 20 apart" in capsys.readouterr().err


@pytest.mark.parametrize("options", [["0"], ["5-2"], ["65"], ["two"], ["2", "--live"]])
def test_an_impossible_count_is_refused(tmp_path, options):
    with pytest.raises(SystemExit, match="2"):
        found(DEMO_RECORDING, tmp_path, "--speakers", *options)


def test_report_takes_it_for_a_recording_alone(tmp_path, capsys):
    assert main(["report", str(DEMO_RECORDING), "--speakers", "4", "--out", str(tmp_path)]) == 0
    assert "S4" in (tmp_path / "demo.html").read_text()
    assert main(["report", "index.json", "--speakers", "4", "--out", str(tmp_path)]) == 1
    assert "needs a recording" in capsys.readouterr().err


@pytest.mark.parametrize("same_voice", [0.5, 1])
def test_the_count_mends_a_tracker_that_is_too_lax_or_too_strict(data, either_model, same_voice):
    recording = Labelled.read(data / "real/talk/four_people.flac")
    indexer = Indexer(parse_config(f"tracker.same_voice = {same_voice}"), either_model, one_meeting=True)
    stream = indexer.start_meeting() + indexer.feed(recording.audio) + indexer.finish((4, 4))
    check_consistency(stream)
    assert len(stream[-1].totals) == 4
    assert figures(tally(recording.truth, index_of(stream, live=False))[0])["DER"] < (20 if either_model.large else 40)
