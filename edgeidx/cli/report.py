import argparse

import msgspec

from edgeidx.cli import complain
from edgeidx.commands import Controller, GetIndex
from edgeidx.config.settings import Config
from edgeidx.errors import CommandError, EdgeidxError
from edgeidx.files import replacing
from edgeidx.formats.index import MeetingIndex, read_index
from edgeidx.views.report import page


def _running_meeting(config: Config) -> MeetingIndex:
    with Controller.for_config(config) as daemon:
        index = msgspec.convert(daemon.send(GetIndex()), MeetingIndex)
    if index.meeting is None:
        raise CommandError("no meeting is under way")
    return index


def run(arguments: argparse.Namespace, config: Config) -> int:
    source, target, damage = arguments.source, arguments.out, None
    if target.is_dir():
        target /= f"{source.stem if source else 'report'}.html"
    if source and target.exists() and target.samefile(source):
        raise EdgeidxError(f"{target} is the source, and would be overwritten")
    if source is None:
        index = _running_meeting(config)
    elif source.suffix.lower() == ".json":
        index = read_index(source)
    else:
        from edgeidx.cli.index import FileIndexer  # only a recording needs numba

        index, damage = FileIndexer(config)(source)
    with replacing(target, mode=0o666) as file:
        file.write(page(index).encode(errors="replace"))
    if damage:
        complain(f"{damage}; that much is shown")
    print(f"wrote {target}")
    return int(bool(damage))
