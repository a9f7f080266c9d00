"""Subscribes to what a robot says about itself: its battery, its actions and its speech."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial

from action_msgs.msg import GoalStatus, GoalStatusArray
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_action_status_default
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import BatteryState
from std_msgs.msg import String

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.health import Health
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.recording.background_recorder import Job
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.ros.conversions.basic import time_from_msg
from ego3d_ros.ros.process import agent_name, every

# A best-effort subscription matches a publisher of either kind.
_ANY_PUBLISHER = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
_BATTERY_SILENCE_NS = 120 * NS_PER_S
_CHARGE_EVERY_NS = NS_PER_S
_CHECK_S = 2.0
_RUNNING = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)
_OUTCOMES = {
    GoalStatus.STATUS_SUCCEEDED: 'succeeded',
    GoalStatus.STATUS_CANCELED: 'canceled',
    GoalStatus.STATUS_ABORTED: 'aborted',
}


class ActivityInputs:
    """Hands each report to the recorder, stamped with the node's clock as it arrives."""

    def __init__(
        self,
        node: Node,
        settings: MemorySettings,
        clock: Callable[[], int],
        submit: Callable[[Job], None],
    ) -> None:
        self._node = node
        self._agent = agent_name(node)
        self._clock = clock
        self._submit = submit
        self._started_ns = clock()
        self._topics: list[str] = []
        self._charging_ns: int | None = None
        self._charge_ns: int | None = None
        self._goals: dict[str, dict[bytes, int]] = {}
        self._status_topics: dict[str, str] = {}
        if settings.battery_topic:
            self._subscribe(BatteryState, settings.battery_topic, self._on_battery, _ANY_PUBLISHER)
        for topic in filter(None, settings.speech_topics):
            self._subscribe(String, topic, partial(self._on_speech, topic), _ANY_PUBLISHER)
        for name in filter(None, settings.action_names):
            self._status_topics[name] = self._subscribe(
                GoalStatusArray,
                f'{name}/_action/status',
                partial(self._on_goals, name),
                qos_profile_action_status_default,
            )
        every(node, _CHECK_S, self._end_the_silent)

    def health(self) -> Iterator[Health]:
        """Name the topics that nothing publishes."""
        if silent := [topic for topic in self._topics if not self._node.count_publishers(topic)]:
            yield Health('activity', 'warn', f'Nothing publishes {", ".join(silent)}')
        elif self._topics:
            yield Health('activity', 'ok', f'Listening to {", ".join(self._topics)}')

    def _subscribe(self, kind: type, topic: str, callback: object, qos: QoSProfile) -> str:
        try:
            subscription = self._node.create_subscription(
                kind,
                topic,
                callback,
                copy(qos),  # rclpy writes an override into the profile that it is given.
                qos_overriding_options=QoSOverridingOptions.with_default_policies(),
            )
        except (InvalidTopicNameException, ValueError, RuntimeError):
            raise InputError(f"'{topic}' is not a valid topic name") from None
        self._topics.append(subscription.topic_name)
        return self._topics[-1]

    def _on_battery(self, message: BatteryState) -> None:
        now_ns, percentage = self._clock(), message.percentage
        # A fast driver must not crowd the maps out of the recorder's queue.
        if self._charge_ns is None or abs(now_ns - self._charge_ns) >= _CHARGE_EVERY_NS:
            self._charge_ns = now_ns
            self._submit(lambda recorder: recorder.battery(self._agent, now_ns, percentage))
        status = message.power_supply_status
        # Many drivers leave the status unknown, and only sign the current.
        unknown = status == BatteryState.POWER_SUPPLY_STATUS_UNKNOWN
        self._charging(
            status == BatteryState.POWER_SUPPLY_STATUS_CHARGING or (unknown and message.current > 0)
        )

    def _charging(self, charging: bool) -> None:
        now_ns = self._clock()
        if charging or self._charging_ns is not None:
            self._submit(lambda recorder: recorder.charging(self._agent, now_ns, charging))
        self._charging_ns = now_ns if charging else None

    def _on_speech(self, topic: str, message: String) -> None:
        now_ns = self._clock()
        self._submit(lambda recorder: recorder.speech(self._agent, topic, message.data, now_ns))

    def _on_goals(self, name: str, message: GoalStatusArray) -> None:
        before = self._goals.get(name, {})
        self._goals[name] = goals = {}
        for goal in message.status_list:
            key = bytes(goal.goal_info.goal_id.uuid)
            goals[key] = goal.status
            # The list also holds goals that ended before this node started.
            news = key in before or time_from_msg(goal.goal_info.stamp) >= self._started_ns
            if news and goal.status in _OUTCOMES and before.get(key) not in _OUTCOMES:
                self._action(name, _OUTCOMES[goal.status])
        if any(status in _RUNNING for status in goals.values()):
            self._action(name, 'executing')

    def _action(self, name: str, status: str) -> None:
        now_ns = self._clock()

        def record(recorder: Recorder) -> None:
            recorder.action(self._agent, name, status, now_ns)

        self._submit(record)

    def _end_the_silent(self) -> None:
        """A driver or a server that has died must not leave the robot busy for ever."""
        if self._charging_ns and self._clock() - self._charging_ns > _BATTERY_SILENCE_NS:
            self._charging(False)
        for name, topic in self._status_topics.items():
            running = any(status in _RUNNING for status in self._goals.get(name, {}).values())
            if running and not self._node.count_publishers(topic):
                del self._goals[name]
                self._action(name, 'aborted')
