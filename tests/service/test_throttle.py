import subprocess
import sys

import soundfile

# The real daemon on a box so slow that the segmentation alone takes 1.3 times real time.
SLOW = """
import sys, time
from edgeidx.cli import main
from edgeidx.models.large import Segmenter
Segmenter.classify = lambda *arguments, real=Segmenter.classify: time.sleep(0.8) or real(*arguments)
sys.exit(main(sys.argv[1:]))
"""


def test_a_box_that_falls_behind_says_so_and_drops_no_audio(room, pulse, large_folder, demo, tmp_path):
    room.configure(f"model.directory = '{large_folder}'")
    command = [sys.executable, "-c", SLOW, "run", "--config", room.config]
    room.processes.append(daemon := subprocess.Popen(command, env=pulse, stderr=subprocess.PIPE, text=True))
    status = room.until("status")
    assert status["model"] == "large"
    soundfile.write(tmp_path / "talk.wav", demo[: 18 * 16000], 16000)
    subprocess.run(["paplay", "-d", "room", tmp_path / "talk.wav"], env=pulse, check=True)
    status = room.catch_up()
    assert "the large models run less often" in status["problem"]
    assert status["dropped_seconds"] < 0.5 and status["lag_seconds"] < 4
    daemon.terminate()
    assert "with the large model" in daemon.communicate()[1].splitlines()[0]
