"""Reads the config again, and hands on the settings that a running daemon can take."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from msgspec.structs import fields, replace

from edgeidx.config import load_config
from edgeidx.config.settings import Audio, Config
from edgeidx.service.preflight import preflight, try_binding

NEED_RESTART = {
    "publish": ("endpoint", "room", "connect", "secret_key", "allowed_keys", "proxy_key", "unencrypted"),
    "control": ("endpoint", "allowed_keys"),
    "speech": ("detector", "energy_margin_db"),
    "model": ("size", "directory", "path"),
}

CheckInput = Callable[[Audio], object]

log = logging.getLogger(__name__)


class Configurable(Protocol):
    def configure(self, config: Config) -> object: ...


def reconcile(running: Config, wanted: Config, can_reopen: bool) -> tuple[Config, list[str]]:
    """The config to run with, and the changed settings that keep their old values until a restart."""
    audio = () if can_reopen else tuple(field.name for field in fields(running.audio))
    waiting = []
    for section, keys in (NEED_RESTART | {"audio": audio}).items():
        old = getattr(running, section)
        new = getattr(wanted, section)
        kept = {key: getattr(old, key) for key in keys if getattr(old, key) != getattr(new, key)}
        wanted = replace(wanted, **{section: replace(new, **kept)})
        waiting += [f"[{section}] {key}" for key in kept]
    return wanted, waiting


class Reloader:
    def __init__(
        self,
        config: Config,
        path: Path | None,
        model_digest: str,
        parts: Sequence[Configurable],
        check_input: CheckInput | None,
    ) -> None:
        """`check_input` is for an input that cannot be opened again. It raises if that would refuse the settings."""
        self._config = config
        self._path = path
        self._model_digest = model_digest
        self._parts = parts
        self._check_input = check_input

    def reload(self) -> list[str]:
        """Returns the changed settings that need a restart. Nothing changes if that restart would fail."""
        wanted = load_config(self._path)
        model = preflight(wanted)
        try_binding(wanted, self._config)
        if self._check_input and wanted.audio != self._config.audio:
            self._check_input(wanted.audio)
        self._config, waiting = reconcile(self._config, wanted, can_reopen=self._check_input is None)
        if model.digest != self._model_digest and wanted.model == self._config.model:
            waiting.append("the models that have been installed")
        for part in self._parts:
            part.configure(self._config)
        log.info("reloaded the config%s", f"; these need a restart: {', '.join(waiting)}" if waiting else "")
        return waiting
