"""A memory's site map on `ego3d/site_map` and `ego3d/site_markers`, and `ego3d/changes`."""

import threading
import time
from contextlib import suppress

from rclpy.duration import Duration
from rclpy.node import Node
from visualization_msgs.msg import MarkerArray

import ego3d_ros.msg as msg
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import StoreError
from ego3d_ros.core.worker import BackgroundWorker
from ego3d_ros.memory.maintenance import MaintainedStore
from ego3d_ros.memory.site.entries import ObjectEntry
from ego3d_ros.memory.site.monitor import SiteMonitor, SiteOverview
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.basic import time_to_msg
from ego3d_ros.ros.conversions.markers import site_markers_of
from ego3d_ros.ros.conversions.places import place_to_msg
from ego3d_ros.ros.conversions.site import change_to_msg, site_object_to_msg
from ego3d_ros.ros.process import every, now_ns

_POLL_S = 0.5
_RETRY_S = 2.0
_LEAST_REST_S = 1.0
_MOST_REST_S = 30.0
_REST_A_CPU_S = 20
"""However large the site, this takes about a twentieth of a core at most."""
_DELIVERY_S = 1


class SiteTopics:
    """Has a thread and a connection of its own. What is latched does not outlast an erasure."""

    def __init__(self, node: Node, memory: MaintainedStore, agent: str) -> None:
        """Make it before anything is written: only what is stored from now on can be news."""
        self._node = node
        self._memory = memory
        self._agent = agent
        self._maps = node.create_publisher(msg.SiteMap, names.SITE_MAP_TOPIC, names.MAP_QOS)
        self._markers = node.create_publisher(MarkerArray, names.SITE_MARKERS_TOPIC, names.MAP_QOS)
        self._changes = node.create_publisher(msg.Change, names.CHANGES_TOPIC, names.ALERTS_QOS)
        self._has_latched_changes = False
        self._must_unlatch = threading.Event()
        self._reader: MemoryReader | None = None
        self._monitor: SiteMonitor | None = None
        self._shown: SiteOverview | None = None
        self._converted: dict[ObjectEntry, msg.SiteObject] = {}
        self._rest, self._running = Deadline(0), Deadline()
        with suppress(StoreError):  # The node reports it, and each step tries again.
            self._open()
        every(node, _POLL_S, self._unlatch)
        self._worker = BackgroundWorker('site topics', self._step, _RETRY_S)
        self._worker.start()

    @property
    def problem(self) -> str:
        """Why the topics are not up to date, or empty."""
        return self._worker.problem

    def close(self) -> None:
        """Stop, and release the file."""
        self._running.cancel()
        self._worker.stop(wait_s=None)
        if self._reader:
            self._reader.close()

    def _open(self) -> SiteMonitor:
        if self._monitor is None:
            self._reader = self._reader or MemoryReader(self._memory.store.location)
            self._monitor = SiteMonitor(self._reader, self._agent)
        return self._monitor

    def _step(self) -> float:
        monitor = self._open()
        if monitor.has_forgotten():
            self._rest.cancel()
            if self._has_latched_changes:
                self._must_unlatch.set()
        if self._rest.expired and not self._must_unlatch.is_set():
            began_s = time.thread_time()
            try:
                self._announce(monitor)
            finally:  # Even if nothing can be read, what was erased is taken back.
                self._show(monitor.overview)
            rest_s = _REST_A_CPU_S * (time.thread_time() - began_s)
            self._rest = Deadline(min(max(rest_s, _LEAST_REST_S), _MOST_REST_S))
        return _POLL_S

    def _announce(self, monitor: SiteMonitor) -> None:
        for count, change in enumerate(monitor.update(self._running), 1):
            self._running.check()
            self._has_latched_changes = True
            self._changes.publish(change_to_msg(*monitor.announcement(change)))
            if count % (names.ALERTS_QOS.depth // 2) == 0:  # Or a burst would overrun the queue.
                self._changes.wait_for_all_acked(Duration(seconds=_DELIVERY_S))

    def _show(self, overview: SiteOverview) -> None:
        if overview == self._shown:
            return
        known = self._converted
        self._converted = {e: known.get(e) or site_object_to_msg(e) for e in overview.objects}
        self._maps.publish(
            msg.SiteMap(
                stamp=time_to_msg(now_ns(self._node)),
                is_whole=overview.is_whole,
                objects=list(self._converted.values()),
                places=[place_to_msg(each) for each in overview.places],
            )
        )
        self._markers.publish(site_markers_of(overview))
        self._shown = overview

    def _unlatch(self) -> None:
        """Only a new publisher drops what is latched, and only the executor's thread may do it."""
        if self._must_unlatch.is_set():
            self._node.destroy_publisher(self._changes)
            self._changes = self._node.create_publisher(
                msg.Change, names.CHANGES_TOPIC, names.ALERTS_QOS
            )
            self._has_latched_changes = False
            self._must_unlatch.clear()
            self._worker.wake()
