"""How well known voices are recognised, under the default settings.

usage: python -m bench.recognition READERS DATA
READERS is in LibriSpeech's layout. DATA holds rooms/, and staged/ meetings of those readers.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from bench.readers import ENROL_SECONDS, Trials, joined, read_readers
from bench.running import read_set, run
from bench.scoring import figures, tally
from bench.tables import header, row
from edgeidx.config import load_config
from edgeidx.config.settings import Config
from edgeidx.evaluation.replay import index_of
from edgeidx.events import SpeakerNamed
from edgeidx.meeting import Meeting
from edgeidx.models.model import Model, choose_model
from edgeidx.voices.gallery import Gallery
from edgeidx.voices.speech import speech_in
from edgeidx.voices.utterance import Utterance, UtteranceEncoder

GROUPS = 10
# How many are enrolled, from how many seconds, and where.
CASES = (20, 7, "near"), (20, 30, "near"), (20, 7, "far"), (20, 7, "one seat"), (40, 7, "near")


def identification(trials: Trials, size: int, seconds: int, place: str) -> list[str]:
    crossing = {reader.name for reader in trials.readers if reader.other_chapters}
    enrolments = trials.enrolments(seconds, "near" if place == "far" else place)
    right, across, named, misnamed, strangers = [], [], [], [], []
    for group in trials.groups(size, GROUPS):
        gallery = Gallery.build([(name, enrolments[name]) for name in group], trials.model.ubm, Config())
        for name, tests in trials.tests(place).items():
            for match in map(gallery.match, tests):
                if name not in group:
                    strangers.append(match.sure)
                    continue
                right.append(match.name == name)
                across += right[-1:] if name in crossing else []
                named.append(match.sure and match.name == name)
                misnamed.append(match.sure and match.name != name)
    return [f"{100 * np.mean(each):.1f}" for each in (right, across, named, misnamed, strangers)]


def away_from_the_meeting(reader: Path, model: Model) -> Utterance:
    """Meetings are staged from the start of a reader's longest chapter. This is their shortest, from its end."""
    chapter = min(reader.iterdir(), key=lambda folder: sum(path.stat().st_size for path in folder.iterdir()))
    return UtteranceEncoder(model)(
        speech_in(joined(sorted(chapter.glob("*.flac"), reverse=True), ENROL_SECONDS), model)
    )


def meetings(folder: Path, voices: dict[str, Utterance], model: Model) -> list[str]:
    """Each meeting runs three times: with nobody enrolled, with 20 others, and with its people among 20."""
    counts, seconds, false_names, people = [Counter[str](), Counter[str]()], Counter[str](), 0, 0
    for seed, recording in enumerate(read_set(folder)):
        present = sorted({stretch.speaker for stretch in recording.truth})
        absent = [
            name for name in np.random.default_rng(seed).permutation(list(voices)).tolist() if name not in present
        ]
        nobody, others, known = (
            run(
                recording.audio,
                Config(),
                model,
                voices=names and Gallery.build([(n, voices[n]) for n in names], model.ubm, Config()),
            )
            for names in (None, absent[:20], (present + absent)[:20])
        )
        for count, events in zip(counts, (nobody, known), strict=True):
            count += tally(recording.truth, index_of(events, live=True))[0]
        false_names += len({event.speaker for event in others if isinstance(event, SpeakerNamed)})
        people += len(present)
        meeting, identity = Meeting(), tally(recording.truth, index_of(known, live=False))[1]
        for event in known:
            meeting.apply(event)
        for total in meeting.totals():
            verdict = (
                "none"
                if not total.name
                else "right"
                if identity.get(total.speaker, total.name) == total.name
                else "wrong"
            )
            seconds[verdict] += round(total.seconds)
    shares = [f"{100 * seconds[verdict] / seconds.total():.1f}" for verdict in ("right", "wrong")]
    return [*(f"{figures(count)['DER']:.1f}" for count in counts), *shares, f"{false_names} of {people}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--config", type=Path, help="names the model")
    parser.add_argument("--no-meetings", action="store_true")
    arguments = parser.parse_args()
    model = choose_model(load_config(arguments.config).model)
    trials = Trials(read_readers(arguments.readers), arguments.data / "rooms", model)
    header(
        "enrolled, from, tests",
        ["identified", "of those tested on other chapters", "named", "misnamed", "strangers named"],
    )
    for size, seconds, place in CASES:
        row(f"{size}, {seconds} s, {place}", identification(trials, size, seconds, place))
    if arguments.no_meetings:
        return
    voices = {reader.name: away_from_the_meeting(reader, model) for reader in sorted(arguments.readers.iterdir())}
    header("meetings", ["live DER", "with enrolment", "talk time named", "misnamed", "strangers ever named"])
    for name in ("staged/near", "staged/table"):
        row(name, meetings(arguments.data / name, voices, model))


if __name__ == "__main__":
    main()
