import socket

import pytest

from edgeidx import commands
from edgeidx.errors import CommandError
from edgeidx.transport.keys import make_keys

KEY = "a" * 40
REFUSED = {
    f"publish.allowed_keys = ['{KEY}']": "needs secret_key",
    f"publish.allowed_keys = ['{KEY}']\npublish.secret_key = 'absent'": "absent: No such file",
    f"publish.allowed_keys = ['{'#' * 40}']\npublish.secret_key = 'own.key_secret'": "is not a public key",
    f"control.allowed_keys = ['{KEY}']": "needs [publish] secret_key",
    "model.path = 'absent.npz'": "absent.npz",
    "meetings = {log = true, log_directory = 'config.toml/log'}": "config.toml/log: Not a directory",
    f"meetings = {{log = true, log_directory = 'new/{'x' * 300}'}}": "File name too long",
    "control.endpoint = 'ipc://FOLDER/absent/control'": "cannot listen on ipc://",
    "control.endpoint = 'tcp://127.0.0.1:TAKEN'": "Address already in use",
    "control.endpoint = 'OURS'": "a port or a path each",
    "audio.channel = 2": "channel",
}


def test_a_reload_refuses_what_a_start_would(room, tmp_path):
    make_keys(tmp_path / "own")
    room.start_piped()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for text, reason in REFUSED.items():
            text = text.replace("TAKEN", str(taken.getsockname()[1]))
            room.configure(
                text.replace("FOLDER", str(tmp_path)).replace("OURS", room.endpoint) + "\npublish.names = false"
            )
            with pytest.raises(CommandError) as refusal:
                room.tell(commands.Reload())
            assert reason in str(refusal.value)
    with pytest.raises(CommandError, match="no speaker"):  # so names are still on
        room.tell(commands.Name("S1", "First"))
    room.endpoint = room.endpoint.replace("127.0.0.1", "localhost")
    room.configure(f"control.endpoint = 'ipc://{tmp_path}/orders'")
    assert room.tell(commands.Reload()) == {"need_restart": ["[publish] endpoint", "[control] endpoint"]}
    assert {path.name for path in tmp_path.iterdir()} == {"config.toml", "own.key", "own.key_secret"}


def test_a_start_refuses_an_impossible_log_directory(room):
    room.configure("meetings = {log = true, log_directory = 'config.toml/log'}")
    result = room.edgeidx("run", "--input", "-", input="")
    assert (result.returncode, "log_directory cannot be" in result.stderr) == (78, True)
