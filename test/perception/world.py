"""A stand-in for cameras and detector: cuboids, whose exact boxes go to the real perceiver."""

import math

import numpy as np

from ego3d_benchmarks.accuracy.true_boxes import TrueBoxDetector
from ego3d_ros.core.cognitive_map import View
from ego3d_ros.core.frames import CameraFrame, FrameSet, Intrinsics
from ego3d_ros.core.geometry.boxes import project_cuboid
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.datasets.ground_truth import TrueObject
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.perception.ranging.network_depth import DepthModel

LENS = Intrinsics(width=800, height=450, fx=600, fy=600, cx=400, cy=225)
YAWS = {'front': 0, 'left': 55, 'right': -55, 'back': 180}
SIZES = {'car': (4.4, 1.8, 1.6), 'person': (0.5, 0.5, 1.7), 'crate': (0.6, 0.6, 0.6)}
ORIGIN = Pose()
_GREY = np.full((LENS.height, LENS.width, 3), 128, np.uint8)


def thing(label, x, y, *, yaw=0.0, scale=1.0, lift=0.0):
    size = tuple(side * scale for side in SIZES[label])
    pose = Pose.from_yaw(yaw, (x, y, lift + size[2] / 2))
    return TrueObject(id=f'{label}{x}{y}', label=label, pose=pose, size=size)


def frame_set(seconds, ego=ORIGIN, cameras=YAWS, height_m=1.5, **fields):
    frames = tuple(
        CameraFrame(
            camera=name,
            frame_id=name,
            stamp_ns=to_ns(seconds),
            intrinsics=LENS,
            fixed_from_camera=ego
            @ Pose.from_yaw(math.radians(YAWS[name]), (0.5, 0, height_m))
            @ BODY_FROM_OPTICAL,
            decode=_GREY.copy,
        )
        for name in cameras
    )
    fields = {'frame_id': 'odom', 'base_frame': 'base_link', 'frames': frames} | fields
    return FrameSet(stamp_ns=to_ns(seconds), fixed_from_base=ego, **fields)


class World:
    def __init__(self, estimate_depth=None, **settings):
        self.detector = TrueBoxDetector()
        self.settings = PerceptionSettings(tiling=False, **settings)
        self.perceiver = Perceiver(
            self.settings,
            detector=self.detector,
            depth_models=estimate_depth
            and DepthModel(lambda images: list(map(estimate_depth, images))),
        )

    def see(self, seconds, things, score=0.9, **rig):
        return self.process(frame_set(seconds, **rig), things, score)

    def process(self, frames, things, score=0.9):
        boxes = [
            (each.label, score, View(frame.camera, projected[0]))
            for frame in frames.frames
            for each in things
            if (projected := project_cuboid(frame, each.pose, each.size)) and projected[1] > 0.1
        ]
        return self.perceiver.process(self.detector.expect(frames, boxes))


def error_m(item, actual):
    return math.dist(item.position, actual.pose.position)
