"""Staged calls: one meeting in the room, and another through its loudspeaker.

usage: python -m bench.calls DATA
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import fftconvolve

from bench.accuracy import MODEL
from bench.running import Labelled, read_set
from bench.tables import header, row
from edgeidx.evaluation.replay import index_of
from edgeidx.evaluation.scoring import GRID, compare, on_grid, within
from edgeidx.events import REMOTE, Event
from edgeidx.formats.labels import Stretch
from edgeidx.indexing.indexer import Indexer
from edgeidx.timing import SAMPLE_RATE, STEP_SAMPLES, STEP_SECONDS

# In each round the room talks first and the far end last, and both do in between.
ROUND_SECONDS, ROOM_UNTIL, FAR_FROM = 30, 20, 15
DELAY_SECONDS, COMMAND_DELAY_SECONDS = 0.12, 0.2


def _part(recording: Labelled, seconds: int, start: int, end: int) -> Labelled:
    spans = [(at + start, at + end) for at in range(0, seconds, ROUND_SECONDS)]
    phase = np.arange(seconds * SAMPLE_RATE) / SAMPLE_RATE % ROUND_SECONDS
    audio = recording.audio[: len(phase)] * ((start <= phase) & (phase < end))
    return Labelled(audio, within(recording.truth, spans), [(0, seconds)])


def echo_of(played: np.ndarray, response: np.ndarray, level: float) -> np.ndarray:
    """Late, distorted by a small loudspeaker, and ringing in the room. `level` is its RMS."""
    peak = np.abs(played).max()
    late = np.pad(np.tanh(2 * played / peak), (int(DELAY_SECONDS * SAMPLE_RATE), 0))
    echo = fftconvolve(late, response)[: len(played)]
    return (echo * level / echo[played != 0].std()).astype(np.float32)


def _run(heard: np.ndarray, far: Labelled, how: str) -> list[Event]:
    indexer = Indexer(model=MODEL, one_meeting=True)
    events, talking = indexer.start_meeting(), on_grid(far.truth, len(heard) * GRID // SAMPLE_RATE)[1].any(axis=0)
    for step, first in enumerate(range(0, len(heard), STEP_SAMPLES)):
        part = slice(first, first + STEP_SAMPLES)
        if how == "commands":
            indexer.set_remote(talking[max(round((step * STEP_SECONDS - COMMAND_DELAY_SECONDS) * GRID), 0)])
        events += indexer.feed(heard[part], far.audio[part] if how == "a reference" else None)
    return events + indexer.finish()


def _tally(room: Labelled, far: Labelled, events: list[Event]) -> Counter[str]:
    found, cells = index_of(events, live=False), len(room.audio) * GRID // SAMPLE_RATE
    people = [each for each in found if each.speaker != REMOTE]
    identity = compare(room.truth, people).identity
    named = [Stretch(start, end, identity.get(speaker, "")) for start, end, speaker in people]
    (names, spoke), far_talks = on_grid(room.truth, cells), on_grid(far.truth, cells)[1].any(axis=0)
    right = sum(
        (own & on_grid([each for each in named if each.speaker == name], cells)[1].any(axis=0))
        for name, own in zip(names, spoke, strict=True)
    ).astype(bool)
    shown, remote = (on_grid(each, cells)[1].any(axis=0) for each in (people, list(set(found) - set(people))))
    room_talks = spoke.any(axis=0)
    far_only, both, room_only = far_talks & ~room_talks, far_talks & room_talks, room_talks & ~far_talks
    masks = {"far": far_only, "marked": far_only & remote, "leaked": far_only & shown}
    masks |= {"room": room_only, "room right": room_only & right, "both": both, "both right": both & right}
    extra = max(len({each.speaker for each in people}) - len(names), 0)
    return Counter({name: int(mask.sum()) for name, mask in masks.items()}, extra=extra)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    rooms, others = read_set(data / "staged/table"), read_set(data / "staged/near")
    responses = [soundfile.read(path)[0] for path in sorted((data / "rooms/rir").glob("meeting*"))]
    header("told by, echo", ["extra ids", "far: marked remote", "far: given an id", "room: right", "both: right"])
    for how, gain_db in (
        ("nothing", -np.inf),
        ("nothing", 0),
        ("commands", 0),
        ("a reference", -10),
        ("a reference", 0),
        ("a reference", 10),
    ):
        total = Counter[str]()
        for index, whole in enumerate(rooms):
            here = {each.speaker for each in whole.truth}
            other = next(each for each in others[index:] + others if here.isdisjoint(s.speaker for s in each.truth))
            seconds = min(len(whole.audio), len(other.audio)) // SAMPLE_RATE // ROUND_SECONDS * ROUND_SECONDS
            room, far = _part(whole, seconds, 0, ROOM_UNTIL), _part(other, seconds, FAR_FROM, ROUND_SECONDS)
            level = whole.audio.std()
            noise = np.random.default_rng(index).normal(0, level / 100, len(room.audio))
            echo = echo_of(far.audio, responses[index % len(responses)], level * 10 ** (gain_db / 20))
            total += _tally(room, far, _run(room.audio + echo + noise, far, how))
        shares = (("marked", "far"), ("leaked", "far"), ("room right", "room"), ("both right", "both"))
        row(
            f"{how}, {gain_db:+} dB" if np.isfinite(gain_db) else "no echo at all",
            [str(total["extra"]), *(f"{100 * total[a] / total[b]:.0f}" for a, b in shares)],
        )


if __name__ == "__main__":
    main()
