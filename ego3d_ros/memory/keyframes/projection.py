"""Between a keyframe's space and its upright picture, in fractions of that."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.geometry.camera import project, unproject
from ego3d_ros.core.records import Keyframe


def in_picture(frame: Keyframe, points: ArrayLike) -> Floats:
    """Return where N x 3 points appear, as N x 2; NaN for those behind the camera."""
    pixels = project(frame.lens, frame.pose.inverse.apply(points))
    return _turned(pixels / (frame.lens.width, frame.lens.height), frame.turns)


def rays_through(frame: Keyframe, spots: Floats) -> Floats:
    """Return the unit directions in the space of N x 2 spots of the picture."""
    pixels = _turned(spots, -frame.turns) * (frame.lens.width, frame.lens.height)
    rays = unproject(frame.lens, pixels) @ frame.pose.rotation.T
    return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))


def boxes_of(frame: Keyframe) -> Floats:
    """Return the regions' boxes, as N x 4."""
    return np.reshape([each.box for each in frame.regions], (-1, 4)).astype(float)


def ranges_of(frame: Keyframe) -> Floats:
    """Return how far each region is from the camera; NaN where that is not known."""
    origin = frame.pose.position
    return np.array(
        [math.dist(r.position, origin) if r.position else np.nan for r in frame.regions]
    )


def _turned(spots: Floats, turns: int) -> Floats:
    for _ in range(turns % 4):
        spots = np.column_stack([spots[:, 1], 1 - spots[:, 0]])
    return spots
