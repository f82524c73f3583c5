"""Standard output and error, for commands whose work matters more than what they print."""

import io
import sys
from typing import Any, TextIO


class _Unheeded(io.FileIO):
    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except BrokenPipeError:
            return len(content)


def _outliving_its_reader(stream: TextIO) -> TextIO:
    raw = _Unheeded(stream.fileno(), "w", closefd=False)
    return io.TextIOWrapper(io.BufferedWriter(raw), stream.encoding, stream.errors, line_buffering=True)


def carry_on_without_readers() -> None:
    """If the reader leaves, as `head` does, the rest is dropped, and the command still does its work."""
    if sys.stdout:
        sys.stdout = _outliving_its_reader(sys.stdout)
    if sys.stderr:
        sys.stderr = _outliving_its_reader(sys.stderr)
