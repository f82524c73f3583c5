import argparse
import sys

import msgspec

from edgeidx import commands
from edgeidx.config.settings import Config
from edgeidx.errors import CommandError
from edgeidx.formats.index import MeetingIndex
from edgeidx.formats.writers import WRITERS


def run(arguments: argparse.Namespace, config: Config) -> None:
    given = {key: vars(arguments)[key] for key in ("label", "speaker", "name", "into", "count") if key in arguments}
    if "talking" in arguments:
        given["talking"] = arguments.talking == "on"
    try:
        command = msgspec.json.decode(
            msgspec.json.encode({"command": arguments.action, **given}), type=commands.AnyCommand
        )
    except ValueError:
        raise CommandError("a label or a name is printable UTF-8 text, of at most 200 characters") from None
    with (
        commands.Controller(arguments.endpoint, arguments.server_key, arguments.secret_key)
        if arguments.endpoint
        else commands.Controller.for_config(config)
    ) as daemon:
        reply = daemon.send(command)
    if arguments.action == "index":
        index = msgspec.convert(reply, MeetingIndex)
        sys.stdout.write(WRITERS[arguments.format](index.meeting or index.room, index))
    elif arguments.action == "reload":
        waiting = ", ".join(reply["need_restart"])
        print(f"Reloaded. These need a restart: {waiting}" if waiting else "Reloaded.")
    else:
        print(msgspec.json.encode(reply).decode())
