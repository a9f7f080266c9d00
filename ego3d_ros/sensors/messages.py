"""Reads ROS messages by attribute, so that rclpy's and rosbags' are treated alike."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

from ego3d_ros.core.arrays import Depth, Floats, Rgb
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.sensors import decoding
from ego3d_ros.sensors.point_cloud import check_cloud, decode_cloud
from ego3d_ros.sensors.rig import COMPRESSED_IMAGE, Sensor

_T = TypeVar('_T')

Unpack = Callable[[Any], decoding.Pixels]


@dataclass(frozen=True, eq=False)
class SensorReading(Generic[_T]):
    """One sensor message that has been checked, but not decoded. A cloud's `size` is 0 x 0."""

    sensor: Sensor
    frame_id: str
    stamp_ns: int
    size: tuple[int, int]
    decode: Callable[[], _T]
    decode_reduced: Callable[[int], _T] | None = None


def stamp_ns(stamp: Any) -> int:
    """Convert a builtin_interfaces/Time."""
    return int(stamp.sec) * NS_PER_S + int(stamp.nanosec)


def pose_of(transform: Any) -> Pose:
    """Convert a geometry_msgs/Transform, or raise `InputError` if it is not a pose."""
    shift, turn = transform.translation, transform.rotation
    return Pose((shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w))


def read_image(sensor: Sensor, message: Any, unpack: Unpack) -> SensorReading[Rgb]:
    """Check an Image or CompressedImage."""
    if sensor.type == COMPRESSED_IMAGE:
        data, form = bytes(message.data), message.format
        size = decoding.check_compressed(data)
        reading = _reading(sensor, message, size, lambda: decoding.decode_compressed(data, form))
        return replace(reading, decode_reduced=partial(decoding.decode_reduced, data, form))
    size = decoding.check_raw(message)
    if decoding.layout(message)[0].kind == 'f':
        raise InputError(f"encoding '{message.encoding}' is depth; list it in 'depth_topics'")
    return _reading(
        sensor, message, size, lambda: decoding.to_rgb(_pixels(message, unpack), message.encoding)
    )


def read_depth(sensor: Sensor, message: Any, unpack: Unpack) -> SensorReading[Depth]:
    """Check a depth image, raw or compressed."""
    if sensor.type == COMPRESSED_IMAGE:
        data, form = bytes(message.data), message.format
        size = decoding.check_compressed_depth(data, form)
        return _reading(sensor, message, size, lambda: decoding.decode_compressed_depth(data, form))
    size = decoding.check_raw(message)
    element, shape = decoding.layout(message)
    if element.itemsize == 1 or len(shape) > 2:
        raise InputError(f"encoding '{message.encoding}' is not depth, which is 16UC1 or 32FC1")
    return _reading(sensor, message, size, lambda: decoding.to_depth(_pixels(message, unpack)))


def read_cloud(sensor: Sensor, message: Any) -> SensorReading[Floats]:
    """Check a PointCloud2."""
    check_cloud(message)
    return _reading(sensor, message, (0, 0), lambda: decode_cloud(message))


def _reading(
    sensor: Sensor, message: Any, size: tuple[int, int], decode: Callable[[], _T]
) -> SensorReading[_T]:
    frame_id = sensor.frame_id or message.header.frame_id.lstrip('/')
    return SensorReading(sensor, frame_id, stamp_ns(message.header.stamp), size, decode)


def _pixels(message: Any, unpack: Unpack) -> decoding.Pixels:
    """Unpack through cv_bridge, unless it is one of the releases that get this message wrong.

    Some read 16UC1 as bytes, some ignore row padding, and none knows every encoding. Humble's and
    Jazzy's swap bytes with a method that NumPy 2 does not have.
    """
    element, shape = decoding.layout(message)
    size = element.itemsize * math.prod(shape)
    if message.step * message.height == len(message.data) == size and not message.is_bigendian:
        try:
            pixels = unpack(message)
        except (TypeError, ValueError, RuntimeError, ImportError):  # CvBridgeError is a TypeError.
            return decoding.unpack(message)
        if (pixels.dtype, pixels.shape) == (element, shape):
            return pixels
    return decoding.unpack(message)
