import re
from pathlib import Path

import msgspec
import pytest
import tomli
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeidx.config import allowed, load_config, parse_config
from edgeidx.config.settings import Config
from edgeidx.errors import ConfigError

ROOT = Path(__file__).parents[2]


def test_the_shipped_config_shows_the_defaults_and_explains_each():
    assert load_config(ROOT / "config.toml") == Config()
    lines = (ROOT / "config.toml").read_text().splitlines()
    assert all(lines[index - 1].startswith("#") for index, line in enumerate(lines) if re.match(r"\w+ =", line))


def test_the_docs_list_every_setting_with_its_default_and_limits():
    documented = {}
    for section, body in re.findall(
        r"^## \[(\w+)\]\n(.*?)(?=^## |\Z)", (ROOT / "docs/configuration.md").read_text(), re.S | re.M
    ):
        for key, default, limits in re.findall(r"^\| `(\w+)` \| `(.*?)` \| (.*?) \| .+ \|$", body, re.M):
            documented[section, key] = tomli.loads(f"value = {default}")["value"], limits
    actual = {
        (section.name, key.name): (
            msgspec.json.decode(msgspec.json.encode(getattr(section.default, key.name))),
            allowed(key.type),
        )
        for section in msgspec.structs.fields(Config)
        for key in msgspec.structs.fields(section.type)
    }
    assert documented == actual


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tracker]\nlatency = 1", "unknown key [tracker] latency (did you mean latency_seconds?); allowed: method,"),
        ("[traker]", "unknown section [traker] (did you mean tracker?); allowed: audio,"),
        ("device = 'x'", "unknown key device (it belongs under [audio])"),
        ("[tracker]\nlatency_seconds = 9", "[tracker] latency_seconds is 9; allowed: a number from 0.5 to 5"),
        ("[tracker]\nlatency_seconds = nan", "latency_seconds is nan; allowed"),
        ("[tracker]\nmax_speakers = true", "max_speakers is True; allowed: a whole number from 1 to 64"),
        ("[tracker]\nmethod = 'best'", 'allowed: one of "delayed", "paper"'),
        ("[audio]\ndevice = 2", "[audio] device is 2; allowed: text in quotes"),
        ("[publish]\nendpoint = '5556'", "allowed: tcp://HOST:PORT or ipc://PATH"),
        ("[publish]\nendpoint = 'tcp://127.0.0.1:65536'", "allowed: tcp://HOST:PORT"),
        ("[control]\nendpoint = 'ipc://@name'", "[control] endpoint ipc://@name is an abstract socket"),
        ("[publish]\nendpoint = 'ipc://@name'", "[publish] endpoint ipc://@name is an abstract socket"),
        ("[publish]\nroom = 'a/b'", "without a slash"),
        ("[audio]\ndevice = USB", "not valid TOML: Invalid value (at line 2"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, message):
    (tmp_path / "room.toml").write_text(text)
    with pytest.raises(ConfigError, match=r"room\.toml: .*" + re.escape(message)):
        load_config(tmp_path / "room.toml")


def test_a_file_from_a_windows_editor_reads_like_a_clean_one(tmp_path):
    (tmp_path / "a.toml").write_bytes(
        "\ufeff\r\n[tracker]\r\n\r\nlatency_seconds = 2\r\n[publish]\r\nroom = 'Büro'\r\n".encode()
    )
    config = load_config(tmp_path / "a.toml")
    assert (config.tracker.latency_seconds, config.publish.room) == (2.0, "Büro")


def test_a_relative_path_starts_from_the_config_file(tmp_path):
    (tmp_path / "a.toml").write_text("model.path = 'mine.npz'")
    assert load_config(tmp_path / "a.toml").model.path == str(tmp_path / "mine.npz")


KEYS = [
    (section.name, key) for section in msgspec.structs.fields(Config) for key in msgspec.structs.fields(section.type)
]
SCALARS = (
    st.booleans() | st.integers(-3, 70) | st.floats(-2, 20) | st.text(max_size=8) | st.sampled_from(["~nobody-/a"])
)


@settings(max_examples=400)
@given(st.sampled_from(KEYS), SCALARS | st.lists(SCALARS, max_size=2))
def test_any_value_is_either_taken_as_it_is_or_refused_by_name(place, value):
    section, key = place
    written = msgspec.json.encode(value).decode().replace("\x7f", "\\u007f")
    try:
        taken = getattr(getattr(parse_config(f"[{section}]\r\n{key.name} = {written}"), section), key.name)
    except ConfigError as error:
        assert str(error).startswith(f"[{section}] {key.name} ") and "\n" not in str(error)
    else:
        is_path = key.name.endswith(("path", "directory", "secret_key"))
        assert is_path or taken == (tuple(value) if isinstance(value, list) else value)
        assert type(taken) is type(getattr(getattr(Config(), section), key.name))
