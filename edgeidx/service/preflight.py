"""What a config must pass before a daemon starts with it, or reloads it."""

import errno
import os
from contextlib import suppress

import zmq

from edgeidx.config.settings import Config
from edgeidx.errors import ConfigError, EdgeidxError
from edgeidx.models.model import Model, choose_model
from edgeidx.service.logs.folder import log_folder, try_writing
from edgeidx.transport.endpoints import check_control_exposure, check_exposure
from edgeidx.transport.keys import checked_key, read_keys
from edgeidx.transport.sockets import OWNER_AND_GROUP, bind

# Faults of the disk and not of the config. The daemon runs on, and `status` tells of them.
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO)


def check_settings(config: Config) -> None:
    """What does not hang on who runs the daemon: its exposure and its keys."""
    publish = config.publish
    check_exposure(publish)
    check_control_exposure(config)
    if publish.secret_key:
        read_keys(publish.secret_key)
    for key in filter(None, (*publish.allowed_keys, publish.proxy_key, *config.control.allowed_keys)):
        checked_key(key)
    bound = _bound_endpoints(config)
    if len(set(map(_place, bound))) < len(bound):
        raise ConfigError("[publish] endpoint and [control] endpoint need a port or a path each")


def preflight(config: Config) -> Model:
    """Returns the model, as loading is how that is checked."""
    check_settings(config)
    if config.meetings.log:
        try:
            try_writing(log_folder(config.meetings))
        except OSError as error:
            if error.errno not in _DISK_FAULTS:
                raise ConfigError(f"[meetings] log_directory cannot be {error.filename}: {error.strerror}") from None
    return choose_model(config.model)


def _bound_endpoints(config: Config) -> list[str]:
    publishing = "" if config.publish.connect else config.publish.endpoint
    return list(filter(None, (publishing, config.control.endpoint)))


def _place(endpoint: str) -> str:
    """Its path, or its port."""
    if endpoint.startswith("ipc://"):
        return os.path.realpath(endpoint.removeprefix("ipc://"))
    return endpoint.rpartition(":")[2]


def try_binding(wanted: Config, running: Config) -> None:
    """Bind each new endpoint for a moment, as the next start will. What this daemon holds will be free by then."""
    held = set(map(_place, _bound_endpoints(running)))
    for endpoint in set(_bound_endpoints(wanted)) - set(_bound_endpoints(running)):
        is_ipc = endpoint.startswith("ipc://")
        if _place(endpoint) in held:
            if is_ipc:
                continue
            endpoint = f"{endpoint.rpartition(':')[0]}:*"
        # A socket of this kind that is never written to gives nothing away, and takes nothing in.
        with zmq.Context() as context, context.socket(zmq.PUSH) as trial:
            try:
                bind(trial, endpoint, OWNER_AND_GROUP)
            except EdgeidxError as error:
                raise ConfigError(str(error)) from None
        if is_ipc:
            with suppress(OSError):
                os.unlink(endpoint.removeprefix("ipc://"))
