"""Diarization error, on a grid of 10 ms, with overlap counted and no collar."""

from typing import NamedTuple

import numpy as np
from munkres import Munkres

from edgeidx.formats.labels import Stretch

GRID = 100


class Comparison(NamedTuple):
    speech: int
    errors: int
    identity: dict[str, str]  # the true speaker that each found one stands for


def on_grid(stretches: list[Stretch], cells: int) -> tuple[list[str], np.ndarray]:
    rows = {speaker: row for row, speaker in enumerate(sorted({stretch.speaker for stretch in stretches}))}
    talking = np.zeros((len(rows), cells), bool)
    for start, end, speaker in stretches:
        talking[rows[speaker], round(start * GRID) : round(end * GRID)] = True
    return list(rows), talking


def within(stretches: list[Stretch], spans: list[tuple[float, float]]) -> list[Stretch]:
    cut = (
        Stretch(max(each.start, low), min(each.end, high), each.speaker) for each in stretches for low, high in spans
    )
    return [each for each in cut if each.end > each.start]


def compare(truth: list[Stretch], found: list[Stretch]) -> Comparison:
    cells = round(max((stretch.end for stretch in truth + found), default=0) * GRID)
    (people, spoke) = on_grid(truth, cells)
    (ids, marked) = on_grid(found, cells)
    shared = [[int(np.count_nonzero(person & guess)) for guess in marked] for person in spoke]
    pairs = Munkres().compute([[-count for count in row] for row in shared]) if people and ids else []
    talkers = spoke.sum(axis=0)
    right = sum(shared[row][column] for row, column in pairs)
    identity = {ids[column]: people[row] for row, column in pairs if shared[row][column]}
    return Comparison(int(talkers.sum()), int(np.maximum(talkers, marked.sum(axis=0)).sum()) - right, identity)
