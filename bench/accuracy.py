"""Accuracy on folders of 16 kHz FLAC files with RTTM labels beside them, as Markdown tables.

usage: python -m bench.accuracy DATA [--sets FOLDER...] [--tables NAME...]
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from bench.running import SETS, Labelled, read_set, replay, run
from bench.scoring import figures, tally
from bench.tables import header, row
from edgeidx.config import load_config, parse_config
from edgeidx.config.settings import Config
from edgeidx.evaluation.scoring import within
from edgeidx.events import SpeakerChange
from edgeidx.indexing.tuning import Tuning
from edgeidx.indexing.warmup import warm_up
from edgeidx.models.model import load_model
from edgeidx.timing import SAMPLE_RATE

MODEL = load_model()
PAPER = load_config(Path(__file__).parents[1] / "examples" / "paper.toml")
Sets = dict[str, list[Labelled]]

WITHOUT = {
    "nothing": Tuning(),
    "the voice network": Tuning(eigenvoice_share=1),
    "the GMM's eigenvoices": Tuning(eigenvoice_share=0),
    "GLR": Tuning(glr_odds=0),
    "cheaper switches at pauses": Tuning(pause_odds=0, switch_odds=-3),
    "bridging pauses": Tuning(pause_ticks=0),
    "a second talker": Tuning(overlap_odds=-np.inf),
    "voice evidence of a second talker": Tuning(overlap_likeness_odds=0, overlap_odds=Tuning().overlap_odds + 1),
    "thresholds that follow tightness": Tuning(tightness_slope=0, merge_tightness_slope=0),
    "merging": Tuning(merge_similarity=100, split_margin=100 - Tuning().merge_similarity + Tuning().split_margin),
    "splitting": Tuning(split_margin=100),
    "late announcements": Tuning(late_share=0),
}


def measure(recordings: list[Labelled], config: Config, tuning: Tuning | None = None) -> list[dict[str, float]]:
    """The live index's figures, then the revised one's."""
    counts = [Counter[str](), Counter[str]()]
    for recording in recordings:
        events = run(recording.audio, config, MODEL, tuning)
        for count, live in zip(counts, (True, False), strict=True):
            count += tally(recording.truth, within(replay(events, live), recording.scored))[0]
    return [figures(count) for count in counts]


def brief(found: dict[str, float]) -> str:
    return f"{found['DER']:.1f} / {found['change F']:.2f}"


def systems(sets: Sets) -> None:
    header("DER / change F / who F", sets)
    for name, config in (("edgeidx", Config()), ("the paper's recipe", PAPER)):
        warm_up(MODEL)
        began = time.process_time()
        live, revised = zip(*(measure(recordings, config) for recordings in sets.values()), strict=True)
        seconds = sum(len(each.audio) for recordings in sets.values() for each in recordings) / SAMPLE_RATE
        cost = 1000 * (time.process_time() - began) / seconds
        row(f"{name}, live", (f"{brief(found)} / {found['who F']:.2f}" for found in live))
        row(f"{name}, revised", (f"{brief(found)} / {found['who F']:.2f}" for found in revised))
        row(
            f"{name}, revised: miscount / ghosts",
            (f"{found['count']:.2f} / {found['ghosts']:.2f}" for found in revised),
        )
        row(f"{name}: {cost:.2f} ms of CPU for each second, scoring included", [""] * len(sets))


def parts(sets: Sets) -> None:
    header("without", sets)
    for name, tuning in WITHOUT.items():
        row(name, (brief(measure(recordings, Config(), tuning)[0]) for recordings in sets.values()))
    energy = parse_config("speech.detector = 'energy'")
    row("the activity network", (brief(measure(recordings, energy)[0]) for recordings in sets.values()))


def latency(sets: Sets) -> None:
    header("`latency_seconds`", sets)
    for seconds in (0.5, 0.75, 1, 1.5, 2, 3, 5):
        config = parse_config(f"tracker.latency_seconds = {seconds}")
        row(f"{seconds:g}", (brief(measure(recordings, config)[0]) for recordings in sets.values()))


def judged_changes(recording: Labelled) -> Iterable[tuple[float, bool, bool]]:
    """Each change's confidence, whether its speaker talks in its first second, and whether it was on time."""
    events = run(recording.audio, Config(), MODEL)
    identity = tally(recording.truth, within(replay(events, live=True), recording.scored))[1]
    for event in events:
        if isinstance(event, SpeakerChange):
            talking = {each.speaker for each in within(recording.truth, [(event.start, event.start + 1)])}
            yield event.confidence, identity.get(event.speaker) in talking, event.decided - event.start <= 1.001


def confidence(sets: Sets) -> None:
    header("`confidence`: right, of how many", sets)
    judged = [
        np.array([each for recording in recordings for each in judged_changes(recording)])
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
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    arguments = parser.parse_args()
    sets = {name: read_set(arguments.data / name) for name in arguments.sets}
    for name in arguments.tables:
        tables[name](sets)


if __name__ == "__main__":
    main()
