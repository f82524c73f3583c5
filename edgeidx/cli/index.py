import argparse
from pathlib import Path

from edgeidx.audio.recording import Recording
from edgeidx.cli import complain
from edgeidx.cli.options import progress_bar
from edgeidx.errors import AudioError, EdgeidxError
from edgeidx.events import Span
from edgeidx.files import replacing
from edgeidx.indexing.enrolment import GalleryLoader
from edgeidx.indexing.indexer import Indexer
from edgeidx.meeting import LiveTurns, Meeting
from edgeidx.settings import Config
from edgeidx.speakers.model import load_model
from edgeidx.views.formats import rttm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="WAV, FLAC, Ogg or MP3; each is one meeting"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets <stem>.rttm for each file")
    parser.add_argument("--live", action="store_true", help="write what was decided at the time, not the revised index")


def index_recording(recording: Recording, indexer: Indexer, live: bool) -> list[Span]:
    """The index is built from the events, just as a subscriber would build it."""
    index = LiveTurns() if live else Meeting()
    indexer.start_meeting()
    with progress_bar(transient=True) as progress:
        for block in progress.track(recording.blocks(1.0), recording.seconds, description=recording.path.name):
            for event in indexer.feed(block):
                index.apply(event)
    for event in indexer.finish():
        index.apply(event)
    return index.turns()


def _refuse_clashes(files: list[Path]) -> None:
    first_with: dict[str, Path] = {}
    for path in files:
        if first_with.setdefault(path.stem, path) != path:
            raise EdgeidxError(f"{first_with[path.stem]} and {path} would both be written as {path.stem}.rttm")


def run(arguments: argparse.Namespace, config: Config) -> int:
    _refuse_clashes(arguments.files)
    model, failed = load_model(config.model.path), False
    gallery = GalleryLoader(config, model, complain).load()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for path in arguments.files:
        try:
            recording = Recording(path, config.audio.channel)
            indexer = Indexer(config, model, one_meeting=True)
            indexer.set_voices(gallery)
            turns = index_recording(recording, indexer, arguments.live)
        except AudioError as error:
            complain(error)
            failed = True
            continue
        target, speakers = arguments.out / f"{path.stem}.rttm", len({turn.speaker for turn in turns})
        with replacing(target, mode=0o666) as file:
            file.write(rttm(path.stem, turns).encode(errors="surrogateescape"))
        if recording.damage:
            complain(f"{recording.damage}; that much is indexed")
            failed = True
        if not turns:
            complain(f"{path}: silent, or no speech was found; its index is empty")
        print(
            f"{target}: {speakers} speaker{'s' * (speakers != 1)}, {len(turns)} turn{'s' * (len(turns) != 1)}",
            flush=True,
        )
    return int(failed)
