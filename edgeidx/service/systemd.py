"""Tells systemd that the daemon is ready, and that its loop still turns."""

import contextlib
import os
import socket
import time


class Notifier:
    """Does nothing when systemd is not listening."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6 / 4
        self._due = 0.0
        self._said = ""

    def send(self, message: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, contextlib.suppress(OSError):
                sender.settimeout(1.0)
                sender.sendto(message.encode(errors="replace"), self._address)

    def say(self, state: str) -> None:
        """For `systemctl status`."""
        if state != self._said:
            self._said = state
            self.send(f"STATUS={' '.join(state.split())}")

    def feed_watchdog(self) -> None:
        if self._interval and time.monotonic() >= self._due:
            self._due = time.monotonic() + self._interval
            self.send("WATCHDOG=1")
