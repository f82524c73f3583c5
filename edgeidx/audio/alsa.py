"""What lies behind one of ALSA's named devices, which PortAudio does not say.

No binding of libasound exposes its configuration tree or its open modes, so these few calls are made directly.
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_char_p, c_uint, c_void_p
from functools import cache
from typing import NamedTuple

from edgeidx.errors import AudioError

_CAPTURE = 1
_NONBLOCK = 0x1
_NO_AUTO_CHANNELS = 0x20000
# The key under which each sound server's plugin names the source to record from.
_SOURCE_KEYS = {"pulse": b"device", "pipewire": b"capture_node"}


class ServerRoute(NamedTuple):
    """How an ALSA device reaches a sound server. None is the default, of either."""

    address: str | None
    source: str | None


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL("libasound.so.2")
    library.snd_strerror.restype = c_char_p
    return library


def _child(node: c_void_p, key: bytes) -> c_void_p | None:
    child = c_void_p()
    return child if _library().snd_config_search(node, key, byref(child)) == 0 else None


def _text(node: c_void_p | None) -> str:
    """Empty for a node that is missing or holds anything else."""
    text = c_char_p()
    if node is not None:
        _library().snd_config_get_string(node, byref(text))
    return os.fsdecode(text.value or b"")


@contextmanager
def _last_plugin(name: str) -> Iterator[c_void_p | None]:
    """The definition at the end of the chain of plugins that records for this device."""
    library = _library()
    with ExitStack() as stack:
        root = c_void_p()
        if (code := library.snd_config_update_ref(byref(root))) < 0:
            raise AudioError(f"cannot read ALSA's configuration: {library.snd_strerror(code).decode()}")
        stack.callback(library.snd_config_unref, root)

        def defined(name: str) -> c_void_p | None:
            node = c_void_p()
            if library.snd_config_search_definition(root, b"pcm", os.fsencode(name), byref(node)) < 0:
                return None
            stack.callback(library.snd_config_delete, node)
            return node

        node = defined(name)
        while node is not None:
            if alias := _text(node):
                node = defined(alias)
            elif inner := _child(node, b"capture.pcm") or _child(node, b"slave.pcm"):
                node = inner
            elif slave := _text(_child(node, b"slave")):
                node = _child(root, os.fsencode(f"pcm_slave.{slave}.pcm"))
            else:
                break
        yield node


def server_route(name: str) -> ServerRoute | None:
    """None if this device, which must be one that opens, does not end at a sound server."""
    with _last_plugin(name) as node:
        if node is None or (plugin := _text(_child(node, b"type"))) not in _SOURCE_KEYS:
            return None
        # PipeWire is asked through its PulseAudio socket, which knows neither its own socket's name nor its numbers.
        address = _text(_child(node, b"server")) if plugin == "pulse" else ""
        source = _text(_child(node, _SOURCE_KEYS[plugin]))
        is_name = source and not source.lstrip("-").isdigit()
        return ServerRoute(address or None, source if is_name else None)


def unconverted_channels(name: str) -> int:
    """How many channels the device has when `plug` may not make any up."""
    library = _library()

    def checked(code: int) -> None:
        if code < 0:
            raise AudioError(f"cannot open {name!r}: {library.snd_strerror(code).decode()}")

    pcm = c_void_p()
    checked(library.snd_pcm_open(byref(pcm), os.fsencode(name), _CAPTURE, _NONBLOCK | _NO_AUTO_CHANNELS))
    try:
        choices = ctypes.create_string_buffer(library.snd_pcm_hw_params_sizeof())
        most = c_uint()
        checked(library.snd_pcm_hw_params_any(pcm, choices))
        checked(library.snd_pcm_hw_params_get_channels_max(choices, byref(most)))
        return most.value
    finally:
        library.snd_pcm_close(pcm)
