"""Saving and restoring the arrays that kernels work on."""

from collections.abc import Mapping

import numpy as np

Tables = Mapping[str, np.ndarray]


def refill(tables: Tables, saved: Tables) -> None:
    """Copy each saved array over the first rows of the table of that name, which keeps its size and alignment."""
    for name, rows in saved.items():
        tables[name][: len(rows)] = rows
