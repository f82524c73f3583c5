"""What is withdrawn is gone, and what is held stays in RAM."""

import json
import re
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from harness import lacking

from bench.processes import EDGEIDX
from edgeidx import commands
from edgeidx.config import places
from edgeidx.config.settings import Voices
from edgeidx.voices.store import Voice, VoiceStore

# The daemon, with a gallery that never finishes loading.
SLOW_GALLERY = """
import sys, threading
from edgeidx.cli import main
from edgeidx.voices.loader import GalleryLoader
GalleryLoader.load = lambda *_: threading.Event().wait()
sys.exit(main(sys.argv[1:]))
"""
CAP_IPC_LOCK = 14


@pytest.fixture
def store(demo):
    store = VoiceStore(Voices())
    store.save(Voice.of("Alice", demo[:96000]))
    store.save(Voice.of("Bob", demo[104000:200000]))
    return store


def start_by(room, *command):
    arguments = ["run", "--config", room.config, "--input", "-", "--speed", "0"]
    room.daemon = subprocess.Popen([*command, *arguments], stdin=subprocess.PIPE)
    room.processes.append(room.daemon)
    known = {event["run"] for event in room.events}
    while room.until("status")["run"] in known:
        pass


def names_in(totals):
    return [total["name"] for total in totals]


def the_log():
    [path] = (places.data_folder() / "meetings").iterdir()
    return path.read_text()


def test_a_forgotten_name_goes_even_if_it_was_given(room, demo, store):
    room.configure("meetings.log = true")
    start_by(room, sys.executable, "-c", SLOW_GALLERY)
    room.play(demo[:336000])
    for speaker, name in (("S1", "alice"), ("S2", "Bob"), ("S3", "Guest")):
        room.tell(commands.Name(speaker, name))
    store.forget("Alice")
    withdrawal = room.until("speaker.named", speaker="S1", name=None)
    room.socket.subscribe(f"ask/board/{withdrawal['run']}/0/x".encode())
    room.until("replay")
    room.play(demo[336000:])
    store.forget("Bob")
    room.tell(commands.EndMeeting())
    assert names_in(room.until("meeting.end")["totals"]) == [None, None, "Guest"]
    assert room.daemon.communicate() and "Guest" in the_log()
    assert not re.search("alice|bob", the_log(), re.IGNORECASE)
    assert "alice" not in json.dumps(room.events[room.events.index(withdrawal) :]).lower()


@pytest.mark.parametrize("is_carried_on", [True, False])
def test_someone_forgotten_while_no_daemon_ran_does_not_come_back(room, demo, store, is_carried_on):
    room.configure("meetings.log = true")
    room.start_piped()
    room.play(demo)
    room.until("speaker.named", name="Alice")
    room.tell(commands.Name("S2", "Bob"))
    meeting = room.tell(commands.Name("S3", "Guest"))["meeting"]
    last = room.catch_up()
    room.daemon.kill()
    room.daemon.wait()
    store.forget("Alice")
    store.forget("Bob")
    store.save(Voice.of("Carol", demo[:96000]))
    if not is_carried_on:
        (room.runtime / "meeting").write_bytes(b"of another release\n")
    start_by(room, sys.executable, "-c", SLOW_GALLERY)
    assert (room.events[-1]["meeting"] == meeting) == is_carried_on
    room.daemon.communicate()
    room.until("meeting.end")
    later = json.dumps([event for event in room.events if event["run"] != last["run"]])
    assert not re.search("Alice|Bob", later + the_log())
    assert "Guest" in the_log()


def mappings(pid):
    """Each one's first line, and its fields."""
    for block in re.split(r"^(?=[0-9a-f]+-[0-9a-f]+ )", Path(f"/proc/{pid}/smaps").read_text(), flags=re.M)[1:]:
        head, *fields = block.splitlines()
        yield head, {key: value.split() for key, value in (field.split(":") for field in fields)}


def test_all_that_the_daemon_writes_to_is_locked_in_memory_with_its_checkpoint(room, demo):
    capabilities = int(re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[1], 16)
    if (
        resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] != resource.RLIM_INFINITY
        and not capabilities >> CAP_IPC_LOCK & 1
    ):
        lacking("needs `ulimit -l unlimited`")
    room.start_piped()
    room.play(demo[:336000])
    room.tell(commands.NewMeeting("Its tables are new"))
    room.catch_up()
    found = list(mappings(room.daemon.pid))
    assert not [head for head, fields in found if "wr" in fields["VmFlags"] and "lo" not in fields["VmFlags"]]
    [checkpoint] = [fields for head, fields in found if head.endswith(str(room.runtime / "meeting"))]
    assert checkpoint["Locked"] == checkpoint["Size"]
    # Nothing was brought in for the sake of locking it.
    assert sum(int(fields["Rss"][0]) for _, fields in found) < sum(int(fields["Size"][0]) for _, fields in found) / 2


def test_a_limit_on_locked_memory_does_no_harm(room, demo):
    limited = ["prlimit", "--memlock=65536", "unshare", "--user"]
    if subprocess.run([*limited, "true"], capture_output=True).returncode:
        lacking("needs user namespaces, to shed the right to lock memory")
    start_by(room, *limited, "--map-current-user", *EDGEIDX)
    room.play(demo)
    room.daemon.communicate()
    assert (len(room.until("meeting.end")["totals"]), room.daemon.returncode) == (3, 0)
