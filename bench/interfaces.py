"""Every command and the Python API, on small and large jobs.

usage: python -m bench.interfaces DATA READERS [--parts NAME...]

READERS is a folder of single voices' FLAC files, one folder for each reader, at any depth.
"""

import argparse
import itertools
import os
import time
from pathlib import Path

import numpy as np
import soundfile

from bench.processes import Cost, Site, site
from bench.tables import header, row
from edgeidx.client import Subscriber
from edgeidx.config.settings import Voices
from edgeidx.events import Snapshot
from edgeidx.indexing.indexer import Indexer
from edgeidx.limits import INDEX_SUFFIXES
from edgeidx.models.model import load_model
from edgeidx.timing import SAMPLE_RATE
from edgeidx.voices.store import Voice, VoiceStore

LENGTHS = {"10 s": 10, "1 h": 3600, "10 h": 36000}


def _show(what: str, cost: Cost) -> None:
    row(what, [f"{cost.wall:.2f}", f"{cost.cpu:.2f}", f"{cost.peak_mib:.0f}"])


def _meetings(data: Path) -> list[Path]:
    return sorted(data.glob("staged/table/*.flac"))


def _recording(here: Site, data: Path, seconds: int) -> Path:
    path, left = here.folder / f"{seconds}.flac", seconds * SAMPLE_RATE
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1) as file:
        for meeting in itertools.cycle(_meetings(data)):
            file.write(samples := soundfile.read(meeting, left, dtype="int16")[0])
            if not (left := left - len(samples)):
                return path
    raise SystemExit(f"{data} has no staged/table")


def files(here: Site, arguments: argparse.Namespace) -> None:
    here.cost("check", "--no-microphone", "--compile")
    for name, seconds in LENGTHS.items():
        path, formats = _recording(here, arguments.data, seconds), [f"--format={each}" for each in INDEX_SUFFIXES]
        _show(f"`index`, all formats, {name}", here.cost("index", path, "--force", "--out", here.folder, *formats))
        if name != "1 h":
            _show(f"`run --input --speed 0`, {name}", here.cost("run", "--input", path, "--speed", 0))
            _show(f"`report` of a recording, {name}", here.cost("report", path, "--force", "--out", here.folder))
            _show(
                f"`report` of an index, {name}",
                here.cost("report", path.with_suffix(".json"), "--force", "--out", here.folder),
            )
    meetings = _meetings(arguments.data)
    for jobs in sorted({1, len(os.sched_getaffinity(0))}):
        _show(
            f"`index --jobs {jobs}`, 6 files, 1 h",
            here.cost("index", *meetings, "--force", "--out", here.folder, "--jobs", jobs),
        )
    for count in (1, 6):
        _show(f"`tune`, {10 * count} min", here.cost("tune", *meetings[:count]))


def voices(here: Site, arguments: argparse.Namespace) -> None:
    """Readers are enrolled again from other files until there are enough, with 30 s each."""
    store, clips = VoiceStore(Voices(str(here.folder / "voices"))), sorted(arguments.readers.rglob("*.flac"))
    hour, short = _recording(here, arguments.data, 3600), _recording(here, arguments.data, 10)
    for count in (2, 200):
        for number in range(len(store.files()), count):
            first = number * len(clips) // 200
            own = [path for path in clips[first : first + 6] if path.parent == clips[first].parent]
            pcm = np.concatenate([soundfile.read(path, dtype="int16")[0] for path in own])
            store.save(Voice(f"Reader {number}", np.resize(pcm, 30 * SAMPLE_RATE)))
        _show(f"`enroll`, {count} voices", here.cost("enroll", "Another", clips[0]))
        _show(f"`forget`, {count} voices", here.cost("forget", "Another"))
        _show(f"`voices`, {count} voices", here.cost("voices"))
        _show(f"`identify` after a change, {count} voices", here.cost("identify", short))
        _show(f"`identify`, {count} voices", here.cost("identify", short))
        _show(f"`index`, 1 h, {count} voices", here.cost("index", hour, "--force", "--out", here.folder))
        _show(f"`run --input --speed 0`, 10 s, {count} voices", here.cost("run", "--input", short, "--speed", 0))


def control(here: Site, arguments: argparse.Namespace) -> None:
    with here.daemon("--input", "-", "--speed", 0) as (daemon, _, _):
        for name in ("10 s", "10 h"):
            for block in soundfile.blocks(_recording(here, arguments.data, LENGTHS[name]), 2**20, dtype="int16"):
                daemon.stdin.write(block.data)
            for action in (["status"], ["index"], ["name", "S1", "First"]):
                _show(f"`ctl {action[0]}`, {name} into a meeting", here.cost("ctl", *action))
            _show(f"`report`, {name} into a meeting", here.cost("report", "--force", "--out", here.folder))
            with Subscriber(here.endpoint) as late:
                began = time.perf_counter()
                next(event for event in late if isinstance(event, Snapshot))
                row(f"`Subscriber` catching up, {name} into a meeting", [f"{time.perf_counter() - began:.2f}", "", ""])
    for command in (["check", "--no-microphone"], ["keys", here.folder / "key"], ["demo", "--speed", 0]):
        _show(f"`{command[0]}`", here.cost(*command))


def blocks(_here: Site, arguments: argparse.Namespace) -> None:
    model, audio = load_model(), soundfile.read(_meetings(arguments.data)[0], dtype="float32")[0]
    Indexer(model=model).feed(audio)
    for seconds in (0.01, 0.2, 60):
        indexer, size, began = Indexer(model=model), int(seconds * SAMPLE_RATE), time.process_time()
        for first in range(0, len(audio), size):
            indexer.feed(audio[first : first + size])
        row(f"`Indexer.feed`, 10 min in blocks of {seconds:g} s", ["", f"{time.process_time() - began:.2f}", ""])


def main() -> None:
    parts = {part.__name__: part for part in (files, voices, control, blocks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("readers", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    header("job, start-up included", ["seconds", "CPU seconds", "peak MiB"])
    for name in arguments.parts:
        with site() as here:
            parts[name](here, arguments)


if __name__ == "__main__":
    main()
