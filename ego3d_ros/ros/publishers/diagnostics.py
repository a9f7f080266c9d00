"""Tells `/diagnostics` and the log how a node is doing."""

import logging
import re
from collections.abc import Callable, Iterable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ego3d_ros.core.health import Health
from ego3d_ros.ros.logs import Throttle
from ego3d_ros.ros.process import agent_name, every

_log = logging.getLogger(__name__)

_PERIOD_S = 1.0
_LEVELS = {
    'ok': DiagnosticStatus.OK,
    'warn': DiagnosticStatus.WARN,
    'error': DiagnosticStatus.ERROR,
}


def health_topic(node_name: str) -> str:
    """Return where a node repeats its statuses, for neighbours that do not want a whole fleet's."""
    return f'ego3d/internal/health/{node_name}'


class Diagnostics:
    """Publishes what `collect` returns once a second, and logs each problem now and then."""

    def __init__(self, node: Node, collect: Callable[[], Iterable[Health]]) -> None:
        self._node = node
        self._collect = collect
        self._throttle = Throttle()
        self._publishers = [
            node.create_publisher(DiagnosticArray, topic, 10)
            for topic in ('/diagnostics', health_topic(node.get_name()))
        ]
        every(node, _PERIOD_S, self._publish)

    def _publish(self) -> None:
        node_name = self._node.get_fully_qualified_name().lstrip('/')
        array = DiagnosticArray()
        array.header.stamp = self._node.get_clock().now().to_msg()
        for health in self._collect():
            array.status.append(
                DiagnosticStatus(
                    name=f'{node_name}: {health.name}',
                    hardware_id=agent_name(self._node),
                    level=_LEVELS[health.level],
                    message=health.message,
                    values=[KeyValue(key=k, value=str(v)) for k, v in health.values.items()],
                )
            )
            # Another cause under the same name is news. Another count of seconds is not.
            cause = health.name, health.level, re.sub(r'[\d.]+', '', health.message)
            if health.level != 'ok' and self._throttle.due(cause):
                severity = logging.ERROR if health.level == 'error' else logging.WARNING
                _log.log(severity, '%s', health.message)
        for publisher in self._publishers:
            publisher.publish(array)
