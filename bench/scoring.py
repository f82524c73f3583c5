"""Diarization error, speaker-change F and the count of speakers."""

from collections import Counter, defaultdict

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgeidx.evaluation.scoring import GRID, compare, on_grid
from edgeidx.formats.labels import Stretch

JOINED_PAUSE, SHORTEST_TURN, TOLERANCE, COUNTED_SECONDS = 0.3, 0.5, 1.0, 3.0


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


def matched_changes(allowed: np.ndarray) -> int:
    """The most pairs of a true and a found change, with none used twice."""
    return int(allowed[linear_sum_assignment(allowed, maximize=True)].sum())


def tally(truth: list[Stretch], found: list[Stretch]) -> tuple[Counter[str], dict[str, str]]:
    """Counts that add up over recordings, and the true speaker that each found one stands for."""
    speech, errors, identity = compare(truth, found)
    wanted, given = floor_changes(truth)[1:], floor_changes(found)[1:]
    shape = len(wanted), len(given)
    near = np.array([abs(a.start - b.start) <= TOLERANCE for a in wanted for b in given], bool).reshape(shape)
    named = near & np.array([a.speaker == identity.get(b.speaker) for a in wanted for b in given], bool).reshape(shape)
    cells = round(max((stretch.end for stretch in truth + found), default=0) * GRID)
    (people, spoke), (ids, marked) = on_grid(truth, cells), on_grid(found, cells)
    counted = [int((each.sum(axis=1) >= COUNTED_SECONDS * GRID).sum()) for each in (spoke, marked)]
    counts = Counter(
        recordings=1,
        speech=speech,
        errors=errors,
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
