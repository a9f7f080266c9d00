"""Stops a statement when its deadline passes or is cancelled."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.memory.store.postgres.schema import Connection

_LOOK_S = 0.02
_GRACE_S = 2.0
_IDLE_LOOKS = 100


class Canceller:
    """Its thread runs only while statements with a deadline keep coming."""

    def __init__(self) -> None:
        self._lock = threading.Condition()
        self._watched: tuple[Connection, Deadline] | None = None
        self._is_running = False

    @contextmanager
    def watching(self, connection: Connection, deadline: Deadline) -> Iterator[None]:
        """Leaving waits for a cancellation that is under way, lest it hit the next statement."""
        with self._lock:
            self._watched = connection, deadline
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._watch, name='deadline', daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                self._watched = None

    def _watch(self) -> None:
        idle = 0
        with self._lock:
            while idle < _IDLE_LOOKS:
                self._lock.wait(_LOOK_S)
                idle = 0 if self._watched else idle + 1
                if (watched := self._watched) and watched[1].expired:
                    grace = Deadline(_GRACE_S)
                    while self._watched is watched and not grace.expired:
                        with suppress(psycopg.Error):
                            watched[0].cancel_safe(timeout=_GRACE_S)
                        self._lock.wait(_LOOK_S)
                    if self._watched is watched:
                        _hang_up(watched[0])
            self._is_running = False


def _hang_up(connection: Connection) -> None:
    """Wake the thread that waits for a server which has frozen."""
    with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(connection.fileno())) as end:
        end.shutdown(socket.SHUT_RDWR)
