"""Works out which topics are the robot's sensors, from parameters and from what they carry."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.settings.inputs import MAX_CAMERAS, InputSettings
from ego3d_ros.sensors.discovery.evidence import Evidence, Mounts, Omissions
from ego3d_ros.sensors.discovery.lenses import choose_cameras, choose_depths, shared_frames
from ego3d_ros.sensors.discovery.lidars import choose_lidars
from ego3d_ros.sensors.discovery.robots import SeveralRobotsError, robot_namespaces
from ego3d_ros.sensors.discovery.streams import Stream, best_transports, describe
from ego3d_ros.sensors.discovery.topic_names import sensor_names

IMAGE = 'sensor_msgs/msg/Image'
COMPRESSED_IMAGE = 'sensor_msgs/msg/CompressedImage'
CAMERA_INFO = 'sensor_msgs/msg/CameraInfo'
POINT_CLOUD = 'sensor_msgs/msg/PointCloud2'
DETECTIONS = 'vision_msgs/msg/Detection2DArray'
TRANSFORMS = 'tf2_msgs/msg/TFMessage'

_T = TypeVar('_T')


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """One camera, depth camera, LiDAR or detector.

    Attributes:
        frame_id: Overrides the frame in its messages, unless empty.
        fov_deg: What to assume if it has no calibration.
        yaw_deg: Where it looks if its frame is not in TF.
        camera: The name of a detector's camera, if the parameters give it.
    """

    name: str
    topic: str
    type: str
    info_topic: str = ''
    rectified: bool = False
    frame_id: str = ''
    fov_deg: float | None = None
    yaw_deg: float | None = None
    camera: str = ''


@dataclass(frozen=True, kw_only=True)
class Rig:
    """The sensors to read.

    Attributes:
        detectors: The user's own, which publish boxes.
        notices: The sensors that were found, and cannot be used.
        unused: Why each other image, cloud or detection topic is not read.
    """

    cameras: tuple[Sensor, ...]
    depths: tuple[Sensor, ...] = ()
    lidars: tuple[Sensor, ...] = ()
    detectors: tuple[Sensor, ...] = ()
    notices: tuple[Notice, ...] = ()
    unused: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        """Cameras, depth cameras and LiDARs."""
        return self.cameras + self.depths + self.lidars

    @property
    def topics(self) -> dict[str, str]:
        """The type of every topic to subscribe to."""
        infos = {sensor.info_topic: CAMERA_INFO for sensor in self.sensors if sensor.info_topic}
        return infos | {sensor.topic: sensor.type for sensor in self.sensors + self.detectors}


def candidates(
    topics: Iterable[tuple[str, str]], settings: InputSettings, namespace: str = '/'
) -> dict[str, str]:
    """Return the type of each topic whose messages `find_rig` needs to have seen."""
    offer = _Offer(topics, namespace)
    finds_depth = settings.use_depth and not settings.depth_topics
    kinds = {
        CAMERA_INFO,
        *[IMAGE, COMPRESSED_IMAGE] * (finds_depth or not settings.cameras),
        *[POINT_CLOUD] * (settings.use_lidar and not settings.lidar_topics),
    }
    listed = offer.resolve((*settings.cameras, *settings.depth_topics))
    images = (t for t in listed if offer.types.get(t) in (IMAGE, COMPRESSED_IMAGE))
    return {topic: offer.types[topic] for topic in (*offer.own(*kinds), *images)}


def find_rig(
    topics: Iterable[tuple[str, str]],
    settings: InputSettings,
    namespace: str = '/',
    evidence: Evidence | None = None,
) -> Rig:
    """Choose the sensors. What `settings` lists is used; the rest is discovered.

    Args:
        topics: The name and type of each topic on offer.
        settings: Relative topics in it are taken to be under `namespace`.
        namespace: Only topics under it are discovered, so robots do not take each other's.
        evidence: What has been seen of the `candidates`. The others are judged by their names.

    Raises:
        InputError: There is no camera, there are too many, or a listed topic has the wrong type.
        SeveralRobotsError: The cameras are not all one robot's.
    """
    offer, evidence, left = _Offer(topics, namespace), evidence or Evidence(), Omissions()
    mounts = Mounts(evidence.poses)
    infos = {topic for topic, kind in offer.types.items() if kind == CAMERA_INFO}

    def described(names: Iterable[str]) -> list[Stream]:
        return [describe(topic, infos, evidence, mounts) for topic in names]

    cameras = described(offer.resolve(settings.cameras))
    depths = described(offer.resolve(settings.depth_topics))
    lidars = offer.resolve(settings.lidar_topics)
    listed = {each.topic for each in (*cameras, *depths)}
    streams = described(best_transports(offer.own(IMAGE, COMPRESSED_IMAGE), evidence, left))
    streams = [each for each in streams if each.topic not in listed]
    robots = robot_namespaces(
        offer.types, {each.topic: each.frame for each in (*streams, *cameras)}, mounts, offer.prefix
    )
    if not cameras:
        any_fov = bool(settings.fallback_fov_deg)
        cameras = _one_robots_cameras(streams, robots, evidence, mounts, left, any_fov=any_fov)
        _check_count(cameras, streams, offer.prefix, left)
    if not any(settings.camera_frames):
        left.notices += shared_frames(cameras, mounts)
    others = tuple(r for r in robots if not any(c.topic.startswith(r) for c in cameras))
    if len(others) == len(robots):  # The cameras are in none of them, so they are its parts.
        others = ()
    if settings.use_depth and not depths:
        own = [each for each in streams if not each.topic.startswith(others)]
        depths = choose_depths(own, cameras, mounts, left)
    if settings.use_lidar and not lidars:
        clouds = [topic for topic in offer.own(POINT_CLOUD) if not topic.startswith(others)]
        asked = settings.asks_for_lidar
        lidars = choose_lidars(clouds, cameras, evidence, mounts, left, asked=asked)
        if asked and not lidars:
            reasons = ''.join(f'; {topic}: {left.reasons[topic]}' for topic in clouds)
            text = f"no LiDAR topic was found; set 'lidar_topics'{reasons}"
            left.notices.append(Notice(NoticeCode.LIDAR_MISSING, text))
    camera_topics = {each.topic for each in cameras}
    depths = [each for each in depths if each.topic not in camera_topics]
    rig = Rig(
        cameras=_configured(_imagers(cameras, (), offer, settings), offer.prefix, settings),
        depths=tuple(_imagers(depths, cameras, offer, settings)),
        lidars=tuple(
            Sensor(name=name, topic=topic, type=_type(topic, offer.types, (POINT_CLOUD,)))
            for topic, name in sensor_names(lidars, offer.prefix, 'lidar').items()
        ),
        detectors=tuple(
            Sensor(
                name=topic,
                topic=topic,
                type=_type(topic, offer.types, (DETECTIONS,)),
                camera=_entry(settings.detection_cameras, index) or '',
            )
            for index, topic in enumerate(offer.resolve(settings.detection_topics))
        ),
        notices=tuple(left.notices),
    )
    for topic in offer.own(DETECTIONS):
        left.add(topic, "it is not in 'detection_topics'")
    unused = {
        topic: "it is another robot's"
        if topic.startswith(others)
        else left.reasons.get(topic, 'the parameters leave it out')
        for topic in offer.own(IMAGE, COMPRESSED_IMAGE, POINT_CLOUD, DETECTIONS)
        if topic not in rig.topics
    }
    return replace(rig, unused=unused)


class _Offer:
    """The topics on offer, by their absolute names."""

    def __init__(self, topics: Iterable[tuple[str, str]], namespace: str) -> None:
        self.prefix = posixpath.join('/', namespace.strip('/'), '')
        self.types = dict(sorted((posixpath.join('/', topic), kind) for topic, kind in topics))

    def own(self, *kinds: str) -> list[str]:
        return [
            topic
            for topic, kind in self.types.items()
            if kind in kinds and topic.startswith(self.prefix) and '/ego3d/' not in topic
        ]

    def resolve(self, names: Iterable[str]) -> list[str]:
        return [posixpath.join(self.prefix, name) for name in names]


def _one_robots_cameras(
    streams: Sequence[Stream],
    robots: Sequence[str],
    evidence: Evidence,
    mounts: Mounts,
    left: Omissions,
    *,
    any_fov: bool,
) -> list[Stream]:
    # Each on its own, since robots that have a `tf` topic each give their frames the same names.
    cameras = {}
    for robot in robots if len(robots) > 1 else ():
        own = [each for each in streams if each.topic.startswith(robot)]
        if found := choose_cameras(own, evidence, mounts, Omissions(), any_fov=any_fov):
            cameras[robot] = [each.topic for each in found]
    if len(cameras) > 1:
        raise SeveralRobotsError(cameras)
    return choose_cameras(streams, evidence, mounts, left, any_fov=any_fov)


def _check_count(
    cameras: Sequence[Stream], streams: Sequence[Stream], prefix: str, left: Omissions
) -> None:
    if not cameras:
        reasons = (f'{s.topic}: {left.reasons.get(s.topic, "it is depth")}' for s in streams)
        found = '; '.join(reasons) or f'no Image or CompressedImage topic was found under {prefix}'
        raise InputError(f'no camera: {found}')
    if len(cameras) > MAX_CAMERAS:
        raise InputError(
            f"found {len(cameras)} cameras; list at most {MAX_CAMERAS} in the parameter 'cameras': "
            + ', '.join(each.topic for each in cameras)
        )


def _type(topic: str, types: Mapping[str, str], allowed: tuple[str, ...]) -> str:
    """Return a topic's type, or the likeliest one if nothing publishes it yet."""
    kind = types.get(topic, allowed[-1] if 'compressed' in topic else allowed[0])
    if kind not in allowed:
        raise InputError(f'the topic {topic} is a {kind}, not a {" or ".join(allowed)}')
    return kind


def _imagers(
    streams: Sequence[Stream], lenders: Sequence[Stream], offer: _Offer, settings: InputSettings
) -> list[Sensor]:
    def is_rectified(stream: Stream) -> bool:
        if settings.rectification != 'auto':
            return settings.rectification == 'rectified'
        # Depth that borrows a camera's CameraInfo is registered to that camera's image.
        alike = [stream, *(each for each in lenders if each.info_topic == stream.info_topic)]
        return any(re.search('[/_]rect', each.topic) for each in alike)

    names = sensor_names([each.topic for each in streams], offer.prefix, 'camera')
    return [
        Sensor(
            name=names[stream.topic],
            topic=stream.topic,
            type=_type(stream.topic, offer.types, (IMAGE, COMPRESSED_IMAGE)),
            info_topic=stream.info_topic,
            rectified=is_rectified(stream),
        )
        for stream in streams
    ]


def _configured(found: list[Sensor], prefix: str, settings: InputSettings) -> tuple[Sensor, ...]:
    """Apply the parameters that have an entry for each camera."""
    cameras = []
    for index, camera in enumerate(found):
        name = _entry(settings.camera_names, index) or camera.name
        info_topic = _entry(settings.camera_info_topics, index) or camera.info_topic
        cameras.append(
            replace(
                camera,
                name=name,
                info_topic=posixpath.join(prefix, info_topic),
                frame_id=(_entry(settings.camera_frames, index) or '').lstrip('/'),
                fov_deg=_entry(settings.fallback_fov_deg, index),
                yaw_deg=_entry(settings.fallback_yaw_deg, index),
            )
        )
    names = [camera.name for camera in cameras]
    for parameter in ('body_frame_cameras', 'optical_frame_cameras', 'detection_cameras'):
        for name in getattr(settings, parameter):
            if name and name not in names:
                raise InputError(
                    f"parameter '{parameter}' names '{name}'; the cameras are {', '.join(names)}"
                )
    return tuple(cameras)


def _entry(values: Sequence[_T], index: int) -> _T | None:
    """Return one camera's value from a list that is empty, has one for all, or has one each."""
    return values[min(index, len(values) - 1)] if values else None
