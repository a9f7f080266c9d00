"""Boxes as angles in the world, so that ranging need not know the lens or how it is mounted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.core.geometry.camera import unproject
from ego3d_ros.core.pose import Pose
from ego3d_ros.perception.table import Table
from ego3d_ros.perception.tiling import Shot

_AT_BORDER = 0.008
_EDGE_MIDDLES = np.array([(0, 0, 1, 3), (0, 2, 1, 1), (2, 2, 1, 3), (0, 2, 3, 3)]).reshape(4, 2, 2)
"""Which two of a box's numbers average to the x, and to the y, of the middle of each edge."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Outlines(Table):
    """Slopes are rise over run, and they and bearings are taken in the plane of the ground.

    Attributes:
        origin: The camera, in the ground frame: the base frame, lowered to the ground.
        fixed_origin: The camera, in the fixed frame.
        fixed_rotation: From the ground frame to the fixed frame.
        left_rad: The bearing of the left edge, anticlockwise.
        right_rad: The bearing of the right edge; less than `left_rad`.
        height_slope: The height of something one metre away that would fill the box.
        off_axis_rad: The bearing of the middle, from the optical axis.
        cut: Whether the image ends the box on the left, top, right and bottom.
        pixel_rad: The angle of one pixel.
    """

    origin: Floats
    fixed_origin: Floats
    fixed_rotation: Floats
    left_rad: Floats
    right_rad: Floats
    top_slope: Floats
    bottom_slope: Floats
    height_slope: Floats
    off_axis_rad: Floats
    cut: Bools
    pixel_rad: Floats

    @property
    def bearing_rad(self) -> Floats:
        """The bearing of the middle."""
        return (self.left_rad + self.right_rad) / 2

    @property
    def width_rad(self) -> Floats:
        """The angle from edge to edge."""
        return self.left_rad - self.right_rad

    @cached_property
    def width_slope(self) -> Floats:
        """The width of something one metre away that would fill the box."""
        return 2 * np.tan(np.minimum(self.width_rad, 2) / 2)

    @cached_property
    def far_slope(self) -> Floats:
        """Of edges that belong to the far side: a top that is looked down on, a bottom up at."""
        return np.minimum(self.top_slope, 0) - np.maximum(self.bottom_slope, 0)

    @property
    def width_cut(self) -> Bools:
        """Whether either side is cut."""
        return self.cut[..., 0] | self.cut[..., 2]

    @property
    def height_cut(self) -> Bools:
        """Whether the top or the bottom is cut."""
        return self.cut[..., 1] | self.cut[..., 3]

    @property
    def uncut(self) -> Bools:
        """Whether all of it is in the image."""
        return ~(self.width_cut | self.height_cut)


def wrap(angles_rad: Floats) -> Floats:
    """Return the same angles between -pi and pi."""
    return (angles_rad + math.pi) % math.tau - math.pi


def outlines_of(
    shots: Sequence[Shot], boxes: Sequence[Floats], fixed_from_ground: Pose
) -> Outlines:
    """Return the outlines of each shot's boxes, which are in pixels of its upright image."""
    rays, cameras = [np.empty((0, 3))], []
    for shot, upright in zip(shots, boxes, strict=True):
        frame, edges = shot.frame, _EDGE_MIDDLES[(np.arange(4) + shot.turns) % 4]
        pixels = shot.original(upright)[:, edges].sum(axis=3) / 2
        turn = fixed_from_ground.rotation.T @ frame.fixed_from_camera.rotation
        rays.append(unproject(frame.intrinsics, pixels) @ turn.T)
        lens = math.atan2(turn[1, 2], turn[0, 2]), 1 / frame.intrinsics.fx
        cameras.append((*lens, *frame.fixed_from_camera.position, *shot.bounds.tolist()))
    camera = np.reshape(cameras, (-1, 9)).repeat([len(each) for each in boxes], axis=0)
    axis_rad, pixel_rad, position, bounds = *camera.T[:2], camera[:, 2:5], camera[:, 5:]

    x, y, z = np.concatenate(rays).reshape(-1, 4, 3).T
    left_rad, _, right_rad, _ = np.arctan2(y, x)
    _, top_slope, _, bottom_slope = z / np.maximum(np.hypot(x, y), 1e-3)
    width_rad = np.maximum(wrap(left_rad - right_rad), pixel_rad)
    margins = np.concatenate([np.empty((0, 4)), *boxes]) - bounds
    return Outlines(
        origin=fixed_from_ground.inverse.apply(position),
        fixed_origin=position,
        fixed_rotation=np.full((len(camera), 3, 3), fixed_from_ground.rotation),
        left_rad=left_rad,
        right_rad=left_rad - width_rad,
        top_slope=top_slope,
        bottom_slope=bottom_slope,
        height_slope=np.maximum(top_slope - bottom_slope, pixel_rad),
        off_axis_rad=wrap(left_rad - width_rad / 2 - axis_rad),
        cut=np.abs(margins) < _AT_BORDER * bounds[:, [2, 3, 2, 3]],
        pixel_rad=pixel_rad,
    )
