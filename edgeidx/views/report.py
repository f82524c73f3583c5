"""A meeting as one HTML page, which runs no script and fetches nothing."""

from collections import Counter
from html import escape
from itertools import pairwise
from pathlib import Path

from edgeidx.errors import EdgeidxError
from edgeidx.events import REMOTE, Span
from edgeidx.formats.index import MeetingIndex
from edgeidx.limits import REPORT_SPEAKERS
from edgeidx.views.lines import counted

COLOURS = ("#2578dc", "#e8801a", "#1f9e5a", "#c74bb4", "#b89b0c", "#12a5b0", "#d8433f", "#8467d7")
REMOTE_COLOUR = "#8a93a3"
AXIS_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400)
MOST_MARKS = 6
# A shorter turn is a "mm-hm", which follows nobody.
SHORTEST_TURN = 0.5


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


class _Speaker:
    def __init__(self, turns: list[Span], place: int) -> None:
        self.id = turns[0].speaker
        self.turns = turns
        self.seconds = sum(turn.end - turn.start for turn in turns)
        self.style = f'style="--colour:{REMOTE_COLOUR if self.id == REMOTE else COLOURS[place % len(COLOURS)]}"'
        self.name = f"<bdi>{escape(turns[-1].name or self.id)}</bdi>"
        self.tag = f'<span class="dot" {self.style}></span>{self.name}'


def _timeline(speakers: list[_Speaker], length: float) -> str:
    lanes = []
    for speaker in speakers:
        boxes = "".join(f"M{turn.start:.2f} 0H{turn.end:.2f}V1H{turn.start:.2f}z" for turn in speaker.turns)
        shape = f'viewBox="0 0 {length:.2f} 1" preserveAspectRatio="none" role="img"'
        title = f"<title>{len(speaker.turns)} turns</title>"
        lanes.append(f'<div>{speaker.tag}</div><svg {shape} {speaker.style}>{title}<path d="{boxes}"/></svg>')
    step = next((each for each in AXIS_SECONDS if length / each <= MOST_MARKS), int(length))
    marks = (
        f'<span style="left:{at / length:.2%}">{_clock(at)}</span>' for at in range(0, int(0.85 * length) + 1, step)
    )
    return f'<h2>Timeline</h2><div class="lanes">{"".join(lanes)}<div class="axis">{"".join(marks)}</div></div>'


def _table(title: str, kind: str, heads: list[str], rows: list[str]) -> str:
    head = "".join(f'<th scope="col"{" class=bar" if text == " " else ""}>{text}</th>' for text in heads)
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'{title}<div class="scroll"><table class="{kind}"><thead><tr>{head}</tr></thead>{body}</table></div>'


def _talk_time(speakers: list[_Speaker]) -> str:
    total = sum(each.seconds for each in speakers) or 1
    most = max(each.seconds for each in speakers) or 1
    rows = []
    for speaker in sorted(speakers, key=lambda each: -each.seconds):
        longest = max(turn.end - turn.start for turn in speaker.turns)
        cells = _clock(speaker.seconds), f"{speaker.seconds / total:.0%}", len(speaker.turns), _clock(longest)
        bar = f'<td class="bar" {speaker.style}><div style="width:{speaker.seconds / most:.1%}"></div></td>'
        rows.append(f'<th scope="row">{speaker.tag}</th>{bar}' + "".join(f"<td>{cell}</td>" for cell in cells))
    return _table("<h2>Talk time</h2>", "shares", ["", " ", "time", "share", "turns", "longest"], rows)


def handovers(turns: list[Span]) -> Counter[tuple[str, str]]:
    """How often the floor went from one speaker to another. A turn inside another's does not take it."""
    holders = []
    reach = 0.0
    for turn in sorted(turns, key=lambda each: (each.start, -each.end)):
        if turn.end > reach and turn.end - turn.start >= SHORTEST_TURN:
            holders.append(turn.speaker)
            reach = turn.end
    return Counter(pair for pair in pairwise(holders) if pair[0] != pair[1])


def _who_follows(speakers: list[_Speaker], turns: list[Span]) -> str:
    counts = handovers(turns)
    rows = []
    most = max(counts.values(), default=1)
    for first in speakers:
        row = ((counts[first.id, then.id], then is first) for then in speakers)
        cells = (f'<td style="--share:{count / most:.2f}">{"·" if same else count}</td>' for count, same in row)
        rows.append(f'<th scope="row">{first.tag}</th>{"".join(cells)}')
    title = "<h2>Who follows whom</h2><p>How often the floor went from the row's speaker to the column's.</p>"
    return _table(title, "follows", ["", *(speaker.name for speaker in speakers)], rows)


def page(index: MeetingIndex) -> str:
    turns_of: dict[str, list[Span]] = {}
    for turn in index.turns:
        turns_of.setdefault(turn.speaker, []).append(turn)
    if len(turns_of) > REPORT_SPEAKERS:
        raise EdgeidxError(f"the index has {len(turns_of)} speakers; a report shows {REPORT_SPEAKERS} at most")
    speakers = [_Speaker(turns, place) for place, turns in enumerate(turns_of.values())]
    length = max(index.seconds, 1, *(turn.end for turn in index.turns))
    title = escape(index.label or index.room or "Meeting")
    began = index.time[:16].replace("T", " ")
    facts = [
        index.label and index.room,
        began and f"{began} UTC",
        _clock(length),
        counted(len(turns_of.keys() - {REMOTE}), "speaker"),
    ]
    body = "<p>Nobody has spoken.</p>"
    if speakers:
        body = _timeline(speakers, length) + _talk_time(speakers) + _who_follows(speakers, index.turns)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{Path(__file__).with_suffix(".css").read_text(encoding="utf-8")}</style>
<h1>{title}</h1>
<p>{" · ".join(f"<bdi>{escape(fact)}</bdi>" for fact in facts if fact)}</p>
{body}
</html>
"""
