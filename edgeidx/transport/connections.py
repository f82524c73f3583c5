"""The connections behind one ZeroMQ socket, which ZeroMQ itself gives no way to look at or to drop."""

import fcntl
import os
import select
import socket
import struct
import termios
import threading
from collections.abc import Callable
from contextlib import suppress

import zmq

# A peer that is this far ahead of its reader is flooding. An ipc socket holds little more.
LARGEST_BACKLOG = 40 * 1024

_OPENED = (zmq.EVENT_ACCEPTED, zmq.EVENT_CONNECTED)


def _backlog(connection: int) -> int:
    try:
        return int(struct.unpack("i", fcntl.ioctl(connection, termios.FIONREAD, bytes(4)))[0])
    except OSError:  # it has just closed
        return 0


class ConnectionMonitor:
    """Follows a socket's connections, each known by its file descriptor, and drops those that flood it.

    That takes a thread: for as long as a peer keeps ahead of it, an XPUB socket stores subscriptions without
    returning to its caller. The callbacks run on that thread. `on_event` gets ZeroMQ's monitor events and their
    values, and `on_flood` a connection. Make it before binding or connecting, and close it before the socket.
    """

    def __init__(
        self, watched: zmq.Socket, on_event: Callable[[int, int], None], on_flood: Callable[[int], None]
    ) -> None:
        self._watched = watched
        self._on_event = on_event
        self._on_flood = on_flood
        self._open: set[int] = set()
        self._readable = select.epoll()  # wakes the thread when bytes arrive, and not while they merely wait
        watched.rcvbuf = 4 * LARGEST_BACKLOG  # or the kernel might never hold enough to tell
        address = f"inproc://monitor-{id(self)}"
        watched.monitor(address, zmq.EVENT_ALL)
        self._events: zmq.Socket[bytes] = watched.context.socket(zmq.PAIR)
        self._events.rcvhwm = 0  # a full queue would stop ZeroMQ's own thread
        self._events.connect(address)
        self._thread = threading.Thread(target=self._watch, name="connections", daemon=True)
        self._thread.start()

    def drop(self, connection: int) -> bool:
        """ZeroMQ sees the peer hang up, and frees all that it held. False if it had already gone."""
        try:
            self._open.remove(connection)
            with socket.socket(fileno=os.dup(connection)) as duplicate:
                duplicate.shutdown(socket.SHUT_RDWR)
                with suppress(OSError):  # ZeroMQ would still read, and store, what has already arrived
                    while duplicate.recv(LARGEST_BACKLOG, socket.MSG_DONTWAIT):
                        pass
        except (KeyError, OSError):
            return False
        return True

    def _take_events(self) -> bool:
        """False once the socket is no longer monitored."""
        while self._events.poll(0):
            event, value = struct.unpack("=HI", self._events.recv_multipart()[0])
            if event == zmq.EVENT_MONITOR_STOPPED:
                return False
            if event in _OPENED:
                self._open.add(value)
                with suppress(OSError):  # it has closed again, which also takes it off the list
                    self._readable.register(value, select.EPOLLIN | select.EPOLLET)
            elif event == zmq.EVENT_DISCONNECTED:
                self._open.discard(value)
            self._on_event(event, value)
        return True

    def _watch(self) -> None:
        while self._take_events():
            for connection, _ in self._readable.poll(0):
                if connection in self._open and _backlog(connection) > LARGEST_BACKLOG:
                    self._on_flood(connection)
            zmq.zmq_poll([(self._events, zmq.POLLIN), (self._readable.fileno(), zmq.POLLIN)])

    def close(self) -> None:
        if not self._watched.closed:  # closing it stops the monitor too
            self._watched.disable_monitor()
        self._thread.join()
        self._events.close(0)
        self._readable.close()
