"""From a detector's boxes to the message, on a made-up crowd that needs no network."""

import math
import time
from collections.abc import Callable

import numpy as np

from ego3d_benchmarks.accuracy.true_boxes import TrueBoxDetector
from ego3d_benchmarks.speed.timing import Figures, seconds, spread
from ego3d_ros.core.arrays import Rgb, as_box
from ego3d_ros.core.cognitive_map import CognitiveMap, View
from ego3d_ros.core.frames import CameraFrame, FrameSet
from ego3d_ros.core.geometry.boxes import clip, project_cuboid
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.core.stages import finish
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.datasets.ground_truth import TrueObject
from ego3d_ros.perception.detectors import Detectors
from ego3d_ros.perception.mapper import Mapper, detect
from ego3d_ros.perception.nms import Detection
from ego3d_ros.perception.observer import Observer
from ego3d_ros.perception.priors import Priors
from ego3d_ros.sensors.camera_info import assumed_intrinsics

LENS = assumed_intrinsics(70, (1600, 900))

_SIZES = {'car': (4.4, 1.8, 1.6), 'person': (0.6, 0.5, 1.7)}
_RANGES_M = 10.0, 60.0
_SPEED_M_S = 2.0
PERIOD_S = 0.1
_SETTLING_SETS = 3
_SCORE = 0.9


def ring_of_cameras(at_s: float, image: Rgb) -> FrameSet:
    """Return six cameras that all show `image`, on a robot that drives straight ahead."""
    ego = Pose((_SPEED_M_S * at_s, 0.0, 0.0))
    mount = Pose((0.5, 0.0, 1.5)) @ BODY_FROM_OPTICAL
    frames = tuple(
        CameraFrame(
            camera=f'camera_{index}',
            frame_id=f'camera_{index}',
            stamp_ns=to_ns(at_s),
            intrinsics=LENS,
            fixed_from_camera=ego @ Pose.from_yaw(index * math.tau / 6) @ mount,
            decode=image.copy,
        )
        for index in range(6)
    )
    return FrameSet(
        stamp_ns=to_ns(at_s),
        frame_id='odom',
        base_frame='base_link',
        fixed_from_base=ego,
        frames=frames,
    )


def map_crowd(
    count: int, sets: int, to_message: Callable[[CognitiveMap], object] | None
) -> Figures:
    """Time `sets` frame sets of `count` objects. Without ROS there is no `to_message`.

    Suppression thins out a crowd, so the later stages are given every box all the same.
    """
    random = np.random.default_rng(0)
    image = random.integers(0, 256, (LENS.height, LENS.width, 3), np.uint8)
    crowd = [place(str(index), random) for index in range(count)]
    settings = PerceptionSettings(tiling=False)
    priors, detector, mapper = Priors(settings), TrueBoxDetector(), Mapper('ego')
    observer, threshold = Observer(Detectors(open=detector), None), detector.threshold
    rows = []
    for index in range(_SETTLING_SETS + sets):
        frame_set = ring_of_cameras(index * PERIOD_S, image)
        detections = [true_detections(frame, crowd, random) for frame in frame_set.frames]
        boxes = [
            (each.label, _SCORE, View(frame.camera, each.box))
            for frame, found in zip(frame_set.frames, detections, strict=True)
            for each in found
        ]
        frame_set = detector.expect(frame_set, boxes)
        moment = finish(observer.observe(frame_set, frame_set.frames, settings, lambda _: priors))
        started_s = time.perf_counter()
        observer.settle_ground(moment, detect(moment, priors, threshold), threshold)
        detected_s = time.perf_counter()
        world = mapper.build(frame_set, moment, detections, settings, priors, threshold)
        map_s = time.perf_counter() - detected_s
        rows.append(
            (detected_s - started_s, map_s, seconds(to_message, world) if to_message else 0)
        )
    timed = rows[_SETTLING_SETS:]
    boxes_s, maps_s, message_s = zip(*timed, strict=True)
    return {
        'detections': sum(map(len, detections)),
        'objects_in_map': len(world.objects),
        'total': spread([sum(row) for row in timed]),
        'boxes': spread(boxes_s),
        'map': spread(maps_s),
        'message': spread(message_s) if to_message else 'not included: there is no ROS',
    }


def place(name: str, random: np.random.Generator) -> TrueObject:
    """Return a car or a person, somewhere around the start of the drive."""
    label = str(random.choice(list(_SIZES)))
    range_m = math.sqrt(random.uniform(*np.square(_RANGES_M)))
    bearing, size = random.uniform(0, math.tau), _SIZES[label]
    position = range_m * math.cos(bearing), range_m * math.sin(bearing), size[2] / 2
    return TrueObject(id=name, label=label, pose=Pose(position), size=size)


def true_detections(
    frame: CameraFrame, crowd: list[TrueObject], random: np.random.Generator
) -> list[Detection]:
    """Return the true boxes, each edge out by about a pixel."""
    return [
        Detection(
            label=each.label,
            box=as_box(clip(seen[0] + random.normal(size=4), LENS)[0]),
            confidence=_SCORE,
            scores={each.label: _SCORE},
        )
        for each in crowd
        if (seen := project_cuboid(frame, each.pose, each.size)) and seen[1] > 0.5
    ]
