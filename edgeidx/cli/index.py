import argparse
import os
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from edgeidx.audio.recording import Recording, recordings_among
from edgeidx.cli import complain
from edgeidx.cli.progress import progress_bar
from edgeidx.cli.workers import in_parallel
from edgeidx.config.settings import Config
from edgeidx.errors import AudioError, EdgeidxError
from edgeidx.formats.index import MeetingIndex
from edgeidx.formats.outputs import Outputs, is_standard_output
from edgeidx.formats.writers import WRITERS
from edgeidx.indexing.indexer import Indexer
from edgeidx.indexing.warmup import warm_up
from edgeidx.limits import INDEX_SUFFIXES
from edgeidx.meeting import LiveTurns, Meeting, totals_of
from edgeidx.models.model import choose_model
from edgeidx.views.lines import counted
from edgeidx.voices.loader import GalleryLoader

BLOCK_SECONDS = 5.0


@dataclass
class _Outcome:
    """What a worker has to say of one recording."""

    lines: list[str] = field(default_factory=list)
    complaints: list[str] = field(default_factory=list)
    has_failed: bool = False


class FileIndexer:
    def __init__(self, config: Config, live: bool = False, speakers: tuple[int, int] | None = None) -> None:
        if speakers and speakers[1] > config.tracker.max_speakers:
            config = replace(config, tracker=replace(config.tracker, max_speakers=speakers[1]))
        self.config = config
        self._speakers = speakers
        self.model = choose_model(config.model)
        self._live = live
        try:
            self._gallery = GalleryLoader(config, self.model, complain).load()
        except PermissionError as error:
            complain(f"{error.filename}: {error.strerror}, so nobody will be named")
            self._gallery = None

    def __call__(self, path: Path, show_progress: bool = True) -> tuple[MeetingIndex, str | None]:
        """The index, built from the events just as a subscriber would build it, and any damage to the file."""
        recording = Recording(path, self.config.audio.channel, self.config.audio.reference_channel)
        indexer = Indexer(self.config, self.model, one_meeting=True)
        index = LiveTurns() if self._live else Meeting()
        indexer.set_voices(self._gallery)
        indexer.start_meeting()
        with progress_bar(transient=True, shown=show_progress) as progress:
            count = recording.seconds / BLOCK_SECONDS or None
            for block in progress.track(recording.blocks(BLOCK_SECONDS), count, description=path.name):
                for event in indexer.feed(block.samples, block.reference):
                    index.apply(event)
        seconds = round(indexer.position, 3)
        for event in indexer.finish(self._speakers):
            index.apply(event)
        turns = index.turns()
        whole = MeetingIndex(
            label=path.stem, model=self.model.size, seconds=seconds, totals=totals_of(turns), turns=turns
        )
        return whole, recording.damage

    def miscount(self, path: Path, index: MeetingIndex) -> str | None:
        """Why the index has another number of speakers than was asked for, if it has."""
        found = len(index.totals)
        if not self._speakers or self._speakers[0] <= found <= self._speakers[1]:
            return None
        if found > self._speakers[1]:
            reason = "they are known voices, which are never merged"
        elif self.config.tracker.method == "paper":
            reason = "the paper's tracker cannot split a speaker"
        else:
            reason = f"there is too little speech to tell {self._speakers[0]} apart"
        return f"{path}: has {counted(found, 'speaker')}, as {reason}"


def _refuse_clashes(files: list[Path], suffix: str) -> None:
    first_with: dict[str, Path] = {}
    for path in files:
        if first_with.setdefault(path.stem, path) != path:
            raise EdgeidxError(f"{first_with[path.stem]} and {path} would both be written as {path.stem}{suffix}")


def _targets(path: Path, folder: Path, formats: list[str]) -> dict[str, Path]:
    return {name: folder / f"{path.stem}{INDEX_SUFFIXES[name]}" for name in formats}


def run(arguments: argparse.Namespace, config: Config) -> int:
    files = recordings_among(arguments.files)
    formats = arguments.format or ["rttm"]
    _refuse_clashes(files, INDEX_SUFFIXES[formats[0]])
    if arguments.out.exists() and not arguments.out.is_dir():
        raise EdgeidxError(f"{arguments.out} is not a folder; --out names the folder that gets the indexes")
    arguments.out.mkdir(parents=True, exist_ok=True)
    targets = {path: _targets(path, arguments.out, formats) for path in files}
    every_target = [target for path in files for target in targets[path].values()]
    outputs = Outputs(every_target, [*files, arguments.config, config.model.path], arguments.force)
    index_file = FileIndexer(config, arguments.live, arguments.speakers)
    jobs = min(arguments.jobs or len(os.sched_getaffinity(0)), len(files))

    def write(path: Path) -> _Outcome:
        try:
            index, damage = index_file(path, show_progress=jobs == 1)
        except AudioError as error:
            return _Outcome(complaints=[str(error)], has_failed=True)
        outcome = _Outcome(has_failed=bool(damage))
        found = f"{counted(len(index.totals), 'speaker')}, {counted(len(index.turns), 'turn')}"
        for name, target in targets[path].items():
            with outputs.open(target) as file:
                file.write(WRITERS[name](path.stem, index).encode(errors="surrogateescape"))
            if not is_standard_output(target):
                outcome.lines.append(f"{target}: {found}")
        if damage:
            outcome.complaints.append(f"{damage}; what could be read is indexed")
        if miscount := index_file.miscount(path, index):
            outcome.complaints.append(miscount)
        if not index.turns:
            outcome.complaints.append(f"{path}: silent, or no speech was found; its index is empty")
        return outcome

    if jobs > 1:
        warm_up(index_file.model)
    has_failed = False
    for outcome in in_parallel(write, files, jobs):
        for complaint in outcome.complaints:
            complain(complaint)
        for line in outcome.lines:
            print(line, flush=True)
        has_failed |= outcome.has_failed
    return int(has_failed)
