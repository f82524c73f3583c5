"""Tells one of a user's daemons from another."""

from pathlib import Path

from edgeidx.config import places
from edgeidx.config.settings import Config


def runtime_folder(config: Config) -> Path:
    return places.runtime_folder(config.publish)


def has_own_daemon(config: Config) -> bool:
    return places.has_own_daemon(config.publish)
