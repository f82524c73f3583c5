"""Which settings a running daemon can take on."""

from msgspec.structs import fields, replace

from edgeidx.config.settings import Config

NEED_RESTART = {
    "publish": ("endpoint", "room", "connect", "secret_key", "allowed_keys", "proxy_key", "unencrypted"),
    "control": ("endpoint", "allowed_keys"),
    "speech": ("detector", "energy_margin_db"),
    "model": ("path",),
}


def reconcile(running: Config, wanted: Config, can_reopen: bool) -> tuple[Config, list[str]]:
    """The config to run with, and the changed settings that keep their old values until a restart."""
    audio = () if can_reopen else tuple(field.name for field in fields(running.audio))
    waiting = []
    for section, keys in (NEED_RESTART | {"audio": audio}).items():
        old, new = getattr(running, section), getattr(wanted, section)
        kept = {key: getattr(old, key) for key in keys if getattr(old, key) != getattr(new, key)}
        wanted = replace(wanted, **{section: replace(new, **kept)})
        waiting += [f"[{section}] {key}" for key in kept]
    return wanted, waiting
