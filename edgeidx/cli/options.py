"""Pieces that several commands share."""

import argparse
from collections.abc import Callable
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

Number = TypeVar("Number", int, float)


def between(low: Number, high: Number) -> Callable[[str], Number]:
    """An argparse type for numbers of the same kind as the limits."""

    def number(text: str) -> Number:
        value = type(low)(text)
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low:g} to {high:g}")
        return value

    return number


def progress_bar(transient: bool = False) -> Progress:
    """On standard error. File names are shown as they are, not read as markup."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    return Progress(
        *columns,
        console=console,
        transient=transient,
        disable=transient and not console.is_terminal,
        redirect_stdout=False,
    )
