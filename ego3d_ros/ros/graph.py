"""What is on offer in the ROS graph."""

import importlib
from collections.abc import Collection, Iterator
from contextlib import suppress

from rclpy.node import Node

from ego3d_ros.sensors.rig import DETECTIONS

_INPUT_TYPES = ('sensor_msgs/', 'tf2_msgs/', DETECTIONS)


def sensor_topics(node: Node, listed: Collection[str] = ()) -> dict[str, str]:
    """Return the type of each input or `listed` topic with a publisher. Subscribers list some."""
    return {
        topic: kinds[0]
        for topic, kinds in node.get_topic_names_and_types()
        if (kinds[0].startswith(_INPUT_TYPES) or topic in listed) and node.count_publishers(topic)
    }


def is_served(node: Node, service: str) -> bool:
    """Whether some node serves an absolute service name."""
    return service in _served(node)


def namespaces_serving(node: Node, name: str) -> list[str]:
    """Return the namespaces in which a relative service name is served."""
    found = (each for each in _served(node) if each.endswith(f'/{name}'))
    return sorted({each.removesuffix(f'/{name}') or '/' for each in found})


def _served(node: Node) -> Iterator[str]:
    """Ask each node, since the graph's own list also has what only a client has named."""
    for name, namespace in node.get_node_names_and_namespaces():
        with suppress(RuntimeError):  # The node has left since it was listed.
            yield from dict(node.get_service_names_and_types_by_node(name, namespace))


def message_class(kind: str) -> type:
    """Return the class of a type such as `sensor_msgs/msg/Image`.

    Raises:
        ImportError: It is not installed.
    """
    module, _, name = kind.replace('/', '.').rpartition('.')
    found = getattr(importlib.import_module(module), name, None)
    if not isinstance(found, type):
        raise ImportError(f'there is no message type {kind}')
    return found
