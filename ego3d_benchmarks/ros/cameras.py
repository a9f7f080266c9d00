"""A process that publishes footage as camera drivers would: best effort, with CameraInfo and TF."""

import os
import signal
import sys
from array import array
from pathlib import Path
from typing import Any

import rclpy
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from ego3d_benchmarks.speed.footage import Footage
from ego3d_ros.core.frames import Intrinsics
from ego3d_ros.core.pose import Pose
from ego3d_ros.ros.conversions.basic import header_to_msg, pose_to_msg, vector_to_msg


def main() -> None:
    """Play the footage in the first argument, noting each stamp in the second, until stopped."""
    footage = Footage.from_json(Path(sys.argv[1]).read_bytes())
    raw = 'raw' in sys.argv[3:]
    # Dying without unwinding would leave the shared memory behind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node('cameras')
    try:
        _publish(node, footage, Path(sys.argv[2]), raw=raw)
    finally:
        node.destroy_node()
        rclpy.shutdown()


def _publish(node: Node, footage: Footage, stamps_file: Path, *, raw: bool) -> None:
    parent = os.getppid()
    outputs = []
    for number, (name, camera) in enumerate(footage.cameras.items()):
        count = len(footage.poses)
        images = [_image(footage, index, number, raw=raw) for index in range(count)]
        for topic, messages in (
            ('camera_info', [_info(camera.intrinsics)] * count),
            ('image_raw' if raw else 'image_raw/compressed', images),
        ):
            kind, qos = type(messages[0]), qos_profile_sensor_data
            outputs.append((name, node.create_publisher(kind, f'{name}/{topic}', qos), messages))
    mounts = [
        _transform('base_link', name, camera.base_from_camera, 0)
        for name, camera in footage.cameras.items()
    ]
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_publisher(TFMessage, '/tf_static', latched).publish(TFMessage(transforms=mounts))
    odometry = node.create_publisher(TFMessage, '/tf', 100)
    with stamps_file.open('w') as stamps:
        for index in footage.ticks():
            if os.getppid() != parent:
                return
            stamp_ns = node.get_clock().now().nanoseconds
            moved = _transform('odom', 'base_link', footage.poses[index], stamp_ns)
            odometry.publish(TFMessage(transforms=[moved]))
            for name, publisher, messages in outputs:
                messages[index].header = header_to_msg(name, stamp_ns)
                publisher.publish(messages[index])
            print(stamp_ns, file=stamps, flush=True)


def _image(footage: Footage, index: int, number: int, *, raw: bool) -> Any:
    frame = footage.frame_set(index, 0).frames[number]
    if not raw:
        jpeg = footage.cameras[frame.camera].jpegs[index]
        return CompressedImage(format='jpeg', data=array('B', jpeg))
    pixels = frame.decode()
    height, width = pixels.shape[:2]
    data = array('B', pixels.tobytes())
    return Image(width=width, height=height, encoding='rgb8', step=3 * width, data=data)


def _info(lens: Intrinsics) -> CameraInfo:
    return CameraInfo(
        width=lens.width,
        height=lens.height,
        k=list(map(float, (lens.fx, 0, lens.cx, 0, lens.fy, lens.cy, 0, 0, 1))),
        distortion_model=lens.model,
        d=list(map(float, lens.distortion)),
    )


def _transform(parent: str, child: str, pose: Pose, stamp_ns: int) -> TransformStamped:
    stamped = TransformStamped(header=header_to_msg(parent, stamp_ns), child_frame_id=child)
    stamped.transform.translation = vector_to_msg(pose.position)
    stamped.transform.rotation = pose_to_msg(pose).orientation
    return stamped
