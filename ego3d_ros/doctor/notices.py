"""Says how to mend each fault that the nodes would report of their input."""

import difflib
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.doctor.findings import Area, Finding
from ego3d_ros.doctor.fixes import FIXES
from ego3d_ros.doctor.survey import Survey
from ego3d_ros.sensors.frame_tree import FrameTree
from ego3d_ros.sensors.rig import Sensor
from ego3d_ros.sensors.robot_frames import guess_base

GUESSED_FOV_DEG = 80.0
"""Between a webcam's and a wide-angle camera's."""

_PATIENT_TF_WAIT_S = 1.5
_SIDES_DEG = {'front': 0.0, 'forward': 0.0, 'left': 90.0, 'right': -90.0, 'rear': 180, 'back': 180}
# Listening starts and stops part way through a stream, which costs a few messages.
_AT_THE_EDGES = (
    NoticeCode.NO_TRANSFORM,
    NoticeCode.NO_CALIBRATION,
    NoticeCode.IMAGE_LATE,
    NoticeCode.BOXES_UNMATCHED,
    NoticeCode.STAMP_REPEATED,
)
_EDGE_MESSAGES, _EDGE_SHARE = 2, 0.15

_AREAS: dict[str, Area] = {
    NoticeCode.CALIBRATION_APPROXIMATE: 'calibration', NoticeCode.CALIBRATION_ODD: 'calibration',
    NoticeCode.BAD_TRANSFORM: 'tf', NoticeCode.FRAMES_UNCLEAR: 'tf', NoticeCode.SAME_POSE: 'tf',
    NoticeCode.CLOCK_SKEW: 'timing', NoticeCode.IMAGE_LATE: 'timing',
    NoticeCode.STAMP_REPEATED: 'timing', NoticeCode.TIME_RESET: 'timing',
    NoticeCode.ZERO_STAMP: 'timing',
}  # fmt: skip


def check_notices(survey: Survey) -> Iterator[Finding]:
    """Yield a finding for each notice that is more than a hiccup."""
    sensors = {sensor.topic: sensor for sensor in survey.rig.sensors}
    for (code, topic), notice in survey.notices.items():
        allowed = max(_EDGE_MESSAGES, _EDGE_SHARE * survey.received[topic])
        if code in _AT_THE_EDGES and survey.is_usable(topic) and survey.dropped[topic] <= allowed:
            continue
        sensor = sensors.get(topic)
        lost = sensor in survey.rig.cameras and not survey.is_usable(topic)
        area, fix = _AREAS.get(code, 'sensors'), FIXES.get(code, '')
        found = Finding(area, 'fail' if lost else 'warn', code, notice.text, fix, topic)
        if sensor and code in _REMEDIES:
            found = _REMEDIES[code](found, sensor, survey)
        yield found


def _calibration(found: Finding, sensor: Sensor, survey: Survey) -> Finding:
    if sensor not in survey.rig.cameras:
        return replace(found, area='calibration', fix=f'Publish {sensor.info_topic} with it.')
    image = sensor.topic.removesuffix('/compressed')
    fix = (
        'Calibrate it: `ros2 run camera_calibration cameracalibrator --size 8x6 --square 0.025 '
        f'--ros-args -r image:={image} -r camera:={posixpath.dirname(sensor.info_topic)}`, with '
        "your chessboard's inner corners and square size. If its CameraInfo is on another topic, "
        "name that in 'camera_info_topics'."
    )
    guess = {} if survey.settings.fallback_fov_deg else {'fallback_fov_deg': [GUESSED_FOV_DEG]}
    return replace(found, area='calibration', fix=fix, parameters=guess)


def _transform(found: Finding, sensor: Sensor, survey: Survey) -> Finding:
    frame, parents = (
        sensor.frame_id or survey.traffic[sensor.topic].frame_id,
        survey.poses.parents(),
    )
    if frame in parents:
        wait_s = max(_PATIENT_TF_WAIT_S, survey.settings.tf_wait_s)
        return replace(found, area='tf', parameters={'tf_wait_s': wait_s})
    base = survey.settings.base_frame or guess_base(FrameTree(survey.poses.links()))
    is_optical = sensor not in survey.rig.lidars
    fix = (
        'Add the sensor to the URDF, or for a level one that looks ahead from 1 m up: `'
        + static_transform(base, frame or 'FRAME', optical=is_optical)
        + '`.'
    )
    if sensor not in survey.rig.cameras:
        return replace(found, area='tf', fix=fix)
    if similar := difflib.get_close_matches(frame, parents, n=1, cutoff=0.7):
        fix += f" If its frame is '{similar[0]}', name that in 'camera_frames'."
    yaws_deg = [guess_yaw_deg(camera.name) for camera in survey.rig.cameras]
    guess = {'fallback_yaw_deg': yaws_deg, 'fallback_height_m': survey.settings.fallback_height_m}
    return replace(
        found, area='tf', fix=fix, parameters={} if survey.settings.fallback_yaw_deg else guess
    )


def _body_frame(found: Finding, sensor: Sensor, survey: Survey) -> Finding:
    names = [
        camera.name
        for camera in survey.rig.cameras
        if camera.name in survey.settings.body_frame_cameras
        or (NoticeCode.BODY_FRAME, camera.topic) in survey.notices
    ]
    if sensor not in survey.rig.cameras:
        return replace(found, area='tf')
    return replace(found, area='tf', parameters={'body_frame_cameras': names})


_REMEDIES: dict[str, Callable[[Finding, Sensor, Survey], Finding]] = {
    NoticeCode.NO_CALIBRATION: _calibration,
    NoticeCode.NO_TRANSFORM: _transform,
    NoticeCode.BODY_FRAME: _body_frame,
}


def static_transform(parent: str, child: str, *, optical: bool) -> str:
    """Return the command that mounts a frame level, looking ahead, and 1 m above another."""
    turn = '--roll -1.5708 --yaw -1.5708 ' if optical else ''
    return (
        f'ros2 run tf2_ros static_transform_publisher --z 1.0 {turn}'
        f'--frame-id {parent} --child-frame-id {child}'
    )


def guess_yaw_deg(name: str) -> float:
    """Return where a camera with a name such as `rear_left` looks; ahead if it does not say."""
    sides = {float(_SIDES_DEG[word]) for word in re.findall('|'.join(_SIDES_DEG), name.lower())}
    if sides == {180.0, -90.0}:
        return -135.0
    return sum(sides) / len(sides) if sides else 0.0
