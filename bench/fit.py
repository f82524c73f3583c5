"""Fits the tracker's constants to labelled recordings, and reports the error on those and on others held out.

usage: python -m bench.fit DATA --store FOLDER [--sets FOLDER...] [--hold-out PATTERN...] [--trials N] [--out FILE]
"""

import argparse
import fnmatch
import os
from dataclasses import replace
from pathlib import Path

import cma
import msgspec
import numpy as np

from bench.running import SETS
from bench.stored import Stored, measure, stored_set
from bench.tables import header, row
from edgeidx.cli.workers import in_parallel
from edgeidx.config import load_config
from edgeidx.config.settings import Config
from edgeidx.models.constants import Constants
from edgeidx.models.model import Model, choose_model, save_model

Sets = dict[str, list[Stored]]

# For each constant: a step that makes a small difference, and its limits.
RANGES = {
    "speech_threshold": (0.05, 0.3, 0.99),
    "edge_share": (0.08, 0.1, 1),
    "pause_ticks": (3, 0, 25),
    "sharpness": (3, 1, 60),
    "newcomer_similarity": (0.025, 0, 0.8),
    "concentration_slope": (0.12, -0.5, 2),
    "young_seconds": (0.15, 0.02, 3),
    "recent_ticks": (20, 0, 250),
    "short_embedding_power": (0.15, 0, 2),
    "switch_logit": (0.6, -9, 1),
    "pause_logit": (0.7, 0, 9),
    "prior_young_seconds": (1.5, 0, 30),
    "newcomer_prior": (0.03, 0.002, 4),
    "newcomer_seconds": (0.07, 0.1, 0.8),
    "overlap_logit": (0.4, -8, 6),
    "overlap_nearby_logit": (0.4, 0, 9),
    "overlap_residue_logit": (2, 0, 40),
    "overlap_similarity_logit": (2, 0, 40),
    "overlap_similarity": (0.08, 0, 1),
    "overlap_going_on_logit": (0.3, 0, 5),
    "overlap_most_logit": (0.25, -2, 100),
    "revision_sharpness": (7, 2, 150),
    "merge_similarity": (0.035, 0.3, 1.2),
    "merge_young_seconds": (0.25, 0.02, 5),
    "merge_concentration_slope": (0.3, -1, 5),
    "stray_similarity": (0.1, 0, 1.5),
    "split_margin": (0.03, 0.02, 0.6),
    "split_seconds": (0.5, 0.6, 8),
    "claim_ticks": (1.5, 13, 22),
    "lead_ticks": (2, 0, 25),
    "alone_ticks": (2, 1, 25),
}
# The same for each source's entry in these.
SOURCE_RANGES = {"shares": (0.02, 0.02, 1), "change_weights": (0.6, 0.4, 20)}
# In points of DER: what a whole unit of change F is worth, and the revised index's weight beside the live one's.
CHANGE_POINTS, REVISED_WEIGHT = 20, 0.3
# The cost of one step in one constant. A constant that gains less stays where it was, which keeps the optimum broad.
STEP_POINTS = 0.005
LATE_SECONDS, CLIP_SECONDS = 0.22, 40


class Space:
    """Constants as a vector of steps from where the search began."""

    def __init__(self, start: Constants) -> None:
        self._start = start
        self._plain = list(RANGES)
        self._sourced = [(table, source) for table in SOURCE_RANGES for source in getattr(start, table)]
        origin = [getattr(start, name) for name in self._plain]
        self._origin = np.array(origin + [getattr(start, table)[source] for table, source in self._sourced])
        ranges = [*RANGES.values(), *(SOURCE_RANGES[table] for table, _ in self._sourced)]
        self._step, self._low, self._high = np.array(ranges).T
        self.size = len(ranges)

    def constants(self, steps: np.ndarray) -> Constants:
        values = np.clip(self._origin + steps * self._step, self._low, self._high).round(3).tolist()
        changes = dict(zip(self._plain, values, strict=False)) | {table: {} for table in SOURCE_RANGES}
        for (table, source), value in zip(self._sourced, values[len(self._plain) :], strict=True):
            changes[table][source] = value
        return msgspec.structs.replace(self._start, **changes)


def loss(sets: Sets, model: Model) -> float:
    """Every set counts alike, however long it is."""
    points = []
    for recordings in filter(None, sets.values()):
        live, revised = measure(recordings, Config(), model)
        points.append(live["DER"] + REVISED_WEIGHT * revised["DER"] + CHANGE_POINTS * (1 - live["change F"]))
    return float(np.mean(points))


def fit(sets: Sets, model: Model, trials: int, seed: int, jobs: int) -> Model:
    """By CMA-ES. The answer is the middle of its last population, as the best single trial is partly luck."""
    space = Space(model.constants)

    def cost(steps: np.ndarray) -> float:
        return loss(sets, replace(model, constants=space.constants(steps))) + STEP_POINTS * float(steps @ steps)

    search = cma.CMAEvolutionStrategy(np.zeros(space.size), 1, {"seed": seed + 1, "verbose": -9, "CMA_diagonal": True})
    while search.countevals < trials:
        candidates = search.ask()
        costs = list(in_parallel(cost, candidates, jobs))
        search.tell(candidates, costs)
        print(f"{search.countevals} trials: median loss {np.median(costs):.2f}", flush=True)
    return replace(model, constants=space.constants(search.mean))


def split(sets: Sets, patterns: list[str] | None) -> tuple[Sets, Sets]:
    """The part to search on, and the part to hold out."""
    searched, held_out = {name: [] for name in sets}, {name: [] for name in sets}
    for name, recordings in sets.items():
        for index, recording in enumerate(recordings):
            is_named = any(fnmatch.fnmatch(f"{name}/{recording.name}", pattern) for pattern in patterns or ())
            is_held = index % 3 == 2 if patterns is None else is_named
            (held_out if is_held else searched)[name].append(recording)
    return searched, held_out


def widened(sets: Sets, data: Path, model: Model, store: Path | None) -> Sets:
    """With each real recording again from a later start, and in clips. One run alone is largely luck."""
    wider = dict(sets)
    for name in filter(lambda name: name.startswith("real"), sets):
        searched = {recording.name for recording in sets[name]}
        late = [each for each in stored_set(data / name, model, store, LATE_SECONDS) if each.name in searched]
        wider[name] = sets[name] + late
        wider.setdefault("clips", []).extend(clip for each in late for clip in each.clips(CLIP_SECONDS))
    return wider


def report(name: str, sets: Sets, model: Model) -> None:
    figures = [measure(recordings, Config(), model)[0] if recordings else None for recordings in sets.values()]
    row(name, (f"{each['DER']:.1f} / {each['change F']:.2f}" if each else "" for each in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--config", type=Path, help="names the model whose constants the search starts from")
    parser.add_argument("--store", type=Path, help="keeps the evidence for the next run")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--hold-out", nargs="*", metavar="PATTERN", help="as 'real/talk/*'; default: every third")
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--out", type=Path, help="gets the small model with the new constants, or the large ones' JSON")
    arguments = parser.parse_args()
    model = choose_model(load_config(arguments.config).model)
    sets = {name: stored_set(arguments.data / name, model, arguments.store) for name in arguments.sets}
    searched, held_out = split(sets, arguments.hold_out)
    wider = widened(searched, arguments.data, model, arguments.store)
    loss(wider, model)  # so that the workers inherit the kernels
    fitted = fit(wider, model, arguments.trials, arguments.seed, arguments.jobs)
    header("live DER / change F", sets)
    for part, recordings in (("searched", searched), ("held out", held_out)):
        report(f"{part}, before", recordings, model)
        report(f"{part}, after", recordings, fitted)
    print(msgspec.json.encode(fitted.constants).decode())
    if arguments.out and fitted.large:
        arguments.out.write_bytes(msgspec.json.format(msgspec.json.encode(fitted.constants)) + b"\n")
    elif arguments.out:
        save_model(fitted, arguments.out)


if __name__ == "__main__":
    main()
