import argparse
import logging
import signal
import sys
from contextlib import closing
from pathlib import Path

from edgeidx.audio.microphone import Microphone
from edgeidx.audio.sources import PCM_FORMATS, FileSource, PipeSource, Source
from edgeidx.cli.options import between
from edgeidx.indexing.indexer import Indexer, warm_up
from edgeidx.service.control import ControlSocket
from edgeidx.service.daemon import Daemon
from edgeidx.service.publisher import Publisher
from edgeidx.service.voices import VoiceWatcher
from edgeidx.settings import Config
from edgeidx.speakers.model import load_model
from edgeidx.timing import SAMPLE_RATE

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--input", metavar="FILE|-", help="play a file, or raw PCM from standard input, and exit at its end"
    )
    parser.add_argument(
        "--speed", type=between(0.0, 1e9), default=1.0, metavar="N", help="times real time for --input; 0 is no limit"
    )
    pipe = parser.add_argument_group("raw PCM on standard input")
    pipe.add_argument("--rate", type=int, default=SAMPLE_RATE, help="in Hz; default: %(default)s")
    pipe.add_argument("--channels", type=between(1, 64), default=1, help="default: %(default)s")
    pipe.add_argument("--format", choices=PCM_FORMATS, default="s16", help="little-endian; default: %(default)s")


def _open(arguments: argparse.Namespace, config: Config) -> Source:
    if arguments.input is None:
        return Microphone(config.audio)
    if arguments.input == "-":
        pcm = arguments.rate, arguments.channels, arguments.format
        return PipeSource(sys.stdin.fileno(), *pcm, config.audio.channel, arguments.speed)
    return FileSource(Path(arguments.input), config.audio.channel, arguments.speed)


def run(arguments: argparse.Namespace, config: Config) -> None:
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # Binding comes first, so that waiting subscribers have connected by the time of the first event.
    with closing(Publisher(config.publish)) as publisher, closing(ControlSocket(config.control)) as control:
        model = load_model(config.model.path)
        warm_up(config, model)
        indexer = Indexer(config, model)
        voices = VoiceWatcher(config, model, indexer)
        with closing(_open(arguments, config)) as source:
            daemon = Daemon(config, indexer, voices, source, publisher, control)
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: daemon.stop())
            log.info("listening to the %s, publishing on %s", source.name, config.publish.endpoint)
            daemon.run()
