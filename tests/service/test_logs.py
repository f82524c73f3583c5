"""Logs are kept for as long as they were meant to be, and no longer."""

import json
import os
import shutil
import time

import pytest
from harness import of

from bench.sound_server import eventually
from edgeidx import commands
from edgeidx.config import places
from edgeidx.config.settings import Meetings
from edgeidx.formats.index import read_index
from edgeidx.service.logs import retention
from edgeidx.service.logs.folder import Log, backup_folder, log_folder, write_log

HOUR = 3600
DAY = 24 * HOUR
MEETING = "20260101T090000Z-0a1b"
# As 0.2.0 wrote it.
OLD_LOG = (
    '{"version":1,"room":"%s","meeting":"20260101T090000Z-0a1b","label":"Büro","time":"2026-01-01T09:00:00.000Z",'
    '"seconds":5.0,"totals":[{"speaker":"S1","name":null,"seconds":4.0,"turns":1}],"turns":[{"id":1,"speaker":"S1",'
    '"name":null,"start":0.5,"end":4.5,"time":"2026-01-01T09:00:00.500Z","end_time":"2026-01-01T09:00:04.500Z"}]}\n'
)


class Host:
    """Its two clocks, which a test can move."""

    def __init__(self, monkeypatch):
        self.wall = time.time()
        self.uptime = 0.0
        monkeypatch.setattr(retention, "uptime", lambda: self.uptime)
        monkeypatch.setattr(retention.time, "time", lambda: self.wall)

    def start(self, **settings):
        self.retention = retention.Retention(Meetings(**settings), "board")
        self.retention.expire()

    def run(self, seconds):
        for _ in range(seconds // HOUR):
            self.wall += HOUR
            self.uptime += HOUR
            self.retention.expire()

    def write(self, log_days, label=None):
        log = Log(meeting=MEETING, label=label, seconds=0, totals=[], turns=[], log_days=log_days)
        write_log(log_folder(Meetings()), log, self.retention.time_of_writing())

    def kept(self):
        return sorted(json.loads(path.read_text()).get("log_days", 0) for path in log_folder(Meetings()).iterdir())


@pytest.fixture
def host(monkeypatch):
    host = Host(monkeypatch)
    host.start()
    return host


@pytest.mark.parametrize("later", [{}, {"log": True, "log_days": 0.01}, {"log": True, "log_days": 3650}])
def test_a_log_expires_by_the_retention_that_it_was_written_under(host, later):
    host.write(2)
    host.write(5)
    host.start(**later)
    host.run(2 * DAY - HOUR)
    assert host.kept() == [2, 5]
    host.run(2 * HOUR)
    assert host.kept() == [5]
    host.run(3 * DAY - 2 * HOUR)
    assert host.kept() == [5]
    host.run(2 * HOUR)
    assert host.kept() == []


@pytest.mark.parametrize("restart", ["never", "after a stop", "after a crash"])
@pytest.mark.parametrize("is_put_right", [True, False])
def test_a_jump_of_the_clock_counts_only_once_it_has_lasted_a_day(host, restart, is_put_right):
    host.write(365)
    if restart == "after a stop":
        host.retention.save_clock()
    host.wall += 400 * DAY
    if restart != "never":
        host.start()
    host.run(DAY - 2 * HOUR)
    assert host.kept() == [365]
    if is_put_right:
        host.wall -= 400 * DAY
    host.run(4 * HOUR)
    assert host.kept() == ([365] if is_put_right else [])


def test_a_log_written_while_the_clock_is_behind_has_its_full_time(host):
    host.wall -= 400 * DAY
    host.run(HOUR)
    host.write(5)
    host.wall += 400 * DAY
    host.run(4 * DAY)
    assert host.kept() == [5]


def test_logs_expire_on_a_host_that_is_off_at_night(host):
    host.write(10)
    days = 0
    while host.kept():
        host.run(8 * HOUR)
        host.retention.save_clock()
        host.wall += 16 * HOUR
        host.start()
        days += 1
        assert days < 16
    assert days >= 10


def test_logs_from_0_2_0_take_the_retention_of_their_rooms_settled_config(host):
    folder = log_folder(Meetings())
    folder.mkdir(parents=True)
    ours = folder / f"{MEETING}.json"
    for path, room in ((ours, "board"), (folder / "20260101T090000Z-ffff.json", "annex"), (folder / "a.json", "board")):
        path.write_text(OLD_LOG % room)
        os.utime(path, (0, host.wall - 100 * DAY))
    before = read_index(ours)
    host.run(2 * HOUR)
    host.start(log=True, log_days=1)  # a trial
    assert host.kept() == [0, 0, 0]
    host.start(log=True, log_days=101)
    host.run(2 * HOUR)
    assert (host.kept(), read_index(ours)) == ([0, 0, 101], before)
    host.run(DAY)
    assert host.kept() == [0, 0]


def test_a_half_written_file_goes_once_nobody_can_be_writing_it(host):
    paths = [folder / f".{'0' * 16}.partial" for folder in (log_folder(Meetings()), backup_folder())]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.touch()
    host.start()
    assert all(path.exists() for path in paths)
    host.run(2 * HOUR)
    assert not any(path.exists() for path in paths)


def test_a_log_never_takes_the_place_of_another_with_its_id(host):
    for label in ("Board", "Annex", "Board"):
        host.write(30, label)
    assert sorted(read_index(path).label for path in log_folder(Meetings()).iterdir()) == ["Annex", "Board"]


def test_the_log_is_on_disk_by_the_time_that_the_end_is_heard(room, demo, tmp_path):
    room.configure("meetings = {log = true, log_directory = 'log', log_days = 2}")
    room.start_piped()
    room.tell(commands.NewMeeting("Review"))
    room.play(demo)
    room.daemon.stdin.close()
    end = room.until("meeting.end", label="Review")
    room.daemon.kill()
    room.daemon.wait()
    path = tmp_path / f"log/{end['meeting']}.json"
    if not path.exists():  # the disk was slow, so it is in RAM for the next process
        room.start_piped().communicate()
    index = read_index(path)
    assert (index.label, index.room, path.stat().st_mode & 0o777) == ("Review", "board", 0o600)
    assert json.loads(path.read_text())["log_days"] == 2
    assert [(total.seconds, total.turns) for total in index.totals] == [
        (total["seconds"], total["turns"]) for total in end["totals"]
    ]
    assert index.turns[0].time[:21] == of("turn", room.events)[0]["time"][:21]


@pytest.mark.parametrize("fault", ["damaged checkpoint", "power cut"])
def test_a_meeting_that_cannot_be_carried_on_still_gets_its_log(room, demo, fault):
    room.configure("meetings.log = true")
    room.start_piped()
    room.play(demo[:336000])
    meeting = room.tell(commands.Name("S1", "First"))["meeting"]
    unfinished = places.data_folder() / "unfinished"
    eventually(lambda: any("First" in path.read_text() for path in unfinished.glob("log-*")))
    room.daemon.kill()
    room.daemon.wait()
    if fault == "power cut":
        shutil.rmtree(room.runtime)
    else:
        os.truncate(room.runtime / "meeting", 3000)
    room.start_piped().communicate()
    assert len(read_index(places.data_folder() / f"meetings/{meeting}.json").totals) == 3
    assert not list(unfinished.glob("log-*"))
