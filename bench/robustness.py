"""Accuracy under worse conditions, and speakers found in an empty room.

usage: python -m bench.robustness DATA [--config FILE] [--sounds FOLDER]
Each subfolder of FOLDER holds sounds of one kind that are not speech.
"""

import argparse
from pathlib import Path

import numpy as np

from bench.conditions import CONDITIONS
from bench.running import SETS, read_set, run
from bench.stored import Stored, measure
from bench.tables import header, row
from edgeidx.audio.recording import Recording
from edgeidx.config import load_config
from edgeidx.config.settings import Config
from edgeidx.evaluation.replay import index_of
from edgeidx.events import SpeakerChange
from edgeidx.models.model import choose_model
from edgeidx.timing import SAMPLE_RATE

EMPTY_SAMPLES = 600 * SAMPLE_RATE


def empty_room(sounds: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Ten minutes of the sounds, in random order and at random levels, over faint hiss."""
    pieces, samples = [], 0
    while samples < EMPTY_SAMPLES:
        sound = sounds[rng.integers(len(sounds))][: 75 * SAMPLE_RATE]
        pause = np.zeros(int(rng.exponential(min(len(sound), 2 * SAMPLE_RATE))))
        pieces += [sound / np.abs(sound).max() * 10 ** rng.uniform(-1.8, -0.3), pause]
        samples += len(sound) + len(pause)
    return np.concatenate(pieces)[:EMPTY_SAMPLES] + rng.normal(0, 2e-4, EMPTY_SAMPLES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--config", type=Path, help="names the model")
    parser.add_argument("--sets", nargs="*", default=SETS)
    parser.add_argument("--sounds", type=Path)
    arguments = parser.parse_args()
    model = choose_model(load_config(arguments.config).model)
    sets = {name: read_set(arguments.data / name) for name in arguments.sets}
    header("live DER", sets)
    for name, change in ({"as recorded": lambda recording: recording} | CONDITIONS).items():
        stored = ([Stored.of(change(each), Config(), model) for each in recordings] for recordings in sets.values())
        row(name, (f"{measure(recordings, Config(), model)[0]['DER']:.1f}" for recordings in stored))
    if arguments.sounds is None:
        return
    header("ten minutes of", ["speakers", "changes", "seconds of speech"])
    for folder in sorted(arguments.sounds.iterdir()):
        sounds = [
            np.concatenate([block.samples for block in Recording(path).blocks()]) for path in sorted(folder.iterdir())
        ]
        events = run(empty_room(sounds, np.random.default_rng(0)), Config(), model)
        turns, changes = index_of(events, live=True), sum(isinstance(event, SpeakerChange) for event in events)
        found = len({turn.speaker for turn in turns}), changes, round(sum(turn.end - turn.start for turn in turns))
        row(folder.name, map(str, found))


if __name__ == "__main__":
    main()
