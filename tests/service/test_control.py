import json
import subprocess

import pytest
import zmq
from harness import edgeidx

from edgeidx.errors import EdgeidxError
from edgeidx.service.publisher import Publisher
from edgeidx.settings import Publish


def test_ctl_gives_the_status_and_junk_does_no_harm(room, tmp_path):
    path = tmp_path / "control"
    room.configure(f"control.endpoint = 'ipc://{path}'")
    room.start("run", "--input", "-", stdin=subprocess.PIPE)
    run = room.until("status")["run"]
    assert path.stat().st_mode & 0o007 == 0
    with zmq.Context.instance().socket(zmq.REQ) as client:
        client.rcvtimeo = 5000
        client.connect(f"ipc://{path}")
        for junk in (b"", b'{"command": "\xff"}', b'{"command": "dance"}', b'{"a":' + b"[" * 4000):
            client.send(junk)
            assert "error" in client.recv_json()
    status = json.loads(edgeidx("ctl", "status", "--config", room.config).stdout)
    assert (status["type"], status["run"], status["state"]) == ("status", run, "no signal")


def test_an_ipc_path_is_not_taken_from_a_daemon_or_a_file(tmp_path):
    first = Publisher(Publish(endpoint=f"ipc://{tmp_path}/events"))
    (tmp_path / "notes").write_text("kept")
    for name in ("events", "notes"):
        with pytest.raises(EdgeidxError, match="Address already in use"):
            Publisher(Publish(endpoint=f"ipc://{tmp_path}/{name}"))
    first.close()
    assert (tmp_path / "notes").read_text() == "kept"
    Publisher(Publish(endpoint=f"ipc://{tmp_path}/events")).close()
