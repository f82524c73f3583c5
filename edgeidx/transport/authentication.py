"""Who may connect to a CURVE server."""

import logging
from collections import deque
from collections.abc import Collection

import zmq

from edgeidx.transport.keys import checked_key, read_keys

# A refused peer tries again and again, so the latest keys are remembered and each is logged once.
REMEMBERED_REFUSALS = 1000

log = logging.getLogger(__name__)


class CurveAuthenticator:
    """A context of its own, whose guarded sockets admit only the listed keys and their own.

    `setting` is where the list comes from, for the log. A message's `User-Id` is its sender's key.
    """

    def __init__(self, setting: str = "allowed_keys") -> None:
        self.context = zmq.Context()
        self._setting = setting
        self._admitted: set[bytes] = set()
        self._refused: deque[bytes] = deque(maxlen=REMEMBERED_REFUSALS)
        self._stop = lambda: None

    def guard(self, server: zmq.Socket, secret_key: str, allowed: Collection[str]) -> None:
        """Before binding: a CURVE server with nobody to ask admits everyone."""
        from zmq.auth.thread import ThreadAuthenticator

        public, secret = read_keys(secret_key)
        server.curve_secretkey = secret
        server.curve_server = True
        admitted = {public, *map(checked_key, allowed)}
        if not self._admitted:
            thread = ThreadAuthenticator(self.context)
            thread.start()
            thread.configure_curve_callback(credentials_provider=self)
            self._stop = thread.stop
        self._admitted = admitted

    def callback(self, _domain: str, key: bytes) -> bool:
        """pyzmq calls this, on its own thread, for each handshake."""
        if key in self._admitted:
            return True
        if key not in self._refused:
            self._refused.append(key)
            log.warning("refused the key %s, which is not in %s", key.decode(), self._setting)
        return False

    def close(self) -> None:
        self._stop()
        self.context.destroy()
