"""A box as angles in the world, so that ranging need not know the lens or how it is mounted."""

import math
from dataclasses import dataclass

import numpy as np

from ego3d_ros.core.arrays import Floats, Vector
from ego3d_ros.core.geometry.camera import unproject
from ego3d_ros.core.pose import Pose
from ego3d_ros.perception.tiling import Shot

_AT_BORDER = 0.008


@dataclass(frozen=True, kw_only=True, eq=False)
class Outline:
    """Slopes are rise over run, and they and bearings are taken in the plane of the ground.

    Attributes:
        origin: The camera, in the ground frame: the base frame, lowered to the ground.
        fixed_origin: The camera, in the fixed frame.
        left_rad: The bearing of the left edge, anticlockwise.
        right_rad: The bearing of the right edge; less than `left_rad`.
        height_slope: The height of something one metre away that would fill the box.
        off_axis_rad: The bearing of the middle, from the optical axis.
        cut: Whether the image ends the box on the left, top, right and bottom.
        pixel_rad: The angle of one pixel.
    """

    origin: Vector
    fixed_origin: Vector
    left_rad: float
    right_rad: float
    top_slope: float
    bottom_slope: float
    height_slope: float
    off_axis_rad: float
    cut: tuple[bool, bool, bool, bool]
    pixel_rad: float

    @property
    def bearing_rad(self) -> float:
        """The bearing of the middle."""
        return (self.left_rad + self.right_rad) / 2

    @property
    def width_rad(self) -> float:
        """The angle from edge to edge."""
        return self.left_rad - self.right_rad

    @property
    def far_slope(self) -> float:
        """Of edges that belong to the far side: a top that is looked down on, a bottom up at."""
        return min(self.top_slope, 0) - max(self.bottom_slope, 0)


def wrap(angle_rad: float) -> float:
    """Return the same angle between -pi and pi."""
    return (angle_rad + math.pi) % (2 * math.pi) - math.pi


def outlines_of(shot: Shot, upright: Floats, ground_from_fixed: Pose) -> list[Outline]:
    """Return the outline of each box of the upright image."""
    left, top, right, bottom = shot.original(upright).T
    across, down = (left + right) / 2, (top + bottom) / 2
    edges = np.array([(left, down), (across, top), (right, down), (across, bottom)])
    pixels = edges[(np.arange(4) + shot.turns) % 4].transpose(2, 0, 1).reshape(-1, 2)

    camera = ground_from_fixed @ shot.frame.fixed_from_camera
    rays = (unproject(shot.frame.intrinsics, pixels) @ camera.rotation.T).reshape(-1, 4, 3)
    axis_rad = float(np.arctan2(camera.rotation[1, 2], camera.rotation[0, 2]))
    bearings = np.arctan2(rays[..., 1], rays[..., 0])
    slopes = rays[..., 2] / np.maximum(np.hypot(rays[..., 0], rays[..., 1]), 1e-3)
    cuts = np.abs(upright - shot.bounds) < _AT_BORDER * np.tile(shot.bounds[2:], 2)
    pixel_rad = 1 / shot.frame.intrinsics.fx
    outlines = []
    for bearing, slope, cut in zip(bearings.tolist(), slopes.tolist(), cuts.tolist(), strict=True):
        width_rad = max(wrap(bearing[0] - bearing[2]), pixel_rad)
        outlines.append(
            Outline(
                origin=camera.position,
                fixed_origin=shot.frame.fixed_from_camera.position,
                left_rad=bearing[0],
                right_rad=bearing[0] - width_rad,
                top_slope=slope[1],
                bottom_slope=slope[3],
                height_slope=max(slope[1] - slope[3], pixel_rad),
                off_axis_rad=wrap(bearing[0] - width_rad / 2 - axis_rad),
                cut=(cut[0], cut[1], cut[2], cut[3]),
                pixel_rad=pixel_rad,
            )
        )
    return outlines
