"""Reads a config file, and says exactly what is wrong with a bad one."""

import difflib
import os
from pathlib import Path
from typing import Any

import msgspec
import tomli
from msgspec import inspect
from msgspec.structs import fields

from edgeidx.config import places
from edgeidx.config.settings import Config
from edgeidx.errors import ConfigError
from edgeidx.files import read_text

LARGEST_BYTES = 1_000_000
_PATH_KEYS = (
    ("model", "path"),
    ("model", "directory"),
    ("voices", "directory"),
    ("meetings", "log_directory"),
    ("publish", "secret_key"),
)


def allowed(annotation: Any) -> str:
    """What a setting of this type may be, in words."""

    def describe(kind: inspect.Type) -> str:
        match kind:
            case inspect.Metadata(extra_json_schema={"description": text}):
                return str(text)
            case inspect.LiteralType():
                return "one of " + ", ".join(msgspec.json.encode(value).decode() for value in kind.values)
            case inspect.IntType() | inspect.FloatType():
                noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
                return f"{noun} from {kind.ge:g}" + ("" if kind.le is None else f" to {kind.le:g}")
            case inspect.VarTupleType():
                return f"a list, each item {describe(kind.item_type)}"
            case inspect.BoolType():
                return "true or false"
        return "text in quotes"

    return describe(inspect.type_info(annotation))


def _types(struct: Any) -> dict[str, Any]:
    return {field.name: field.type for field in fields(struct)}


def _unknown(what: str, name: str, known: list[str]) -> ConfigError:
    owners = [section for section, struct in _types(Config).items() if name in _types(struct)]
    hints = [f"it belongs under [{owner}]" for owner in owners[:1]]
    hints += [f"did you mean {close}?" for close in difflib.get_close_matches(name, known, 1)]
    return ConfigError(f"unknown {what}{f' ({hints[0]})' if hints else ''}; allowed: {', '.join(known)}")


def _check(document: dict[str, Any]) -> None:
    sections = _types(Config)
    for section, table in document.items():
        if section not in sections or not isinstance(table, dict):
            raise _unknown(
                f"section [{section}]" if isinstance(table, dict) else f"key {section}", section, list(sections)
            )
        keys = _types(sections[section])
        for key, value in table.items():
            if key not in keys:
                raise _unknown(f"key [{section}] {key}", key, list(keys))
            try:
                msgspec.convert(value, keys[key])
            except msgspec.ValidationError:
                raise ConfigError(f"[{section}] {key} is {value!r}; allowed: {allowed(keys[key])}") from None
            if isinstance(value, str) and "\0" in value:
                raise ConfigError(f"[{section}] {key} holds a null character")


def parse_config(text: str, folder: Path = Path()) -> Config:
    """Relative paths in the text start from `folder`."""
    try:
        document = tomli.loads(text)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"not valid TOML: {error}") from None
    _check(document)
    for section, key in _PATH_KEYS:
        if document.get(section, {}).get(key):
            document[section][key] = str(folder / os.path.expanduser(document[section][key]))
    config = msgspec.convert(document, Config)
    if config.audio.channel == config.audio.reference_channel != 0:
        raise ConfigError("[audio] channel and reference_channel are the same; the loudspeaker needs its own")
    for section, endpoint in (("publish", config.publish.endpoint), ("control", config.control.endpoint)):
        if endpoint.startswith("ipc://@"):
            raise ConfigError(
                f"[{section}] endpoint {endpoint} is an abstract socket, which has no permissions and so admits"
                " every local user; give it a path, as in ipc:///run/edgeidx/NAME"
            )
    return config


def find_config(path: Path | str | None = None) -> Path | None:
    """With no path: the user's own config, or else the system's, or else none."""
    return Path(path) if path else next(filter(os.path.exists, (places.user_config(), places.SYSTEM_CONFIG)), None)


def load_config(path: Path | str | None = None) -> Config:
    path = find_config(path)
    config = Config()
    if path:
        text = read_text(path, LARGEST_BYTES, ConfigError)
        try:
            config = parse_config(text, path.absolute().parent)
        except ConfigError as error:
            raise ConfigError(f"{path}: {error}") from None
    # A daemon with no config is the one that the user's own would configure.
    vars(config)["file"] = Path(os.path.realpath(path or places.user_config()))
    return config
