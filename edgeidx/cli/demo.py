import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from edgeidx.cli.options import between
from edgeidx.cli.watch import print_event
from edgeidx.client import Subscriber
from edgeidx.errors import EdgeidxError
from edgeidx.events import MeetingEnd
from edgeidx.settings import Config

RECORDING = Path(__file__).parents[1] / "data" / "demo.ogg"
# The demo keeps clear of a running service: it has its own sockets, and knows nobody.
PRIVATE_CONFIG = """
[publish]
endpoint = "ipc://{folder}/events"
room = "demo"
[voices]
directory = "nobody"
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--speed", type=between(0.0, 1e9), default=8.0, metavar="N", help="times real time; default: %(default)g"
    )
    parser.add_argument("--json", action="store_true", help="print every event as one line of JSON")


def run(arguments: argparse.Namespace, _config: Config) -> None:
    print(f"Playing a minute of three synthetic voices ({RECORDING}).", file=sys.stderr)
    print("A first run compiles the kernels, which takes about half a minute.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder, Subscriber(f"ipc://{folder}/events") as subscriber:
        config = Path(folder, "config.toml")
        config.write_text(PRIVATE_CONFIG.format(folder=folder), encoding="utf-8")
        options = ["--config", str(config), "--input", str(RECORDING), "--speed", str(arguments.speed)]
        with subprocess.Popen([sys.executable, "-m", "edgeidx", "run", *options]) as daemon:
            try:
                while not isinstance(event := subscriber.receive(1.0), MeetingEnd):
                    if event:
                        print_event(event, arguments.json)
                    elif daemon.poll() is not None:
                        raise EdgeidxError("the demo's daemon stopped early")
                print_event(event, arguments.json)
                daemon.wait()
            finally:
                daemon.terminate()
