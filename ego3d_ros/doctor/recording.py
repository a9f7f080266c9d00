"""Examines a bag or a nuScenes root."""

import statistics
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.geometry.transforms import RecordedTransforms
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.stamps import to_ns, to_seconds
from ego3d_ros.datasets.bag import Bag, ForeignBagError
from ego3d_ros.datasets.bag_recording import NO_STATIC_TF, BagRecording
from ego3d_ros.datasets.nuscenes import NuScenes, version_folders
from ego3d_ros.datasets.source import open_bag
from ego3d_ros.doctor.examination import NoRigError, Values, examine, one_of_several
from ego3d_ros.doctor.findings import Diagnosis, Finding
from ego3d_ros.doctor.fixes import CLOCK_FIX
from ego3d_ros.doctor.ground import check_ground
from ego3d_ros.doctor.notices import check_notices
from ego3d_ros.doctor.survey import Survey, fullness
from ego3d_ros.doctor.views import check_ranges, check_views, describe_view, mounts
from ego3d_ros.sensors.discovery.robots import SeveralRobotsError
from ego3d_ros.sensors.messages import stamp_ns

_LEAST_RECORDED = 0.7
_OTHER_CLOCK_S, _FIRST_MESSAGES = 1.0, 9
_RECORD_FIX = 'Record the cameras as sensor_msgs Image or CompressedImage, with their CameraInfo'
_DAMAGE_FIX = 'Copy it again if this is a copy. Stop a recorder with Ctrl-C, and let it finish.'


def examine_recording(path: Path, given: Values, *, scene: str | None, seconds: float) -> Diagnosis:
    """Examine one scene of a nuScenes root, or the first seconds of a bag."""
    path = path.expanduser()
    if version_folders(path):
        return _examine_nuscenes(path, given, scene)
    try:
        bag = open_bag(path)
    except ForeignBagError as error:
        fix = 'Convert it to a rosbag2 of ROS messages, or record it again with `ros2 bag record`.'
        return Diagnosis(findings=(Finding('sensors', 'fail', 'no_camera', str(error), fix),))
    found = [Finding('sensors', 'warn', 'bag_damaged', text, _DAMAGE_FIX) for text in bag.faults]
    listen = partial(_survey_bag, bag, seconds)
    try:
        diagnosis = examine(listen, given, _RECORD_FIX)
    except SeveralRobotsError as error:
        first, *_ = error.cameras.values()
        diagnosis = examine(listen, {**given, 'cameras': list(first)}, _RECORD_FIX)
        found.append(one_of_several(error.cameras, "For another, list its topics in 'cameras'."))
    return replace(diagnosis, findings=(*found, *map(_with_lidar_flag, diagnosis.findings)))


def _with_lidar_flag(found: Finding) -> Finding:
    if found.code != 'lidar':
        return found
    return replace(
        found, text=f"{found.text}; a recording's is used with --lidar, or with the file"
    )


def _survey_bag(bag: Bag, seconds: float, values: Values) -> Survey:
    settings = InputSettings.pick(values)
    try:
        # As a node would: with a LiDAR if there is one, and no complaint if there is none.
        recording = BagRecording(bag, settings)
    except SeveralRobotsError:
        raise
    except InputError as error:
        raise NoRigError(str(error)) from error
    transforms = RecordedTransforms()
    survey = Survey(recording.rig, settings, transforms)
    until_ns = bag.start_ns + to_ns(seconds)
    deque(recording.play(survey, transforms, until_ns=until_ns), maxlen=0)
    skewed = {each.topic: each for each in _check_clocks(recording, survey)}
    counted = (each for each in _check_counts(bag, survey, seconds) if each.topic not in skewed)
    survey.findings += [*skewed.values(), *counted, *_check_static_tf(recording, survey)]
    return survey


def _check_clocks(recording: BagRecording, survey: Survey) -> Iterator[Finding]:
    """Find the sensors that are of no use because TF is on another clock."""
    moving = [topic for topic in recording.tf_topics if not topic.endswith('tf_static')]
    if (tf_delay_s := _delay_s(recording.bag, moving)) is None:
        return
    for sensor in (each for each in survey.rig.sensors if not survey.is_usable(each.topic)):
        delay_s = _delay_s(recording.bag, [sensor.topic])
        if delay_s is not None and abs(lag_s := delay_s - tf_delay_s) > _OTHER_CLOCK_S:
            side = 'behind' if lag_s > 0 else 'ahead of'
            text = f"{sensor.topic}: its stamps are {abs(lag_s):.1f} s {side} TF's"
            found = Finding('timing', 'warn', NoticeCode.CLOCK_SKEW, text, CLOCK_FIX, sensor.topic)
            yield replace(found, level='fail') if sensor in survey.rig.cameras else found


def _delay_s(bag: Bag, topics: list[str]) -> float | None:
    """Return how long after their stamps the first few messages on some topics were recorded."""
    delays_ns: list[int] = []
    with closing(bag.messages(topics)) as messages:
        for raw in islice(messages, _FIRST_MESSAGES):
            with suppress(InputError):
                message = bag.decode(raw)
                parts = getattr(message, 'transforms', [message])
                stamps_ns = (stamp_ns(each.header.stamp) for each in parts)
                delays_ns += (raw.time_ns - each for each in stamps_ns if each)
    return to_seconds(statistics.median_low(delays_ns)) if delays_ns else None


def _check_static_tf(recording: BagRecording, survey: Survey) -> Iterator[Finding]:
    """Blame the recorder, and not the URDF, for sensors that are not in TF."""
    for found in check_notices(survey) if recording.lacks_static_tf else ():
        frame = survey.traffic[found.topic].frame_id
        if found.code == NoticeCode.NO_TRANSFORM and frame not in survey.poses.parents():
            yield replace(found, fix=f'{NO_STATIC_TF} If the robot has none: {found.fix}')


def _check_counts(bag: Bag, survey: Survey, seconds: float) -> Iterator[Finding]:
    """Judge the part that was not read by the number of messages in it."""
    length_s = to_seconds(bag.end_ns - bag.start_ns)
    for topic in (sensor.topic for sensor in survey.rig.sensors):
        count, period_s = bag.counts[topic], survey.traffic[topic].period_s
        if count and not survey.received[topic]:
            text = f'{topic} has {count} messages, but none in the first {seconds:g} s'
            fix = 'Read further with --seconds.'
            yield Finding('sensors', 'warn', NoticeCode.TOPIC_SILENT, text, fix, topic)
        elif period_s and length_s > seconds and count * period_s < _LEAST_RECORDED * length_s:
            text = (
                f'{topic} has {count} messages, where its rate would give '
                f'{length_s / period_s:.0f}: it stops, or the recorder fell behind'
            )
            fix = 'Record compressed topics, to a faster disk, and see that the driver stays up.'
            yield Finding('timing', 'warn', 'messages_lost', text, fix, topic)


def _examine_nuscenes(root: Path, given: Values, name: str | None) -> Diagnosis:
    scene = NuScenes(root).scene(name, lidar=True)
    frame_sets = list(scene.frame_sets())
    sample = max(frame_sets, key=fullness)
    samples = {frame.camera: sample for frame in sample.frames}
    ground_z_m, of_ground = check_ground(samples, given)
    found = [
        Finding('sensors', 'ok', 'camera', f'camera {camera}: {describe_view(*mount, ground_z_m)}')
        for camera, mount in mounts(samples).items()
    ]
    scanned = sum(bool(each.scans) for each in frame_sets)
    if scanned:
        text = f'lidar: in {scanned} of {scene.count} keyframes'
        found.append(_with_lidar_flag(Finding('sensors', 'ok', 'lidar', text)))
    found.append(Finding('timing', 'ok', 'frame_sets', f'{scene.name} has {scene.count} keyframes'))
    if (whole := sum(not each.missing for each in frame_sets)) < scene.count:
        text = f'{scene.count - whole} keyframes of {scene.name} lack an image file'
        fix = "Unpack the rest of the data set's archives into the same root."
        found.append(Finding('sensors', 'warn', NoticeCode.CAMERA_MISSING, text, fix))
    found += [*check_views(samples, {}), *check_ranges(sample), *of_ground]
    values = {'environment': 'outdoor', 'use_lidar': bool(scanned), **given}
    return Diagnosis(findings=tuple(found), parameters=values)
