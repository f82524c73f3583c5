import html
import json
import os
import re
import shutil
import subprocess

import pytest
from harness import edgeidx, lacking

from edgeidx import commands
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.events import Span
from edgeidx.views.report import handovers

MARKUP = "<img src=x onerror=document.write(1)></svg>&amp;" + "w" * 50
# The page itself may run no script, so a frame around it takes the measurements.
FRAME = """<iframe id=f src=report.html width={width} height=900 frameborder=0></iframe><pre id=out></pre><script>
onload = () => {{ const page = f.contentDocument, all = query => [...page.querySelectorAll(query)];
out.textContent = JSON.stringify({{overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  images: all("img").length, names: all(".lanes bdi").map(e => e.textContent), title: page.title,
  lanes: all("svg path").map(e => e.getBoundingClientRect().width)}}) }}</script>"""


def in_chromium(folder, width):
    if not shutil.which("chromium"):
        lacking("needs Debian's chromium")
    (folder / "frame.html").write_text(FRAME.format(width=width))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--allow-file-access-from-files", "--dump-dom"]
    flags += [f"--user-data-dir={folder}/profile", *["--no-sandbox"] * (os.geteuid() == 0)]
    dom = subprocess.run(
        ["chromium", *flags, folder / "frame.html"], capture_output=True, text=True, timeout=120
    ).stdout
    return json.loads(html.unescape(re.findall('<pre id="out">(.*?)</pre>', dom)[0]))


@pytest.mark.parametrize("width", [340, 1300])
def test_the_running_meeting_fits_a_browser_and_markup_stays_text(room, demo, tmp_path, width):
    room.start_piped()
    room.tell(commands.NewMeeting("</title><img>"))
    room.play(demo)
    room.tell(commands.Name("S2", MARKUP))
    assert room.edgeidx("report", "--out", tmp_path / "report.html").returncode == 0
    seen = in_chromium(tmp_path, width)
    assert (seen["overflow"], seen["images"], seen["title"]) == (0, 0, "</title><img>")
    assert seen["names"] == ["S1", MARKUP, "S3"]
    assert min(seen["lanes"]) > 0.3 * width


def test_a_recording_and_its_saved_index_give_one_page(tmp_path):
    edgeidx("index", DEMO_RECORDING, "--out", tmp_path, "--format", "json")
    pages = []
    for source in (DEMO_RECORDING, tmp_path / "demo.json"):
        assert edgeidx("report", source, "--out", tmp_path, "--force").returncode == 0
        pages.append((tmp_path / "demo.html").read_text())
    assert pages[0] == pages[1]
    assert "3 speakers" in pages[0]
    assert not re.search(r"<script|src=|href=|url\(", pages[0])


def test_a_remark_inside_a_turn_follows_nobody():
    turns = [("S1", 0, 10), ("S2", 3, 5), ("S1", 11, 12), ("S3", 12, 15), ("S2", 16, 16.2), ("S1", 17, 20)]
    assert handovers([Span(0, who, None, start, end) for who, start, end in turns]) == {
        ("S1", "S3"): 1,
        ("S3", "S1"): 1,
    }
