"""Finds a robot's sensors, subscribes to them, and hands on the frame sets that they make."""

import logging
import posixpath
import time
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any

import message_filters
from cv_bridge import CvBridge
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from tf2_ros import TransformListener

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.health import Health, causes
from ego3d_ros.core.settings.inputs import MAX_CAMERAS, InputSettings
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.ros.graph import message_class, sensor_topics
from ego3d_ros.ros.process import every
from ego3d_ros.ros.rclpy_workarounds import qos_overriding_options
from ego3d_ros.ros.subscribers.tf_poses import TfPoses
from ego3d_ros.sensors.assembler import Assembler
from ego3d_ros.sensors.class_names import with_class_names
from ego3d_ros.sensors.discovery.evidence import Evidence
from ego3d_ros.sensors.discovery.topic_names import stream_of
from ego3d_ros.sensors.messages import stamp_ns
from ego3d_ros.sensors.rig import CAMERA_INFO, DETECTIONS, Rig, candidates, find_rig

_log = logging.getLogger(__name__)

_DISCOVERY_PERIOD_S = 0.5
_POLL_PERIOD_S = 0.05
_QUEUE_DEPTH = 5
_TRANSPORT_PATIENCE_S = 2.0
_SETTLING_S = 5.0


class SensorInput:
    """Runs on the executor's thread, where it never waits, and decodes only first messages.

    Whatever may be a sensor is subscribed to until it has been seen, and then only if it is one.

    Attributes:
        poses: What TF has said since the input was opened.
        assembler: The present rig's, once there is one.
        rig_error: Why no sensors can be chosen from the topics on offer.
        rig: The sensors, once there are any.
    """

    def __init__(
        self,
        node: Node,
        settings: InputSettings,
        reliability: str,
        on_frame_set: Callable[[FrameSet], None],
        assembler_type: type[Assembler] = Assembler,
    ) -> None:
        self.poses = TfPoses()
        self.assembler: Assembler | None = None
        self.rig_error: InputError | None = None
        self.rig: Rig | None = None
        self._node = node
        self._settings = settings
        self._reliability = reliability
        self._on_frame_set = on_frame_set
        self._clock = _DeadlineClock(node)
        self._bridge = CvBridge()
        self._offered: dict[str, str] = {}
        self._offered_s: dict[str, float] = {}
        self._evidence = Evidence(self.poses)
        self._announced = ''
        self._first_chosen_s = 0.0
        self._released_ns = 0
        self._assembler_type = assembler_type
        self._subscribers: dict[str, tuple[message_filters.Subscriber, QoSProfile]] = {}
        self._infos: dict[str, object] = {}
        self._newest: dict[str, tuple[Any, int]] = {}
        self._listener = TransformListener(self.poses, node)
        self._timers = (
            every(node, _DISCOVERY_PERIOD_S, self._discover),
            every(node, _POLL_PERIOD_S, self._poll),
        )

    def close(self) -> None:
        """Stop listening."""
        for timer in self._timers:
            self._node.destroy_timer(timer)
        for topic in list(self._subscribers):
            self._unsubscribe(topic)
        self._listener.unregister()

    def health(self) -> Iterator[Health]:
        """Yield the input's counters, and one entry for each kind of problem that it has."""
        if self.rig_error:
            yield Health('rig', 'warn', str(self.rig_error))
        if self.assembler is None or self.rig is None:
            return
        received, dropped = self.assembler.received, self.assembler.dropped
        counts = {t: f'{received[t]} received, {dropped[t]} dropped' for t in self.rig.topics}
        problems = (*self.assembler.problems(self._clock.now_ns()), *self.poses.problems())
        yield Health('input', 'ok', _summary(self.rig), counts)
        yield from (Health(code, 'warn', text) for code, text in causes(problems).items())

    def _discover(self) -> None:
        # A topic is never forgotten, so that a camera that dies is missing, not gone.
        namespace = self._node.get_namespace()
        listed = [posixpath.join(namespace, each) for each in self._settings.detection_topics]
        self._offered |= sensor_topics(self._node, listed)
        self._choose()
        wanted = dict(self._unseen()) | (self.rig.topics if self.rig else {})
        for topic in self._subscribers.keys() - wanted.keys():
            self._unsubscribe(topic)
        for topic, kind in wanted.items():
            if self._offered.get(topic) == kind:
                self._subscribe(topic, kind)
        if self.rig and self._newest and self._announced != _summary(self.rig):
            self._announced = _summary(self.rig)
            _log.info('Using %s', self._announced)

    def _unseen(self) -> Iterator[tuple[str, str]]:
        """Yield what has yet to be looked at. Drivers compress only for a subscriber, at a cost."""
        now_s, evidence = time.monotonic(), self._evidence
        readable = {stream_of(t): t for t, seen in evidence.images.items() if not seen.fault}
        offered = candidates(self._offered.items(), self._settings, self._node.get_namespace())
        for topic, kind in offered.items():
            stream = stream_of(topic)
            waited_s = now_s - self._offered_s.setdefault(topic, now_s)
            is_spare = stream != topic and stream in offered and waited_s < _TRANSPORT_PATIENCE_S
            if evidence.wants(topic) and readable.get(stream, topic) == topic and not is_spare:
                yield topic, kind

    def _choose(self) -> bool:
        """Work the rig out afresh, and return whether it has changed."""
        namespace = self._node.get_namespace()
        try:
            rig = find_rig(self._offered.items(), self._settings, namespace, self._evidence)
        except InputError as error:
            # A robot carries on when another appears, but a first guess is given up.
            if not self.rig_error and time.monotonic() - self._first_chosen_s < _SETTLING_S:
                self.rig = self.assembler = None
            self.rig_error = error
            return False
        if self.rig is None:
            self._first_chosen_s = time.monotonic()
        self.rig_error, is_new, self.rig = None, rig != self.rig, rig
        if is_new:
            self._assemble(rig)
        return is_new

    def _assemble(self, rig: Rig) -> None:
        self.assembler = self._assembler_type(
            rig,
            self._settings,
            self.poses,
            clock=lambda: int(self._node.get_clock().now().nanoseconds),
            unpack=lambda image: self._bridge.imgmsg_to_cv2(image, 'passthrough'),
        )
        now_ns = self._clock.now_ns()
        for topic in self._infos.keys() & rig.topics.keys():  # It may not be sent again.
            self.assembler.add(topic, self._infos[topic], now_ns)
        # The messages that showed what the sensors are make the first frame set.
        for topic, (message, at_ns) in self._newest.items():
            is_fresh = now_ns - at_ns < to_ns(self._settings.sensor_timeout_s)
            is_unused = not 0 < stamp_ns(message.header.stamp) <= self._released_ns
            if topic in rig.topics and is_fresh and is_unused:
                self.assembler.add(topic, message, now_ns)

    def _subscribe(self, topic: str, kind: str) -> None:
        """Subscribe once there is a publisher, and again if another needs another QoS."""
        offers = [each.qos_profile for each in self._node.get_publishers_info_by_topic(topic)]
        if not offers:
            return
        qos = matching_qos(offers, self._reliability, latch=kind == CAMERA_INFO)
        if kind == DETECTIONS:  # A batched detector answers for all cameras at once.
            qos.depth *= MAX_CAMERAS
        if topic in self._subscribers and self._subscribers[topic][1] == qos:
            return
        self._unsubscribe(topic)
        subscriber = message_filters.Subscriber(
            self._node,
            message_class(kind),
            topic,
            qos_profile=copy(qos),
            qos_overriding_options=qos_overriding_options(self._node, topic),
        )
        subscriber.registerCallback(self._receive, topic, kind)
        self._subscribers[topic] = subscriber, qos

    def _unsubscribe(self, topic: str) -> None:
        self._newest.pop(topic, None)
        if topic in self._subscribers:
            self._node.destroy_subscription(self._subscribers.pop(topic)[0].sub)

    def _receive(self, message: Any, topic: str, kind: str) -> None:
        now_ns, is_added = self._clock.now_ns(), False
        if kind == CAMERA_INFO:
            self._infos[topic] = message
        else:
            self._newest[topic] = message, now_ns
        if kind != DETECTIONS and self._evidence.wants(topic):
            self._evidence.add(topic, message)
            is_added = self._choose()
        if self.assembler and self.rig and topic in self.rig.topics and not is_added:
            self.assembler.add(topic, message, now_ns)
        if kind != CAMERA_INFO:
            self._poll()

    def _poll(self) -> None:
        for frame_set in self.assembler.poll(self._clock.now_ns()) if self.assembler else ():
            self._released_ns = frame_set.stamp_ns
            self._on_frame_set(frame_set)


class _DeadlineClock:
    """Never goes back. It follows simulated time if there is any, so a paused bag is no fault."""

    def __init__(self, node: Node) -> None:
        self._ros_clock = node.get_clock()
        self._now_ns = 0
        self._last_ns = 0, time.monotonic_ns()

    def now_ns(self) -> int:
        simulated = self._ros_clock.ros_time_is_active
        simulated_ns = self._ros_clock.now().nanoseconds if simulated else 0
        steady_ns = time.monotonic_ns()
        last_simulated_ns, last_steady_ns = self._last_ns
        self._last_ns = simulated_ns, steady_ns
        if simulated_ns and last_simulated_ns:
            self._now_ns += max(0, simulated_ns - last_simulated_ns)
        else:
            self._now_ns += steady_ns - last_steady_ns
        return self._now_ns


def checked_inputs(settings: InputSettings) -> InputSettings:
    """Return settings for a `SensorInput`, or raise `InputError` if what they need is not here."""
    if settings.detection_topics:
        try:
            message_class(DETECTIONS)
        except ImportError:
            raise InputError(
                "parameter 'detection_topics' needs vision_msgs: "
                'apt install ros-$ROS_DISTRO-vision-msgs'
            ) from None
    return with_class_names(settings)


def matching_qos(offers: list[QoSProfile], reliability: str, *, latch: bool) -> QoSProfile:
    """Ask for the most that every publisher gives: best effort alone loses large images."""
    reliable = reliability == 'reliable' or (
        reliability == 'auto' and all(o.reliability == ReliabilityPolicy.RELIABLE for o in offers)
    )
    latched = latch and all(o.durability == DurabilityPolicy.TRANSIENT_LOCAL for o in offers)
    return QoSProfile(
        depth=_QUEUE_DEPTH,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


def _summary(rig: Rig) -> str:
    kinds = {
        'cameras': rig.cameras,
        'depth cameras': rig.depths,
        'LiDARs': rig.lidars,
        'boxes from': rig.detectors,
    }
    return '; '.join(
        f'{kind} {", ".join(sensor.name for sensor in sensors)}'
        for kind, sensors in kinds.items()
        if sensors
    )
