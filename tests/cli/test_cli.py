import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from harness import edgeidx, of

from edgeidx.cli import main
from edgeidx.cli.arguments import COMMANDS
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.formats.labels import read_labels


def test_the_demo_finds_three_speakers():
    result = edgeidx("demo", "--speed", 0, "--json")
    events = [json.loads(line) for line in result.stdout.splitlines()]
    assert (result.returncode, events[0]["seq"], len(events[-1]["totals"])) == (0, 1, 3)
    assert {event["speaker"] for event in of("speaker.change", events)} == {"S1", "S2", "S3"}


def test_index_explains_each_bad_file_and_does_the_rest(tmp_path, demo, capsys):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "notes.mp3").write_text("not audio " * 100)
    soundfile.write(tmp_path / "header.wav", np.zeros(0), 16000)
    soundfile.write(tmp_path / "quiet.wav", np.zeros(48000), 16000)
    soundfile.write(tmp_path / "cut.wav", demo, 16000)
    os.truncate(tmp_path / "cut.wav", 44 + 2 * 16000 * 12)
    soundfile.write(tmp_path / "team [red] día 1.flac", demo, 16000)
    files = [*sorted(tmp_path.iterdir()), tmp_path / "absent.wav"]
    assert main(["index", *map(str, files), "--out", str(tmp_path / "out")]) == 1
    complaints = capsys.readouterr().err
    for expected in (
        "cut.wav: cut off or damaged after 12.0 s",
        "empty.wav: the file is empty",
        "header.wav: the file holds no audio",
        "notes.mp3: not readable",
        "quiet.wav: silent",
        "absent.wav: No such file",
    ):
        assert expected in complaints
    speakers = {path.stem: len({turn.speaker for turn in read_labels(path)}) for path in (tmp_path / "out").iterdir()}
    assert speakers == {"cut": 2, "quiet": 0, "team [red] día 1": 3}


def test_index_refuses_to_write_two_files_to_one_name(tmp_path, capsys):
    assert main(["index", "monday/a.wav", "tuesday/a.flac", "--out", str(tmp_path)]) == 1
    assert "would both be written as a.rttm" in capsys.readouterr().err


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_refuses_a_bad_config_in_one_line(tmp_path, capsys, command):
    (tmp_path / "bad.toml").write_text("tracker.latency_seconds = 0")
    required = {
        "index": ["a.wav", "--out", "."],
        "ctl": ["status"],
        "record": ["a.wav", "--seconds", "1"],
        "proxy": ["--rooms", "x"],
    }.get(command, ["x"] * (command in ("train", "enroll", "forget", "identify", "tune", "keys")))
    assert main([command, "--config", str(tmp_path / "bad.toml"), *required]) == 78
    assert capsys.readouterr().err.count("\n") == 1


def test_an_endpoint_beyond_this_host_must_be_asked_for(tmp_path, capsys):
    (tmp_path / "open.toml").write_text("publish.endpoint = 'tcp://no-such-interface:5556'")
    assert main(["run", "--config", str(tmp_path / "open.toml"), "--input", str(DEMO_RECORDING)]) == 78
    assert "open to other hosts" in capsys.readouterr().err


def test_several_files_at_once_give_what_one_at_a_time_does(tmp_path, demo):
    for number in range(3):
        soundfile.write(tmp_path / f"{number}.wav", demo[100000 * number :], 16000)
    results = []
    for jobs in (1, 3):
        printed = edgeidx("index", *sorted(tmp_path.glob("*.wav")), "--out", tmp_path, "--jobs", jobs, "--force").stdout
        results.append([printed, *(path.read_text() for path in sorted(tmp_path.glob("*.rttm")))])
    assert results[0] == results[1]
    assert len(set(results[0])) == 4


def test_the_benchmark_measures_a_real_daemon():
    output = edgeidx("benchmark", "--seconds", 1).stdout
    assert [0 < float(share) < 100 for share in re.findall(r"([\d.]+)% of one core", output)] == [True, True]
    assert int(re.findall(r"(\d+) MiB", output)[0]) > 50


def test_subscribers_and_help_load_neither_numba_nor_portaudio():
    modules = "edgeidx.client, edgeidx.cli.watch, edgeidx.cli.ctl, edgeidx.cli.report"
    code = (
        f"import sys, {modules}; edgeidx.cli.parser(); " + "print({'numba', 'numpy', 'sounddevice'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
