import argparse
import sys
import time

import msgspec

from edgeidx.client import Subscriber
from edgeidx.config.settings import Config
from edgeidx.errors import EdgeidxError
from edgeidx.events import Event, Status
from edgeidx.transport.endpoints import for_connecting
from edgeidx.transport.keys import read_keys
from edgeidx.views.lines import condition, describe

REDRAW_SECONDS = 0.2


def print_event(event: Event, as_json: bool, prefix: str = "") -> None:
    if as_json:
        print(msgspec.json.encode(event).decode(), flush=True)
    elif line := describe(event):
        print(prefix + line, flush=True)


def _show(subscriber: Subscriber, endpoint: str) -> None:
    from rich.live import Live

    from edgeidx.views.dashboard import Dashboard

    dashboard = Dashboard(endpoint, subscriber.meetings)
    with Live(dashboard, auto_refresh=False) as live:
        while True:
            live.refresh()
            due = time.monotonic() + REDRAW_SECONDS
            while (left := due - time.monotonic()) > 0 and (event := subscriber.receive(left)):
                dashboard.apply(event)


def run(arguments: argparse.Namespace, config: Config) -> None:
    own = config.publish
    endpoint = arguments.endpoint
    server_key = arguments.server_key
    secret_key = arguments.secret_key or own.secret_key
    if not endpoint:
        if own.connect:
            raise EdgeidxError("this daemon publishes through a proxy; give --endpoint, where subscribers connect")
        endpoint = for_connecting(own.endpoint)
        server_key = server_key or (read_keys(own.secret_key)[0].decode() if own.allowed_keys else "")
    with Subscriber(endpoint, arguments.room, server_key, secret_key) as subscriber:
        if sys.stdout.isatty() and not arguments.json:
            _show(subscriber, endpoint)
        conditions: dict[str, str] = {}
        for event in subscriber:
            if isinstance(event, Status) and not arguments.json:  # a line for each change, not for each heartbeat
                if conditions.get(event.room) == condition(event):
                    continue
                conditions[event.room] = condition(event)
            print_event(event, arguments.json, f"{event.room}: " if len(subscriber.meetings) > 1 else "")
