"""Reads a config file, and says exactly what is wrong with a bad one."""

import difflib
from pathlib import Path
from typing import Any

import msgspec
import tomli
from msgspec import inspect
from msgspec.structs import fields

from edgeidx.errors import ConfigError
from edgeidx.settings import Config

SYSTEM_CONFIG = Path("/etc/edgeidx/config.toml")
_PATH_KEYS = (("model", "path"), ("voices", "directory"))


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


def parse_config(text: str, folder: Path = Path()) -> Config:
    """Relative paths in the text start from `folder`."""
    try:
        document = tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        raise ConfigError(f"not valid TOML: {error}") from None
    _check(document)
    for section, key in _PATH_KEYS:
        if document.get(section, {}).get(key):
            document[section][key] = str(folder / Path(document[section][key]).expanduser())
    return msgspec.convert(document, Config)


def load_config(path: Path | str | None = None) -> Config:
    """With no path: the system's config if there is one, or else the defaults."""
    if path is None and not SYSTEM_CONFIG.exists():
        return Config()
    path = Path(path or SYSTEM_CONFIG)
    try:
        return parse_config(path.read_text(encoding="utf-8-sig"), path.absolute().parent)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it again as UTF-8") from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
