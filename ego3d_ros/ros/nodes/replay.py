"""The `replay` node: plays a recording into the other nodes, at a pace that they can follow."""

import itertools
import logging
import math
import os
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

from ament_index_python import get_package_share_directory
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock

import ego3d_ros.msg as msg
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import Ego3dError, InputError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.health import Health
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.core.settings.nodes import ReplaySettings
from ego3d_ros.core.stamps import to_ns, to_seconds
from ego3d_ros.datasets.bag import RawMessage
from ego3d_ros.datasets.bag_recording import BagRecording
from ego3d_ros.datasets.nuscenes import version_folders
from ego3d_ros.datasets.nuscenes_to_bag import convert_nuscenes
from ego3d_ros.datasets.source import open_bag
from ego3d_ros.doctor.middleware import PROFILE_VARIABLES
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.basic import time_from_msg, time_to_msg
from ego3d_ros.ros.graph import is_served, message_class
from ego3d_ros.ros.logs import Throttle
from ego3d_ros.ros.parameters import declare
from ego3d_ros.ros.process import every, run_node
from ego3d_ros.ros.publishers.diagnostics import Diagnostics
from ego3d_ros.sensors.class_names import with_class_names
from ego3d_ros.sensors.rig import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, POINT_CLOUD, TRANSFORMS, Rig

_log = logging.getLogger(__name__)

_CLOCK_STEP_S = 0.02
_IDLE_PERIOD_S = 0.2
# Topics do not keep order with each other, so a jump of the clock gets a head start.
_JUMP_SETTLE_S = 1.0
_HOLD_S = 2.0
_RANGE_SENSORS_WAIT_S = 10.0
_LONGEST_GAP_S = 600.0  # As when the recorder's clock was set.
_QUEUE_DEPTH = 100
# Not all of sensor_msgs: a Joy or a JointState can drive a robot.
_SENSED = (IMAGE, COMPRESSED_IMAGE, CAMERA_INFO, POINT_CLOUD)


class ReplayNode(Node):
    """Publishes a bag's inputs under its own namespace, and `/clock`, which stays at the end."""

    def __init__(self) -> None:
        super().__init__('replay')
        self._settings = declare(self, ReplaySettings)
        self._inputs = declare(self, InputSettings)
        self._memory = declare(self, MemorySettings)
        self._scratch = tempfile.TemporaryDirectory(prefix='ego3d-replay-')
        self._recording = self._open()
        self._state = Health('state', 'ok', 'waiting')
        self._now_ns = self._recording.bag.start_ns
        self._throttle = Throttle()
        self._clock_lock = threading.Lock()
        self._mapped_ns: int | None = None
        self._mapped = threading.Condition()
        self._clock_out = self.create_publisher(Clock, '/clock', 1)
        self._outputs = dict(self._advertise())
        self.create_subscription(msg.CognitiveMap, names.MAP_TOPIC, self._on_map, names.MAP_QOS)
        every(self, _IDLE_PERIOD_S, self._publish_clock)
        Diagnostics(self, lambda: [self._state])
        threading.Thread(target=self._run, daemon=True).start()

    def _open(self) -> BagRecording:
        if not self._settings.source:
            raise InputError("parameter 'source' is not set")
        source = Path(self._settings.source).expanduser()
        if version_folders(source):
            _log.info('Converting %s', self._settings.scene or source)
            root, source = source, Path(self._scratch.name, 'bag')
            convert_nuscenes(root, source, scene=self._settings.scene or None)
        # As perception will see it, or lockstep would hold back a sweep that it waits for.
        recording = BagRecording(open_bag(source), with_class_names(self._inputs))
        # A detector that was not recorded may be running on what is played.
        recorded = (each for each in recording.rig.detectors if each.topic in recording.bag.topics)
        recording.rig = replace(recording.rig, detectors=tuple(recorded))
        return recording

    def _advertise(self) -> Iterator[tuple[str, Publisher]]:
        bag = self._recording.bag
        for topic, kind in bag.topics.items():
            if not (name := self._played_as(topic, kind)):
                continue
            qos = QoSProfile(depth=_QUEUE_DEPTH)
            if topic in bag.latched or name == '/tf_static':
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            try:
                yield topic, self.create_publisher(message_class(kind), name, qos)
            except ImportError:
                _log.warning('Not playing %s: its type %s is not installed', topic, kind)
            except InvalidTopicNameException:  # ROS 1 allows more.
                if topic in self._recording.rig.topics:
                    raise InputError(f'cannot play {topic}: ROS 2 allows no such name') from None

    def _played_as(self, topic: str, kind: str) -> str:
        """Return the name to publish a topic under, or nothing if it is not to be played."""
        if kind == TRANSFORMS:
            # tf2 listens on the absolute names, so these follow the same remapping as it does.
            name = '/tf_static' if topic.endswith('tf_static') else '/tf'
            return name if topic in self._recording.tf_topics else ''
        name = topic.removeprefix(f'{self.get_namespace()}/').lstrip('/')
        if any(each.topic == topic for each in self._recording.rig.detectors):
            return name
        return name if _is_input({name, topic.lstrip('/')}, kind, self._memory) else ''

    def _run(self) -> None:
        try:
            self._wait_until_ready()
            self._enter('playing', f'Playing {self._settings.scene or self._settings.source}')
            self._play()
            while self._settings.loop:
                self._play()
            self._enter('finished', 'The replay has finished; questions are still answered')
        except Ego3dError as error:
            self._state = Health('state', 'error', f'the replay stopped: {error}')

    def _enter(self, state: str, announcement: str) -> None:
        self._state = Health('state', 'ok', state)
        _log.info('%s', announcement)

    def _wait_until_ready(self) -> None:
        while awaited := next(self._awaited(), ''):
            if self._throttle.due(awaited):
                _log.info('Waiting for %s', awaited)
            time.sleep(_IDLE_PERIOD_S)
        # Perception may have been told to do without depth or LiDAR, and this node not.
        patience = Deadline(_RANGE_SENSORS_WAIT_S)
        while not (self._are_heard(self._recording.rig.topics) or patience.expired):
            time.sleep(_IDLE_PERIOD_S)

    def _are_heard(self, topics: Iterable[str]) -> bool:
        return all(self._outputs[t].get_subscription_count() for t in topics if t in self._outputs)

    def _awaited(self) -> Iterator[str]:
        cameras = Rig(cameras=self._recording.rig.cameras)
        if not self._are_heard((*cameras.topics, *self._recording.tf_topics)):
            yield 'perception to subscribe to the sensors'
        for name in filter(None, self._settings.wait_for_services):
            if not is_served(self, self.resolve_service_name(name)):
                yield f'the service {name}'

    def _play(self) -> None:
        """Play the recording once, reading ahead to know where each frame set is complete."""
        bag = self._recording.bag
        self._now_ns, self._mapped_ns = bag.start_ns, None
        self._publish_clock()
        for raw_once in self._recording.sent_once():
            self._publish(raw_once)
        time.sleep(_JUMP_SETTLE_S)
        sets = itertools.islice(self._recording.timed_frame_sets(), self._settings.frames or None)
        messages = bag.messages(self._outputs)
        raw = next(messages, None)
        self._anchor()
        for complete_ns, together in itertools.groupby(sets, itemgetter(0)):
            *_, (_, frame_set) = together  # Perception takes the newest of those.
            while raw and raw.time_ns <= complete_ns:
                self._advance_to(raw.time_ns)
                self._publish(raw)
                raw = next(messages, None)
            last_wait_ns = to_ns(self._inputs.set_deadline_s + self._inputs.tf_wait_s + 0.2)
            self._finish_set(frame_set, raw.time_ns if raw else complete_ns + last_wait_ns)

    def _publish(self, raw: RawMessage) -> None:
        if raw.data and raw.topic in self._outputs:
            self._outputs[raw.topic].publish(raw.data)
        elif self._throttle.due(raw.topic):
            _log.warning('Not playing a message of %s: it is no valid %s', raw.topic, raw.type)

    def _finish_set(self, frame_set: FrameSet, next_ns: int) -> None:
        """Let time run on to the next message, since an incomplete set needs its deadline."""
        if not self._settings.lockstep:
            self._advance_to(next_ns)
            return
        # Hold the clock first, or on a busy machine the deadline would overtake the messages.
        mapped = self._wait_for_map(frame_set, 0.0 if frame_set.missing else _HOLD_S)
        self._advance_to(next_ns)
        if not (mapped or self._wait_for_map(frame_set, self._settings.lockstep_timeout_s)):
            _log.warning('No map came for the frame set at %.3f s', to_seconds(frame_set.stamp_ns))
        self._mapped_ns = None

    def _anchor(self) -> None:
        """Tie the recording's time to the steady clock, from now on."""
        self._origin_s = time.monotonic() - self._played_s(self._now_ns)

    def _played_s(self, time_ns: int) -> float:
        return to_seconds(time_ns - self._recording.bag.start_ns) / self._settings.rate

    def _advance_to(self, time_ns: int) -> None:
        if (gap_s := to_seconds(time_ns - self._now_ns)) > _LONGEST_GAP_S:
            _log.info('Skipping %.0f s in which nothing was recorded', gap_s)
            self._now_ns = time_ns - 1
            self._anchor()
        step_ns = math.ceil(to_ns(_CLOCK_STEP_S) * self._settings.rate)
        while self._now_ns < time_ns:
            next_ns = min(time_ns, self._now_ns + step_ns)
            early_s = self._origin_s + self._played_s(next_ns) - time.monotonic()
            time.sleep(max(0.0, early_s))
            self._now_ns = next_ns
            self._publish_clock()
            if early_s < -_IDLE_PERIOD_S:  # Rushing to catch up would run deadlines out.
                self._anchor()

    def _publish_clock(self) -> None:
        with self._clock_lock:  # Two threads publish it, and it must not seem to step back.
            self._clock_out.publish(Clock(clock=time_to_msg(self._now_ns)))

    def _on_map(self, message: msg.CognitiveMap) -> None:
        with self._mapped:
            self._mapped_ns = time_from_msg(message.observed)
            self._mapped.notify()

    def _wait_for_map(self, frame_set: FrameSet, timeout_s: float) -> bool:
        tolerance_ns = to_ns(self._inputs.sync_tolerance_s)  # The live set may lack an image.

        def arrived() -> bool:
            mapped_ns = self._mapped_ns
            return mapped_ns is not None and abs(mapped_ns - frame_set.stamp_ns) <= tolerance_ns

        with self._mapped:
            mapped = self._mapped.wait_for(arrived, timeout_s)
        self._anchor()
        return mapped


def _is_input(spellings: set[str], kind: str, memory: MemorySettings) -> bool:
    """Whether our nodes can use a topic. Any other might be a command, which a robot would obey."""
    remembered = {
        'sensor_msgs/msg/BatteryState': (memory.battery_topic,),
        'std_msgs/msg/String': memory.speech_topics,
        'action_msgs/msg/GoalStatusArray': [f'{a}/_action/status' for a in memory.action_names],
    }
    if kind in remembered:
        return any(name.lstrip('/') in spellings for name in remembered[kind])
    is_own_picture = any('/ego3d/' in f'/{each}' for each in spellings)
    return kind in _SENSED and not is_own_picture


def main() -> None:
    """Run the node."""
    profile = Path(get_package_share_directory('ego3d_ros'), 'config', 'fastdds_large_images.xml')
    # A profile of the user's may be what confines the traffic, so it is never displaced.
    if not any(map(os.environ.get, PROFILE_VARIABLES)):
        os.environ[PROFILE_VARIABLES[0]] = str(profile)
    run_node(ReplayNode)
