import argparse
import os
from pathlib import Path

from edgeidx.audio.recording import Recording
from edgeidx.cli import complain
from edgeidx.cli.progress import progress_bar
from edgeidx.cli.workers import in_parallel
from edgeidx.config.settings import Config
from edgeidx.errors import AudioError, EdgeidxError
from edgeidx.files import replacing
from edgeidx.formats.index import MeetingIndex
from edgeidx.formats.writers import WRITERS
from edgeidx.indexing.indexer import Indexer
from edgeidx.indexing.warmup import warm_up
from edgeidx.limits import INDEX_SUFFIXES
from edgeidx.meeting import LiveTurns, Meeting, totals_of
from edgeidx.models.model import load_model
from edgeidx.voices.loader import GalleryLoader

BLOCK_SECONDS = 5.0


class FileIndexer:
    def __init__(self, config: Config, live: bool = False) -> None:
        self.config, self.model, self._live = config, load_model(config.model.path), live
        try:
            self._gallery = GalleryLoader(config, self.model, complain).load()
        except PermissionError as error:
            complain(f"{error.filename}: {error.strerror}, so nobody will be named")
            self._gallery = None

    def __call__(self, path: Path, show_progress: bool = True) -> tuple[MeetingIndex, str | None]:
        """The index, built from the events just as a subscriber would build it, and any damage to the file."""
        recording = Recording(path, self.config.audio.channel, self.config.audio.reference_channel)
        indexer, index = Indexer(self.config, self.model, one_meeting=True), LiveTurns() if self._live else Meeting()
        indexer.set_voices(self._gallery)
        indexer.start_meeting()
        with progress_bar(transient=True, shown=show_progress) as progress:
            count = recording.seconds / BLOCK_SECONDS
            for block in progress.track(recording.blocks(BLOCK_SECONDS), count, description=path.name):
                for event in indexer.feed(block.samples, block.reference):
                    index.apply(event)
        seconds = round(indexer.position, 3)
        for event in indexer.finish():
            index.apply(event)
        turns = index.turns()
        return MeetingIndex(label=path.stem, seconds=seconds, totals=totals_of(turns), turns=turns), recording.damage


def _refuse_clashes(files: list[Path], suffix: str) -> None:
    first_with: dict[str, Path] = {}
    for path in files:
        if first_with.setdefault(path.stem, path) != path:
            raise EdgeidxError(f"{first_with[path.stem]} and {path} would both be written as {path.stem}{suffix}")


def run(arguments: argparse.Namespace, config: Config) -> int:
    files, formats = list(dict.fromkeys(arguments.files)), arguments.format or ["rttm"]
    _refuse_clashes(files, INDEX_SUFFIXES[formats[0]])
    index_file, jobs = (
        FileIndexer(config, arguments.live),
        min(arguments.jobs or len(os.sched_getaffinity(0)), len(files)),
    )
    arguments.out.mkdir(parents=True, exist_ok=True)

    def write(path: Path) -> tuple[list[str], list[str], bool]:
        """What to print, what to complain of, and whether that is a failure."""
        try:
            index, damage = index_file(path, show_progress=jobs == 1)
        except AudioError as error:
            return [], [str(error)], True
        targets = {arguments.out / f"{path.stem}{INDEX_SUFFIXES[name]}": WRITERS[name] for name in formats}
        for target, writer in targets.items():
            with replacing(target, mode=0o666) as file:
                file.write(writer(path.stem, index).encode(errors="surrogateescape"))
        people, turns = len(index.totals), len(index.turns)
        found = f"{people} speaker{'s' * (people != 1)}, {turns} turn{'s' * (turns != 1)}"
        faults = [f"{damage}; that much is indexed"] * bool(damage)
        faults += [f"{path}: silent, or no speech was found; its index is empty"] * (not turns)
        return [f"{target}: {found}" for target in targets], faults, bool(damage)

    if jobs > 1:
        warm_up(index_file.model)
    failed = False
    for lines, faults, is_failure in in_parallel(write, files, jobs):
        for fault in faults:
            complain(fault)
        for line in lines:
            print(line, flush=True)
        failed |= is_failure
    return int(failed)
