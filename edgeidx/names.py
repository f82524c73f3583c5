"""What a person's name may be."""

import re
import unicodedata

from edgeidx.errors import VoiceError

LONGEST_NAME = 100
UNKNOWN = "unknown"


def clean_name(typed: str) -> str:
    """The same name however it was typed: composed accents, and single spaces."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(name) <= LONGEST_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise VoiceError(f"{typed[:200]!r} cannot be a name: use 1 to {LONGEST_NAME} printable characters")
    if re.fullmatch(rf"S\d+|{UNKNOWN}", name, re.IGNORECASE):
        raise VoiceError(f"{name!r} cannot be a name: that is how a speaker without one is shown")
    return name
