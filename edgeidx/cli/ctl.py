import argparse

import zmq

from edgeidx.endpoints import for_connecting
from edgeidx.errors import ConfigError, EdgeidxError
from edgeidx.settings import Config

TIMEOUT_SECONDS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["status"], help="status: print the latest status event as JSON")


def run(arguments: argparse.Namespace, config: Config) -> None:
    endpoint = config.control.endpoint
    if not endpoint:
        raise ConfigError("[control] endpoint is not set, so the daemon has no control socket")
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.set(zmq.LINGER, 0)
        socket.set(zmq.IPV6, "[" in endpoint)
        socket.connect(for_connecting(endpoint))
        socket.send_json({"command": arguments.action})
        if not socket.poll(1000 * TIMEOUT_SECONDS):
            raise EdgeidxError(f"no answer on {endpoint}: is the daemon running, and may this user reach it?")
        print(socket.recv_string())
