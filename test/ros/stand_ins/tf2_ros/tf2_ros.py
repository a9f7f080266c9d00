"""A stand-in for tf2_ros, used only where the real one is not installed."""

import threading

from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from ego3d_ros.core.errors import TransformError
from ego3d_ros.core.geometry.transforms import RecordedTransforms
from ego3d_ros.ros.conversions.basic import pose_to_msg, time_to_msg, vector_to_msg
from ego3d_ros.sensors.messages import pose_of, stamp_ns


class TransformException(Exception):  # noqa: N818
    pass


class Buffer:
    def __init__(self, cache_time):
        self.__lock = threading.Lock()
        self.clear()

    def clear(self):
        self.__tree, self.__latest_ns = RecordedTransforms(), {}

    def set_transform(self, transform, authority):
        self.__add(transform, stamp_ns(transform.header.stamp))

    def set_transform_static(self, transform, authority):
        self.__add(transform, None)

    def lookup_transform(self, target, source, time):
        with self.__lock:
            at_ns = time.nanoseconds or min(self.__latest_ns.values(), default=0)
            try:
                pose = self.__tree.lookup(target, source, at_ns)
            except TransformError as error:
                raise TransformException(str(error)) from None
        found = TransformStamped()
        found.header.stamp = time_to_msg(at_ns)
        found.transform.translation = vector_to_msg(pose.position)
        found.transform.rotation = pose_to_msg(pose).orientation
        return found

    def __add(self, transform, at_ns):
        parent, child = transform.header.frame_id, transform.child_frame_id
        with self.__lock:
            self.__tree.add(parent, child, pose_of(transform.transform), at_ns)
            if at_ns is not None:
                self.__latest_ns[child] = at_ns


class TransformListener:
    def __init__(self, buffer, node):
        def subscribe(topic, take, durability):
            def receive(message):
                for transform in message.transforms:
                    take(transform, 'listener')

            qos = QoSProfile(depth=100, durability=durability)
            return node.create_subscription(TFMessage, topic, receive, qos)

        self._node = node
        self._subscriptions = (
            subscribe('/tf', buffer.set_transform, DurabilityPolicy.VOLATILE),
            subscribe('/tf_static', buffer.set_transform_static, DurabilityPolicy.TRANSIENT_LOCAL),
        )

    def unregister(self):
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
