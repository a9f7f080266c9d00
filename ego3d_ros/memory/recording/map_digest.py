"""What is worth remembering of one map."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.cognitive_map import CognitiveMap, FreeSpace, MapObject
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.records import MAX_NAME_CHARS, Space
from ego3d_ros.core.stamps import MAX_STAMP_NS
from ego3d_ros.memory.places import Places

_AHEAD_M = 8.0
_HALF_WIDTH_M = 1.5
_WIDENING = 0.2


@dataclass(frozen=True)
class Seen:
    """An object that a camera detected, and where it is in the moment's space."""

    object: MapObject
    position: Vector
    range_m: float


@dataclass(frozen=True, kw_only=True)
class MapDigest:
    """One map, in the most widely comparable space that it offers.

    Attributes:
        observed_ns: When its images were taken. Maps predicted from one frame set share this.
        odometry: The pose in the fixed frame, which does not jump; `None` if the rig has none.
        cameras: The yaw from the heading and the field of view of each working camera.
        skipped: Those that the compute budget left out this time.
        down: The cameras that are missing.
        turn_rad: How far the space is turned from the fixed frame.
        ahead: The nearest object in the robot's way.
        battery: The charge, from 0 to 1.
    """

    stamp_ns: int
    observed_ns: int
    space: Space
    position: Vector
    yaw_rad: float
    place: str
    odometry: Pose | None
    cameras: dict[str, tuple[float, float]]
    skipped: tuple[str, ...]
    down: tuple[str, ...]
    turn_rad: float
    free_space: FreeSpace | None
    vocabulary: tuple[str, ...]
    seen: tuple[Seen, ...]
    ahead: MapObject | None
    battery: float | None


def moment_of(world: CognitiveMap, places: Places, battery: float | None) -> MapDigest:
    """Reduce a map. One that could not be stored raises `InputError` now, not its whole episode."""
    if not 0 < len(world.agent) <= MAX_NAME_CHARS or not 0 <= world.stamp_ns < MAX_STAMP_NS:
        raise InputError('a map needs an agent, and a stamp between the years 1970 and 2116')
    space, space_from_fixed = Space.of(world)
    ego = space_from_fixed @ world.ego if space.map_id else world.ego
    visible = [thing for thing in world.objects if _is_detected(thing, world.observed_at_ns)]
    points = np.array([thing.position for thing in visible], dtype=float).reshape(-1, 3)
    around = world.ego.inverse.apply(points).tolist()
    front_m = max((x for x, _ in world.footprint), default=0.0)
    in_the_way = [
        (math.hypot(x, y), index)
        for index, (x, y, _) in enumerate(around)
        if 0 < x <= front_m + _AHEAD_M and abs(y) <= _HALF_WIDTH_M + _WIDENING * x
    ]
    cameras = {
        camera.name: (_turn(yaw_rad - world.ego.yaw_rad), camera.horizontal_fov_rad)
        for camera in world.cameras
        if camera.state != 'missing' and (yaw_rad := camera.yaw_rad) is not None
    }
    return MapDigest(
        stamp_ns=world.stamp_ns,
        observed_ns=world.observed_at_ns,
        space=space,
        position=_rounded(ego.position),
        yaw_rad=ego.yaw_rad,
        place=places.at(ego.position, space),
        odometry=None if world.frame_id == world.base_frame else world.ego,
        cameras=cameras if world.cameras else {'': (0.0, math.tau)},
        skipped=tuple(camera.name for camera in world.cameras if camera.state == 'skipped'),
        turn_rad=space_from_fixed.yaw_rad,
        free_space=world.free_space,
        down=tuple(camera.name for camera in world.cameras if camera.state == 'missing'),
        vocabulary=world.vocabulary,
        seen=tuple(
            Seen(thing, _rounded(point), math.hypot(*offset))
            for thing, point, offset in zip(
                visible, space_from_fixed.apply(points).tolist(), around, strict=True
            )
        ),
        ahead=visible[min(in_the_way)[1]] if in_the_way else None,
        battery=battery,
    )


def _is_detected(thing: MapObject, stamp_ns: int) -> bool:
    detected = thing.last_seen_ns == stamp_ns or any(not view.predicted for view in thing.views)
    numbers = (*thing.position, thing.score, *(thing.covariance or ()))
    return detected and len(thing.label) <= MAX_NAME_CHARS and all(map(math.isfinite, numbers))


def _turn(angle_rad: float) -> float:
    return round(math.remainder(angle_rad, math.tau), 3)


def _rounded(point: Sequence[float]) -> Vector:
    x, y, z = (round(float(value), 2) for value in point)
    return x, y, z
