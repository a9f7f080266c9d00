"""Serves the console and the MCP server. Nothing is read or drawn until one of them asks."""

import threading
from array import array
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from rclpy.node import Node

import ego3d_ros.srv as srv
from ego3d_ros.backend.memory_browser import MemoryBrowser
from ego3d_ros.backend.rpc import respond
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.memory.maintenance import MaintainedStore
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.basic import error_to_msg
from ego3d_ros.ros.process import every, now_ns
from ego3d_ros.ros.services import Workers, serve

_TIMEOUT_S = 60.0
_IDLE_S = 60.0


def serve_methods(
    node: Node, name: str, lend: Callable[[], AbstractContextManager[object]]
) -> None:
    """Offer the public methods of an object, on one thread that questions never wait for."""

    def call(request: srv.Call.Request, _: Deadline) -> srv.Call.Response:
        with lend() as target:
            return srv.Call.Response(payload=array('B', respond(target, bytes(request.payload))))

    serve(
        node,
        srv.Call,
        name,
        call,
        lambda error: srv.Call.Response(error=error_to_msg(error)),
        workers=Workers(1, 64),
        timeout_s=lambda _: _TIMEOUT_S,
    )


class BrowseServer:
    """Serves a `MemoryBrowser`, and lets go of it and its copy of the site map when it is idle."""

    def __init__(self, node: Node, memory: MaintainedStore, settings: HistorySettings) -> None:
        self._node = node
        self._memory = memory
        self._settings = settings
        self._lock = threading.Lock()
        self._open: tuple[MemoryReader, MemoryBrowser] | None = None
        self._in_use = Deadline(0)
        self._is_closed = False
        serve_methods(node, names.BROWSE, self._lend)
        every(node, _IDLE_S, self._release_if_idle)

    def close(self) -> None:
        """Release the file."""
        self._is_closed = True
        with self._lock:
            self._release()

    @contextmanager
    def _lend(self) -> Iterator[MemoryBrowser]:
        with self._lock:
            if self._is_closed:
                raise UnavailableError('the node is stopping')
            if self._open is None:
                reader = MemoryReader(self._memory.store.location)
                browser = MemoryBrowser(reader, self._settings, lambda: now_ns(self._node) or 0)
                self._open = reader, browser
            self._in_use = Deadline(_IDLE_S)
            yield self._open[1]

    def _release_if_idle(self) -> None:
        if self._in_use.expired and self._lock.acquire(blocking=False):
            self._release()
            self._lock.release()

    def _release(self) -> None:
        if self._open:
            self._open[0].close()
        self._open = None
