import argparse
import sys

from edgeidx.config.settings import Config
from edgeidx.transport.keys import make_keys, read_keys


def run(arguments: argparse.Namespace, _config: Config) -> None:
    secret = make_keys(arguments.stem, arguments.force)
    print(f"Keep {secret} on this host. Give the other side this public key:", file=sys.stderr)
    print(read_keys(secret)[0].decode())
