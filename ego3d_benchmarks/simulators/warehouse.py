"""A generated warehouse aisle, seen by one RGB-D camera on a small robot.

The boxes are identical and most are on racks, so neither appearance nor contact with the ground
says where one is.
"""

import random
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from ego3d_ros.core.arrays import Depth, Floats
from ego3d_ros.core.cognitive_map import View
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import CameraFrame, DepthFrame, FrameSet
from ego3d_ros.core.geometry.boxes import project_cuboid
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.stamps import to_ns, to_seconds
from ego3d_ros.datasets.ground_truth import TrueObject
from ego3d_ros.demo.simulator.mesh import Mesh, block, join, rectangle
from ego3d_ros.demo.simulator.raster import Lens
from ego3d_ros.demo.simulator.stage import Actor, Path, Snapshot, Stage
from ego3d_ros.demo.street import START_NS
from ego3d_ros.sensors.camera_info import assumed_intrinsics

_PERIOD_S = 0.5
_DRIVE = Path((0, 0), 0, speed_m_s=0.8, length_m=14)
_CAMERA = assumed_intrinsics(80, (640, 480))
_BASE_FROM_CAMERA = Pose((0.2, 0.0, 0.9)) @ BODY_FROM_OPTICAL

_BAY_M, _BAYS = 2.4, 7
_RACK_Y = (1.4, 2.2)
_SHELVES_M = (0.35, 1.25, 2.15)
_MOSTLY_VISIBLE = 0.6

# A stereo camera's error grows with the square of the range.
_NOISE_PER_M = 0.004
_DEPTH_RANGE_M = (0.3, 10.0)
_HOLE_SHARE = 0.04


class Warehouse:
    """A drive down the aisle at 0.8 m/s, with two frame sets a second.

    Args:
        seed: Decides where the boxes are, and the depth noise.
        frames: How many frame sets. The robot stops after 14 m.
    """

    def __init__(self, seed: int = 0, frames: int = 20) -> None:
        if frames < 1:
            raise InputError('a warehouse needs at least one frame set')
        self.name = 'warehouse'
        self.count = frames
        self._seed = seed
        self._moment = Snapshot(_build_aisle(random.Random(seed)), 0.0)

    def frame_sets(self) -> Iterator[FrameSet]:
        """Yield the frame sets, each with one image and the depth registered to it."""
        for index in range(self.count):
            elapsed_ns = to_ns(index * _PERIOD_S)
            map_from_base = _DRIVE.pose(to_seconds(elapsed_ns))
            lens = Lens(_CAMERA, map_from_base @ _BASE_FROM_CAMERA)
            frame = CameraFrame(
                camera='front',
                frame_id='front_optical',
                stamp_ns=START_NS + elapsed_ns,
                intrinsics=_CAMERA,
                fixed_from_camera=lens.world_from_camera,
                decode=partial(self._moment.image, lens),
            )
            depth = DepthFrame(
                stamp_ns=frame.stamp_ns,
                intrinsics=_CAMERA,
                fixed_from_camera=lens.world_from_camera,
                decode=partial(self._depth, lens, index),
            )
            yield FrameSet(
                stamp_ns=frame.stamp_ns,
                frame_id='map',
                base_frame='base_link',
                fixed_from_base=map_from_base,
                frames=(frame,),
                depths=(depth,),
            )

    def truth(self, frame_set: FrameSet) -> tuple[TrueObject, ...]:
        """Return every box. One that is out of view counts as hidden."""
        return self._moment.truth(self._visible_shares(frame_set))

    def true_views(self, frame_set: FrameSet) -> dict[str, View]:
        """Return, by id, the image box of each object that is at least 60% in view and unhidden."""
        (frame,) = frame_set.frames
        shares = self._visible_shares(frame_set)
        views = {}
        for thing, unhidden in zip(self._moment.truth(shares), shares, strict=True):
            projected = project_cuboid(frame, thing.pose, thing.size)
            if projected and projected[1] * unhidden >= _MOSTLY_VISIBLE:
                views[thing.id] = View(frame.camera, projected[0])
        return views

    def _visible_shares(self, frame_set: FrameSet) -> Floats:
        return self._moment.visible_shares(
            [Lens(frame.intrinsics, frame.fixed_from_camera) for frame in frame_set.frames]
        )

    def _depth(self, lens: Lens, index: int) -> Depth:
        """Spoil the exact depth as a stereo camera does: noise, holes, and nothing at edges."""
        rng = np.random.default_rng([abs(self._seed), index])
        exact = np.minimum(self._moment.depth(lens), 2 * _DEPTH_RANGE_M[1])
        patches = cv2.resize(rng.normal(size=(60, 80)), exact.shape[::-1])
        blotches = cv2.resize(rng.random((30, 40)), exact.shape[::-1]).astype(float)
        noise = 0.8 * patches + 0.6 * rng.normal(size=exact.shape)
        depth: Depth = (exact + _NOISE_PER_M * exact**2 * noise).astype(np.float32)
        steps = cv2.morphologyEx(exact, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        depth[(exact < _DEPTH_RANGE_M[0]) | (exact > _DEPTH_RANGE_M[1])] = np.nan
        depth[(steps > 0.15 * exact) | (blotches < np.quantile(blotches, _HOLE_SHARE))] = np.nan
        return depth


def _build_aisle(rng: random.Random) -> Stage:
    wall, end = (214, 216, 218), _BAY_M * _BAYS + 4
    hall = [
        block((end, end + 1), (-5, 5), (0, 5), wall),
        block((end - 0.1, end), (-1.3, 1.3), (0, 3), (120, 132, 146)),
        block((-3, end), (4, 5), (0, 5), wall).mirrored(),
        block((-3, end), (-5, 5), (5, 6), (255, 255, 255)),
    ]
    line = (232, 196, 48)
    return Stage(
        scenery=join([*hall, _rack().mirrored()]),
        ground=[
            (rectangle((-3, end), (-5, 5)), (158, 160, 160)),
            *((rectangle((-3, end), (y - 0.04, y + 0.04)), line) for y in (-1.3, 1.3)),
        ],
        actors=[
            Actor(id=f'box-{number}', label='box', colour='brown', shape=_box(z), path=path)
            for number, (path, z) in enumerate(_box_places(rng), start=1)
        ],
    )


def _rack() -> Mesh:
    length = (1.0, 1 + _BAY_M * _BAYS)
    near, far = _RACK_Y
    posts = [
        block((x - 0.04, x + 0.04), (y - 0.04, y + 0.04), (0, 3), (44, 88, 168))
        for x in 1 + _BAY_M * np.arange(_BAYS + 1)
        for y in _RACK_Y
    ]
    decks = [block(length, _RACK_Y, (z - 0.03, z), (176, 180, 184)) for z in _SHELVES_M]
    beams = [
        block(length, (y - 0.02, y + 0.02), (z - 0.07, z + 0.01), (232, 116, 36))
        for z in _SHELVES_M
        for y in (near, far)
    ]
    return join([*posts, *decks, *beams])


def _box_places(rng: random.Random) -> Iterator[tuple[Path, float]]:
    """Yield where each box stands, and on what height."""
    for bay in range(_BAYS):
        start = 1 + _BAY_M * bay
        for side in (-1, 1):
            for z in _SHELVES_M:
                for slot in (0.65, 1.75):
                    if rng.random() < 0.45:
                        spot = (start + slot + rng.uniform(-0.15, 0.15), side * (_RACK_Y[0] + 0.25))
                        yield Path(spot, rng.uniform(-5, 5)), z
        if bay % 2:
            spot = (start + rng.uniform(0, _BAY_M), rng.choice((-0.85, 0.85)))
            yield Path(spot, rng.uniform(-25, 25)), 0.0


def _box(z: float) -> Mesh:
    """Return a taped carton, 0.5 x 0.4 x 0.4 m, with its base at a height."""
    return join(
        [
            block((-0.247, 0.247), (-0.197, 0.197), (z, z + 0.397), (196, 150, 98)),
            block((-0.25, 0.25), (-0.03, 0.03), (z + 0.28, z + 0.4), (226, 196, 146)),
            block((-0.18, -0.04), (-0.2, 0.2), (z + 0.08, z + 0.17), (244, 244, 240)),
        ]
    )
