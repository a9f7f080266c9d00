"""A stand-in for tf2_ros, used only where the real one is not installed.

It shares no code with ego3d_ros, so that a mistake in one cannot hide the same in the other.
"""

import bisect
import threading

import numpy as np
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage


class TransformException(Exception):  # noqa: N818
    pass


class _Link:
    """A frame's poses in its parent, oldest first. A static link has one, which always holds."""

    def __init__(self, parent, child, static):
        self.parent, self.child, self.static = parent, child, static
        self.stamps, self.poses = [], []

    def add(self, at_ns, pose, keep_ns):
        index = bisect.bisect_left(self.stamps, at_ns)
        if self.stamps[index : index + 1] != [at_ns]:  # tf2 keeps the first of a repeated stamp.
            self.stamps.insert(index, at_ns)
            self.poses.insert(index, pose)
        expired = bisect.bisect_left(self.stamps, self.stamps[-1] - keep_ns)
        del self.stamps[:expired], self.poses[:expired]

    def pose_at(self, at_ns):
        index = 0 if self.static else bisect.bisect_left(self.stamps, at_ns)
        if self.static or self.stamps[index : index + 1] == [at_ns]:
            shift, quaternion = self.poses[index]
            return np.array(shift), Rotation.from_quat(quaternion)
        if index in (0, len(self.stamps)):
            raise TransformException(
                f"'{self.parent}' to '{self.child}' would need extrapolation into the "
                f'{"future" if index else "past"}'
            )
        before_ns, after_ns = self.stamps[index - 1 : index + 1]
        share = (at_ns - before_ns) / (after_ns - before_ns)
        shifts, quaternions = zip(*self.poses[index - 1 : index + 1], strict=True)
        first, second = map(Rotation.from_quat, quaternions)
        turn = Rotation.from_rotvec(share * (first.inv() * second).as_rotvec())
        return np.average(shifts, axis=0, weights=(1 - share, share)), first * turn


def _root_from_leaf(links, at_ns):
    shift, turn = np.zeros(3), Rotation.identity()
    for link in links:
        link_shift, link_turn = link.pose_at(at_ns)
        shift, turn = link_shift + link_turn.apply(shift), link_turn * turn
    return shift, turn


class Buffer:
    def __init__(self, cache_time):
        self.__lock = threading.Lock()
        self.__keep_ns = cache_time.nanoseconds
        self.__links = {}

    def clear(self):
        with self.__lock:
            self.__links.clear()

    def set_transform(self, transform, authority):
        self.__add(transform, static=False)

    def set_transform_static(self, transform, authority):
        self.__add(transform, static=True)

    def lookup_transform(self, target, source, time):
        with self.__lock:
            up, down = self.__path(target, source)
            # Time zero asks for the latest moment that every link on the way has reached.
            latest = [link.stamps[-1] for link in up + down if not link.static]
            at_ns = time.nanoseconds or min(latest, default=0)
            source_shift, source_turn = _root_from_leaf(up, at_ns)
            target_shift, target_turn = _root_from_leaf(down, at_ns)
        found = TransformStamped(child_frame_id=source)
        found.header.frame_id, found.header.stamp = target, Time(nanoseconds=at_ns).to_msg()
        x, y, z = target_turn.inv().apply(source_shift - target_shift).tolist()
        found.transform.translation = Vector3(x=x, y=y, z=z)
        x, y, z, w = (target_turn.inv() * source_turn).as_quat().tolist()
        found.transform.rotation = Quaternion(x=x, y=y, z=z, w=w)
        return found

    def __add(self, stamped, static):
        parent, child = stamped.header.frame_id.lstrip('/'), stamped.child_frame_id.lstrip('/')
        shift, turn = stamped.transform.translation, stamped.transform.rotation
        pose = (shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w)
        with self.__lock:
            link = self.__links.get(child)
            if static or link is None or link.static or link.parent != parent:
                link = self.__links[child] = _Link(parent, child, static)
            link.add(Time.from_msg(stamped.header.stamp).nanoseconds, pose, self.__keep_ns)

    def __path(self, target, source):
        """Return the links from the source, and from the target, up to their common ancestor."""
        known = {*self.__links, *(link.parent for link in self.__links.values())}
        for frame in (target, source):
            if frame not in known and target != source:
                raise TransformException(f"the frame '{frame}' does not exist")
        up, down = self.__ancestry(source), self.__ancestry(target)
        if (up[-1].parent if up else source) != (down[-1].parent if down else target):
            raise TransformException(f"'{target}' and '{source}' are not part of the same tree")
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        return up, down

    def __ancestry(self, frame):
        links = []
        while link := self.__links.get(frame):
            if link in links:
                raise TransformException(f"the tree has a loop through '{frame}'")
            links.append(link)
            frame = link.parent
        return links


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
