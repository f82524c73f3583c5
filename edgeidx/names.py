"""What a person's name and a meeting's label may be."""

import re
import unicodedata

from edgeidx.errors import VoiceError

LONGEST_NAME = 100
UNKNOWN = "unknown"
# Unicode counts these as letters or symbols, but they show as nothing.
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"


def tidy(typed: str) -> str:
    """The same text however it was typed: composed accents, and single spaces."""
    return " ".join(unicodedata.normalize("NFC", typed).split())


def name_key(name: str) -> str:
    """Names with one key are one name: case, width and what cannot be seen make no difference."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    return tidy("".join(each for each in letters if unicodedata.category(each) != "Cf" and each not in _BLANKS))


def stored_name(text: str) -> str:
    """A name that any release has accepted."""
    name = tidy(text)
    if not 0 < len(name) <= LONGEST_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise VoiceError(f"{text[:200]!r} cannot be a name: use 1 to {LONGEST_NAME} printable characters")
    return name


def clean_name(typed: str) -> str:
    """A name that may be given now."""
    name = stored_name(typed)
    key = name_key(name)
    if all(unicodedata.category(letter)[0] in "MZ" for letter in key):
        raise VoiceError(f"{name!r} cannot be a name: nothing in it can be seen")
    if re.fullmatch(rf"s\d+|{UNKNOWN}|remote", key):
        raise VoiceError(f"{name!r} cannot be a name: that is how a speaker without one is shown")
    return name
