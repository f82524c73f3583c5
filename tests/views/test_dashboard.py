import os
import pty
import re

from edgeidx import commands


def test_a_terminal_that_joins_late_shows_the_floor_the_timeline_and_the_bars(room, demo):
    room.start_piped()
    room.play(demo[:400000])
    room.tell(commands.Name("S1", "[red]First"))
    ours, theirs = pty.openpty()
    room.start("watch", stdout=theirs, env=os.environ | {"TERM": "xterm-256color", "COLUMNS": "100", "LINES": "30"})
    shown = b""
    while not re.search("talk time.*S3.*█.*\n".encode(), shown, re.DOTALL):
        shown += os.read(ours, 65536)
    assert b"\x1b[38;5;27m" in shown
    text = re.sub(r"\x1b\[[\d;?]*\w", "", shown.decode(errors="ignore"))
    assert "[red]First  is speaking" in text
    assert re.search(r"board .* -?\d+ dB", text)
    assert re.search(r"S2 +▆+ +▆+ +█+·+ +0:09", text)
