"""Puts speakers to a transcript's words, by the wall clock. It waits for the meeting's end, when turns are final.

usage: python transcript.py ENDPOINT WORDS

WORDS has one JSON object a line: {"word": "hello", "start": "2027-01-02T09:04:15.420Z", "end": "..."}
"""

import json
import sys
from datetime import datetime
from itertools import groupby
from pathlib import Path

from edgeidx.client import Subscriber
from edgeidx.events import MeetingEnd, Span

# A word this near to a turn belongs to it: neither clock is exact, and nor are a word's edges.
REACH_SECONDS = 0.5


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def label(words: list[dict[str, str]], turns: list[Span]) -> list[str]:
    """For each word, whoever talks through most of it. Of two who do, the one with the longer turn."""
    spans = [(_seconds(turn.time), _seconds(turn.end_time), turn.name or turn.speaker) for turn in turns]
    labels = []
    for word in words:
        start, end = _seconds(word["start"]), _seconds(word["end"])
        fits = [(min(end, last) - max(start, first), last - first, who) for first, last, who in spans]
        overlap, _, who = max(fits, default=(-REACH_SECONDS, 0, "?"))
        labels.append(who if overlap > -REACH_SECONDS else "?")
    return labels


def main(endpoint: str, words_file: str) -> None:
    with Subscriber(endpoint) as subscriber:
        next(event for event in subscriber if isinstance(event, MeetingEnd))
    words = [json.loads(line) for line in Path(words_file).read_text("utf-8-sig").splitlines() if line.strip()]
    for who, run in groupby(zip(label(words, subscriber.meeting.turns()), words, strict=True), lambda pair: pair[0]):
        print(f"{who}:", *(word["word"] for _, word in run))


if __name__ == "__main__":
    main(*sys.argv[1:])
