"""A meeting's turns that can no longer be revised, in a table of fixed size."""

from collections.abc import Iterator

import numpy as np

from edgeidx.kernels.simd import resident_zeros

# Two days of lively talk. After that, each new turn takes the place of the oldest.
MOST_TURNS = 65536

TurnKey = tuple[int, int, int]  # first tick, past-the-end tick, the tracker's speaker number
_TURN = np.dtype([("id", "i4"), ("number", "i4"), ("start", "i8"), ("ticks", "i4")])


def _listed(turns: np.ndarray) -> Iterator[tuple[int, TurnKey]]:
    for turn_id, number, start, ticks in turns.tolist():
        yield turn_id, (start, start + ticks, number)


class Archive:
    def __init__(self) -> None:
        self._turns = resident_zeros(MOST_TURNS, dtype=_TURN)
        self._added = 0

    def add(self, turn_id: int, key: TurnKey) -> None:
        start, end, number = key
        self._turns[self._added % MOST_TURNS] = turn_id, number, start, end - start
        self._added += 1

    def rename(self, absorbed: int, survivor: int) -> None:
        numbers = self._turns["number"][: self._added]
        numbers[numbers == absorbed] = survivor

    def remove(self, turn_ids: np.ndarray) -> list[tuple[int, TurnKey]]:
        """Returns those of these turns that were here."""
        oldest_first = np.roll(self._turns[: self._added], -self._added)
        leaving = np.isin(oldest_first["id"], turn_ids)
        self._added = int(np.count_nonzero(~leaving))
        self._turns[: self._added] = oldest_first[~leaving]
        return list(_listed(oldest_first[leaving]))

    def __iter__(self) -> Iterator[tuple[int, TurnKey]]:
        return _listed(self._turns[: self._added])

    def __getstate__(self) -> tuple[np.ndarray, int]:
        return self._turns[: self._added], self._added

    def __setstate__(self, state: tuple[np.ndarray, int]) -> None:
        turns, self._added = state
        self._turns = resident_zeros(MOST_TURNS, dtype=_TURN)
        self._turns[: len(turns)] = turns
