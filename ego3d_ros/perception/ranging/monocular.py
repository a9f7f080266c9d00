"""What a box says about range: its size against the usual size."""

from dataclasses import dataclass, replace

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.perception.calibration.ground import Ground
from ego3d_ros.perception.ranging.cues import Cue, in_quadrature, surface_cue
from ego3d_ros.perception.ranging.outline import Outlines
from ego3d_ros.perception.ranging.prior_rows import PriorRows
from ego3d_ros.perception.table import Table

_HEADINGS = np.linspace(0, np.pi, 18, endpoint=False)[:, None]
_ROUNDED = 0.65
"""Few things fill the corners of their cuboid, least of all where they meet the ground."""
_WIDEST = 0.95
"""Of the diagonal of its footprint, whose corners are rounded."""
_TAPER = 0.8
"""Things are narrower at the top than their footprint is from corner to corner."""
_VAGUEST = 0.5
_AGREEING_SIGMAS = 2.0
EDGE_PX = 2.0
EDGE_SHARE = 0.04


@dataclass(frozen=True, eq=False)
class Extents(Table):
    """How each footprint lies along and across the line of sight, in metres; 0 with no usual size.

    Attributes:
        corner_to_centre_m: From its nearest corner, which the bottom of its box shows.
        face_to_centre_m: From the surface that a range sensor sees, on average.
        across_m: From one side of its outline to the other.
    """

    corner_to_centre_m: Floats
    face_to_centre_m: Floats
    across_m: Floats

    @property
    def radius_m(self) -> Floats:
        """How far it reaches from its centre towards the camera, were it a full cuboid."""
        return self.corner_to_centre_m / _ROUNDED


def extents_of(outline: Outlines, prior: PriorRows, whole: Bools) -> Extents:
    """Average over the headings that would give each outline: wide means side on.

    `whole` says which objects are neither cut by the image nor behind something.
    """
    length, width, height = prior.size.T
    from_ray = np.exp(1j * _HEADINGS) * np.exp(-1j * outline.off_axis_rad)
    across = length * np.abs(from_ray.imag) + width * np.abs(from_ray.real)
    along_axis = length * np.abs(np.cos(_HEADINGS)) + width * np.abs(np.sin(_HEADINGS))
    to_centre = along_axis * (_ROUNDED / 2 / np.maximum(np.cos(outline.off_axis_rad), 0.5))

    seen_across = outline.width_slope * (height / outline.height_slope + to_centre / 2)
    misfit = np.log(seen_across / across) / prior.seen_spread
    # Part of it may be hidden, so a narrow box only weakly says "end on".
    weights = np.exp(-0.5 * misfit**2) + np.where(misfit < 0, 1 - 0.9 * whole, 1e-3)
    sums = (weights * [to_centre, length * width / 2 / across, across]).sum(axis=1)
    return Extents(*np.where(prior.sized, sums / weights.sum(axis=0), 0))


def size_cue(outline: Outlines, prior: PriorRows, extent: Extents, hidden: Floats) -> Cue:
    """Range by height, or by width if the image cuts the height short.

    `hidden` is how much of the box's lower edge lies behind nearer objects. Such a box may be too
    short, and would then read too far.
    """
    cut = outline.height_cut
    height_m = prior.height_m - outline.far_slope * 2 * extent.corner_to_centre_m
    by_height_m = height_m / outline.height_slope
    by_width_m = np.where(outline.width_cut, np.inf, extent.across_m / outline.width_slope)
    if_cut_m = 0.85 * np.minimum(by_height_m, np.maximum(by_width_m, by_height_m / 2))
    near_m = np.where(cut, if_cut_m, by_height_m)
    edges = np.hypot(EDGE_PX * outline.pixel_rad / outline.height_slope, EDGE_SHARE) * 1.4
    noise = np.hypot(np.where(cut, 0.25, edges), 0.12 * hidden)
    # Seen from above, a box's height depends on the object's shape too.
    bias = in_quadrature(prior.spread, 0.12 * hidden, 0.2 * cut, 0.3 * outline.far_slope)
    return surface_cue(near_m, extent.corner_to_centre_m, noise, bias)


def limit_by_width(by_size: Cue, outline: Outlines, prior: PriorRows, extent: Extents) -> Cue:
    """Bring nearer a box that would be wider than the thing could be.

    It has lost its lower part, be it behind a car, a hedge or a wall.
    """
    farthest_m = _WIDEST * prior.diagonal_m / outline.width_slope + extent.corner_to_centre_m
    nearer = np.clip(by_size.log_range - np.log(farthest_m), 0, np.log(2))
    return replace(by_size, log_range=by_size.log_range - nearer)


def top_cue(outline: Outlines, prior: PriorRows, extent: Extents, ground: Ground) -> Cue:
    """Range by how far its top is above or below the camera, if the box is as wide as that says.

    This is all that is left of something whose lower part is hidden, as a chair's is by a table.
    """
    rise_m = prior.height_m - outline.origin[:, 2]
    usable = prior.on_ground & ~outline.cut[:, 1] & (rise_m * outline.top_slope > 0)
    rise_m, slope = np.where(usable, (rise_m, outline.top_slope), np.nan)
    bias = np.hypot(prior.spread * prior.height_m, ground.height_stddev_m) / np.abs(rise_m)
    noise = np.hypot(ground.slope_stddev, 3 * EDGE_PX * outline.pixel_rad) / np.abs(slope)
    # A top that is looked down on ends at its far side, and one that is looked up at begins it.
    to_centre_m = np.copysign(_ROUNDED * extent.corner_to_centre_m, rise_m)
    top_m = np.where(np.hypot(noise, bias) <= _VAGUEST, rise_m / slope, np.nan)
    by_top = surface_cue(top_m, np.maximum(to_centre_m, -top_m / 2), noise, bias)

    by_width_m = np.where(usable, _TAPER * extent.across_m / outline.width_slope, np.nan)
    by_width = Cue(np.log(by_width_m), np.full_like(top_m, 0.1), np.hypot(prior.spread, 0.25))
    variance = 1 / (1 / by_top.variance + 1 / by_width.variance)
    mean = (by_top.log_range / by_top.variance + by_width.log_range / by_width.variance) * variance
    by_both = Cue(mean, 0.5 * np.sqrt(variance), np.sqrt(variance))
    return by_both.only(np.abs(by_top.sigmas_from(by_width)) <= _AGREEING_SIGMAS).unless(
        outline.width_cut, by_top.only(by_top.log_range < by_width.log_range + by_width.bias)
    )
