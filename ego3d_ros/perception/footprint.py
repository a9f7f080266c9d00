"""The robot's own outline: its gap to objects, and the sensor returns that are only itself."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ego3d_ros.core.arrays import Bools, Floats, Vector
from ego3d_ros.core.cognitive_map import MapObject
from ego3d_ros.core.pose import Pose

Footprint = Sequence[tuple[float, float]]

_SHELL_M = 0.15
_OVERHANG = 0.8
"""How far a bonnet may reach beyond the sensors, as a share of their span on that axis."""
_OVERHANG_HEIGHT = 0.8
"""How high it may be, as a share of the lowest sensor's height."""


def gap_m(footprint: Footprint, ego: Pose, position: Vector) -> float:
    """Return how far outside the footprint a point of the fixed frame lies."""
    x, y, _ = ego.inverse.apply(position)
    return -cv2.pointPolygonTest(np.array(footprint, dtype=np.float32), (x, y), measureDist=True)


def with_clearance(item: MapObject, radius_m: float, footprint: Footprint, ego: Pose) -> MapObject:
    """Add the gap to an object that reaches `radius_m` from its centre towards the robot."""
    if not footprint:
        return item
    return replace(item, clearance_m=max(gap_m(footprint, ego, item.position) - radius_m, 0.0))


def on_robot(points: Floats, footprint: Footprint, mounts: Sequence[Floats]) -> Bools:
    """Return which points are the robot itself, all in the ground frame.

    With no footprint, its body is guessed: what lies among its sensors, and a low bonnet and boot.
    """
    corners = np.array(footprint or [(0.0, 0.0), *((x, y) for x, y, _ in mounts)])
    low, high = corners.min(axis=0), corners.max(axis=0)

    def within(margin_m: Floats | float) -> Bools:
        inside = (points[:, :2] > low - margin_m) & (points[:, :2] < high + margin_m)
        return np.asarray(inside.all(axis=1))

    if footprint:
        own, outline = within(0.0), corners.astype(np.float32)
        own[own] = [
            cv2.pointPolygonTest(outline, xy, False) >= 0 for xy in points[own, :2].tolist()
        ]
        return own
    bonnet_m = _OVERHANG_HEIGHT * min((mount[2] for mount in mounts), default=0.0)
    overhang = within(_OVERHANG * (high - low)) & (points[:, 2] < bonnet_m)
    return np.asarray(within(_SHELL_M + 0.2 * (high - low)) | overhang)
