"""Bags of a two-camera robot, healthy or with one thing wrong."""

import math

from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from test.sensors.ros_messages import MS, T0, camera_info, image, picture, transform, write_bag

YAWS = {'front': 0.0, 'rear': math.pi}


def rig_bag(
    path,
    *,
    uncalibrated=(),
    unmounted=(),
    body_framed=(),
    blank=(),
    lag_ms=0,
    offset_ms=0,
    period_ms=100,
    odometry=True,
    axle_m=0.0,
    localised_ms=(),
):
    """The rear images are stamped `offset_ms` after the front ones, and come `lag_ms` late."""
    records = []
    for name, yaw in YAWS.items():
        mount = Pose.from_yaw(yaw, (0.0, 0.0, 1.0))
        mount = mount if name in body_framed else mount @ BODY_FROM_OPTICAL
        if name not in unmounted:
            mounted = transform('base_link', name, mount.position, mount.orientation)
            records.append(('/tf_static', T0, mounted))
        info = camera_info(k=(0,) * 4, p=(0,) * 4) if name in uncalibrated else camera_info()
        records.append((f'/{name}/camera_info', T0, info))
        for at_ms in range(100, 4000, period_ms):
            stamp_ns = T0 + (at_ms + offset_ms * (name == 'rear')) * MS
            shot = image(picture() * (name not in blank), stamp_ns=stamp_ns, frame=name)
            records.append((f'/{name}/image_raw', stamp_ns + lag_ms * MS * (name == 'rear'), shot))
    if axle_m:
        records.append(
            ('/tf_static', T0, transform('base_link', 'base_footprint', (0, 0, -axle_m)))
        )
    for at_ms in range(0, 5000, 50) if odometry else ():
        stamp_ns = T0 + at_ms * MS
        records.append(('/tf', stamp_ns, transform('odom', 'base_link', stamp_ns=stamp_ns)))
    for stamp_ns in (T0 + at_ms * MS for at_ms in localised_ms):
        records.append(('/tf', stamp_ns, transform('map', 'odom', (7, 2, 0), stamp_ns=stamp_ns)))
    return write_bag(path, sorted(records, key=lambda record: record[1]))
