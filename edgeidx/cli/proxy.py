import argparse
import signal
import sys
from contextlib import closing

import zmq
from msgspec.structs import replace

from edgeidx.config.settings import Config
from edgeidx.transport.authentication import CurveAuthenticator
from edgeidx.transport.endpoints import check_exposure
from edgeidx.transport.sockets import bind

# For each subscriber: a hundred rooms' events for a few minutes.
QUEUED_EVENTS = 100_000
LARGEST_EVENT = 4_000_000


def run(arguments: argparse.Namespace, config: Config) -> None:
    settings = replace(config.publish, connect=False)
    for endpoint in (settings.endpoint, arguments.rooms):
        check_exposure(replace(settings, endpoint=endpoint))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with closing(CurveAuthenticator()) as door:
        rooms, subscribers = door.context.socket(zmq.XSUB), door.context.socket(zmq.XPUB)
        rooms.linger = subscribers.linger = 0
        subscribers.sndhwm, subscribers.xpub_verbose = QUEUED_EVENTS, True
        for each in (rooms, subscribers) if settings.allowed_keys else ():
            door.guard(each, settings.secret_key, settings.allowed_keys)
        bind(rooms, arguments.rooms, largest=LARGEST_EVENT)
        bind(subscribers, settings.endpoint)
        print(f"rooms connect to {arguments.rooms}, and subscribers to {settings.endpoint}", file=sys.stderr)
        zmq.proxy(rooms, subscribers)
