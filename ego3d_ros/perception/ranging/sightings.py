"""Objects, ranged in one frame set."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.arrays import Floats, Places
from ego3d_ros.core.settings.perception import CUE_NAMES
from ego3d_ros.perception.ranging.cues import Cue, fuse, in_quadrature
from ego3d_ros.perception.ranging.monocular import Extents
from ego3d_ros.perception.ranging.outline import Outlines
from ego3d_ros.perception.ranging.prior_rows import PriorRows
from ego3d_ros.perception.table import Objects, Table

_OFF_CENTRE = 0.14


@dataclass(frozen=True, kw_only=True, eq=False)
class Fixes(Table):
    """A bearing and a range from a camera, in the fixed frame.

    Attributes:
        viewpoint: The camera's x and y.
        ray: From the camera to the object's centre, for each metre of horizontal range.
        rise: The z of that.
    """

    viewpoint: Places
    ray: Places
    rise: Floats
    range_m: Floats
    log_range_variance: Floats
    bearing_stddev_rad: Floats

    @property
    def place(self) -> Places:
        """The object's x and y."""
        return self.viewpoint + self.range_m * self.ray


@dataclass(frozen=True, kw_only=True, eq=False)
class Sightings(Table):
    """Detections with their cues, each seen by one camera or merged from several.

    Attributes:
        detection: The `Detection`, whose box and confidence are also the next two.
        score: That confidence, lowered if the box is implausible for its label.
        views: A tuple of `View`.
        cues: See `cues.combine`.
        colours: The share of its pixels that has each of `core.colours.COLOURS`.
        hidden: How much of its lower edge lies behind nearer objects, from 0 to 1.
        measured_aim: Where a range sensor puts its centre, as in `aim_by_box`; NaN if none saw it.
    """

    detection: Objects
    box: Floats
    confidence: Floats
    score: Floats
    prior: PriorRows
    stamp_ns: NDArray[np.int64]
    views: Objects
    outline: Outlines
    extent: Extents
    cues: Cue
    colours: Floats
    hidden: Floats
    measured_aim: Floats

    @cached_property
    def fix(self) -> Fixes:
        """Where each is, from this sighting alone. Its range is NaN if it has no cue."""
        log_range, variance = fuse(self.cues)
        range_m, measured = np.exp(log_range), self.measured_aim.T
        bearing, slope, stddev = np.where(np.isnan(measured), self.aim_by_box(range_m), measured)
        ray = np.array([np.cos(bearing), np.sin(bearing), slope])
        x, y, z = np.einsum('nij,jn->in', self.outline.fixed_rotation, ray)
        return Fixes(
            viewpoint=self.outline.fixed_origin[:, 0] + 1j * self.outline.fixed_origin[:, 1],
            ray=x + 1j * y,
            rise=z,
            range_m=range_m,
            log_range_variance=variance,
            bearing_stddev_rad=stddev,
        )

    def aim_by_box(self, range_m: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the bearing, slope and bearing's deviation of a centre that is at this range."""
        outline, width_rad = self.outline, self.outline.width_rad
        left, _, right, _ = outline.cut.T
        whole_rad = 2 * np.arctan2(self.extent.across_m / 2, range_m)
        unseen_rad = (left | right) * np.maximum(whole_rad - width_rad, 0.1 * width_rad)
        # The edges of the box belong to the near face, which looks taller than the centre is.
        nearer = self.prior.on_ground * self.extent.corner_to_centre_m / range_m
        return (
            outline.bearing_rad + (0.5 * left - 0.5 * right) * unseen_rad,
            (outline.top_slope + outline.bottom_slope) / 2 * np.maximum(1 - nearer, 0.3),
            # The middle of a box is only near the centre, above all if part of it is out of sight.
            in_quadrature(4 * outline.pixel_rad, _OFF_CENTRE * width_rad, 0.4 * unseen_rad),
        )

    def taller_by(self, log_ratios: Floats) -> 'Sightings':
        """Return them with the cue `size` as it would be for things of another height."""
        near_share = self.near_side_m(self.fix.range_m) / self.fix.range_m
        shifts = np.outer(near_share * log_ratios, [name == 'size' for name in CUE_NAMES])
        return replace(self, cues=replace(self.cues, log_range=self.cues.log_range + shifts))

    def near_side_m(self, range_m: Floats) -> Floats:
        """Return the range of the nearest corner, were the centre at this range."""
        return np.maximum(range_m - self.extent.corner_to_centre_m, range_m / 3)

    def size_at(self, range_m: Floats) -> Floats:
        """Return length, width and height, were the centre at this range."""
        outline, prior, near_m = self.outline, self.prior, self.near_side_m(range_m)
        seen = near_m * np.array([outline.width_rad, outline.width_rad, outline.height_slope])
        height_m = seen[2] + outline.far_slope * 2 * self.extent.corner_to_centre_m
        limit = np.where(outline.height_cut, 1, np.exp(2 * prior.spread))
        ratio = np.clip(height_m / prior.height_m, 1 / limit, limit)
        return np.asarray(np.where(prior.sized, prior.size.T * ratio, seen).T)
