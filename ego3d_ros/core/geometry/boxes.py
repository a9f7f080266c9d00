"""Boxes in an image, and the boxes that cuboids in the world project to."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from ego3d_ros.core.arrays import Box, Floats, Vector, as_box
from ego3d_ros.core.frames import CameraFrame, Intrinsics
from ego3d_ros.core.geometry.camera import project
from ego3d_ros.core.pose import Pose

_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_NEAR_PLANE_M = 0.1


def _rows(boxes: ArrayLike) -> Floats:
    return np.asarray(boxes, dtype=float).reshape(-1, 4)


def areas(boxes: ArrayLike) -> Floats:
    """Return the area of each box."""
    rows = _rows(boxes)
    return np.asarray(np.maximum(rows[:, 2:] - rows[:, :2], 0).prod(axis=1))


def intersections(first: ArrayLike, second: ArrayLike) -> Floats:
    """Return the area shared by each of N boxes with each of M, as N x M."""
    # Edge by edge, since NumPy is many times slower over a last axis of two.
    a, b = _rows(first).T[..., None], _rows(second).T.copy()
    across = np.minimum(a[2], b[2]) - np.maximum(a[0], b[0])
    down = np.minimum(a[3], b[3]) - np.maximum(a[1], b[1])
    return np.asarray(np.maximum(across, 0) * np.maximum(down, 0))


def iou(first: ArrayLike, second: ArrayLike) -> Floats:
    """Return the intersection over union of each of N boxes with each of M, as N x M."""
    shared = intersections(first, second)
    union = areas(first)[:, None] + areas(second)[None] - shared
    return np.asarray(shared / np.maximum(union, 1e-9))


def share_inside(first: ArrayLike, second: ArrayLike) -> Floats:
    """Return how much of each of N boxes lies inside each of M, as N x M."""
    return np.asarray(intersections(first, second) / np.maximum(areas(first)[:, None], 1e-9))


def clip(boxes: ArrayLike, camera: Intrinsics) -> Floats:
    """Return the part of each box that is in the image."""
    return np.clip(_rows(boxes), 0, [camera.width, camera.height] * 2)


def project_cuboid(frame: CameraFrame, pose: Pose, size: Vector) -> tuple[Box, float] | None:
    """Return a cuboid's box within an image, and the share of its whole box that this is."""
    corners = frame.fixed_from_camera.inverse.apply(pose.apply(_CORNERS * size))
    if corners[:, 2].mean() <= _NEAR_PLANE_M:
        return None
    corners[:, 2] = np.maximum(corners[:, 2], _NEAR_PLANE_M)
    pixels = project(frame.intrinsics, corners)
    whole = np.concatenate([pixels.min(axis=0), pixels.max(axis=0)])
    (inside,) = clip(whole, frame.intrinsics)
    share = float(areas(inside)[0] / max(areas(whole)[0], 1e-9))
    return (as_box(inside), share) if share > 0 else None
