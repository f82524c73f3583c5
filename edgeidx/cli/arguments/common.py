"""Argument types and options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from edgeidx.config.places import SYSTEM_CONFIG

Number = TypeVar("Number", int, float)
Parser = argparse.ArgumentParser
DEFAULT = "default: %(default)s"


def between(low: Number, high: Number) -> Callable[[str], Number]:
    """An argparse type for numbers of the same kind as the limits."""

    def number(text: str) -> Number:
        value = type(low)(text)
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low:g} to {high:g}")
        return value

    return number


def add_config(parser: Parser, default: object = None) -> None:
    where = f"default: ~/.config/edgeidx/config.toml or {SYSTEM_CONFIG}, if there is one"
    parser.add_argument("--config", type=Path, default=default, metavar="FILE", help=where)


def add_remote_daemon(parser: Parser, default: object = None) -> None:
    parser.add_argument("--endpoint", default=default, help="default: that of the config's daemon")
    parser.add_argument("--server-key", default=default, metavar="KEY", help="for CURVE: the other side's public key")
    parser.add_argument("--secret-key", default=default, metavar="FILE", help="for CURVE: your own .key_secret")


def add_force(parser: Parser) -> None:
    parser.add_argument("--force", action="store_true", help="replace output that exists; an input is never replaced")
