"""The arguments of the commands for other hosts."""

from pathlib import Path

from edgeidx.cli.arguments.common import Parser, add_force


def keys(parser: Parser) -> None:
    """make a CURVE key pair, and print its public key"""
    parser.add_argument("stem", type=Path, metavar="PATH", help="writes PATH.key and PATH.key_secret")
    add_force(parser)


def proxy(parser: Parser) -> None:
    """pass many rooms' events on to subscribers"""
    parser.add_argument("--rooms", required=True, metavar="ENDPOINT", help="where daemons connect")
    parser.epilog = (
        "Subscribers connect to the config's [publish] endpoint, and their keys are its allowed_keys."
        " The rooms' keys are in [proxy] room_keys."
    )


COMMANDS = (keys, proxy)
