import argparse

import msgspec

from edgeidx.cli import complain
from edgeidx.commands import Controller, GetIndex
from edgeidx.config.settings import Config
from edgeidx.errors import CommandError, EdgeidxError
from edgeidx.formats.index import MeetingIndex, read_index
from edgeidx.formats.outputs import Outputs, is_standard_output
from edgeidx.views.report import page


def _running_meeting(config: Config) -> MeetingIndex:
    with Controller.for_config(config) as daemon:
        index = msgspec.convert(daemon.send(GetIndex()), MeetingIndex)
    if index.meeting is None:
        raise CommandError("no meeting is under way")
    return index


def run(arguments: argparse.Namespace, config: Config) -> int:
    source = arguments.source
    target = arguments.out
    if target.is_dir():
        target /= f"{source.stem if source else 'report'}.html"
    outputs = Outputs([target], [source, arguments.config, config.model.path], arguments.force)
    damage = None
    if arguments.speakers and (source is None or source.suffix.lower() == ".json"):
        raise EdgeidxError("--speakers needs a recording, as an index holds no voices")
    if source is None:
        index = _running_meeting(config)
    elif source.suffix.lower() == ".json":
        index = read_index(source)
    else:
        from edgeidx.cli.index import FileIndexer  # only a recording needs numba

        index_file = FileIndexer(config, speakers=arguments.speakers)
        index, damage = index_file(source)
        if miscount := index_file.miscount(source, index):
            complain(miscount)
    with outputs.open(target) as file:
        file.write(page(index).encode(errors="replace"))
    if damage:
        complain(f"{damage}; what could be read is shown")
    if not is_standard_output(target):
        print(f"wrote {target}")
    return int(bool(damage))
