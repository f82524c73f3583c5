"""Diarization error rate and speaker-change F, on a grid of 10 ms."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

GRID = 100
JOINED_PAUSE, SHORTEST_TURN, TOLERANCE, COUNTED_SECONDS = 0.3, 0.5, 1.0, 3.0


class Stretch(NamedTuple):
    start: float
    end: float
    speaker: str


def read_rttm(path: Path) -> list[Stretch]:
    rows = map(str.split, path.read_text().splitlines())
    return [Stretch(float(row[3]), round(float(row[3]) + float(row[4]), 3), row[7]) for row in rows]


def floor_changes(stretches: list[Stretch]) -> list[Stretch]:
    """The turns that take the floor, the first one included."""
    joined: dict[str, list[Stretch]] = defaultdict(list)
    for stretch in sorted(stretches):
        own = joined[stretch.speaker]
        if own and stretch.start - own[-1].end < JOINED_PAUSE:
            own[-1] = own[-1]._replace(end=max(stretch.end, own[-1].end))
        else:
            own.append(stretch)
    changes, reach = list[Stretch](), 0.0
    for turn in sorted(turn for own in joined.values() for turn in own):
        if turn.end - turn.start >= SHORTEST_TURN and turn.end > reach:
            reach = turn.end
            if not changes or changes[-1].speaker != turn.speaker:
                changes.append(turn)
    return changes


def on_grid(stretches: list[Stretch], cells: int) -> tuple[list[str], np.ndarray]:
    speakers = sorted({stretch.speaker for stretch in stretches})
    talking = np.zeros((len(speakers), cells), bool)
    for start, end, speaker in stretches:
        talking[speakers.index(speaker), round(start * GRID) : round(end * GRID)] = True
    return speakers, talking


def within(stretches: list[Stretch], spans: list[tuple[float, float]]) -> list[Stretch]:
    cut = (
        Stretch(max(each.start, low), min(each.end, high), each.speaker) for each in stretches for low, high in spans
    )
    return [each for each in cut if each.end > each.start]


def matched_changes(allowed: np.ndarray) -> int:
    """The most pairs of a true and a found change, with none used twice."""
    return int(allowed[linear_sum_assignment(allowed, maximize=True)].sum())


def tally(truth: list[Stretch], found: list[Stretch]) -> tuple[Counter[str], dict[str, str]]:
    """Counts that add up over recordings, and the true speaker that each found one stands for."""
    cells = round(max((stretch.end for stretch in truth + found), default=0) * GRID)
    (people, spoke), (ids, marked) = on_grid(truth, cells), on_grid(found, cells)
    shared = spoke.astype(np.float32) @ marked.T.astype(np.float32)
    rows, columns = linear_sum_assignment(shared, maximize=True)
    identity = {ids[column]: people[row] for row, column in zip(rows, columns, strict=True) if shared[row, column]}
    wanted, given = floor_changes(truth)[1:], floor_changes(found)[1:]
    shape = len(wanted), len(given)
    near = np.array([abs(a.start - b.start) <= TOLERANCE for a in wanted for b in given], bool).reshape(shape)
    named = near & np.array([a.speaker == identity.get(b.speaker) for a in wanted for b in given], bool).reshape(shape)
    talkers, guessed = spoke.sum(axis=0), marked.sum(axis=0)
    counted = [int((each.sum(axis=1) >= COUNTED_SECONDS * GRID).sum()) for each in (spoke, marked)]
    counts = Counter(
        recordings=1,
        speech=int(talkers.sum()),
        errors=int(np.maximum(talkers, guessed).sum() - shared[rows, columns].sum()),
        changes=len(wanted) + len(given),
        near=matched_changes(near),
        named=matched_changes(named),
        miscount=abs(counted[0] - counted[1]),
        ghosts=max(len(ids) - len(people), 0),
    )
    return counts, identity


def figures(counts: Counter[str]) -> dict[str, float]:
    return {
        "DER": 100 * counts["errors"] / counts["speech"],
        "change F": 2 * counts["near"] / max(counts["changes"], 1),
        "who F": 2 * counts["named"] / max(counts["changes"], 1),
        "count": counts["miscount"] / counts["recordings"],
        "ghosts": counts["ghosts"] / counts["recordings"],
    }
