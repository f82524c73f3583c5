"""Every command's arguments. They are kept apart from the commands, so that `--help` loads none of those.

Each command has a function here, which bears its name and has its summary as the docstring.
"""

from edgeidx.cli.arguments import daemon, network, recordings, setup, voices
from edgeidx.cli.arguments.common import Parser, add_config

COMMANDS = {each.__name__: each for group in (daemon, recordings, voices, setup, network) for each in group.COMMANDS}


def parser() -> Parser:
    top = Parser("edgeidx", description="Tells other programs who is speaking in a room.")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, add_arguments in COMMANDS.items():
        summary = add_arguments.__doc__ or name
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        add_config(command)
        add_arguments(command)
    return top
