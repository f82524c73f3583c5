import argparse
import sys
import time

import msgspec
from rich.live import Live

from edgeidx.client import Subscriber
from edgeidx.endpoints import for_connecting
from edgeidx.events import Event
from edgeidx.settings import Config
from edgeidx.views.dashboard import Dashboard
from edgeidx.views.lines import describe

REDRAW_SECONDS = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print every event as one line of JSON")
    parser.add_argument("--endpoint", help="default: the config's [publish] endpoint")


def print_event(event: Event, as_json: bool) -> None:
    if line := msgspec.json.encode(event).decode() if as_json else describe(event):
        print(line, flush=True)


def _show(subscriber: Subscriber, endpoint: str) -> None:
    dashboard = Dashboard(endpoint, subscriber.meeting)
    with Live(dashboard, auto_refresh=False) as live:
        while True:
            live.refresh()
            due = time.monotonic() + REDRAW_SECONDS
            while (left := due - time.monotonic()) > 0 and (event := subscriber.receive(left)):
                dashboard.apply(event)


def run(arguments: argparse.Namespace, config: Config) -> None:
    endpoint = arguments.endpoint or for_connecting(config.publish.endpoint)
    with Subscriber(endpoint) as subscriber:
        if sys.stdout.isatty() and not arguments.json:
            _show(subscriber, endpoint)
        for event in subscriber:
            print_event(event, arguments.json)
