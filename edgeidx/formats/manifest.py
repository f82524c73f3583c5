"""The table of audio files that a model is trained on."""

import difflib
import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import NamedTuple

from edgeidx.errors import EdgeidxError
from edgeidx.files import read_text

USES = ("train", "noise", "room")
COLUMNS = ("path", "use", "speaker", "text")
LARGEST_BYTES = 200_000_000
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


class Row(NamedTuple):
    path: Path
    use: str  # one of `USES`, or another, such as "evaluate", that training passes over
    speaker: str
    text: str


def _cells(line: str) -> list[str]:
    """Quotes around a whole cell are a spreadsheet's. Any other quote is text, and never joins cells or rows."""
    cells = []
    for cell in line.split("\t"):
        quoted = _QUOTED.fullmatch(cell.strip())
        cells.append((quoted[1].replace('""', '"') if quoted else cell).strip())
    return cells


@cache
def _misspelling_of(word: str, known: tuple[str, ...]) -> str | None:
    close = difflib.get_close_matches(word, known, cutoff=0.74)
    return close[0] if close and word not in known else None


def _header(cells: list[str]) -> list[str]:
    names = [cell.casefold() for cell in cells]
    if missing := {"path", "speaker"}.difference(names):
        raise ValueError(f"the tab-separated header lacks {' and '.join(sorted(missing))}")
    for name in names:
        if name in COLUMNS and names.count(name) > 1:
            raise ValueError(f"the header has {name} twice")
        if (meant := _misspelling_of(name, COLUMNS)) and meant not in names:
            raise ValueError(f"the header has {name!r}; is that {meant!r}?")
    return names


def _row(cells: list[str], header: list[str], folder: Path) -> Row:
    if any(cells[len(header) :]):
        raise ValueError(f"it has {len(cells)} cells, and the header has {len(header)}")
    row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
    use = unicodedata.normalize("NFKC", row.get("use", "train")).casefold()
    if not row["path"] or not use:
        raise ValueError(f"it has no {'use' if row['path'] else 'path'}")
    if meant := _misspelling_of(use, USES):
        raise ValueError(f"the use is {use!r}; is that {meant!r}?")
    path = folder / row["path"]
    if use in USES and not path.is_file():
        raise ValueError(f"there is no file {path}")
    return Row(path, use, unicodedata.normalize("NFC", row["speaker"]), " ".join(row.get("text", "").split()))


def read_manifest(path: Path) -> list[Row]:
    """Every row, with its path taken from the manifest's folder."""
    text = read_text(path, LARGEST_BYTES, EdgeidxError).replace("\ufeff", "")
    header: list[str] = []
    rows = []
    for number, line in enumerate(re.split(r"\r*\n|\r", text), 1):
        cells = _cells(line)
        try:
            if any(cells) and not header:
                header = _header(cells)
            elif any(cells) and [cell.casefold() for cell in cells] != header:  # joined manifests repeat it
                rows.append(_row(cells, header, path.parent))
        except ValueError as error:
            raise EdgeidxError(f"{path}, line {number}: {error}") from None
    for use in USES:
        if not any(row.use == use for row in rows):
            raise EdgeidxError(f"{path}: no row has the use '{use}'")
    return rows
