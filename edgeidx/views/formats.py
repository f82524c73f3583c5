"""An index as a file."""

import re

from edgeidx.events import Span


def _one_word(text: str) -> str:
    return re.sub(r"\s+", "_", text)


def rttm(recording: str, turns: list[Span]) -> str:
    """RTTM splits its fields at spaces, so those in a name become underscores."""
    return "".join(
        f"SPEAKER {_one_word(recording)} 1 {turn.start:.3f} {turn.end - turn.start:.3f}"
        f" <NA> <NA> {_one_word(turn.name or turn.speaker)} <NA> <NA>\n"
        for turn in turns
    )
