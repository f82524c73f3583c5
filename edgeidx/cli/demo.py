import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from edgeidx.cli.watch import print_event
from edgeidx.client import Subscriber
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.config.settings import Config
from edgeidx.errors import EdgeidxError
from edgeidx.events import MeetingEnd, Status

# The demo keeps clear of a running service: it has its own sockets, and knows nobody.
PRIVATE_CONFIG = """
[publish]
endpoint = "ipc://{folder}/events"
room = "demo"
"""


def run(arguments: argparse.Namespace, _config: Config) -> None:
    print(f"Playing a minute of three synthetic voices ({DEMO_RECORDING}).", file=sys.stderr)
    print("A first run compiles the kernels, which takes about half a minute.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder, Subscriber(f"ipc://{folder}/events") as subscriber:
        config = Path(folder, "config.toml")
        config.write_text(PRIVATE_CONFIG.format(folder=folder), encoding="utf-8")
        private = os.environ | {"STATE_DIRECTORY": folder, "RUNTIME_DIRECTORY": folder}
        options = ["--config", str(config), "--input", str(DEMO_RECORDING), "--speed", str(arguments.speed)]
        with subprocess.Popen([sys.executable, "-m", "edgeidx", "run", *options], env=private) as daemon:
            try:
                while not isinstance(event := subscriber.receive(1.0), MeetingEnd):
                    if event and (arguments.json or not isinstance(event, Status)):
                        print_event(event, arguments.json)
                    elif not event and daemon.poll() is not None:
                        raise EdgeidxError("the demo's daemon stopped early")
                print_event(event, arguments.json)
                daemon.wait()
            finally:
                daemon.terminate()
