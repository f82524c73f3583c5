"""CURVE keys, in ZeroMQ's own certificate files."""

import stat
import struct
from pathlib import Path

import zmq
from zmq.utils import z85

from edgeidx.errors import ConfigError
from edgeidx.formats.outputs import Outputs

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


def make_keys(stem: Path, force: bool = False) -> Path:
    """Write STEM.key and STEM.key_secret, and return the latter, which only its owner and their group can read."""
    public_path = stem.parent / f"{stem.name}.key"
    secret_path = stem.parent / f"{stem.name}.key_secret"
    outputs = Outputs([public_path, secret_path], force=force)
    # Only a folder that hands its group down, as the service's does, says that the group is meant to read.
    mode = 0o640 if stem.parent.stat().st_mode & stat.S_ISGID else 0o600
    public, secret = zmq.curve_keypair()
    certificate = b'metadata\ncurve\n    public-key = "%s"\n' % public
    with outputs.open(secret_path, mode) as secret_file, outputs.open(public_path, mode) as public_file:
        secret_file.write(certificate + b'    secret-key = "%s"\n' % secret)
        public_file.write(certificate)
    return secret_path
