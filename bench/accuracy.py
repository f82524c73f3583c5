"""Accuracy on folders of 16 kHz FLAC files with RTTM labels beside them, as Markdown tables.

usage: python -m bench.accuracy DATA [--config FILE] [--store FOLDER] [--sets FOLDER...] [--tables NAME...]
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from bench.running import SETS, read_set
from bench.scoring import tally
from bench.stored import Stored, measure, stored_set
from bench.tables import header, row
from edgeidx.config import load_config, parse_config
from edgeidx.config.settings import Config
from edgeidx.evaluation.replay import index_of, replay
from edgeidx.evaluation.scoring import within
from edgeidx.events import SpeakerChange
from edgeidx.models.constants import Constants
from edgeidx.models.model import Model, choose_model, load_model

MODEL = load_model()
PAPER = load_config(Path(__file__).parents[1] / "examples" / "paper.toml")
Sets = dict[str, list[Stored]]


def without(constants: Constants) -> dict[str, dict]:
    """The changes that switch each part off."""
    return {
        "nothing": {},
        **{f"the embedding of `{name}`": {"shares": constants.shares | {name: 0}} for name in constants.shares},
        **{
            f"the changes of `{name}`": {"change_weights": constants.change_weights | {name: 0}}
            for name in constants.change_weights
        },
        "a second talker": {"overlap_logit": -np.inf},
        "merging": {"merge_similarity": 100, "split_margin": 100 - constants.merge_similarity + constants.split_margin},
        "splitting": {"split_margin": 100},
    }


def brief(found: dict[str, float]) -> str:
    return f"{found['DER']:.1f} / {found['change F']:.2f}"


def systems(sets: Sets, model: Model) -> None:
    header("DER / change F / who F", sets)
    live, revised = zip(*(measure(recordings, Config(), model) for recordings in sets.values()), strict=True)
    row("live", (f"{brief(found)} / {found['who F']:.2f}" for found in live))
    row("revised", (f"{brief(found)} / {found['who F']:.2f}" for found in revised))
    row("revised: miscount / ghosts", (f"{found['count']:.2f} / {found['ghosts']:.2f}" for found in revised))


def parts(sets: Sets, model: Model) -> None:
    header("without", sets)
    for name, changes in without(model.constants).items():
        lesser = replace(model, constants=msgspec.structs.replace(model.constants, **changes))
        row(name, (brief(measure(recordings, Config(), lesser)[0]) for recordings in sets.values()))


def latency(sets: Sets, model: Model) -> None:
    header("`latency_seconds`", sets)
    for seconds in (0.5, 0.75, 1, 2, 5):
        config = parse_config(f"tracker.latency_seconds = {seconds}")
        row(f"{seconds:g}", (brief(measure(recordings, config, model)[0]) for recordings in sets.values()))


def judged_changes(recording: Stored, model: Model) -> Iterable[tuple[float, bool, bool]]:
    """Each change's confidence, whether its speaker talks in its first second, and whether it was on time."""
    events = replay(recording.evidence, Config(), model)
    identity = tally(recording.truth, within(index_of(events, live=True), recording.scored))[1]
    for event in events:
        if isinstance(event, SpeakerChange):
            talking = {each.speaker for each in within(recording.truth, [(event.start, event.start + 1)])}
            yield event.confidence, identity.get(event.speaker) in talking, event.decided - event.start <= 1.001


def confidence(sets: Sets, model: Model) -> None:
    header("`confidence`: right, of how many", sets)
    judged = [
        np.array([each for recording in recordings for each in judged_changes(recording, model)])
        for recordings in sets.values()
    ]
    for low, high in ((0, 0.65), (0.65, 0.85), (0.85, 0.95), (0.95, 1.01)):
        right = [each[(each[:, 0] >= low) & (each[:, 0] < high), 1] for each in judged]
        row(
            f"{low:g} to {min(high, 1):g}",
            (f"{each.mean():.0%} of {len(each)}" if len(each) else "none" for each in right),
        )
    row("decided within 1 s", (f"{each[:, 2].mean():.1%}" for each in judged))


def main() -> None:
    tables = {table.__name__: table for table in (systems, parts, latency, confidence)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--config", type=Path, help="names the model")
    parser.add_argument("--store", type=Path, help="keeps the evidence for the next run")
    parser.add_argument("--paper", action="store_true", help="add a row for the paper's recipe")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    arguments = parser.parse_args()
    config = load_config(arguments.config)
    model = choose_model(config.model)
    sets = {name: stored_set(arguments.data / name, model, arguments.store) for name in arguments.sets}
    for name in arguments.tables:
        tables[name](sets, model)
    if arguments.paper:
        stored = ([Stored.of(each, PAPER, MODEL) for each in read_set(arguments.data / name)] for name in sets)
        row("the paper's recipe, live", (brief(measure(recordings, PAPER, MODEL)[0]) for recordings in stored))


if __name__ == "__main__":
    main()
