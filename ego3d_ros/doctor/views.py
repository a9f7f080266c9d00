"""Looks at one image from each sensor, and at whether its calibration and pose can be right."""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import CameraFrame, FrameSet
from ego3d_ros.core.geometry.camera import field_of_view
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.pose import Pose
from ego3d_ros.doctor.findings import Finding
from ego3d_ros.doctor.fixes import CALIBRATION_FIX

_BLANK_LEVELS = 4
_MOST_STRETCH = 1.15
_MOST_OFF_CENTRE = 0.25
_USUAL_FOV_DEG = (10, 179)
_SAME_POSE = 1e-4


def mounts(samples: Mapping[str, FrameSet]) -> dict[str, tuple[CameraFrame, Pose]]:
    """Return each camera's image in its sample, and `base_from_camera`."""
    return {
        name: (frame, sample.fixed_from_base.inverse @ frame.fixed_from_camera)
        for name, sample in samples.items()
        for frame in sample.frames
        if frame.camera == name
    }


def describe_view(frame: CameraFrame, base_from_camera: Pose, ground_z_m: float) -> str:
    """Say what a camera sees, in terms that can be checked against the robot with a ruler."""
    x, y, z = base_from_camera.rotation[:, 2]
    yaw_deg, pitch_deg = (
        round(math.degrees(math.atan2(*p))) for p in ((y, x), (z, math.hypot(x, y)))
    )
    return (
        f'{frame.intrinsics.width}x{frame.intrinsics.height}, '
        f'{math.degrees(field_of_view(frame.intrinsics)[0]):.0f} deg wide, yaw {yaw_deg}, '
        f'pitch {pitch_deg}, {base_from_camera.position[2] - ground_z_m:.2f} m up'
    )


def check_views(samples: Mapping[str, FrameSet], topics: Mapping[str, str]) -> Iterator[Finding]:
    """Yield what is wrong with the cameras.

    Args:
        samples: A frame set for each camera, by name.
        topics: Each camera's topic, where it has one.
    """
    mounted = mounts(samples)
    for name, (frame, _) in mounted.items():
        yield from _picture(frame, topics.get(name, name))
        if doubt := _doubt(frame):
            text = f'{name}: {doubt}'
            code, topic = NoticeCode.CALIBRATION_ODD, topics.get(name, name)
            yield Finding('calibration', 'warn', code, text, CALIBRATION_FIX, topic)
    for (first, (_, one)), (second, (_, other)) in combinations(mounted.items(), 2):
        between = one.inverse @ other
        if max(map(abs, (*between.position, *between.orientation[:3]))) < _SAME_POSE:
            text = f'{first} and {second} have the same pose'
            fix = "Give each its own frame; or if they are one camera, list one in 'cameras'."
            yield Finding('tf', 'warn', NoticeCode.SAME_POSE, text, fix, topics.get(second, second))


def check_ranges(sample: FrameSet) -> Iterator[Finding]:
    """Yield a finding if a frame set's depth images and scans cannot be decoded."""
    try:
        for frame in sample.depths:
            frame.decode()
        for scan in sample.scans:
            scan.decode()
    except InputError as error:
        text = f'a depth image or scan cannot be decoded: {error}'
        yield Finding('sensors', 'warn', NoticeCode.BAD_MESSAGE, text, "Check its driver's format.")


def _picture(frame: CameraFrame, topic: str) -> Iterator[Finding]:
    try:
        pixels = frame.decode()[::8, ::8]
    except InputError as error:
        fix = 'See that `ros2 run rqt_image_view rqt_image_view` can show it.'
        yield Finding('sensors', 'warn', NoticeCode.BAD_MESSAGE, f'{topic}: {error}', fix, topic)
        return
    if np.ptp(pixels.reshape(-1, 3), axis=0).max() < _BLANK_LEVELS:
        text = f'{frame.camera}: its image is all one colour'
        fix = 'Check the lens cap, the exposure and the cable.'
        yield Finding('sensors', 'warn', 'image_blank', text, fix, topic)


def _doubt(frame: CameraFrame) -> str:
    camera = frame.intrinsics
    if max(camera.fx / camera.fy, camera.fy / camera.fx) > _MOST_STRETCH:
        return f'its pixels are not square (fx {camera.fx:.0f}, fy {camera.fy:.0f})'
    if max(abs(camera.cx / camera.width - 0.5), abs(camera.cy / camera.height - 0.5)) > (
        _MOST_OFF_CENTRE
    ):
        return (
            f'its principal point is at {camera.cx:.0f}, {camera.cy:.0f} in an image of '
            f'{camera.width}x{camera.height}'
        )
    fov_deg = math.degrees(field_of_view(camera)[0])
    plausible = _USUAL_FOV_DEG[0] <= fov_deg <= _USUAL_FOV_DEG[1]
    return '' if plausible else f'its calibration makes it {fov_deg:.0f} degrees wide'
