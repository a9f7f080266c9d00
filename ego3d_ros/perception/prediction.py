"""Carries a map forward in time, so that it can be published between frame sets."""

import math
from dataclasses import replace

import numpy as np

from ego3d_ros.core.cognitive_map import CognitiveMap, FreeSpace, MapObject
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.perception.footprint import gap_m, with_clearance

_FARTHEST_S = 2.0
"""Past this, a velocity says little: the object stops moving, while its doubt keeps growing."""


def predict_map(observed: CognitiveMap, stamp_ns: int, ego: Pose) -> CognitiveMap:
    """Return the map at a later stamp and pose. Its views stay those of its own frame set."""
    ahead_s = to_seconds(stamp_ns - observed.stamp_ns)
    driven = observed.ego.inverse @ ego
    carried = ego @ observed.ego.inverse
    objects = []
    for item in observed.objects:
        radius_m = 0.0
        if item.clearance_m is not None:
            radius_m = gap_m(observed.footprint, observed.ego, item.position) - item.clearance_m
        objects.append(with_clearance(_carried(item, ahead_s), radius_m, observed.footprint, ego))
    return replace(
        observed,
        stamp_ns=stamp_ns,
        observed_ns=observed.stamp_ns,
        ego=ego,
        objects=tuple(objects),
        cameras=tuple(
            replace(each, pose=each.pose and carried @ each.pose) for each in observed.cameras
        ),
        free_space=observed.free_space and _shrunk(observed.free_space, driven),
    )


def _carried(item: MapObject, ahead_s: float) -> MapObject:
    if item.velocity is None or item.covariance is None:
        return item
    (x, y, z), (vx, vy, _) = item.position, item.velocity
    moving_s = min(ahead_s, _FARTHEST_S)
    covariance = list(item.covariance)
    for diagonal in (0, 4):
        covariance[diagonal] += ((item.velocity_stddev or 0.0) * ahead_s) ** 2
    return replace(
        item, position=(x + vx * moving_s, y + vy * moving_s, z), covariance=tuple(covariance)
    )


def _shrunk(free: FreeSpace, driven: Pose) -> FreeSpace:
    """Turn the sectors with the robot, and take the distance driven off each, to be safe."""
    turns = -round(driven.yaw_rad / math.tau * len(free.free_m))
    free_m = (np.roll(free.free_m, turns) - math.hypot(*driven.position[:2])).clip(min=0)
    return FreeSpace(tuple(free_m.tolist()), tuple(np.roll(free.blocked, turns).tolist()))
