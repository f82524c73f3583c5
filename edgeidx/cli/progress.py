"""A progress bar, on standard error."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


def progress_bar(transient: bool = False, shown: bool = True) -> Progress:
    """File names are shown as they are, not read as markup."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    return Progress(
        *columns,
        console=console,
        transient=transient,
        disable=not shown or (transient and not console.is_terminal),
        redirect_stdout=False,
    )
