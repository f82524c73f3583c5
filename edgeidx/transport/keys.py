"""CURVE keys, in ZeroMQ's own certificate files."""

import os
import struct
from pathlib import Path

import zmq
from zmq.utils import z85

from edgeidx.errors import ConfigError, EdgeidxError

KEY_BYTES = 32


def checked_key(key: str) -> bytes:
    try:
        if len(z85.decode(key.encode("ascii"))) == KEY_BYTES:
            return key.encode()
    except (ValueError, KeyError, struct.error):
        pass
    raise ConfigError(f"{key[:50]!r} is not a public key from `edgeidx keys`")


def read_keys(path: str | Path) -> tuple[bytes, bytes]:
    """The public and the secret key."""
    from zmq.auth.certs import load_certificate

    if not path:
        raise ConfigError("CURVE needs a secret key of your own; make one with `edgeidx keys`")
    try:
        secret = checked_key((load_certificate(path)[1] or b"").decode())
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror or 'No such file'}") from None
    except (ValueError, IndexError, ConfigError):
        raise ConfigError(f"{path}: holds no secret key; it should be a .key_secret from `edgeidx keys`") from None
    return zmq.curve_public(secret), secret


def make_keys(stem: Path) -> Path:
    """Write STEM.key and STEM.key_secret, and return the latter, which only its owner and their group can read."""
    from zmq.auth.certs import create_certificates

    for suffix in (".key", ".key_secret"):
        if os.path.lexists(f"{stem}{suffix}"):
            raise EdgeidxError(f"{stem}{suffix} exists, and a key is never overwritten")
    # Only a folder that hands its group down, as the service's does, says that the group is meant to read.
    before = os.umask(0o027 if stem.parent.stat().st_mode & 0o2000 else 0o077)
    try:
        return Path(create_certificates(stem.parent, stem.name)[1])
    finally:
        os.umask(before)
