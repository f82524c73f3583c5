"""Markdown tables, a row at a time."""

from collections.abc import Iterable


def row(label: str, cells: Iterable[str]) -> None:
    print("|", " | ".join([label, *cells]), "|", flush=True)


def header(label: str, columns: Iterable[str]) -> None:
    print()
    row(label, columns := list(columns))
    row("---", ["---"] * len(columns))
