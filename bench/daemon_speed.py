"""What the engine and the live daemon cost. Run it on an idle machine.

usage: python -m bench.daemon_speed DATA [--peer COMMAND] [--parts NAME...]

The peer's COMMAND is given an output folder and then recordings, as `edgeidx index` is.
"""

import argparse
import gc
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import soundfile
import soxr

from bench.processes import EDGEIDX, cost, resident_mib, site
from bench.running import read_set
from bench.sound_server import SoundServer
from bench.tables import header, row
from edgeidx.cli.benchmark import cpu_seconds, peak_mib
from edgeidx.config import parse_config
from edgeidx.config.settings import Config
from edgeidx.events import SpeakerActive
from edgeidx.indexing.indexer import Indexer
from edgeidx.indexing.warmup import warm_up
from edgeidx.models.model import choose_model
from edgeidx.timing import SAMPLE_RATE, STEP_SAMPLES, STEP_SECONDS
from edgeidx.voices.gallery import Gallery
from edgeidx.voices.speech import speech_in
from edgeidx.voices.utterance import UtteranceEncoder

MEETING = "real/ami/ES2002a_0120_0720.flac"
LIVE_SECONDS = 60
# The real daemon, but `decided` holds the moment of the decision on a clock that the subscriber shares.
MARKS_DECISIONS = """
import sys, time
from edgeidx.cli import main
from edgeidx.indexing.state import MeetingState
def announce(*arguments, real=MeetingState.announce):
    now, out = time.monotonic(), real(*arguments)
    for event in out:
        if event.kind == "speaker.active":
            event.decided = now
    return out
MeetingState.announce = announce
sys.exit(main(sys.argv[1:]))
"""


def index(arguments: argparse.Namespace) -> None:
    """Start-up is taken out by subtracting a run on the first five seconds."""
    long = arguments.data / MEETING
    with site(arguments.settings) as here:
        soundfile.write(short := here.folder / "short.flac", soundfile.read(long, 5 * SAMPLE_RATE)[0], SAMPLE_RATE)
        seconds = soundfile.info(long).duration - 5
        here.cost("index", short, "--force", "--out", here.folder)
        ours = [
            min(here.cost("index", path, "--force", "--out", here.folder).cpu for _ in range(arguments.repeats))
            for path in (short, long)
        ]
        row("`index`, CPU for each second", [f"{1000 * (ours[1] - ours[0]) / seconds:.2f} ms"])
        if arguments.peer:
            theirs = [cost([*shlex.split(arguments.peer), here.folder, path]) for path in (short, short, long)][1:]
            extra = theirs[1].cpu - theirs[0].cpu
            row("the peer", [f"{1000 * extra / seconds:.0f} ms, in {theirs[1].peak_mib:.0f} MiB"])
            row("times less", [f"{extra / (ours[1] - ours[0]):.0f}"])


def live(arguments: argparse.Namespace) -> None:
    talk = soundfile.read(arguments.data / MEETING, (LIVE_SECONDS + 15) * SAMPLE_RATE)[0]
    quiet = soundfile.read(arguments.data / "rooms/noise/room_a.flac")[0]
    quiet = np.resize(quiet * talk.std() / quiet.std() / 30, len(talk))
    with (
        site(arguments.settings) as here,
        closing(SoundServer().start()) as server,
        here.daemon(PULSE_SERVER=server.address) as (daemon, *_),
    ):
        for name, sound in (("an empty room", quiet), ("a meeting", talk)):
            soundfile.write(path := here.folder / "sound.wav", soxr.resample(sound, SAMPLE_RATE, 48000), 48000)
            with subprocess.Popen(["paplay", "-d", "room", path], env=server.environment):
                time.sleep(10)
                used = cpu_seconds(daemon.pid)
                time.sleep(LIVE_SECONDS)
                share = (cpu_seconds(daemon.pid) - used) / LIVE_SECONDS
            row(f"48 kHz microphone, {name}", [f"{share:.2%} of a core"])
        row("peak memory", [f"{peak_mib(daemon.pid):.0f} MiB"])


def steps(arguments: argparse.Namespace) -> None:
    """Three hours of staged meetings as one, with its first 16 speakers also enrolled."""
    model = choose_model(parse_config(arguments.settings).model)
    meetings = read_set(arguments.data / "staged/near")
    clips: dict[str, list[np.ndarray]] = {}
    for meeting in meetings:
        for start, end, speaker in meeting.truth:
            clips.setdefault(speaker, []).append(meeting.audio[int(start * SAMPLE_RATE) : int(end * SAMPLE_RATE)])
    speech = ((name, np.concatenate(own)[: 30 * SAMPLE_RATE]) for name, own in list(clips.items())[:16])
    voices = ((name, UtteranceEncoder(model)(speech_in(audio, model))) for name, audio in speech)
    indexer, hour = Indexer(model=model), np.concatenate([meeting.audio for meeting in meetings])
    indexer.set_voices(Gallery.build(voices, model.ubm, Config()))
    warm_up(model)
    gc.freeze()
    blocks, times = hour[: len(hour) // STEP_SAMPLES * STEP_SAMPLES].reshape(-1, STEP_SAMPLES), []
    for step in range(round(3 * 3600 / STEP_SECONDS)):
        began = time.thread_time()
        indexer.feed(blocks[step % len(blocks)])
        times.append(1000 * (time.thread_time() - began))
    third, count = times[2 * len(times) // 3 :], len(indexer.totals())
    row(
        f"a step in the third hour, {count} speakers",
        [f"{np.median(third):.2f} ms median, {max(third):.1f} ms slowest"],
    )
    began = time.thread_time()
    with tempfile.TemporaryFile(dir="/dev/shm") as checkpoint:
        indexer.save(checkpoint)
    row("its checkpoint", [f"{1000 * (time.thread_time() - began):.1f} ms"])
    began = time.thread_time()
    indexer.finish()
    row("the last revision, when that meeting ends", [f"{1000 * (time.thread_time() - began):.0f} ms"])


def delivery(arguments: argparse.Namespace) -> None:
    pcm, delays = soundfile.read(arguments.data / MEETING, dtype="int16")[0], []
    marked = [sys.executable, "-c", MARKS_DECISIONS]
    with (
        site(arguments.settings) as here,
        here.daemon("--input", "-", "--speed", 8, program=marked) as (daemon, subscriber, _),
    ):
        threading.Thread(target=daemon.communicate, args=(pcm.tobytes(),)).start()
        while event := subscriber.receive(5):
            if isinstance(event, SpeakerActive):
                delays.append(1000 * (time.monotonic() - event.decided))
    median, slow = np.percentile(delays, [50, 99])
    row(
        f"decision to subscriber, {len(delays)} times",
        [f"{median:.2f} ms median, {slow:.2f} ms at the 99th percentile"],
    )


def start(arguments: argparse.Namespace) -> None:
    with site(arguments.settings) as here:
        for name in ("cold", "warm", "warm again"):
            with here.daemon("--input", "-", CACHE_DIRECTORY=str(here.folder / "cache")) as (daemon, _, seconds):
                row(f"start to first event, {name}", [f"{seconds:.2f} s, then {peak_mib(daemon.pid):.0f} MiB"])
        light = {
            "`--help`": [*EDGEIDX, "--help"],
            "`index --help`": [*EDGEIDX, "index", "--help"],
            "`ctl status`": here.command("ctl", "status"),
            "importing the client": [sys.executable, "-c", "import edgeidx.client"],
            "importing numba, for scale": [sys.executable, "-c", "import numba"],
        }
        with here.daemon("--input", "-"):
            for name, command in light.items():
                row(name, [f"{np.median([cost(command, env=here.environment).wall for _ in range(9)]):.3f} s"])


def growth(arguments: argparse.Namespace) -> None:
    """Two hours of talk with no pause, as a dozen meetings. The large models would take days over the week's soak."""
    settings, sizes = f"{arguments.settings}\nmeetings.max_hours = 0.17", []
    with site(settings) as here, here.daemon("--input", "-", "--speed", 0) as (daemon, *_):
        for path in sorted(arguments.data.glob("staged/[nt]*/*.flac")):
            daemon.stdin.write(soundfile.read(path, dtype="int16")[0].data)
            sizes.append(resident_mib(daemon.pid))
    row("resident MiB after each ten minutes of talk", [" ".join(f"{size:.1f}" for size in sizes)])


def main() -> None:
    parts = {part.__name__: part for part in (index, live, steps, delivery, start, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", metavar="COMMAND")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--models", type=Path, metavar="FOLDER", help="time the large models that it holds")
    parser.add_argument("--repeats", type=int, default=7, help="of `index`, of which the quickest counts")
    arguments = parser.parse_args()
    arguments.settings = f"model.directory = '{arguments.models.resolve()}'" if arguments.models else ""
    header("what", ["measured"])
    for name in arguments.parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
