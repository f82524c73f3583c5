"""Tells one state of this package's code from another."""

import functools
import hashlib
from pathlib import Path


@functools.cache
def release_digest() -> str:
    """What one release has worked out or held in memory is not read by another."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
