"""What stands for an object or a camera in every picture, in metres of the fixed frame."""

import math

import numpy as np

from ego3d_ros.core.arrays import Floats, Vector
from ego3d_ros.core.cognitive_map import CognitiveMap, MapCamera, MapObject
from ego3d_ros.core.pose import Pose

_UNMEASURED_SIZE_M = (0.6, 0.6, 0.6)
_SIGMAS_95 = 2.448  # In two dimensions.
_REACHES_M = (4, 6, 10, 15, 20, 30, 40, 50, 60, 80, 100)
_CORNERS = np.array([(1, 1, 0), (1, -1, 0), (-1, -1, 0), (-1, 1, 0)]) / 2


def arc(start_rad: float = 0.0, end_rad: float = math.tau, points: int = 33) -> Floats:
    """Return N x 3 points on the level unit circle; by default all of it, closed."""
    angles = np.linspace(start_rad, end_rad, points)
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(points)])


def outline(pose: Pose, size: Vector) -> Floats:
    """Return the four corners of an upright box, as 4 x 3 points at its centre's height."""
    return pose.apply(_CORNERS * size)


def travel(thing: MapObject) -> Vector | None:
    """Return an object's velocity if it is known to move. A still one's is only noise."""
    return thing.velocity if thing.motion == 'moving' else None


def box_of(thing: MapObject) -> tuple[Pose, Vector]:
    """Return the centre and size of an object's box.

    What moves points the way that it goes. No other heading is known, so the rest get a square
    base of their own area.
    """
    length, width, height = thing.size or _UNMEASURED_SIZE_M
    if velocity := travel(thing):
        yaw_rad = math.atan2(velocity[1], velocity[0])
        return Pose.from_yaw(yaw_rad, thing.position), (length, width, height)
    side = math.sqrt(length * width)
    return Pose(thing.position), (side, side, height)


def from_above(thing: MapObject, least_m: float) -> Floats:
    """Return an object's outline, at least `least_m` across: a box if it moves, else a disc."""
    length, width, height = (max(side, least_m) for side in thing.size or _UNMEASURED_SIZE_M)
    if travel(thing):
        return outline(box_of(thing)[0], (length, width, height))
    return arc() * width / 2 + thing.position


def uncertainty(thing: MapObject) -> Floats | None:
    """Return the level ellipse that holds an object's centre 95% of the time, as N x 3 points."""
    if thing.covariance is None:
        return None
    variances, axes = np.linalg.eigh(np.reshape(thing.covariance, (3, 3))[:2, :2])
    ellipse = _SIGMAS_95 * arc()[:, :2] * np.sqrt(np.maximum(variances, 0)) @ axes.T
    points: Floats = np.pad(ellipse, ((0, 0), (0, 1))) + thing.position
    return points


def sector(camera: MapCamera, radius_m: float) -> Floats | None:
    """Return a camera's field of view from above: its position, then an arc."""
    if camera.pose is None or camera.yaw_rad is None:
        return None
    half_rad = camera.horizontal_fov_rad / 2
    rim = radius_m * arc(camera.yaw_rad - half_rad, camera.yaw_rad + half_rad, 17)
    points: Floats = camera.pose.translation + np.vstack([np.zeros(3), rim])
    return points


def range_m(cognitive_map: CognitiveMap, thing: MapObject) -> float:
    """Return how far an object is from the robot."""
    return math.dist(thing.position, cognitive_map.ego.position)


def reach_m(cognitive_map: CognitiveMap) -> float:
    """Return a radius that takes in every object, in steps, so that a picture does not breathe."""
    wanted_m = 1.05 * max(
        (range_m(cognitive_map, thing) for thing in cognitive_map.objects), default=19.0
    )
    return next((step for step in _REACHES_M if step >= wanted_m), wanted_m)
